"""A spot unrolled along rays, and its outline: what all mass descriptors start from."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mammocad.arrays import Pixels
from mammocad.features.mass.kernels import best_round_path
from mammocad.imaging.sampling import Pyramid, along_rays, blur, derivative, directions

N_RAYS = 64
PER_RADIUS = 20  # samples in one radius, on the patch and along a ray
DISTANCES = ((np.arange(2 * PER_RADIUS) + 0.5) / PER_RADIUS).astype(np.float32)  # in radii
BLURS = (0.04, 0.1, 0.2)  # fine, medium and coarse, in radii
TINY = 1e-5  # above rounding noise and below any real signal, where the spot's spread is 1


def span(start: float, stop: float) -> slice:
    """The columns between two distances from the centre, in radii."""
    return slice(round(start * PER_RADIUS), round(stop * PER_RADIUS))


RINGS = {"inner": span(0.4, 0.7), "rim": span(0.7, 1), "near": span(1, 1.4), "far": span(1.4, 2)}
COS, SIN = directions(N_RAYS)
_GRID = np.tile(DISTANCES * PER_RADIUS, (N_RAYS, 1))
_HALF = 2 * PER_RADIUS + 6
_OUTLINE_RANGE = span(0.3, 1.5)
_OUTLINE_PRIOR = -0.6 * ((DISTANCES - 0.85) / 0.6) ** 2  # people draw circles a little wide
_STIFFNESS = 0.15


class Gradient(NamedTuple):
    """The gradient at one blur; arrays are rays x ``DISTANCES``."""

    inward: Pixels
    size: Pixels
    convergence: Pixels  # cosine of the angle to the centre
    levelled: Pixels  # the same, once the background's slope is taken off


class Spot(NamedTuple):
    """A circle in an image, in grey levels of mean 0 and spread 1."""

    pyramid: Pyramid
    x: float
    y: float
    radius: float
    mean: float
    spread: float
    smooth: Pixels  # the square patch, at the fine blur
    rays: Pixels  # brightness, rays x DISTANCES
    levelled: Pixels  # the same, once the background's slope is taken off
    fine: Gradient
    medium: Gradient
    coarse: Gradient
    edge: NDArray[np.int64]  # for each ray, the outline's column
    outline: Pixels  # the same in radii, smoothed

    def patch(self, step: float, half: int) -> Pixels:
        """Another square around the spot, with pixels of ``step`` mm."""
        return (self.pyramid.patch(self.x, self.y, step, half) - self.mean) / self.spread


def unroll(pyramid: Pyramid, x: float, y: float, radius: float) -> Spot | None:
    """Sample a spot of ``radius`` mm out to twice that, and outline it; None if it is flat."""
    patch = pyramid.patch(x, y, radius / PER_RADIUS, _HALF)
    (raw,) = along_rays(_GRID, patch)
    mean, spread = average(raw), deviation(raw)
    if spread < 1e-6:
        return None
    patch = (patch - mean) / spread
    blurred = [blur(patch, sigma * PER_RADIUS) for sigma in BLURS]
    (rays,) = along_rays(_GRID, blurred[0])

    # The first harmonic round a ring at 1.4 radii is the tilt of a plane through that ring.
    ring = rays[:, span(1.1, 1.7)] / (0.7 * PER_RADIUS)
    slope = average(ring * COS), average(ring * SIN)
    levelled = rays - (slope[0] * COS + slope[1] * SIN) * _GRID

    fine, medium, coarse = (_gradient(image, slope) for image in blurred)
    edge = _edge(fine, medium)
    outline = round_mean(DISTANCES[edge], 3)
    where = pyramid, x, y, radius, mean, spread
    return Spot(*where, blurred[0], rays, levelled, fine, medium, coarse, edge, outline)


def _gradient(patch: Pixels, slope: tuple[float, float]) -> Gradient:
    across, down = along_rays(_GRID, derivative(patch, 1), derivative(patch, 0))
    inward, size = -(across * COS + down * SIN), length(across, down)
    across, down = across - slope[0], down - slope[1]
    levelled = -(across * COS + down * SIN) / length(across, down)
    return Gradient(inward, size, inward / size, levelled)


def _edge(fine: Gradient, medium: Gradient) -> NDArray[np.int64]:
    inward = fine.inward + medium.inward
    typical = average(np.abs(inward[:, _OUTLINE_RANGE])) + TINY
    # arcsinh keeps one very strong edge, such as the skin or a marker, from capturing the path.
    merit = 0.6 * np.arcsinh(inward / typical) + 0.3 * (fine.convergence + medium.convergence)
    merit = (merit + _OUTLINE_PRIOR)[:, _OUTLINE_RANGE].astype(np.float64)
    return np.asarray(best_round_path(merit, _STIFFNESS) + _OUTLINE_RANGE.start)


# On arrays this small, NumPy's own mean, std and median spend most of their time on dispatch.
def average(values: Pixels) -> float:
    return float(np.add.reduce(values, axis=None)) / values.size


def deviation(values: Pixels) -> float:
    return math.sqrt(average((values - average(values)) ** 2))


def middle(values: Pixels) -> float:
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def weaker_half(values: Pixels) -> float:
    """The mean of the lower half: high only if something holds on all sides of the spot."""
    return average(np.sort(values)[: len(values) // 2])


def length(across: Pixels, down: Pixels) -> Pixels:
    return np.sqrt(across * across + down * down) + np.float32(TINY)


def round_mean(values: Pixels, n_rays: int) -> Pixels:
    """A running mean over an odd number of neighbouring rays."""
    wrapped = np.concatenate([values[-(n_rays // 2) :], values, values[: n_rays // 2]])
    return np.convolve(wrapped, np.full(n_rays, 1 / n_rays, np.float32), "valid")


def log_ratio(top: float, bottom: float) -> float:
    return math.log((top + TINY) / (bottom + TINY))


def soft_ratio(top: float, bottom: float) -> float:
    """A ratio whose top may be negative; arcsinh tames its tails as a logarithm would."""
    return math.asinh(top / (bottom + TINY))
