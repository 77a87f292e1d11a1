"""Telling the inside of a mask from its outside, however the mask was saved."""

import numpy as np
from numpy.typing import NDArray

from mammocad.arrays import Pixels
from mammocad.io.levels import Unsuitable

_MOST_LABELS = 32


def inside(stored: Pixels) -> NDArray[np.bool_]:
    """The shape in a grey, RGB or RGBA picture; all false if the picture is black."""
    grey = np.nan_to_num(stored) if stored.ndim == 2 else _brightness(stored)
    low, high = grey.min(), grey.max()
    if low == high == 0:
        return grey != 0
    shape = grey != (0 if high == 0 else low)
    if ((grey != low) & (grey != high)).any() and not _has_labels(grey, grey[shape]):
        shape = _sharpened(grey, float(low), float(high))
    rim = np.concatenate([shape[0], shape[-1], shape[:, 0], shape[:, -1]])
    if low == high or rim.mean() > 0.9 or shape[[0, 0, -1, -1], [0, -1, 0, -1]].all():
        raise Unsuitable(
            "this mask has no background round its shape. The outside must be darker than the "
            "inside, or transparent."
        )
    return np.asarray(shape)


def _brightness(colours: Pixels) -> Pixels:
    grey = colours[..., :3] @ np.array([2, 5, 1], np.float32)
    if colours.shape[2] == 3 or np.ptp(alpha := colours[..., 3]) == 0:
        return grey
    opaque = alpha > alpha.max() / 2
    # The shape is in the alpha channel, unless what that leaves is itself a picture.
    return alpha if np.ptp(grey[opaque]) == 0 else np.where(opaque, grey, grey[opaque].min())


def _has_labels(grey: Pixels, values: Pixels) -> bool:
    """Whether the values number regions: they are small or few, or each fills an area."""
    labels = np.unique(values)
    if len(labels) > _MOST_LABELS:
        return False
    is_small = grey.dtype.kind != "f" and grey.min() == 0 and labels[-1] <= _MOST_LABELS
    if is_small or len(labels) <= 3:
        return True
    corner = grey[1:, 1:]
    amid_equals = corner[(corner == grey[:-1, 1:]) & (corner == grey[1:, :-1])]
    return all((amid_equals == label).sum() > (values == label).sum() / 2 for label in labels)


def _sharpened(grey: Pixels, low: float, high: float) -> NDArray[np.bool_]:
    """Two tones whose edge was blurred by resampling, or rings from JPEG compression."""
    shape = grey > (low + high) / 2
    margin = (high - low) / 4
    between = np.count_nonzero((grey > low + margin) & (grey < high - margin))
    outside = grey[~shape][:: 1 + grey.size // 10**5]
    is_flat = np.unique(outside, return_counts=True)[1].max() > 0.25 * len(outside)
    if between > 0.5 * shape.sum() or not is_flat:
        raise Unsuitable(
            "it is a grey picture, not a mask with an inside and an outside. Are the image and "
            "the mask swapped?"
        )
    return shape
