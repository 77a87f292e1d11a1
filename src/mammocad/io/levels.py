"""The one rule for grey levels: the declared range fills the range of uint8 or uint16."""

import numpy as np

from mammocad.arrays import Pixels

MAX_PIXELS = 80_000_000


class Unsuitable(ValueError):
    """An intact file that is not one grey picture of a known depth."""


def check_size(width: int, height: int) -> None:
    """Refuse an image, by its header, before any pixel is decoded."""
    if width * height > MAX_PIXELS:
        raise Unsuitable(
            f"{width:,} x {height:,} pixels is past the limit of {MAX_PIXELS:,}. Crop or reduce it."
        )


def one_channel(pixels: Pixels) -> Pixels:
    """The grey of a picture whose colour channels are equal."""
    if pixels.ndim == 2:
        return pixels
    grey = np.ascontiguousarray(pixels[..., 0])
    if not all(np.array_equal(grey, pixels[..., channel]) for channel in (1, 2)):
        raise Unsuitable("it is a true-colour picture. Export it in grey, without annotations.")
    return grey


def check_range(pixels: Pixels, top: int) -> None:
    """Refuse values that a depth given by the user or the header cannot hold."""
    low, high = pixels.min(), pixels.max()
    if low < 0 or high > top:
        raise Unsuitable(
            f"its values run from {low} to {high}, outside the 0 to {top} of its bit depth. "
            "Check `bits=`."
        )


def check_fills_word(pixels: Pixels) -> None:
    """Refuse 16-bit values that are probably of a smaller depth, and would get few grey levels."""
    if (high := pixels.max()) < 2**14 and narrowest(pixels) is pixels:
        likely = next(depth for depth in (8, 10, 12, 14) if high < 2**depth)
        raise Unsuitable(
            f"it is a 16-bit file whose values end at {high}, and it declares no smaller depth. "
            f"Give the true one, such as `bits={likely}`, or 16 if it is dark."
        )


def to_levels(fractions: Pixels, wide: bool) -> Pixels:
    """Fractions of the declared range as uint16 if ``wide``, otherwise as uint8."""
    dtype = np.uint16 if wide else np.uint8
    return np.rint(np.clip(fractions, 0, 1) * np.iinfo(dtype).max).astype(dtype)


def look_up(pixels: Pixels, table: Pixels, first: int = 0) -> Pixels:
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


def narrowest(pixels: Pixels) -> Pixels:
    """An 8-bit picture that was saved in 16 bits (values x 257) as uint8; any other as it is."""
    if pixels.dtype == np.uint8 or (pixels[::16] % 257).any() or (pixels % 257).any():
        return pixels
    return pixels.astype(np.uint8)
