"""Find, read and write pictures: the only place where bytes become pixels."""

from otsuseg.images.find import OUTPUT_MARKER, find_images
from otsuseg.images.masks import read_mask
from otsuseg.images.read import decode_image, read_file, read_image
from otsuseg.images.resize import resized
from otsuseg.images.scene import is_gray
from otsuseg.images.types import Floats, Image, Mask
from otsuseg.images.write import encode_jpeg, encode_png, write_png

__all__ = [
    "OUTPUT_MARKER",
    "Floats",
    "Image",
    "Mask",
    "decode_image",
    "encode_jpeg",
    "encode_png",
    "find_images",
    "is_gray",
    "read_file",
    "read_image",
    "read_mask",
    "resized",
    "write_png",
]
