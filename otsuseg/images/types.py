"""Names for the arrays that pass between packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]
"""``uint8``, of shape (height, width, 3) in RGB order, or (height, width) for one channel."""

Mask: TypeAlias = NDArray[Any]
"""``bool``, of shape (height, width)."""

Floats: TypeAlias = NDArray[np.float32]
