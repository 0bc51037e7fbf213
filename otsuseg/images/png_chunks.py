"""PNG's container, for stamps and for pictures that a quicker compressor suits."""

import imagecodecs

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PLAIN_RGB = b"\x08\x02\0\0\0"
"""The end of the header of an 8-bit RGB picture that is not interlaced."""

END = b"\0\0\0\0IEND\xaeB`\x82"


def chunk(body: bytes) -> bytes:
    """Put length and checksum around a chunk's four-letter name and data."""
    return b"".join(
        ((len(body) - 4).to_bytes(4), body, imagecodecs.deflate_crc32(body).to_bytes(4))
    )
