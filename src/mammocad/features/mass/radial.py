"""Mass descriptors read off the unrolled spot: convergence, profile, margin, shape, context."""

import math

import numpy as np

from mammocad.arrays import Pixels
from mammocad.features.mass.outline import (
    DISTANCES,
    N_RAYS,
    PER_RADIUS,
    RINGS,
    TINY,
    Spot,
    average,
    deviation,
    log_ratio,
    middle,
    soft_ratio,
    span,
    weaker_half,
)
from mammocad.imaging.sampling import along_rays, blur

_CONTEXT_HALF = 40
_FROM_CENTRE = np.hypot(*np.mgrid[-40:41, -40:41])


def convergence(spot: Spot) -> dict[str, float]:
    """How far gradients point at the centre, ring by ring."""
    fine, medium, coarse = spot.fine, spot.medium, spot.coarse
    opposite = np.minimum(*np.split(_bands(fine.convergence)[:, :14], 2))
    return {
        "convergence_inner": average(medium.levelled[:, RINGS["inner"]]),
        "convergence_rim": average(medium.levelled[:, RINGS["rim"]]),
        "convergence_near": average(coarse.levelled[:, RINGS["near"]]),
        "convergence_far": average(coarse.levelled[:, RINGS["far"]]),
        "convergence_fall": average(fine.levelled[:, span(0.4, 1)])
        - average(fine.levelled[:, span(1.2, 2)]),
        "convergence_best_ring": float(_bands(medium.convergence).mean(axis=0).max()),
        "convergence_weak_side": weaker_half(_bands(fine.levelled).max(axis=1)),
        "convergence_opposite": float(opposite.mean(axis=0).max()),
        "convergence_squared_rim": average(fine.convergence[:, RINGS["rim"]] ** 2) - 0.5,
    }


def _bands(values: Pixels) -> Pixels:
    """Means over bands 0.3 radii wide, at each place between 0.15 and 1.4 radii."""
    running = np.cumsum(values, axis=1)
    return (running[:, 8:28] - running[:, 2:22]) / 6


def profile(spot: Spot) -> dict[str, float]:
    """How brightness falls from the centre, and how alike that is in all directions."""
    levelled, steepness = spot.levelled, spot.coarse.size
    disc = levelled[:, span(0, 1.4)]
    surround = np.sort(levelled[:, span(1.1, 1.8)], axis=None)
    drops = levelled[:, span(0, 0.6)].mean(axis=1) - levelled[:, RINGS["near"]].mean(axis=1)
    typical = middle(steepness)
    return {
        "profile_radial_share": deviation(disc.mean(axis=0)) ** 2 / (deviation(disc) ** 2 + TINY),
        "profile_rank": _share_below(surround, levelled[:, span(0, 0.7)][:, ::2]),
        "profile_drop": soft_ratio(average(drops), deviation(drops)),
        "profile_unevenness_inner": _unevenness(levelled, RINGS["inner"]),
        "profile_unevenness_far": _unevenness(spot.rays, RINGS["far"]),
        "profile_steepness_rim": log_ratio(average(steepness[:, RINGS["rim"]]), typical),
        "profile_steepness_far": log_ratio(average(steepness[:, RINGS["far"]]), typical),
    }


def _unevenness(rays: Pixels, ring: slice) -> float:
    overall = deviation(rays[:, span(0, 1.6)])
    return log_ratio(average(rays[:, ring].std(axis=0)) + 0.01 * overall, overall)


def _share_below(ordered: Pixels, values: Pixels) -> float:
    # The margin keeps rounding noise from ranking the pixels of a saturated area.
    return float(np.searchsorted(ordered, values - 10 * TINY).mean()) / ordered.size


def margin(spot: Spot) -> dict[str, float]:
    """How strong and how sharp the edge is, along the outline."""
    on_edge, outside = (np.arange(N_RAYS), spot.edge), span(1.2, 2)
    fine, medium = spot.fine.inward[on_edge], spot.medium.inward[on_edge]
    straight = straightened(spot)
    return {
        "margin_strength_fine": soft_ratio(middle(fine), middle(spot.fine.size[:, outside])),
        "margin_strength_medium": soft_ratio(middle(medium), middle(spot.medium.size[:, outside])),
        "margin_prominence": soft_ratio(
            middle(fine), average(np.abs(spot.fine.inward[:, span(0.2, 1.5)]))
        ),
        "margin_convergence": average(spot.fine.convergence[on_edge]),
        "margin_sharpness": soft_ratio(
            average(fine), abs(average(medium)) + 0.2 * abs(average(fine))
        ),
        "margin_contrast": soft_ratio(_contrast(straight), deviation(straight[:, span(1.2, 1.5)])),
    }


def straightened(spot: Spot) -> Pixels:
    """Brightness with each ray stretched so that the outline is straight, out to 1.5 times it."""
    distances = spot.outline[:, None] * DISTANCES[span(0, 1.5)] * PER_RADIUS
    return along_rays(np.minimum(distances, 2.25 * PER_RADIUS), spot.smooth)[0]


def _contrast(straight: Pixels) -> float:
    return average(straight[:, span(0, 0.7)]) - average(straight[:, span(1.2, 1.5)])


def shape(spot: Spot) -> dict[str, float]:
    """The outline's Fourier harmonics, as shares of its mean radius."""
    harmonics = np.abs(np.fft.rfft(spot.outline)) / spot.outline.sum()
    return {
        "shape_elongation": float(harmonics[2]),
        "shape_lobulation": math.hypot(harmonics[3], harmonics[4]),
        "shape_roughness": float(np.linalg.norm(harmonics[5:])),
    }


def context(spot: Spot) -> dict[str, float]:
    """How the spot stands out from the tissue within 40 mm, or five radii if that is more."""
    step = max(1.0, spot.radius / 8)
    radius = spot.radius / step
    wide = spot.patch(step, _CONTEXT_HALF)
    around = (1.3 * radius < _FROM_CENTRE) & (_FROM_CENTRE <= _CONTEXT_HALF)
    ordered = np.sort(wide[around])
    dark, bright = float(ordered[ordered.size // 100]), float(ordered[-ordered.size // 100])
    core = average(spot.rays[:, span(0, 0.6)])
    tissue = around & (wide >= dark + 0.25 * max(min(bright, core) - dark, 0))
    blobs = blur(wide, 0.55 * radius) - blur(wide, 0.88 * radius)
    clutter = middle(np.abs(wide - blur(wide, 1.5))[tissue])
    straight, levels = straightened(spot), wide[tissue]
    contrast, base = _contrast(straight), average(straight[:, span(1.2, 1.5)])
    # Where most of the surround is air or saturated, its median response is nothing.
    floor = 1e-3
    return {
        "context_contrast": soft_ratio(10 * contrast, bright - dark + floor),
        "context_base": soft_ratio(base - middle(levels), deviation(levels) + floor),
        "context_peak": soft_ratio(3 * (core - bright), bright - dark + floor),
        "context_blob": soft_ratio(
            float(blobs[_CONTEXT_HALF, _CONTEXT_HALF]), middle(np.abs(blobs[around])) + floor
        ),
        "context_clutter": soft_ratio(contrast, 5 * clutter + floor),
    }
