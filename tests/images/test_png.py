import io
from contextlib import suppress

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otsuseg.errors import ImageError
from otsuseg.images import decode_image, encode_png


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from([1, 4, 256]))
def test_pillow_reads_the_same_pixels(height, width, levels):
    image = np.random.default_rng(0).integers(levels, size=(height, width, 3), dtype=np.uint8)[::-1]
    png = encode_png(image)
    PIL.Image.open(io.BytesIO(png)).verify()
    assert np.array_equal(PIL.Image.open(io.BytesIO(png)), image)


NOISE = np.random.default_rng(0).integers(256, size=(70, 70, 3), dtype=np.uint8) // 64
PNG = cv2.imencode(".png", NOISE)[1].tobytes()


def test_the_quick_decoder_gives_the_same_pixels():
    assert np.array_equal(decode_image(PNG), NOISE[..., ::-1])


@given(st.integers(0, len(PNG) - 1))
def test_the_quick_decoder_hides_no_damage(place):
    with pytest.raises(ImageError):
        decode_image(PNG[: min(place, len(PNG) - 30)])
    with suppress(ImageError):
        flipped = decode_image(PNG[:place] + bytes([PNG[place] ^ 1]) + PNG[place + 1 :])
        assert np.array_equal(flipped, NOISE[..., ::-1])


def test_the_quick_decoder_leaves_transparency_to_the_full_one():
    buffer = io.BytesIO()
    PIL.Image.fromarray(NOISE).save(buffer, "PNG", transparency=(1, 1, 1))
    assert np.array_equal(decode_image(buffer.getvalue()), NOISE * (NOISE != 1).any(2)[..., None])
