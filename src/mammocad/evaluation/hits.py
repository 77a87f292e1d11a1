"""Deciding which lesion, if any, each of a detector's marks has found."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mammocad.arrays import Floats, Ints
from mammocad.evaluation.measures import check_choice
from mammocad.features.spots import masses_hit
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

    Parameters
    ----------
    marks : DataFrame
        ``image``, ``x``, ``y`` and ``score``; for ``hit="overlap"`` also ``radius``, or ``width``
        and ``height``. All lengths are in pixels.
    truth : dict
        For each image, its lesions in the same form, and its pixel size in mm or None.
    hit, tolerance
        A mark finds a lesion if its ``"centre"`` lies inside it; if their boxes ``"overlap"`` by an
        intersection over union of ``tolerance`` (0.2); or if their centres lie within a
        ``"distance"`` of ``tolerance`` mm (10). It finds at most one, the one that it fits best.
    repeats : "ignored" or "false"
        What becomes of the marks on a lesion that a better mark has found.

    Examples
    --------
    >>> marks = pd.DataFrame({"image": "a", "x": [52, 90], "y": 50, "score": [0.9, 0.4]})
    >>> lesions = pd.DataFrame({"x": [50], "y": [50], "radius": [10]})
    >>> judge_marks(marks, {"a": (lesions, 0.2)}).mass.tolist()
    [0, -1]
    """
    limit = hit_tolerance(hit, tolerance)
    check_choice("repeats", repeats, ("ignored", "false"))
    mass = np.full(len(marks), -1)
    for image, rows in marks.groupby("image").indices.items():
        lesions, spacing = truth[str(image)]
        if spacing is None and hit == "distance" and len(lesions):
            raise ValueError(f"`hit='distance'` needs the pixel size of {image}. Give `spacing=`.")
        if len(lesions):
            mass[rows] = _found(marks.iloc[rows], lesions, spacing or 1.0, hit, limit)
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


def _found(
    marks: pd.DataFrame, lesions: pd.DataFrame, spacing: Spacing, hit: str, limit: float
) -> Ints:
    if hit == "centre":
        return masses_hit(marks, lesions, spacing)
    pixel = np.broadcast_to(spacing, 2)
    apart = np.abs(marks[["x", "y"]].to_numpy()[:, None] - lesions[["x", "y"]].to_numpy()) * pixel
    if hit == "distance":
        margin = limit - np.linalg.norm(apart, axis=2)
    else:
        one, other = _sides(marks, pixel)[:, None], _sides(lesions, pixel)
        both = ((one + other) / 2 - apart).clip(0, np.minimum(one, other)).prod(axis=2)
        margin = both / (one.prod(axis=2) + other.prod(axis=1) - both) - limit
    return np.where(margin.max(axis=1) >= -1e-9, margin.argmax(axis=1), -1)


def _sides(table: pd.DataFrame, pixel: Floats) -> Floats:
    """Each box's width and height in mm. A circle has the square around it."""
    sizes = table.reindex(columns=["radius", "width", "height"]).to_numpy(float)
    radius, box = sizes[:, :1], sizes[:, 1:]
    sides = np.where(np.isnan(box), 2 * radius * np.sqrt(pixel.prod()), box * pixel)
    if not (sides > 0).all():
        raise ValueError("`hit='overlap'` needs each mark's radius, or its width and height.")
    return sides
