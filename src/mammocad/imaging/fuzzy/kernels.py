"""The compiled filter of fast generalised fuzzy c-means.

It works a row at a time, one neighbour at a time, so that the inner loops vectorise.
"""

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from mammocad.arrays import Ints
from mammocad.compiled import kernel


@kernel(inline="always")
def _decay(t: float32) -> float32:
    """exp(-t) as 1 / exp(t / 16) ** 16 by its series: libm's exp would stop vectorisation."""
    u, one = t * float32(1 / 16), float32(1)
    value = one + u * (one + u * (float32(1 / 2) + u * (float32(1 / 6) + u * float32(1 / 24))))
    value *= value
    value *= value
    value *= value
    return one / (value * value)


@kernel
def filter_rows(
    padded: NDArray[np.uint8],
    inside: NDArray[np.uint8],
    nearness: NDArray[float32],
    grey_scale: float32,
    filtered: NDArray[np.uint8],
    counts: Ints,
) -> None:
    """Fill ``filtered`` where ``inside`` is 1, and add its grey levels to ``counts``.

    ``nearness`` is the window of spatial weights; ``padded`` and ``inside`` have its margin.
    """
    window = len(nearness)
    margin = window // 2
    sums = np.empty((5, filtered.shape[1]), float32)
    squares, neighbours, steepness, total, weights = sums[0], sums[1], sums[2], sums[3], sums[4]
    for row in range(len(filtered)):
        here = inside[row + margin, margin:]
        start, stop = 0, filtered.shape[1]
        while start < stop and not here[start]:
            start += 1
        while start < stop and not here[stop - 1]:
            stop -= 1
        centre = padded[row + margin, margin + start :]
        for x in range(stop - start):
            squares[x] = total[x] = weights[x] = 0
            neighbours[x] = -1  # the centre is not its own neighbour
        for down in range(window):
            for across in range(window):
                level = padded[row + down, start + across :]
                counted = inside[row + down, start + across :]
                for x in range(stop - start):
                    step = float32(level[x]) - float32(centre[x])
                    squares[x] += float32(counted[x]) * step * step
                    neighbours[x] += float32(counted[x])
        for x in range(stop - start):
            # Steps are whole numbers, so squares below 1 mean that every step is 0.
            steepness[x] = neighbours[x] / (grey_scale * max(squares[x], float32(1)))
        for down in range(window):
            for across in range(window):
                near = nearness[down, across]
                if near == 0:
                    continue
                level = padded[row + down, start + across :]
                counted = inside[row + down, start + across :]
                for x in range(stop - start):
                    step = float32(level[x]) - float32(centre[x])
                    weight = near * float32(counted[x]) * _decay(step * step * steepness[x])
                    total[x] += weight * step
                    weights[x] += weight
        result, here = filtered[row, start:], here[start:]
        for x in range(stop - start):
            mean = float32(centre[x]) + total[x] / max(weights[x], float32(1e-30))
            result[x] = np.int32(mean + float32(0.5)) * here[x]
        for x in range(stop - start):
            counts[result[x]] += here[x]
