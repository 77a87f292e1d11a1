"""Co-occurrence counts and Haralick's statistics, visiting only the cells that occur.

A matrix is held as rows ``(i, j, count)`` with ``i <= j``, each pair of pixels counted once.
A pixel pairs with the one ``down`` rows below and ``right`` columns to its right. Levels run
from 0 to ``span - 1``, and the level ``span`` marks a pixel outside the mask.
"""

import numpy as np
from numpy.typing import NDArray

from mammocad.compiled import kernel

Cells = NDArray[np.int32]
_LOG2 = np.log2(np.maximum(np.arange(512), 1))


@kernel
def cells_by_table(image: NDArray[np.uint16], down: int, right: int, span: int) -> Cells:
    """Count in a full table: best when there are more pairs than cells."""
    side = np.uint32(span + 1)
    table = np.zeros(side * side, np.int32)
    start, stop = max(0, -right), image.shape[1] - max(0, right)
    index = np.empty(stop - start, np.uint32)
    for row in range(image.shape[0] - down):
        first, second = image[row, start:stop], image[row + down, start + right : stop + right]
        for k in range(len(index)):
            index[k] = min(first[k], second[k]) * side + max(first[k], second[k])
        # Runs of one pair, as in a film's background, would queue on a single counter.
        for k in range(0, len(index), 64):
            block = index[k : k + 64]
            differs = np.uint32(0)
            for m in range(len(block)):
                differs |= block[m] ^ block[0]
            if differs == 0:
                table[block[0]] += len(block)
            else:
                for m in range(len(block)):
                    table[block[m]] += 1
    cells = np.empty((min(span * span, image.size) + 1, 3), np.int32)
    found = 0
    for i in range(span):
        for j in range(i, span):
            count = table[i * side + j]
            cells[found, 0], cells[found, 1], cells[found, 2] = i, j, count
            found += count > 0
    return cells[:found]


@kernel
def cells_by_buckets(image: NDArray[np.uint16], down: int, right: int, span: int) -> Cells:
    """Chain the pairs by their lower level, then count each chain: no table of span x span."""
    head = np.full(span + 1, -1, np.int32)
    previous, upper = np.empty(image.size, np.int32), np.empty(image.size, np.uint16)
    pair = 0
    for row in range(image.shape[0] - down):
        for column in range(max(0, -right), image.shape[1] - max(0, right)):
            a, b = image[row, column], image[row + down, column + right]
            if max(a, b) < span:
                previous[pair], upper[pair] = head[min(a, b)], max(a, b)
                head[min(a, b)] = pair
                pair += 1
    cells = np.empty((pair, 3), np.int32)
    place = np.full(span, -1, np.int32)
    found = 0
    for i in range(span):
        first_of_level, pair = found, head[i]
        while pair >= 0:
            j = upper[pair]
            if place[j] < first_of_level:
                place[j] = found
                cells[found, 0], cells[found, 1], cells[found, 2] = i, j, 0
                found += 1
            cells[place[j], 2] += 1
            pair = previous[pair]
    return cells[:found]


@kernel
def _times_log2(count: int) -> float:
    return count * (_LOG2[count] if count < len(_LOG2) else np.log2(count))


@kernel
def _describe(counts: NDArray[np.int64], total: int) -> tuple[float, float, float]:
    """Mean, variance and entropy of a histogram."""
    first_moment, variance, weighted_logs = 0, 0.0, 0.0
    for value in range(len(counts)):
        first_moment += value * counts[value]
    mean = first_moment / total
    for value in range(len(counts)):
        variance += (value - mean) ** 2 * counts[value]
        weighted_logs += _times_log2(counts[value])
    return mean, variance / total, (_times_log2(total) - weighted_logs) / total


@kernel
def statistics(cells: Cells, span: int, lowest: int) -> tuple[float, ...]:
    """Haralick's first 13 features of the symmetric matrix, whose level 0 is really ``lowest``."""
    marginal, differences = np.zeros(span, np.int64), np.zeros(span, np.int64)
    sums = np.zeros(2 * span, np.int64)
    pairs, squares, weighted_logs = 0, 0.0, 0.0
    for k in range(len(cells)):
        i, j, count = np.uint32(cells[k, 0]), np.uint32(cells[k, 1]), np.int64(cells[k, 2])
        pairs += int(count)
        marginal[i] += count
        marginal[j] += count
        sums[i + j] += count
        differences[j - i] += count
        # The symmetric matrix has two cells of this count, or on its diagonal one of twice it.
        squares += (4.0 if i == j else 2.0) * count * count
        weighted_logs += _times_log2(2 * count) if i == j else 2 * _times_log2(count)
    entropy = (_times_log2(2 * pairs) - weighted_logs) / (2 * pairs)
    _, variance, marginal_entropy = _describe(marginal, 2 * pairs)
    sum_average, sum_variance, sum_entropy = _describe(sums, pairs)
    mean_difference, difference_variance, difference_entropy = _describe(differences, pairs)
    contrast = difference_variance + mean_difference**2
    homogeneity = 0.0
    for difference in range(span):
        homogeneity += differences[difference] / (1 + difference**2)
    # Both of Haralick's HXY1 and HXY2 equal twice the marginal entropy.
    information = max(0.0, 2 * marginal_entropy - entropy)
    return (
        squares / (2.0 * pairs) ** 2,
        contrast,
        1 - contrast / (2 * variance) if variance > 0 else 1.0,
        variance,
        homogeneity / pairs,
        sum_average + 2 * lowest,
        sum_variance,
        sum_entropy,
        entropy,
        difference_variance,
        difference_entropy,
        -information / marginal_entropy if variance > 0 else 0.0,
        np.sqrt(1 - np.exp(-2 * information)),
    )
