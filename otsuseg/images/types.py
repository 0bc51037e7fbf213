"""Names for the arrays that pass between packages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Image = NDArray[Any]
"""``uint8``, of shape (height, width, 3) in RGB order, or (height, width) for one channel."""

type Mask = NDArray[Any]
"""``bool``, of shape (height, width)."""

type Floats = NDArray[np.float32]
