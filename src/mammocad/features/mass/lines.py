"""Mass descriptors of the fine structure around the outline: spiculation and texture.

Spicules and fibres are as thin on a large mass as on a small one, so scales here are in mm.
"""

import math
from typing import NamedTuple

import numpy as np

from mammocad.arrays import Pixels
from mammocad.features.mass.outline import (
    N_RAYS,
    TINY,
    Spot,
    average,
    length,
    log_ratio,
    middle,
    round_mean,
    weaker_half,
)
from mammocad.imaging.sampling import along_rays, blur, derivative, directions

SCALES_MM = {"fine": 0.3, "medium": 0.6, "coarse": 1.2}
INSIDE, MARGIN, NEAR, FAR = slice(0, 8), slice(8, 18), slice(18, 30), slice(30, 40)
_CORONA = slice(13, 35)  # from the outline to the middle of the far zone

# A sample lies at a multiple of the outline's radius, plus a share of the reach beyond it.
_TIMES_OUTLINE = np.r_[np.linspace(0.15, 0.75, 8), np.linspace(0.8, 1.2, 10), np.full(22, 1.2)]
_SHARE_OF_REACH = np.r_[np.zeros(18), np.linspace(0.04, 1, 22)]
_COS, _SIN = directions(2 * N_RAYS)
_COS_2, _SIN_2 = _COS * _COS - _SIN * _SIN, 2 * _COS * _SIN


class Lines(NamedTuple):
    """The Hessian at one scale, on the zones; arrays are rays x samples."""

    cos: Pixels  # of twice the angle of the direction that bends down least: along a ridge
    sin: Pixels
    radial: Pixels  # 1 where that direction is the ray's, -1 where it is across it
    ridge: Pixels  # weight of bright lines, from 0 to 1
    curvature: Pixels  # the Laplacian, times the scale squared
    slopes: tuple[Pixels, Pixels]  # across and down, on the square patch
    distances: Pixels  # of the samples, in that patch's pixels


def zone_distances(spot: Spot) -> Pixels:
    """Where the zones are sampled, in mm from the centre, on twice the usual rays."""
    outline = np.repeat(spot.outline, 2)
    outline[1::2] = (spot.outline + np.roll(spot.outline, -1)) / 2
    reach = min(1.2 * spot.radius, 14)
    distances = outline[:, None] * spot.radius * _TIMES_OUTLINE + reach * _SHARE_OF_REACH
    return distances.astype(np.float32)


def find_lines(spot: Spot, distances_mm: Pixels, scale_mm: float) -> Lines:
    """The direction and strength of lines about ``2 * scale_mm`` wide."""
    step = max(scale_mm / 1.2, spot.radius / 48)  # bounds the patch of a very large spot
    sigma, distances = max(scale_mm / step, 0.5), distances_mm / step
    patch = blur(spot.patch(step, int(distances.max()) + 6), sigma)
    across, down = derivative(patch, 1), derivative(patch, 0)
    xx, xy, yy = derivative(across, 1), derivative(across, 0), derivative(down, 0)
    cos, sin, laplacian = along_rays(distances, xx - yy, 2 * xy, xx + yy)
    anisotropy = length(cos, sin)
    cos, sin = cos / anisotropy, sin / anisotropy
    ridge = (anisotropy - laplacian) * (laplacian < -TINY)
    ridge /= ridge + average(ridge) + TINY  # saturates, so that one bright vessel cannot decide
    radial = cos * _COS_2 + sin * _SIN_2
    return Lines(cos, sin, radial, ridge, laplacian * sigma**2, (across, down), distances)


def spiculation_and_texture(spot: Spot) -> dict[str, float]:
    """Whether lines radiate from the spot, and how its texture differs from the surround's."""
    distances = zone_distances(spot)
    fine, medium, coarse = (find_lines(spot, distances, scale) for scale in SCALES_MM.values())
    fine_sectors, near = _sectors(fine), np.abs(fine.curvature[:, NEAR])
    coherence, encircling = _margin_grain(fine)
    return {
        "spiculation_weak_side_fine": weaker_half(fine_sectors),
        "spiculation_weak_side_medium": weaker_half(_sectors(medium)),
        "spiculation_strong_side_fine": -weaker_half(-fine_sectors),
        "spiculation_ridges_margin": _radial_ridges(fine, MARGIN),
        "spiculation_ridges_far": _radial_ridges(fine, FAR),
        "spiculation_valleys_margin": _radial_valleys(fine, MARGIN),
        "spiculation_valleys_near": _radial_valleys(coarse, NEAR),
        "spiculation_valleys_far": _radial_valleys(medium, FAR),
        "texture_coherence_margin": coherence,
        "texture_encircling_margin": encircling,
        "texture_parallel_inside": _parallel_ridges(fine, INSIDE),
        "texture_parallel_margin": _parallel_ridges(coarse, MARGIN),
        "texture_energy_inside": log_ratio(_energy(fine, INSIDE), _energy(fine, FAR)),
        "texture_energy_margin": log_ratio(_energy(medium, MARGIN), _energy(medium, FAR)),
        "texture_fine_inside": log_ratio(_energy(fine, INSIDE), _energy(medium, INSIDE)),
        "texture_medium_inside": log_ratio(_energy(medium, INSIDE), _energy(coarse, INSIDE)),
        "texture_fine_far": log_ratio(_energy(fine, FAR), _energy(medium, FAR)),
        "texture_sparseness_near": math.tanh(log_ratio(average(near), middle(near))),
        "texture_concavity_margin": average(coarse.curvature[:, MARGIN])
        / (_energy(coarse, MARGIN) + TINY),
    }


def _sectors(lines: Lines) -> Pixels:
    """How radial the ridges outside the outline are, in a sector of 25 degrees round each ray."""
    ridge = lines.ridge[:, _CORONA]
    by_ray = (lines.radial[:, _CORONA] * ridge).mean(axis=1) / (average(ridge) + TINY)
    return round_mean(by_ray, 9)


def _on_ridges(values: Pixels, lines: Lines, zone: slice) -> float:
    ridge = lines.ridge[:, zone]
    return average(values[:, zone] * ridge) / (average(ridge) + TINY)


def _radial_ridges(lines: Lines, zone: slice) -> float:
    return _on_ridges(lines.radial, lines, zone)


def _parallel_ridges(lines: Lines, zone: slice) -> float:
    return math.hypot(_on_ridges(lines.cos, lines, zone), _on_ridges(lines.sin, lines, zone))


def _radial_valleys(lines: Lines, zone: slice) -> float:
    return -average(lines.radial[:, zone] * (lines.curvature[:, zone] > TINY))


def _energy(lines: Lines, zone: slice) -> float:
    return average(np.abs(lines.curvature[:, zone]))


def _margin_grain(lines: Lines) -> tuple[float, float]:
    """The structure tensor's coherence on the margin, and how far its grain circles the centre."""
    distances = lines.distances[:, MARGIN]
    cut = max(0, len(lines.slopes[0]) // 2 - int(distances.max()) - 9)
    across, down = (slope[cut : len(slope) - cut, cut : len(slope) - cut] for slope in lines.slopes)
    products = across * across, down * down, 2 * across * down
    xx, yy, xy = along_rays(distances, *(blur(product, 2.4) for product in products))
    total = xx + yy + TINY**2
    cos, sin = (xx - yy) / total, xy / total
    return average(np.sqrt(cos * cos + sin * sin)), average(cos * _COS_2 + sin * _SIN_2)
