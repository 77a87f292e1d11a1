"""Named descriptors of a mass and its surround; ``docs/mass-features.md`` defines each."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mammocad.features.mass import lines, radial
from mammocad.features.mass.outline import N_RAYS, unroll
from mammocad.imaging.grey import as_picture
from mammocad.imaging.roi import check_centre
from mammocad.imaging.sampling import Pyramid
from mammocad.imaging.standard import Spacing

MASS_FEATURES = (
    "radius_mm",
    "convergence_inner",
    "convergence_rim",
    "convergence_near",
    "convergence_far",
    "convergence_fall",
    "convergence_best_ring",
    "convergence_weak_side",
    "convergence_opposite",
    "convergence_squared_rim",
    "profile_radial_share",
    "profile_rank",
    "profile_drop",
    "profile_unevenness_inner",
    "profile_unevenness_far",
    "profile_steepness_rim",
    "profile_steepness_far",
    "margin_strength_fine",
    "margin_strength_medium",
    "margin_prominence",
    "margin_convergence",
    "margin_sharpness",
    "margin_contrast",
    "shape_elongation",
    "shape_lobulation",
    "shape_roughness",
    "spiculation_weak_side_fine",
    "spiculation_weak_side_medium",
    "spiculation_strong_side_fine",
    "spiculation_ridges_margin",
    "spiculation_ridges_far",
    "spiculation_valleys_margin",
    "spiculation_valleys_near",
    "spiculation_valleys_far",
    "texture_coherence_margin",
    "texture_encircling_margin",
    "texture_parallel_inside",
    "texture_parallel_margin",
    "texture_energy_inside",
    "texture_energy_margin",
    "texture_fine_inside",
    "texture_medium_inside",
    "texture_fine_far",
    "texture_sparseness_near",
    "texture_concavity_margin",
    "context_contrast",
    "context_base",
    "context_peak",
    "context_blob",
    "context_clutter",
)
RADIUS_LIMITS_MM = (0.5, 200.0)
SPACING_LIMITS_MM = (0.005, 2.0)
_LEAST_MARK_MM = 3  # the smallest radius that the detector seeks

_FAMILIES = (
    radial.convergence,
    radial.profile,
    radial.margin,
    radial.shape,
    lines.spiculation_and_texture,
    radial.context,
)


def mass_features(
    image: ArrayLike,
    x: float,
    y: float,
    radius: float | None = None,
    spacing: Spacing | None = None,
    *,
    radius_mm: float | None = None,
    radius_px: float | None = None,
) -> pd.Series:
    """Describe one round spot of a mammogram and the tissue around it.

    The values do not depend on brightness or contrast, and hardly on rotation, mirroring or
    pixel size. On a flat region all but ``radius_mm`` are 0.

    Parameters
    ----------
    image : 2-D array
        The whole mammogram, dense tissue bright, on any grey scale. Tissue up to 40 mm from the
        centre (five radii, if that is more) is read; past its edges the image is mirrored.
    x, y : float
        The spot's centre, in pixels from the top left.
    radius : float
        Its rough radius, in mm. A value that could as well be a mark's radius in pixels draws a
        warning; ``radius_mm`` and ``radius_px`` leave no doubt.
    spacing : float or (float, float)
        The width and height of a pixel, in mm.
    radius_mm, radius_px : float
        In place of ``radius``: the radius in mm, or in pixels as manifests and `detect` give it.

    Returns
    -------
    Series indexed by ``MASS_FEATURES``.

    Examples
    --------
    >>> rows, columns = np.mgrid[:200, :200]
    >>> dome = np.exp(-((rows - 100) ** 2 + (columns - 100) ** 2) / 900)
    >>> features = mass_features(dome, x=100, y=100, radius_mm=6, spacing=0.2)
    >>> features[["radius_mm", "convergence_rim"]].round(2).tolist()
    [6.0, 1.0]
    """
    if any(np.ndim(np.asarray(value)) for value in (x, y, radius, radius_mm, radius_px)):
        raise ValueError("x, y and radius must be one number each; mass_feature_table takes many.")
    table = mass_feature_table(
        image, x, y, radius, spacing, radius_mm=radius_mm, radius_px=radius_px
    )
    return table.iloc[0].rename(None)


def mass_feature_table(
    image: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    radius: ArrayLike | None = None,
    spacing: Spacing | None = None,
    *,
    radius_mm: ArrayLike | None = None,
    radius_px: ArrayLike | None = None,
) -> pd.DataFrame:
    """`mass_features` for many spots of one image, a row each; the image is prepared once.

    Examples
    --------
    >>> mass_feature_table(np.zeros((99, 99)), x=[20, 70], y=50, radius_mm=4, spacing=0.2).shape
    (2, 50)
    """
    pyramid, spots = _prepare(image, x, y, spacing, radius, radius_mm, radius_px)
    values = np.array([_describe(pyramid, *spot) for spot in spots], dtype=float)
    return pd.DataFrame(values.reshape(-1, len(MASS_FEATURES)), columns=list(MASS_FEATURES))


def describe_marks(image: ArrayLike, marks: pd.DataFrame, spacing: Spacing) -> pd.DataFrame:
    """The mass descriptors of the marks that `detect` put on one image, a row for each.

    ``marks`` has ``x``, ``y`` and ``radius`` in pixels, and the result has its index. For many
    images, give the marks to `extract_features` as its manifest.

    Examples
    --------
    >>> marks = pd.DataFrame({"x": [20, 70], "y": [50, 50], "radius": [10, 20]})
    >>> describe_marks(np.zeros((99, 99)), marks, spacing=0.2)["radius_mm"].tolist()
    [2.0, 4.0]
    """
    if not (isinstance(marks, pd.DataFrame) and {"x", "y", "radius"} <= set(marks)):
        raise ValueError("marks must be a table with x, y and radius. For one, use marks.head(1).")
    if "image" in marks and marks["image"].nunique() > 1:
        raise ValueError("These marks are on several images. Give them to extract_features.")
    x, y, radius = marks["x"], marks["y"], marks["radius"]
    return mass_feature_table(image, x, y, None, spacing, radius_px=radius).set_axis(marks.index)


def mass_outline(
    image: ArrayLike,
    x: float,
    y: float,
    radius: float | None = None,
    spacing: Spacing | None = None,
    *,
    radius_mm: float | None = None,
    radius_px: float | None = None,
) -> NDArray[np.bool_]:
    """The outline that `mass_features` measures along, as a mask of the image's shape.

    The parameters are those of `mass_features`. On each ray from the centre, the outline lies
    between 0.3 and 1.5 times the given radius. On a flat region it is the given circle.

    Examples
    --------
    >>> rows, columns = np.mgrid[:200, :200]
    >>> oval = np.hypot(rows - 100, (columns - 90) / 1.3) < 25
    >>> mask = mass_outline(oval * 1.0, x=90, y=100, radius_px=30, spacing=0.2)
    >>> bool((mask & oval).sum() / (mask | oval).sum() > 0.9)
    True
    """
    pyramid, spots = _prepare(image, x, y, spacing, radius, radius_mm, radius_px)
    if len(spots) != 1:
        raise ValueError("x, y and radius must be one number each.")
    x, y, size = spots[0]
    spot, mask = unroll(pyramid, x, y, size), np.zeros(pyramid.levels[0].shape, bool)
    reach = size * (np.ones(N_RAYS) if spot is None else spot.outline)
    across = (np.arange(mask.shape[1]) - x) * pyramid.spacing[0]
    down = (np.arange(mask.shape[0]) - y) * pyramid.spacing[1]
    rows, columns = np.abs(down) <= reach.max(), np.abs(across) <= reach.max()
    offset = across[columns] + 1j * down[rows, None]
    ray = np.angle(offset) / (2 * np.pi) * N_RAYS
    edge = np.interp(ray, np.arange(N_RAYS), reach, period=N_RAYS)
    mask[np.ix_(rows, columns)] = np.abs(offset) <= edge
    return mask


def _describe(pyramid: Pyramid, x: float, y: float, radius: float) -> list[float]:
    spot = unroll(pyramid, x, y, radius)
    if spot is None:
        return [radius] + [0.0] * (len(MASS_FEATURES) - 1)
    values = {"radius_mm": radius}
    for family in _FAMILIES:
        values |= family(spot)
    return [values[name] for name in MASS_FEATURES]


def _prepare(
    image: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    spacing: Spacing | None,
    *radii: ArrayLike | None,
) -> tuple[Pyramid, list[tuple[float, float, float]]]:
    """The image's pyramid, and each spot's centre in pixels and radius in mm, all checked."""
    picture, sides = as_picture(image), checked_spacing(spacing)
    (radius, _, radius_px), pixel = radii, np.sqrt(sides[0] * sides[1])
    if len(given := [one for one in radii if one is not None]) != 1:
        raise ValueError("Give the radius once: as radius_mm, or in pixels as radius_px.")
    size = np.asarray(given[0], float) * (1 if radius_px is None else pixel)
    columns = [np.asarray(values, dtype=float).ravel() for values in (x, y, size)]
    if len({len(column) for column in columns} - {1}) > 1:
        raise ValueError(f"x, y and radius differ in length: {[len(c) for c in columns]}.")
    across, down, sizes = np.broadcast_arrays(*columns)
    check_centre(picture, across, down)
    low, high = RADIUS_LIMITS_MM
    if len(odd := sizes[~((low <= sizes) & (sizes <= high))]):
        raise ValueError(
            f"A radius of {odd[0]:g} mm is not between {low:g} and {high:g} mm. "
            "Check the radius and the pixel spacing."
        )
    if radius is not None and (sizes * pixel >= _LEAST_MARK_MM).any():
        warnings.warn(
            f"A radius of {sizes.max():g} is read as mm, but marks and manifests give pixels. "
            "Say which you mean, with radius_mm or radius_px, or call describe_marks.",
            stacklevel=3,
        )
    spots = zip(across.tolist(), down.tolist(), sizes.tolist(), strict=True)
    return Pyramid(picture, sides), list(spots)


def checked_spacing(spacing: Spacing | None) -> tuple[float, float]:
    """A pixel's width and height in mm, if they are possible."""
    sides = np.asarray(spacing, dtype=float).ravel()
    low, high = SPACING_LIMITS_MM
    if len(sides) not in (1, 2) or not np.all((low <= sides) & (sides <= high)):
        raise ValueError(
            f"spacing must be a pixel's size, or its width and height, from {low:g} to {high:g} "
            f"mm; got {spacing!r}."
        )
    return float(sides[0]), float(sides[-1])
