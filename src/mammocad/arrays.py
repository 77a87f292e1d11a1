"""The names of array types, and the one check that labels hold two classes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Pixels = NDArray[Any]  # NumPy's stubs lose track of float32 and of integer depths in arithmetic


def check_two_classes(labels: ArrayLike, who: str, holder: str = "y") -> None:
    """Raise ``ValueError`` unless ``labels``, called ``holder``, hold two classes or more."""
    classes = np.unique(labels).tolist()
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no class"
        raise ValueError(f"{who} needs two classes or more, but {holder} holds {found}.")
