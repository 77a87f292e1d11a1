"""Contrast-limited adaptive histogram equalisation."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammocad.imaging.grey import as_8bit

# OpenCV clips at a whole number of pixels a grey level. In smaller tiles that number would be 1
# whatever the limit.
SMALLEST_TILE = 32


def clahe(image: ArrayLike, clip_limit: float = 2.0, tiles: int = 8) -> NDArray[np.uint8]:
    """Equalise each tile's clipped histogram, and blend the mappings of neighbouring tiles.

    Parameters
    ----------
    image : 2-D array
        uint8, uint16, or floats from 0 to 1. It is reduced to 256 grey levels.
    clip_limit : float
        The height at which a tile's histogram is cut, in multiples of its mean height; at least 1.
        Contrast grows by at most ``clip_limit + 1`` times. At 256 nothing is cut.
    tiles : int
        Tiles along each side; fewer where they would be under 32 pixels. An image that they do
        not divide is mirrored outwards, equally on opposite sides.

    Returns
    -------
    ndarray of uint8

    Examples
    --------
    >>> faint = np.tile(np.arange(120, 136, dtype=np.uint8), (64, 4))
    >>> int(np.ptp(faint)), int(np.ptp(clahe(faint)))
    (15, 42)
    """
    if not clip_limit >= 1:
        raise ValueError(
            f"clip_limit is in multiples of a histogram's mean height and must be at least 1, not "
            f"{clip_limit}; scikit-image's 0.01 is 2.56 here"
        )
    if tiles < 1:
        raise ValueError(f"tiles must be at least 1, not {tiles}")
    picture = as_8bit(image)
    height, width = picture.shape
    (down, top, bottom), (across, left, right) = _tiling(height, tiles), _tiling(width, tiles)
    padded = cv2.copyMakeBorder(picture, top, bottom, left, right, cv2.BORDER_REFLECT)
    enhanced = cv2.createCLAHE(min(clip_limit, 256), (across, down)).apply(padded)
    return np.ascontiguousarray(enhanced[top : top + height, left : left + width], np.uint8)


def _tiling(side: int, tiles: int) -> tuple[int, int, int]:
    """The number of tiles along a side, and the padding before and after that fills them."""
    count = max(min(tiles, side // SMALLEST_TILE), 1)
    padding = max(-side % count, SMALLEST_TILE - side)
    return count, padding // 2, padding - padding // 2
