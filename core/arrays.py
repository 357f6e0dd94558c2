"""Names for the numpy arrays that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

Ids = NDArray[np.int64]

Flags = NDArray[np.bool_]
