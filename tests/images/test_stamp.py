import io

import numpy as np
import PIL.Image
from hypothesis import given
from hypothesis import strategies as st

from otsuseg.images import decode_image, encode_png
from otsuseg.images.stamp import Stamp, add_stamp, stamp_in

PIXELS = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
STAMP = Stamp("segmented", "stain", 1, "细胞/é.jpg", 7, 4, 4, 0, 0)
PNG = add_stamp(encode_png(PIXELS), STAMP)


def test_a_stamped_file_is_a_valid_png():
    PIL.Image.open(io.BytesIO(PNG)).verify()
    assert np.array_equal(decode_image(PNG), PIXELS)
    assert stamp_in(PNG) == STAMP


def test_an_edit_that_keeps_the_text_voids_the_stamp():
    stamp_chunk = PNG[len(encode_png(PIXELS)) - 12 :]
    assert stamp_in(encode_png(PIXELS + 1)[:-12] + stamp_chunk) is None


@given(st.integers(0, len(PNG) - 1))
def test_a_truncated_file_has_no_stamp(length):
    assert stamp_in(PNG[:length]) is None
