"""The k-nn forest from tables of neighbours, by the steps of LibOPF."""

from typing import NamedTuple

import numpy as np

from mammocad.arrays import Floats, Ints
from mammocad.compiled import kernel
from mammocad.models.opf.paths import conquer

TOP_DENSITY = 1000.0


class DensityScale(NamedTuple):
    """The K of exp(-D / K), and the raw densities that map to 1 and to ``TOP_DENSITY``."""

    width: float
    low: float
    high: float


def grow_density_forest(
    squared: Floats, neighbours: Ints, labels: Ints
) -> tuple[Floats, Floats, Ints, DensityScale]:
    """Densities, costs, predecessors and scale, from each row's k neighbours, nearest first."""
    width = 2 / 9 * float(squared[:, -1].max()) or 1.0
    raw = _gaussian_sums(squared, width) / (squared.shape[1] + 1)
    scale = DensityScale(width, float(raw.min()), float(raw.max()))
    densities = _stretch(raw, scale)
    sources, targets = _arcs(np.ascontiguousarray(neighbours), densities, labels)
    # The highest min(cost, density) is the lowest max(-cost, -density): the same competition.
    costs = 1 - densities
    predecessors = conquer(sources, targets, -densities[targets], costs, -densities)
    return densities, -costs, predecessors, scale


def conquerors(squared: Floats, neighbours: Ints, costs: Floats, scale: DensityScale) -> Ints:
    """For each new row, the neighbour with the highest min(cost, density), the nearest on a tie."""
    densities = _stretch(_gaussian_sums(squared, scale.width) / squared.shape[1], scale)
    offers = np.minimum(costs[neighbours], densities[:, None])
    return neighbours[np.arange(len(neighbours)), offers.argmax(axis=1)]


def _gaussian_sums(squared: Floats, width: float) -> Floats:
    return np.exp(squared / -width).sum(axis=1)


def _stretch(raw: Floats, scale: DensityScale) -> Floats:
    if scale.high == scale.low:
        return np.full_like(raw, TOP_DENSITY)
    return 1 + (TOP_DENSITY - 1) * ((raw - scale.low) / (scale.high - scale.low))


@kernel
def _arcs(neighbours: Ints, densities: Floats, labels: Ints) -> tuple[Ints, Ints]:
    """Arcs to neighbours of the same class, and back from those of the same density."""
    sources = np.empty(2 * neighbours.size, np.intp)
    targets = np.empty(2 * neighbours.size, np.intp)
    count = 0
    for row in range(len(neighbours)):
        for place in range(neighbours.shape[1]):
            other = neighbours[row, place]
            sources[count], targets[count] = row, other
            count += labels[row] == labels[other]
            if densities[row] == densities[other] and labels[row] == labels[other]:
                sources[count], targets[count] = other, row
                count += 1
    return sources[:count], targets[:count]
