"""Scale a picture by a factor."""

import cv2

from otsuseg.images.types import Image


def resized(pixels: Image, scale: float, *, multiple: int = 1) -> Image:
    """Scale without aliasing; halving first is several times faster than one area resize."""
    size = [max(1, round(side * scale / multiple)) * multiple for side in pixels.shape[1::-1]]
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        half = pixels.shape[1] // 2, pixels.shape[0] // 2
        pixels = cv2.resize(pixels, half)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(pixels, size, interpolation=method)
