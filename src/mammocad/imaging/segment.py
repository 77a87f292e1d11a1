"""Study 2's image steps in order: isolate the breast, enhance it, split it into three classes."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammocad.imaging.breast import breast_mask
from mammocad.imaging.enhance import clahe
from mammocad.imaging.fuzzy import fuzzy_cmeans
from mammocad.imaging.grey import as_8bit, bounding_box, handedness, resized

FILM_SIZE = 1024


class SegmentedFilm(NamedTuple):
    """``film`` and ``mask`` are whole; the others are cut to ``box``, the breast's own extent."""

    film: NDArray[np.uint8]
    mask: NDArray[np.bool_]
    box: tuple[slice, slice]
    enhanced: NDArray[np.uint8]
    labels: NDArray[np.int8]


def segment_film(
    image: ArrayLike, *, clip_limit: float = 2.0, tiles: int = 8, fuzzifier: float = 2.0
) -> SegmentedFilm:
    """Bring a mammogram to a standard form, and segment its breast by brightness.

    The standard form has 256 grey levels, 1,024 pixels on its longer side and the chest wall on
    the left.

    Parameters
    ----------
    image : 2-D array
        A whole mammogram with tissue bright: uint8, uint16, or floats from 0 to 1.
    clip_limit, tiles
        See `mammocad.imaging.enhance.clahe`.
    fuzzifier
        See `mammocad.imaging.fuzzy.fuzzy_cmeans`.

    Returns
    -------
    SegmentedFilm
        ``labels`` is -1 outside the breast, then 0, 1 and 2 by brightness. The film features
        call class 2 the region.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> found = segment_film(breast_phantom(seed=0, size=256).image)
    >>> found.film.shape, np.unique(found.labels).tolist()
    ((1024, 1024), [-1, 0, 1, 2])
    """
    picture = as_8bit(image)
    film = resized(_facing(picture, handedness(picture)), FILM_SIZE)
    mask = breast_mask(film)
    side = _chest_side(mask)
    film, mask = _facing(film, side), _facing(mask.view(np.uint8), side).view(bool)
    box = bounding_box(mask)
    enhanced = clahe(film[box] * mask[box], clip_limit, tiles) * mask[box]
    labels = fuzzy_cmeans(enhanced, mask[box], fuzzifier=fuzzifier).labels
    return SegmentedFilm(film, mask, box, enhanced, labels)


def _facing(picture: NDArray, side: int) -> NDArray:
    return picture if side > 0 else cv2.flip(picture, 1)


def _chest_side(mask: NDArray[np.bool_]) -> int:
    """1 for left, -1 for right: the breast reaches higher at the chest wall than at the nipple."""
    breast = mask[bounding_box(mask)]
    breast = breast[: len(breast) // 2 + 1]  # below, the fold may rise towards the chest wall
    quarter = max(breast.shape[1] // 4, 1)
    left, right = np.count_nonzero(breast[:, :quarter]), np.count_nonzero(breast[:, -quarter:])
    return 1 if left >= right else -1
