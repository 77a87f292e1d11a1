"""The small models that come with the package, each a file of plain arrays."""

from functools import cache
from typing import Any

import numpy as np

from mammocad.io.locations import bundled


@cache
def shipped_arrays(name: str) -> dict[str, Any]:
    """The arrays of ``data/models/<name>.npz``. Reading them runs no code."""
    with np.load(bundled("data", "models", f"{name}.npz"), allow_pickle=False) as arrays:
        return dict(arrays)
