"""The smaller copies of its picture that a JPEG 2000 stream holds, which decode far faster."""

import io

import cv2
import numpy as np
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from mammocad.arrays import Pixels

_START, _CODING_STYLE = b"\xff\x4f\xff\x51", b"\xff\x52"
_VARIANCE = {0: 0.46, 1: -0.5}  # of the low-pass filters of the lossy and the lossless wavelet


def smaller_copy(frame: bytes, halvings: int, shape: tuple[int, int], depth: int) -> Pixels | None:
    """Unsigned values, each centred on a ``2**halvings``-th pixel; None if there is no copy."""
    step = 2**halvings
    try:
        picture = Jpeg2KImageFile(io.BytesIO(frame[frame.find(_START) :]))
        if picture.mode not in ("L", "I;16") or picture.size != shape[::-1]:
            return None
        # Pillow rounds the smaller size to the nearest, and fails where the decoder rounds it up.
        picture._size = (-(-shape[1] // step) * step, -(-shape[0] // step) * step)
        picture.reduce = halvings
        picture.load()
    except (OSError, SyntaxError):
        return None
    stored = np.asarray(picture)
    return stored >> (8 * stored.itemsize - depth)  # Pillow fills the word


def as_averaged(
    copy: Pixels, halvings: int, shape: tuple[int, int], size: tuple[int, ...], data: bytes
) -> Pixels:
    """From a smaller copy, nearly what averaging the picture of ``shape`` down to ``size`` gives.

    The wavelet's filter is not an average, and fine texture shows it. So the copy is smoothed until
    the two have the same variance, less the sixth of a pixel that linear interpolation adds.
    """
    step, (down, across) = 2**halvings, np.divide(shape, size)
    wavelet = data[data.index(_CODING_STYLE, data.index(_START) + 45) + 13]
    lacking = (down**2 / 12 - _VARIANCE[wavelet] * (step**2 - 1) / 3) / step**2 - 1 / 6
    weights = np.array([lacking / 2, 1 - lacking, lacking / 2])
    smooth = cv2.sepFilter2D(copy, -1, weights, weights, borderType=cv2.BORDER_REPLICATE)
    where = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]]) / step
    how = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(smooth, where, size[::-1], None, how, cv2.BORDER_REPLICATE)
