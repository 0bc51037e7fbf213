"""PNG's container, for the two places where a quicker compressor than the codec's own pays."""

import struct

import imagecodecs

from otsuseg.images.types import Image

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PLAIN_RGB = b"\x08\x02\0\0\0"
"""The end of the header of an 8-bit RGB picture that is not interlaced."""

END = b"\0\0\0\0IEND\xaeB`\x82"

_HEADER_BYTES = 33
_MOST_PIXELS = 1_000_000


def chunk(body: bytes) -> bytes:
    """Put length and checksum around a chunk's four-letter name and data."""
    return b"".join(
        ((len(body) - 4).to_bytes(4), body, imagecodecs.deflate_crc32(body).to_bytes(4))
    )


def decode_small_png(data: bytes) -> Image | None:
    """Decode a small, plain RGB PNG; None for any other file and for a damaged one.

    libdeflate inflates three times as fast as the decoder's zlib, so the decoder is handed the
    rows uncompressed. That saves a third of the time for a cell.
    """
    if not (data.startswith(SIGNATURE) and data[24:29] == PLAIN_RGB and data.endswith(END)):
        return None
    width, height = struct.unpack_from(">II", data, 16)
    if not 0 < width * height <= _MOST_PIXELS:
        return None
    start, parts = _HEADER_BYTES, []
    while start < len(data) - len(END):
        length, name = struct.unpack_from(">I4s", data, start)
        if name in (b"tRNS", b"eXIf", b"acTL") or not name.isalpha():
            return None
        if name == b"IDAT":
            parts.append(data[start + 8 : start + 8 + length])
        start += 12 + length
    try:
        rows = imagecodecs.deflate_decode(b"".join(parts), out=height * (1 + 3 * width))
        stored = chunk(b"IDAT" + imagecodecs.deflate_encode(rows, level=0))
        return imagecodecs.spng_decode(data[:_HEADER_BYTES] + stored + END)
    except imagecodecs.DeflateError, imagecodecs.SpngError:
        return None
