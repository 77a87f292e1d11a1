"""Isolating the breast."""

import cv2
import numpy as np
from numpy.typing import NDArray


def breast_mask(image: NDArray) -> NDArray[np.bool_]:
    """True on the breast, pectoral muscle included; False on background, labels and tape."""
    scale = 256 / max(image.shape)
    small = cv2.resize(
        image.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
    )
    bright = (small > 0.06 * small.max()).astype(np.uint8)
    bright = cv2.morphologyEx(
        bright, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15))
    )
    count, labels, stats, _ = cv2.connectedComponentsWithStats(bright)
    if count == 1:
        return np.ones(image.shape, bool)
    largest = (labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()).astype(np.float32)
    return cv2.resize(largest, image.shape[::-1]) > 0.5
