"""The one rule for grey levels: the declared range fills the range of uint8 or uint16."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_PIXELS = 80_000_000


class Unsuitable(ValueError):
    """An intact file that is not one grey picture of a known depth."""


def check_size(width: int, height: int) -> None:
    """Refuse an image, by its header, before any pixel is decoded."""
    if width * height > MAX_PIXELS:
        raise Unsuitable(
            f"{width:,} x {height:,} pixels is past the limit of {MAX_PIXELS:,}. Crop or reduce it."
        )


def one_channel(pixels: NDArray[Any]) -> NDArray[Any]:
    """The grey of a picture whose colour channels are equal."""
    if pixels.ndim == 2:
        return pixels
    grey = np.ascontiguousarray(pixels[..., 0])
    if not all(np.array_equal(grey, pixels[..., channel]) for channel in (1, 2)):
        raise Unsuitable("it is a true-colour picture. Export it in grey, without annotations.")
    return grey


def check_range(pixels: NDArray[Any], top: int) -> None:
    """Refuse values that a depth given by the user or the header cannot hold."""
    low, high = pixels.min(), pixels.max()
    if low < 0 or high > top:
        raise Unsuitable(
            f"its values run from {low} to {high}, outside the 0 to {top} of its bit depth. "
            "Check `bits=`."
        )


def to_levels(fractions: NDArray[Any], wide: bool) -> NDArray[Any]:
    """Fractions of the declared range as uint16 if ``wide``, otherwise as uint8."""
    dtype = np.uint16 if wide else np.uint8
    return np.rint(np.clip(fractions, 0, 1) * np.iinfo(dtype).max).astype(dtype)


def look_up(pixels: NDArray[Any], table: NDArray[Any], first: int = 0) -> NDArray[Any]:
    """``table[pixels - first]``."""
    full = np.iinfo(table.dtype).max + 1
    if pixels.dtype == table.dtype and np.array_equal(table, np.arange(full)):
        return pixels
    levels = np.empty(pixels.shape, table.dtype)
    step = max(1, 2**15 // pixels.shape[1])  # NumPy widens indices to 64 bits: keep them in cache
    for row in range(0, len(pixels), step):
        block = pixels[row : row + step]
        indices = np.subtract(block, first, dtype=np.intp) if first else block
        table.take(indices, out=levels[row : row + step], mode="clip")
    return levels


def narrowest(pixels: NDArray[Any]) -> NDArray[Any]:
    """An 8-bit picture that was saved in 16 bits (values x 257) as uint8; any other as it is."""
    if pixels.dtype == np.uint8 or (pixels[::16] % 257).any() or (pixels % 257).any():
        return pixels
    return pixels.astype(np.uint8)
