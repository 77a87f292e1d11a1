"""Named descriptors of a mass and its surround; ``docs/mass-features.md`` defines each."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mammocad.features.mass import lines as mass_lines
from mammocad.features.mass import radial as mass_rings
from mammocad.features.mass.outline import unroll
from mammocad.imaging.grey import as_picture
from mammocad.imaging.roi import check_centre
from mammocad.imaging.sampling import Pyramid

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

_FAMILIES = (
    mass_rings.convergence,
    mass_rings.profile,
    mass_rings.margin,
    mass_rings.shape,
    mass_lines.spiculation_and_texture,
    mass_rings.context,
)


def mass_features(
    image: ArrayLike, x: float, y: float, radius: float, spacing: float | tuple[float, float]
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
        Its rough radius, in mm.
    spacing : float or (float, float)
        The width and height of a pixel, in mm.

    Returns
    -------
    Series indexed by ``MASS_FEATURES``.

    Examples
    --------
    >>> rows, columns = np.mgrid[:200, :200]
    >>> dome = np.exp(-((rows - 100) ** 2 + (columns - 100) ** 2) / 900)
    >>> features = mass_features(dome, x=100, y=100, radius=6, spacing=0.2)
    >>> features[["radius_mm", "convergence_rim"]].round(2).tolist()
    [6.0, 1.0]
    """
    if any(np.ndim(value) for value in (x, y, radius)):
        raise ValueError("x, y and radius must be one number each; mass_feature_table takes many.")
    return mass_feature_table(image, x, y, radius, spacing).iloc[0].rename(None)


def mass_feature_table(
    image: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    radius: ArrayLike,
    spacing: float | tuple[float, float],
) -> pd.DataFrame:
    """`mass_features` for many spots of one image, a row each; the image is prepared once.

    Examples
    --------
    >>> mass_feature_table(np.zeros((99, 99)), x=[20, 70], y=[50, 50], radius=4, spacing=0.2).shape
    (2, 50)
    """
    image = as_picture(image)
    spots = _checked_spots(x, y, radius, image)
    pyramid = Pyramid(image, _checked_spacing(spacing))
    values = np.array([_describe(pyramid, *spot) for spot in spots], dtype=float)
    return pd.DataFrame(values.reshape(-1, len(MASS_FEATURES)), columns=list(MASS_FEATURES))


def _describe(pyramid: Pyramid, x: float, y: float, radius: float) -> list[float]:
    spot = unroll(pyramid, x, y, radius)
    if spot is None:
        return [radius] + [0.0] * (len(MASS_FEATURES) - 1)
    values = {"radius_mm": radius}
    for family in _FAMILIES:
        values |= family(spot)
    return [values[name] for name in MASS_FEATURES]


def _checked_spots(
    x: ArrayLike, y: ArrayLike, radius: ArrayLike, image: NDArray[np.generic]
) -> list[tuple[float, float, float]]:
    columns = [np.asarray(values, dtype=float).ravel() for values in (x, y, radius)]
    if len({len(column) for column in columns} - {1}) > 1:
        raise ValueError(f"x, y and radius differ in length: {[len(c) for c in columns]}.")
    spots = list(zip(*(column.tolist() for column in np.broadcast_arrays(*columns)), strict=True))
    low, high = RADIUS_LIMITS_MM
    for across, down, size in spots:
        check_centre(image, across, down)
        if not low <= size <= high:
            raise ValueError(
                f"A radius of {size:g} mm is not between {low:g} and {high:g} mm. "
                "Check the radius and the pixel spacing."
            )
    return spots


def _checked_spacing(spacing: float | tuple[float, float]) -> tuple[float, float]:
    sides = np.asarray(spacing, dtype=float).ravel()
    low, high = SPACING_LIMITS_MM
    if len(sides) not in (1, 2) or not np.all((low <= sides) & (sides <= high)):
        raise ValueError(
            f"spacing must be a pixel's size, or its width and height, from {low:g} to {high:g} "
            f"mm; got {spacing!r}."
        )
    return float(sides[0]), float(sides[-1])
