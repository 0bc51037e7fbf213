"""A picture's stored samples, and the 8-bit RGB that they mean."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from otsuseg.errors import ImageError
from otsuseg.images.types import Image

MAX_PIXELS = 120_000_000

# EXIF orientation: whether to transpose, then OpenCV's flip code.
_TURNS = {2: (0, 1), 3: (0, -1), 4: (0, 0), 5: (1, None), 6: (1, 1), 7: (1, -1), 8: (1, 0)}
_SAMPLED = 100_000


@dataclass(frozen=True)
class Samples:
    """What a file holds.

    Attributes:
        values: (H, W, 1 or 3), of any number type, as stored.
        alpha: (H, W) opacity, on the scale of its type.
        palette: (N, 3) uint8 colours, if the values stand for them.
        white: The value of full brightness, if the file states one below its type's limit.
        inverted: Whether zero is white.
        orientation: As in EXIF.
    """

    values: NDArray[Any]
    alpha: NDArray[Any] | None = None
    palette: NDArray[Any] | None = None
    white: float | None = None
    inverted: bool = False
    orientation: int = 1

    def rgb(self) -> Image:
        """The upright picture. What is transparent becomes black."""
        if self.palette is not None:
            pixels = self.palette.take(self.values[..., 0], axis=0, mode="clip")
        else:
            pixels = _to_8_bits(self.values, self.white)
        if self.inverted:
            pixels = 255 - pixels
        if pixels.shape[2] == 1:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
        if self.alpha is not None:
            opacity = cv2.cvtColor(_to_8_bits(self.alpha[..., None], None), cv2.COLOR_GRAY2RGB)
            pixels = cv2.multiply(np.ascontiguousarray(pixels), opacity, scale=1 / 255)
        return self.upright(np.ascontiguousarray(pixels))

    def upright(self, pixels: NDArray[Any]) -> NDArray[Any]:
        transpose, flip = _TURNS.get(self.orientation, (0, None))
        if transpose:
            pixels = cv2.transpose(pixels)
        return pixels if flip is None else cv2.flip(pixels, flip)


def with_alpha(pixels: NDArray[Any], **entries: Any) -> Samples:
    """From (H, W) or (H, W, C) pixels, whose second or fourth channel is opacity."""
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] in (2, 4):
        return Samples(pixels[..., :-1], pixels[..., -1], **entries)
    return Samples(pixels, **entries)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"{width}x{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )


def several_pictures(count: int) -> ImageError:
    return ImageError(f"a stack or series of {count} pictures; save each as its own file")


def _to_8_bits(values: NDArray[Any], white: float | None) -> Image:
    if values.dtype == np.uint8 and white is None:
        return values
    if values.dtype == bool:
        return values * np.uint8(255)
    white = white or _white_level(values)
    whole = values.dtype.kind != "f"
    scale, rounding = (256 / (white + 1), 0) if whole else (255 / white, 0.5)
    pixels = np.empty(values.shape, np.uint8)
    for row in range(0, len(values), 256):  # In strips, which spares a float copy of it all.
        strip = np.nan_to_num(values[row : row + 256] * np.float64(scale) + rounding)
        pixels[row : row + 256] = strip.clip(0, 255)
    return pixels


def _white_level(values: NDArray[Any]) -> float:
    """Cameras store 10, 12 or 14 bits in 16 without saying so, and the bright glass tells.

    A hot pixel or a burnt-in caption lies far above everything else, with nothing in between.
    """
    step = max(1, round((values.size / _SAMPLED) ** 0.5))
    peaks = values[::step, ::step].max(axis=2)
    peaks = peaks[peaks > 0]
    if not peaks.size or (values.dtype.kind == "f" and np.median(peaks) <= 1.5):
        return 1
    for white in (2**bits - 1 for bits in (8, 10, 12, 14, 16, 24)):
        above = peaks[peaks > white]
        if len(above) < 0.15 * len(peaks) and (above <= 2 * white).sum() <= 0.002 * len(peaks):
            return white
    return float(np.iinfo(values.dtype).max if values.dtype.kind != "f" else peaks.max())
