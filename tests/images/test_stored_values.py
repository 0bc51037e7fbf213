"""Pixels mean what the file says."""

import io
import subprocess
import sys

import imagecodecs
import numpy as np
import PIL.Image
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from saved_variants import saved

from otsuseg.datasets.drawn import draw_field
from otsuseg.errors import ImageError
from otsuseg.images import decode_image, encode_jpeg, encode_png, read_mask
from otsuseg.images.masks import mask_values

DRAWING = draw_field(0, size=(320, 240), diameter=50, cells=12)
FIELD, MASK = DRAWING.image, DRAWING.mask
DEEP, PLANES = FIELD.astype(np.uint16), np.moveaxis(FIELD, 2, 0)
RAMPS = [np.outer(colour, np.arange(256)).astype(np.uint8) for colour in np.eye(3)]


def tiff(*pictures, file=None, **options):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer, **file or {}) as writer:
        for picture in pictures:
            writer.write(picture, **options)
    return buffer.getvalue()


SAME_PICTURE = {
    "imagej composite": tiff(PLANES, file={"imagej": True}, metadata={"axes": "CYX"}),
    "imagej, blue first": tiff(
        PLANES[::-1], file={"imagej": True}, metadata={"axes": "CYX", "LUTs": RAMPS[::-1]}
    ),
    "ome channels": tiff(
        PLANES, file={"ome": True}, photometric="minisblack", metadata={"axes": "CYX"}
    ),
    "planes": tiff(PLANES, photometric="rgb", planarconfig="separate"),
    "float": tiff(FIELD / np.float32(255), photometric="rgb"),
    "float to 255": tiff(FIELD.astype("f8"), photometric="rgb"),
    "three samples": tiff(FIELD, photometric="minisblack", planarconfig="contig"),
    "32 bits": tiff(FIELD * np.uint32(0x01010101), photometric="rgb"),
    "8 bits in 32": tiff(FIELD.astype("i4"), photometric="rgb"),
    "bigtiff": tiff(FIELD, file={"bigtiff": True}, photometric="rgb", tile=(64, 64)),
    "thumbnail first": tiff(FIELD[::4, ::4], FIELD, photometric="rgb"),
    "12-bit ppm": b"P6 320 240\n# a comment\n4095\n" + (DEEP * 16).astype(">u2").tobytes(),
    "12 bits in a 16-bit ppm": b"P6 320 240 65535\n" + (DEEP * 16).astype(">u2").tobytes(),
    "12-bit jpeg 2000": imagecodecs.jpeg2k_encode(DEEP * 16, bitspersample=12, reversible=True),
    "12 bits in a 16-bit jpeg 2000": imagecodecs.jpeg2k_encode(DEEP * 16, reversible=True),
}


@pytest.mark.parametrize("form", SAME_PICTURE)
def test_every_layout_gives_the_same_pixels(form):
    assert np.array_equal(decode_image(SAME_PICTURE[form]), FIELD)


@given(st.sampled_from([10, 12, 14]), st.integers(1, 20), st.sampled_from([65535, 40000]))
def test_hot_pixels_and_burnt_in_marks_do_not_set_the_depth(bits, rows, level):
    pixels = DEEP << (bits - 8)
    pixels[:rows, : rows * 15] = level
    assert np.array_equal(decode_image(tiff(pixels, photometric="rgb"))[20:], FIELD[20:])


def test_a_dim_picture_keeps_the_depth_that_its_file_states():
    dim = tiff(DEEP * 2, file={"ome": True}, photometric="rgb", metadata={"SignificantBits": 12})
    assert np.array_equal(decode_image(dim), FIELD // 8)


@pytest.mark.parametrize(
    "data",
    [
        tiff(FIELD[:, :140], FIELD[:, 140:], file={"ome": True}, photometric="rgb"),
        tiff(np.stack([FIELD] * 2), photometric="rgb"),
        *(
            saved(
                PIL.Image.fromarray(FIELD),
                kind,
                save_all=True,
                append_images=[PIL.Image.fromarray(FIELD[::-1])],
            )
            for kind in ("PNG", "GIF", "WEBP")
        ),
    ],
    ids=["scenes", "stack", "apng", "gif", "webp"],
)
def test_no_second_picture_is_passed_over(data):
    with pytest.raises(ImageError, match="2 pictures"):
        decode_image(data)


JPEG = encode_jpeg(FIELD, quality=97)


@given(st.integers(1000, len(JPEG) - 5000))
def test_a_jpeg_with_a_lost_sector_is_damaged(start):
    with pytest.raises(ImageError, match="damaged"):
        decode_image(JPEG[:start] + bytes(4096) + JPEG[start + 4096 :])


@pytest.mark.parametrize(
    "data", [JPEG + b"trailer", JPEG[:-2] + bytes(300) + JPEG[-2:]], ids=["after", "within"]
)
def test_a_padded_jpeg_is_whole(data):
    assert np.array_equal(decode_image(data), decode_image(JPEG))


def test_a_heic_photo_is_read_upright():
    exif, buffer = PIL.Image.Exif(), io.BytesIO()
    exif[274] = 6
    stored = PIL.Image.fromarray(FIELD).rotate(90, expand=True)
    pillow_heif.from_bytes("RGB", stored.size, stored.tobytes()).save(
        buffer, quality=95, exif=exif.tobytes()
    )
    assert np.abs(decode_image(buffer.getvalue()).astype(int) - FIELD).mean() < 3


def with_palette(indices, colours):
    picture = PIL.Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(colours)
    return saved(picture, "PNG")


PAINT = MASK * np.uint8(255)
MASKS = {
    "bool": tiff(MASK),
    "inverting table": tiff(PAINT, photometric="miniswhite"),
    "int64": tiff(MASK.astype("i8")),
    "float": tiff(MASK.astype("f4")),
    "black on transparent": encode_png(np.dstack([PAINT * 0] * 3 + [PAINT])),
    "black on transparent white": encode_png(np.dstack([~PAINT] * 3 + [PAINT])),
    "opaque": encode_png(np.dstack([PAINT] * 3 + [PAINT | 255])),
    "inverting palette": with_palette(MASK, [255, 255, 255, 0, 0, 0]),
    "automatic palette": with_palette(~MASK, [255, 255, 255, 0, 0, 0]),
}


@pytest.mark.parametrize("form", MASKS)
def test_a_mask_is_its_stored_values(form, tmp_path):
    (tmp_path / "mask").write_bytes(MASKS[form])
    assert np.array_equal(read_mask(tmp_path / "mask"), MASK)
    assert len(np.unique(mask_values((tmp_path / "mask").read_bytes()))) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with a Linux resource limit")
def test_too_little_memory_is_a_message(tmp_path):
    (tmp_path / "large.jpg").write_bytes(encode_jpeg(np.tile(FIELD, (35, 35, 1))))
    script = (
        "import resource, psutil; from otsuseg.cli import main; import otsuseg.workflows.segment\n"
        "cap = psutil.Process().memory_info().vms + 2**29\n"
        "resource.setrlimit(resource.RLIMIT_AS, (cap, cap)); main()"
    )
    words = [sys.executable, "-c", script, "segment", tmp_path / "large.jpg", tmp_path / "out"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "not enough memory" in done.stderr
