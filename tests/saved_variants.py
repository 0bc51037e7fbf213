"""One picture as users really save it."""

import io

import imagecodecs
import numpy as np
import PIL.Image

# The turn that each EXIF orientation undoes.
_STORED = {
    2: PIL.Image.Transpose.FLIP_LEFT_RIGHT,
    3: PIL.Image.Transpose.ROTATE_180,
    4: PIL.Image.Transpose.FLIP_TOP_BOTTOM,
    5: PIL.Image.Transpose.TRANSPOSE,
    6: PIL.Image.Transpose.ROTATE_90,
    7: PIL.Image.Transpose.TRANSVERSE,
    8: PIL.Image.Transpose.ROTATE_270,
}


def saved(picture, kind, **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def turned(image, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    return saved(PIL.Image.fromarray(image).transpose(_STORED[orientation]), "PNG", exif=exif)


def lossless_variants(image):
    """File names and contents that all show exactly `image`."""
    picture, deep = PIL.Image.fromarray(image), image.astype(np.uint16)
    opacity = image.any(axis=2, keepdims=True) * np.uint8(255)
    white_behind = np.dstack([np.where(opacity, image, np.uint8(255)), opacity])
    return {
        "png named.JPG": saved(picture, "PNG"),
        "é 細胞.bmp": saved(picture, "BMP"),
        "cell.tif": saved(picture, "TIFF"),
        "cell.webp": saved(picture, "WEBP", lossless=True),
        "cmyk.tif": saved(picture.convert("CMYK"), "TIFF"),
        "transparent.png": saved(PIL.Image.fromarray(white_behind), "PNG"),
        "16.png": bytes(imagecodecs.png_encode(deep * 257)),
        "12-in-16.tif": bytes(imagecodecs.tiff_encode(deep * 16)),
        **{f"exif-{n}.png": turned(image, n) for n in _STORED},
    }


def unusable_files(image):
    """File names, with the content and a word of the cause that must be given."""
    picture = PIL.Image.fromarray(image)
    return {
        "empty.png": (b"", "empty"),
        "half.png": (saved(picture, "PNG")[:2000], "truncated"),
        "half.jpg": (saved(picture, "JPEG")[:1200], "truncated"),
        "notes.png": (b"not a picture", "not a picture"),
        "phone.heic": (b"\0\0\0\x18ftypheic" + bytes(40), "HEIC"),
        "grey.png": (saved(picture.convert("L"), "PNG"), "grey"),
        "blank.png": (saved(PIL.Image.new("RGB", picture.size, "pink"), "PNG"), "blank"),
    }
