"""From a film to its table of candidates, which is all that the detector learns from."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mammocad.features.mass import MASS_FEATURES, mass_feature_table
from mammocad.features.spots.context import CONTEXT_FAMILIES, context_features
from mammocad.features.spots.rings import ring_features
from mammocad.imaging.candidates import find_candidates
from mammocad.imaging.nipple import find_nipple
from mammocad.imaging.standard import PIXEL_MM, Spacing, StandardFilm, standard_film

N_CANDIDATES = 48
PLACE = ["x", "y", "radius", "x_mm", "y_mm", "radius_mm", "depth_mm", "above_mm"]
_CLOSE = [f"mass_{name}" for name in MASS_FEATURES[1:]]
_DRAWN_RADIUS = 1.2  # in CBIS-DDSM, a drawn mass is this much wider than its convergence peak
_SURELY_ON, _SURELY_OFF = 0.6, 1.3  # distances from a mass's centre, in its own radii
_SIZE_RATIOS = (0.54, 2.6)


def candidate_table(image: ArrayLike, spacing: Spacing) -> pd.DataFrame:
    """The candidates of one film, with every feature that the detector uses.

    Returns
    -------
    DataFrame
        ``x``, ``y`` and ``radius`` in the image's pixels, the same in mm, the mm from the
        nipple along and above the breast's axis, then the features: ``context_*``,
        ``ring_*``, ``film_*`` (the film's mean of each ``ring_*``) and ``mass_*``.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> phantom = breast_phantom(seed=0, size=512)
    >>> len(candidate_table(phantom.image, phantom.spacing))
    48
    """
    film = standard_film(image, spacing)
    candidates = find_candidates(film, N_CANDIDATES)
    return quick_features(film, candidates).join(close_features(film, candidates))


def quick_features(film: StandardFilm, candidates: pd.DataFrame) -> pd.DataFrame:
    """The columns of ``candidate_table`` that are cheap enough for every candidate."""
    if candidates.empty:
        raise ValueError("The image has no spot at all that is brighter than its surround.")
    (*centre, radius, _), nipple = candidates.to_numpy().T, find_nipple(film)
    (x, y), offset, radius = film.original(*centre), nipple.offsets(*centre), radius * _DRAWN_RADIUS
    across, down = PIXEL_MM / np.abs(film.step)
    place = [x, y, radius / np.sqrt(across * down), x * across, y * down, radius]
    context, rings = context_features(film, candidates, nipple), ring_features(film, candidates)
    own = np.array([*context.values(), *rings.values()], np.float32).T
    # Against these means a spot can be judged by the standards of its own breast and scanner.
    usual = np.broadcast_to(own[:, len(context) :].mean(axis=0), (len(own), len(rings)))
    families = {"context": context, "ring": rings, "film": rings}
    names = [f"{family}_{name}" for family, columns in families.items() for name in columns]
    features = pd.DataFrame(np.hstack([own, usual]), candidates.index, pd.Index(names, object))
    where = np.column_stack([*place, offset.real, offset.imag])
    return pd.concat([pd.DataFrame(where, candidates.index, PLACE), features], axis=1)


def close_features(film: StandardFilm, candidates: pd.DataFrame) -> pd.DataFrame:
    """The costly columns of ``candidate_table``: the mass descriptors."""
    x, y, radius, *_ = candidates.to_numpy().T
    table = mass_feature_table(film.pixels, x, y, None, PIXEL_MM, radius_mm=radius * _DRAWN_RADIUS)
    return pd.DataFrame(table.to_numpy(np.float32)[:, 1:], candidates.index, _CLOSE)


def feature_family(name: str) -> str:
    """What a column of ``candidate_table`` is about, in a word or two.

    Examples
    --------
    >>> feature_family("ring_fine_inflow_rim"), feature_family("mass_convergence_rim")
    ('convergence', 'convergence')
    """
    source, _, rest = name.partition("_")
    if source == "film":
        return "the whole film"
    if source == "context":
        return CONTEXT_FAMILIES[rest]
    families = {
        "convergence": ("inflow", "convergence"),
        "spiculation": ("radial_lines", "spiculation"),
        "texture": ("texture", "parallel_lines", "roughness_"),
        "margin": ("edge", "margin"),
        "shape": ("shape", "stretch", "tilt"),
    }
    matches = (family for family, words in families.items() if any(w in rest for w in words))
    return next(matches, "brightness")


def masses_hit(spots: pd.DataFrame, masses: pd.DataFrame, spacing: Spacing) -> NDArray[np.intp]:
    """For each spot, the position in ``masses`` of the one that holds its centre, or -1.

    A mass is a circle (``x``, ``y``, ``radius``; round in mm) or a box (``x``, ``y``, ``width``,
    ``height``), in pixels. Where several hold a spot, it goes to the one it is most central in.

    Examples
    --------
    >>> spots = pd.DataFrame({"x": [59, 50], "y": [59, 41]})
    >>> masses_hit(spots, pd.DataFrame({"x": [50], "y": [50], "radius": [10]}), 0.2).tolist()
    [-1, 0]
    """
    if masses.empty:
        return np.full(len(spots), -1)
    offsets, _, is_box = _offsets(spots, masses, spacing)
    distance = np.where(is_box, np.abs(offsets).max(axis=2), np.linalg.norm(offsets, axis=2))
    return np.where(distance.min(axis=1) <= 1, distance.argmin(axis=1), -1)


def training_targets(spots: pd.DataFrame, masses: pd.DataFrame, spacing: Spacing) -> NDArray:
    """1 where a spot matches a mass in place and size, 0 where it is clear of all, else NaN.

    A spot on a mass's flank would count as a hit, but it teaches nothing about how masses look.

    Examples
    --------
    >>> spots = pd.DataFrame({"x": [51, 59, 80], "y": 50, "radius": 9})
    >>> training_targets(spots, pd.DataFrame({"x": [50], "y": [50], "radius": [10]}), 0.2).tolist()
    [1.0, nan, 0.0]
    """
    if masses.empty:
        return np.zeros(len(spots))
    offsets, radius, _ = _offsets(spots, masses, spacing)
    distance, ratio = np.linalg.norm(offsets, axis=2), spots["radius"].to_numpy()[:, None] / radius
    matches = (distance < _SURELY_ON) & (ratio > _SIZE_RATIOS[0]) & (ratio < _SIZE_RATIOS[1])
    return np.select([matches.any(axis=1), distance.min(axis=1) > _SURELY_OFF], [1, 0], np.nan)


def _offsets(
    spots: pd.DataFrame, masses: pd.DataFrame, spacing: Spacing
) -> tuple[NDArray, NDArray, NDArray]:
    """Spot x mass x axis offsets in the mass's half-widths, each mass's radius, and its kind."""
    columns = masses.reindex(columns=["x", "y", "radius", "width", "height"]).to_numpy(float)
    centre, radius, sides = columns[:, :2], columns[:, 2], columns[:, 3:]
    pixel, is_box = np.broadcast_to(spacing, 2), np.isnan(radius)
    half = np.where(is_box[:, None], sides / 2, radius[:, None] * np.sqrt(pixel.prod()) / pixel)
    if not (np.isfinite(centre).all() and (half > 0).all()):
        raise ValueError("A mass needs x, y, and either a radius or a width and a height.")
    offsets = (spots[["x", "y"]].to_numpy()[:, None] - centre) / half
    return offsets, np.sqrt(half.prod(axis=1)), is_box
