import io
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from otsuseg.datasets.drawn import draw_cell
from otsuseg.errors import ImageError
from otsuseg.images import decode_image, find_images, is_gray, read_image, read_mask

CELL = draw_cell(1, infected=True).image[:110]
WIDE = CELL.astype(np.uint16)
PILLOW = PIL.Image.fromarray(CELL)


def saved(picture, kind, **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def on_transparent_white():
    inside = CELL.any(axis=2, keepdims=True)
    return np.dstack([np.where(inside, CELL, 255), 255 * inside]).astype(np.uint8)


SAME_PICTURE = {
    "png": saved(PILLOW, "PNG"),
    "bmp": saved(PILLOW, "BMP"),
    "webp": saved(PILLOW, "WEBP", lossless=True),
    "lzw tiff": saved(PILLOW, "TIFF", compression="tiff_lzw"),
    "cmyk": saved(PILLOW.convert("CMYK"), "TIFF"),
    "transparent": imagecodecs.png_encode(on_transparent_white()),
    "transparent 16 bits": imagecodecs.png_encode(on_transparent_white().astype("u2") * 257),
    "16 bits": imagecodecs.png_encode(WIDE * 257),
    "12 bits in 16": imagecodecs.png_encode(WIDE * 16),
    "10 bits in 16": imagecodecs.png_encode(WIDE * 4),
    "little-endian": imagecodecs.tiff_encode(WIDE * 257, byteorder="<", photometric="rgb"),
    "big-endian 12": imagecodecs.tiff_encode(WIDE * 16, byteorder=">", photometric="rgb"),
}


@pytest.mark.parametrize("form", SAME_PICTURE)
def test_every_form_of_a_picture_gives_the_same_pixels(form, tmp_path):
    path = tmp_path / "血液 café.JPG"
    path.write_bytes(SAME_PICTURE[form])
    assert np.array_equal(read_image(path), CELL)


def test_a_palette_picture_gives_its_colours():
    palette = PILLOW.quantize(64)
    assert np.array_equal(decode_image(saved(palette, "PNG")), palette.convert("RGB"))


@pytest.mark.parametrize("order", ["<", ">"])
def test_16_bit_grey_is_grey(order):
    image = decode_image(imagecodecs.tiff_encode(WIDE[..., 0] * 257, byteorder=order))
    assert np.array_equal(image, CELL[..., [0, 0, 0]])
    assert is_gray(image)
    assert not is_gray(CELL)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(kind, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    data = saved(PILLOW, kind, exif=exif)
    expected = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(data))))
    image = decode_image(data)
    assert image.shape[0] == CELL.shape[orientation > 4]
    assert np.abs(image.astype(int) - expected).max() <= 2


@pytest.mark.parametrize(
    "data",
    [*SAME_PICTURE.values(), saved(PILLOW, "JPEG"), saved(PILLOW, "JPEG", progressive=True)],
    ids=[*SAME_PICTURE, "jpeg", "progressive"],
)
def test_a_truncated_file_is_never_half_decoded(data):
    with pytest.raises(ImageError, match="damaged"):
        decode_image(data[: len(data) * 2 // 3])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"just some text", "not a picture"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(64), "HEIC"),
        (saved(PILLOW, "TIFF", save_all=True, append_images=[PILLOW]), "stack"),
    ],
    ids=["empty", "text", "heic", "stack"],
)
def test_the_cause_is_named(data, cause):
    with pytest.raises(ImageError, match=cause):
        decode_image(data)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with a Linux resource limit")
def test_oversized_files_are_refused_under_a_memory_cap(tmp_path):
    for colour_type, side in ((2, 40_000), (6, 12_000), (6, 60_000)):
        header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, colour_type, 0, 0, 0)
        png = SAME_PICTURE["png"]
        data = png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:]
        (tmp_path / f"{side}.png").write_bytes(data)
    with open(tmp_path / "long.tif", "wb") as file:
        file.truncate(2**30)
    script = (
        "import resource, sys, psutil, PIL.Image; from pathlib import Path\n"
        "from otsuseg.images import *\n"
        "cap = psutil.Process().memory_info().vms + 2**27\n"
        "resource.setrlimit(resource.RLIMIT_AS, (cap, cap))\n"
        "for path in find_images(Path(sys.argv[1])):\n"
        "    try: read_image(path)\n"
        "    except Exception as error: print(error)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed.count("the limit of") == 4


def test_clutter_is_passed_over_and_unread_formats_are_not(tmp_path):
    clutter = ["Thumbs.db", ".DS_Store", "._x.png", "__MACOSX/a.png", ".ipynb_checkpoints/a.png"]
    for name in [*clutter, "notes.txt", "a.JPG", "b.heic", "deep/c.tif"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in find_images(tmp_path)] == ["a.JPG", "b.heic", "c.tif"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")
def test_a_link_to_a_folder_above_is_not_followed(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/a.png").touch()
    (tmp_path / "inner/loop").symlink_to(tmp_path)
    assert len(list(find_images(tmp_path))) == 1


@pytest.mark.parametrize("value", [np.uint8(1), np.uint8(255), np.uint16(1), np.uint8([128, 0, 0])])
def test_any_non_zero_value_is_mask(value, tmp_path):
    mask = draw_cell(1, infected=True).mask
    (tmp_path / "mask.png").write_bytes(imagecodecs.png_encode(np.multiply.outer(mask, value)))
    assert np.array_equal(read_mask(tmp_path / "mask.png"), mask)


def test_public_format_samples_are_read_or_refused(real_data):
    paths = list(find_images(real_data / "formats"))
    assert len(paths) > 100
    for path in paths:
        if path.parent.name == "pngsuite" and path.name.startswith("x"):
            with pytest.raises(ImageError):
                read_image(path)
        else:
            image = read_image(path)
            assert (image.dtype, image.shape[2]) == (np.uint8, 3), path
