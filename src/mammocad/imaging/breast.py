"""Isolating the breast from background, padding, labels, tape and the film's white edges."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammocad.imaging.grey import as_picture, handedness, largest_piece, resized

# The outline is found on a copy of this size; the lengths below are in its pixels.
WORKING_SIZE = 256
WIDEST_STRIP = 17
WIDEST_RIM = 28
WIDEST_EDGE = 14
# Grey levels, as shares of the way from the background to typical tissue.
SKIN_LEVEL, RIM_LEVEL, CORE_LEVEL = 0.025, 0.04, 0.4
CLIFF = 0.42  # the skin's brightness as a share of the fat's just within; about 0.2 on film

Mask = NDArray[np.bool_]


def breast_mask(image: ArrayLike) -> Mask:
    """True on the breast, pectoral muscle included; False on background, labels and tape.

    On a scanned film the breast fades into the background, and the outline follows its dim rim.
    On a digital mammogram it ends at a bright skin line, and all within that line is breast.

    Parameters
    ----------
    image : 2-D array
        A whole mammogram with tissue bright, of any size, grey scale and side.

    Returns
    -------
    ndarray of bool
        Never empty. An image that shows no background is all breast.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> phantom = breast_phantom(seed=0, size=256)
    >>> bool((breast_mask(phantom.image) == phantom.breast).mean() > 0.99)
    True
    """
    return _outline(image, digital=True)


def scanned_breast(image: ArrayLike) -> Mask:
    """`breast_mask` by its rule for film alone, with which detectors of format 1 were trained."""
    return _outline(image, digital=False)


def has_skin_line(image: ArrayLike) -> bool:
    """Whether `breast_mask` takes this for a digital mammogram, by its sharp edge.

    Examples
    --------
    >>> y, x = np.mgrid[:256, :256]
    >>> thickness = (120 - np.hypot(x, y - 128)).clip(0)
    >>> has_skin_line(thickness.clip(max=1)), has_skin_line(thickness)
    (True, False)
    """
    picture = as_picture(image)
    sample, _ = _sample(picture[:, :: handedness(picture)])
    return _within_cliff(resized(sample, WORKING_SIZE)) is not None


def _sample(picture: NDArray) -> tuple[NDArray, int]:
    """Every few pixels of a large image, as they are averaged further; scaled to at most 1."""
    stride = max(max(picture.shape) // (4 * WORKING_SIZE), 1)
    sample = picture[::stride, ::stride].astype(np.float32)
    sample -= min(sample.min(), 0)
    sample /= sample.max() or 1
    return sample, stride


def _outline(image: ArrayLike, digital: bool) -> Mask:
    picture = as_picture(image)
    hand = handedness(picture)
    picture = picture[:, ::hand]
    mask = np.zeros(picture.shape, np.uint8)
    sample, stride = _sample(picture)
    if sample.min() == sample.max():
        return np.ones(picture.shape, bool)
    box: tuple[slice, ...] = np.s_[0 : sample.shape[0], 0 : sample.shape[1]]
    found = _within_cliff(resized(sample, WORKING_SIZE)) if digital else None
    if found is None:
        box = _without_padding(sample)
        longest = round(WORKING_SIZE * max(sample[box].shape) / max(sample.shape))
        found = _find_breast(resized(sample[box], max(longest, 1)))
    outline = cv2.GaussianBlur(found * np.uint8(255), (0, 0), 1.5)
    film = mask[tuple(slice(part.start * stride, part.stop * stride) for part in box)]
    film[:] = cv2.resize(outline, film.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return (cv2.flip(mask, 1) if hand < 0 else mask) > 127


def _within_cliff(film: NDArray) -> Mask | None:
    """All that is lit, if it rises at once from the background. On film the breast fades out."""
    background = np.bincount((film[film <= film.mean() + 1e-6] * 255 + 0.5).astype(int)).argmax()
    height = film - background / 255
    lit = _opened(filled(height > RIM_LEVEL * np.percentile(height, 99)), 5)
    if not lit.any():
        return None
    lit = largest_piece(lit)
    depth = cv2.distanceTransform(lit.view(np.uint8), cv2.DIST_L2, 5)
    rim, within = height[(depth > 1) & (depth <= 2.5)], height[(depth > 7) & (depth <= 12)]
    if not within.size:
        return None
    fat = np.median(within) + 0.1 * np.percentile(height[lit], 75)
    return lit if np.percentile(rim, 25) > CLIFF * fat else None


def _without_padding(sample: NDArray) -> tuple[slice, ...]:
    """The rows and columns between those that are black almost from end to end."""
    lit = (sample > 0).view(np.uint8)
    counts = [cv2.reduce(lit, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() for axis in (1, 0)]
    kept = [np.flatnonzero(count > 0.015 * count.max()) for count in counts]
    return tuple(slice(lines[0], lines[-1] + 1) for lines in kept)


def _find_breast(film: NDArray) -> Mask:
    background, tissue = _levels(film)
    if not background < 0.6 * tissue:
        return np.ones(film.shape, bool)
    height = (film - background) / (tissue - background)
    height[_white_edges(height, film > 0.75)] = 0
    bright = height > CORE_LEVEL
    thick = _opened(bright, WIDEST_STRIP)
    if not thick.any():
        return np.ones(film.shape, bool)
    core = largest_piece(bright & _grown(largest_piece(thick), 6))
    clutter = _clutter(height, bright & ~core) & ~core
    # Dim tissue reaches only so far from bright tissue; beyond it lies the true background.
    near = _grown(core | thick & ~clutter, WIDEST_RIM)
    height = (height - _row_background(height, ~near & ~clutter)) * (near & ~clutter)
    # Opening cuts off strips of tape; growing again gives back the nipple and the faintest skin.
    body = _opened(filled(core | (height > RIM_LEVEL)), WIDEST_STRIP)
    skin = (height > SKIN_LEVEL) & _grown(body, 3)
    return filled(largest_piece(core | body | skin))


def _clutter(height: NDArray, islands: Mask) -> Mask:
    """The islands that rise straight from the background, as labels do; tissue thins out first."""
    _, pieces = cv2.connectedComponents(islands.view(np.uint8))
    background = np.zeros(height.shape, bool)  # a film's outermost lines are often dark
    background[3:-3, 3:-3] = height[3:-3, 3:-3] < 2 * RIM_LEVEL
    cliffs = islands & (height > 0.8) & _grown(background, 2.5)
    return _grown(np.isin(pieces, pieces[cliffs]), 2)


def _row_background(height: NDArray, outside: Mask) -> NDArray:
    """Each row's lower quartile outside the breast: tape raises it, a label's halo does not."""
    count = outside.sum(axis=1, keepdims=True)
    ordered = np.sort(np.where(outside, height, np.inf), axis=1)
    quartile = np.take_along_axis(ordered, count // 4, axis=1)
    return np.where(count > WIDEST_STRIP, quartile.clip(min=0), 0)


def _levels(film: NDArray) -> tuple[float, float]:
    """The commonest dark level, and the median of what is clearly brighter."""
    mean = film.mean()
    dark = film[film <= film.min() + 0.7 * max(mean - film.min(), 0)]
    counts = np.bincount((dark * 255 + 0.5).astype(int))
    background = np.convolve(np.pad(counts, 1), [1, 2, 1], "valid").argmax() / 255
    brighter = film[film > background + 0.3 * (mean - background)]
    return float(background), float(np.median(brighter) if brighter.size else background)


def _white_edges(height: NDArray, white: Mask) -> Mask:
    """Lines near a border that are white even where, further in, there is only background."""
    edges = np.zeros(height.shape, bool)
    if min(height.shape) <= 2 * WIDEST_EDGE:
        return edges
    for turn in range(4):
        empty = np.rot90(height, turn)[WIDEST_EDGE] < RIM_LEVEL
        if empty.mean() > 0.15:
            lines = np.flatnonzero(np.rot90(white, turn)[:WIDEST_EDGE, empty].mean(axis=1) > 0.6)
            if len(lines):
                np.rot90(edges, turn)[: lines[-1] + 2] = True
    return edges


def filled(mask: Mask) -> Mask:
    """The mask with its holes filled: all that a flood from outside the picture cannot reach."""
    flooded = np.ascontiguousarray(np.pad(mask, 1)).view(np.uint8)
    cv2.floodFill(flooded, None, (0, 0), (2,))
    return flooded[1:-1, 1:-1] != 2


def _opened(mask: Mask, side: int) -> Mask:
    """What a square of this side can reach from within; unlike a disc, it keeps the corners."""
    square = np.ones((side, side), np.uint8)
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square, borderValue=0)
    return opened > 0


def _grown(mask: Mask, distance: float) -> Mask:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5) <= distance
