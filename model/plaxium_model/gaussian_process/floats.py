"""The arrays of the inference, in single precision where that is safe and in double elsewhere."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
