"""Deciding which lesion, if any, each of a detector's marks has found."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mammocad.arrays import Floats
from mammocad.datasets.geometry import BOX
from mammocad.evaluation.measures import check_choice
from mammocad.imaging.standard import Spacing

# Each rule's default tolerance, and its meaning in words.
HIT_RULES = {
    "centre": (None, "its centre lay inside the lesion's box or circle"),
    "overlap": (0.2, "its box and the lesion's had an intersection over union of at least {:g}"),
    "distance": (10.0, "its centre lay within {:g} mm of the lesion's"),
}


def judge_marks(
    marks: pd.DataFrame,
    truth: Mapping[str, tuple[pd.DataFrame, Spacing | None]],
    hit: str = "centre",
    tolerance: float | None = None,
    repeats: str = "ignored",
) -> pd.DataFrame:
    """``marks`` with the column ``mass``: which of its film's lesions each has found, or -1.

    ``truth`` gives each image's lesions, and its pixel size in mm or None. Marks and lesions have
    ``x``, ``y`` and ``radius``, or ``width`` and ``height``, in pixels. `froc` explains the rules.
    A mark finds at most one lesion, the one that it fits best.

    Examples
    --------
    >>> marks = pd.DataFrame({"image": "a", "x": [52, 90], "y": 50, "score": [0.9, 0.4]})
    >>> lesions = pd.DataFrame({"x": [50], "y": [50], "radius": [10]})
    >>> judge_marks(marks, {"a": (lesions, 0.2)}).mass.tolist()
    [0, -1]
    """
    limit = hit_tolerance(hit, tolerance)
    check_choice("repeats", repeats, ("ignored", "false"))
    pairs, mass = [], np.full(len(marks), -1)
    for image, rows in marks.groupby("image").indices.items():
        lesions, spacing = truth[str(image)]
        if spacing is None and hit == "distance" and len(lesions):
            raise ValueError(f"`hit='distance'` needs the pixel size of {image}. Give `spacing=`.")
        for number, box in enumerate(_boxes(lesions) if len(lesions) else ()):
            about = [number, *box, *np.broadcast_to(spacing or 1.0, 2)]
            pairs.append(np.column_stack([rows, np.full((len(rows), len(about)), about)]))
    if pairs:
        which, lesion, pixel = np.split(np.concatenate(pairs), [2, 7], axis=1)
        row, number = which.astype(int).T
        margin = _margin(_boxes(marks)[row], lesion, pixel, hit, limit)
        best = pd.Series(margin)[margin >= -1e-9].groupby(row[margin >= -1e-9]).idxmax()
        mass[row[best]] = number[best]
    if repeats == "false":
        order = np.argsort(-marks["score"].to_numpy(), kind="stable")
        mass[order[marks.assign(mass=mass).iloc[order].duplicated(["image", "mass"])]] = -1
    return marks.assign(mass=mass)


def hit_tolerance(hit: str, tolerance: float | None) -> float:
    """The tolerance that a rule will use, once both are known to be possible."""
    check_choice("hit", hit, HIT_RULES)
    if tolerance is None:
        return HIT_RULES[hit][0] or 0.0
    if not 0 < tolerance <= {"centre": 0, "overlap": 1, "distance": 1000}[hit]:
        raise ValueError(
            "`tolerance=` is a share above 0 and up to 1 with `hit='overlap'`, or a distance in mm "
            f"with `hit='distance'`; got {tolerance:g} with {hit!r}."
        )
    return tolerance


def _boxes(table: pd.DataFrame) -> Floats:
    return (table if list(table.columns) == BOX else table.reindex(columns=BOX)).to_numpy(float)


def _margin(mark: Floats, lesion: Floats, pixel: Floats, hit: str, limit: float) -> Floats:
    """By how much each mark meets the rule for the lesion beside it; below 0 if it does not."""
    apart = np.abs(mark[:, :2] - lesion[:, :2]) * pixel
    if hit == "distance":
        return limit - np.hypot(*apart.T)
    if hit == "centre":
        is_box = np.isnan(lesion[:, 2:3])
        offsets = 2 * apart / _sides(lesion, pixel, is_box)
        return 1 - np.where(is_box[:, 0], offsets.max(axis=1), np.hypot(*offsets.T))
    one, other = (_sides(boxes, pixel, np.isfinite(boxes[:, 3:])) for boxes in (mark, lesion))
    both = ((one + other) / 2 - apart).clip(0, np.minimum(one, other)).prod(axis=1)
    return both / (one.prod(axis=1) + other.prod(axis=1) - both) - limit


def _sides(boxes: Floats, pixel: Floats, is_box: NDArray[np.bool_]) -> Floats:
    """Each box's width and height in mm. A circle, which is round in mm, has its square."""
    radius = boxes[:, 2:3] * np.sqrt(pixel.prod(axis=1, keepdims=True))
    sides = np.where(is_box, boxes[:, 3:] * pixel, 2 * radius)
    if not (sides > 0).all():
        raise ValueError("`hit=` needs each lesion's or each mark's radius, or width and height.")
    return sides
