"""Whether a picture shows one breast, and showing nothing else of it.

The rules look at a thumbnail. Their limits lie beyond what 2,767 real mammograms reach: mini-MIAS,
the training split of CBIS-DDSM, and samples of DDSM and RSNA.
"""

from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammocad.arrays import Pixels
from mammocad.imaging.breast import breast_mask
from mammocad.imaging.grey import as_picture, bounding_box, resized

SHORTEST_FILM_MM, BREAST_LIMITS_MM = 90, (50, 380)  # the largest films are 240 x 300 mm
_SIDE = 64  # of the thumbnail

Mask = NDArray[np.bool_]


def one_breast(
    image: ArrayLike, spacing: float | tuple[float, float] | None = None
) -> tuple[Pixels, bool]:
    """The picture with tissue bright, and whether it had to be inverted for that.

    ``ValueError`` says why a picture is not one upright breast against air, or, if ``spacing``
    gives its pixels' size in mm, why the breast's size is not possible.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> image = breast_phantom(size=256).image
    >>> pixels, inverted = one_breast(255 - image, spacing=0.8)
    >>> inverted, np.array_equal(pixels, image)
    (True, True)
    """
    picture = as_picture(image)
    down, across = (max(side // (4 * _SIDE), 1) for side in picture.shape)
    sample = picture[::down, ::across].astype(np.float32)
    grey = cv2.resize(sample, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    dark, bright = np.partition(grey.ravel(), (80, -81))[[80, -81]]  # labels set no level
    if dark == bright:
        raise ValueError("The image is blank.")
    grey = ((grey - dark) / (bright - dark)).clip(0, 1)
    if inverted := _evidence(1 - grey) > _evidence(grey):
        grey, sample = 1 - grey, -sample
        top = picture.max() if picture.dtype.kind == "f" else None
        picture = ~picture if top is None else max(top, 1) - picture
    pieces = _pieces(grey > 0.08, 5)
    if fault := _flat(sample) or _misshapen(grey, pieces):
        raise ValueError(f"The image is not a mammogram of one breast: {fault}")
    if spacing is not None:
        _check_size(np.multiply(spacing, picture.shape[::-1]), pieces[0])
    return picture, inverted


def only_breast(image: ArrayLike) -> Pixels:
    """The picture, black outside the breast and wherever a line of white lettering crosses it."""
    picture = as_picture(image)
    with suppress(ValueError):  # a crop is shown as it is
        picture = one_breast(picture)[0]
    return np.where(breast_mask(picture) & ~_lettering(picture), picture, picture.min())


def _lettering(picture: Pixels) -> Mask:
    """Boxes round rows of thin strokes that are far brighter than what they are written on."""
    grey = resized(picture.astype(np.float32), 512)
    rise = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((7, 7), np.uint8))
    strokes = (rise > 0.12 * np.ptp(grey)) & (rise > 1.5 * (grey.max() - grey))
    words = cv2.morphologyEx(strokes.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 15), np.uint8))
    boxes = np.zeros(grey.shape, np.uint8)
    for left, top, width, height, area in cv2.connectedComponentsWithStats(words)[2][1:].tolist():
        if width >= max(16, 1.5 * height) and height >= 4 and area > 0.5 * width * height:
            cv2.rectangle(boxes, (left - 8, top - 3), (left + width + 8, top + height + 3), 1, -1)
    return cv2.resize(boxes, picture.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0


def _evidence(grey: Pixels) -> float:
    """For tissue being bright: air is flat, and a breast is convex and fills the middle rows."""
    middle = grey[16:48].mean() - (grey[4:12].mean() + grey[-12:-4].mean()) / 2
    convexity = 0.0
    for piece in _pieces(grey > grey.mean(), 3)[:1]:
        hull = cv2.convexHull(cv2.findNonZero(piece.view(np.uint8)))
        convexity = piece.sum() / cv2.fillConvexPoly(piece.astype(np.uint8), hull, 1).sum()
    return float(_air(grey, 0.015) + convexity / 2 + middle / 4)


def _air(grey: Pixels, ripple: float) -> float:
    """The share of the picture that is dark and flat."""
    spread = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return float(((spread < ripple) & (grey < 0.15)).mean())


def _pieces(mask: Mask, thinnest: int) -> list[Mask]:
    """The two largest parts that are nowhere too thin, as tape and lettering are."""
    square = np.ones((thinnest, thinnest), np.uint8)
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square)
    labels = cv2.connectedComponents(opened, connectivity=4)[1]
    return [labels == 1 + label for label in np.argsort(-np.bincount(labels.ravel())[1:])[:2]]


def _flat(sample: Pixels) -> str | None:
    levels, counts = np.unique(sample[::2, ::2], return_counts=True)
    lit = counts[levels >= (levels[0] + levels[-1]) / 2]
    is_two_tone = lit[-1] > 0.7 * lit.sum() and lit[-1] + counts[0] > 0.9 * counts.sum()
    is_mask = len(levels) <= 4 or is_two_tone
    return "it has hardly any grey levels, as a mask has." if is_mask else None


def _misshapen(grey: Pixels, pieces: list[Mask]) -> str | None:
    if not pieces or _air(grey, 0.06) < 0.02:
        return "it shows no tissue against an empty background."
    body, box = pieces[0], bounding_box(pieces[0])
    heights = body[box].sum(axis=0) / body[box].sum(axis=0).max()
    for other in pieces[1:]:
        is_beside = (other.any(axis=0) & body.any(axis=0)).sum() < 0.3 * other.any(axis=0).sum()
        is_tissue = (grey[other] < 0.9).mean() > 0.5  # and not the scanner's white margin
        if is_tissue and other.sum() > (0.25 if is_beside else 0.6) * body.sum():
            return "it shows two separate things, such as two breasts."
    if (waist := _dips(heights).max()) > 0.55:
        return "it shows two things side by side, such as two breasts."
    widths = body.sum(axis=1) / body.sum(axis=1).max()
    if _dips(widths)[26:38].max() > 0.4:
        return "it shows two things, one above the other, such as two breasts."
    end = max(len(heights) // 14, 2)
    tip, wall = sorted([heights[:end].max(), heights[-end:].max()])
    if wall < 0.6:
        return "it has no chest wall at its left or right. Is it two breasts, or on its side?"
    hollows = _dips(cv2.blur(grey * body, (5, 5))[box])[body[box]].mean()
    if (tip > 0.5 and hollows > 0.12) or (tip > 0.86 and waist < 0.2):
        return "it does not narrow towards a nipple. Is it a chest, or a crop?"
    return None


def _dips(rows: Pixels) -> Pixels:
    """How far each value lies below the lower of the highest ones to its left and to its right."""
    left, right = (np.maximum.accumulate(rows[..., ::way], axis=-1)[..., ::way] for way in (1, -1))
    return np.minimum(left, right) - rows


def _check_size(film_mm: Pixels, breast: Mask) -> None:
    rows, columns = bounding_box(breast)
    width, height = film_mm * (columns.stop - columns.start, rows.stop - rows.start) / _SIDE
    least, most = BREAST_LIMITS_MM
    if film_mm.max() < SHORTEST_FILM_MM or not least <= max(width, height) <= most:
        raise ValueError(
            f"With this pixel size the image measures {film_mm[0]:.0f} x {film_mm[1]:.0f} mm and "
            f"the breast {width:.0f} x {height:.0f} mm, which is not possible. Check `spacing=` "
            "or the manifest's pixel size, and its unit."
        )
