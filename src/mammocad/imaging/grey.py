"""What the whole-film steps share: checking a picture, its grey scale and its handedness."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray


def as_picture(image: ArrayLike) -> NDArray:
    """``image`` as a 2-D array of finite numbers, or an error that says why it is not one."""
    picture = np.asarray(image)
    if picture.ndim != 2 or picture.size == 0 or picture.dtype.kind not in "uif":
        raise ValueError(
            f"the image must be a 2-D array of grey levels, not {picture.dtype} of shape "
            f"{picture.shape}; mammocad.read_image makes one from a file"
        )
    if picture.dtype.kind == "f" and not np.isfinite(picture).all():
        raise ValueError(
            "the image holds NaN or infinite pixels; replace them, with 0 for instance"
        )
    return picture


def as_8bit(image: ArrayLike) -> NDArray[np.uint8]:
    """256 grey levels over the range of the type (0 to 1 for floats), never the image's own."""
    picture = as_picture(image)
    if picture.dtype == np.uint8:
        return picture
    low, high = picture.min(), picture.max()
    if picture.dtype.kind == "f" and low >= 0 and high <= 1:
        return np.rint(picture * np.float32(255)).astype(np.uint8)
    if picture.dtype.type != np.uint16:
        raise ValueError(
            f"the grey scale of a {picture.dtype} image with values from {low} to {high} is "
            "unknown; give uint8, uint16, or floats from 0 to 1"
        )
    if low < high < 4096 and (picture % 257).any():
        raise ValueError(
            f"this 16-bit image reaches only {high}, which would leave it at most 17 of 256 grey "
            "levels; state its true depth, such as `bits=12`, when it is read"
        )
    native = picture.astype(np.uint16, copy=False)
    return np.asarray(cv2.convertScaleAbs(native, alpha=1 / 257), np.uint8)


def handedness(picture: NDArray) -> int:
    """1 or -1, such that ``picture[:, ::handedness]`` is the same for a picture and its mirror.

    Rounding and ties make resampling and labelling slightly one-sided. Always working on the same
    one of the two makes results exactly symmetric.
    """
    for row in picture:
        differing = np.flatnonzero(row != row[::-1])
        if len(differing):
            return 1 if row[differing[0]] > row[-1 - differing[0]] else -1
    return 1


def resized(picture: NDArray, longest: int) -> NDArray:
    """Resampled to ``longest`` pixels on its longer side: averaged down, or interpolated up."""
    scale = longest / max(picture.shape)
    if scale == 1:
        return picture
    height, width = (max(round(side * scale), 1) for side in picture.shape)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(picture, (width, height), interpolation=method)


def bounding_box(mask: NDArray[np.bool_]) -> tuple[slice, slice]:
    """The rows and columns that hold all of ``mask``."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def largest_piece(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The largest 8-connected part of a mask that is not empty."""
    _, pieces = cv2.connectedComponents(mask.view(np.uint8))
    return pieces == np.bincount(pieces[mask]).argmax()
