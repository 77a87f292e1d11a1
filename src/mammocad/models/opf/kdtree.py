"""Building the kd-tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mammocad.arrays import Floats, Ints
from mammocad.compiled import kernel
from mammocad.models.opf.kernels import Tree


def build_tree(rows: Floats, leaf_size: int, boxes: bool = True) -> Tree:
    """Without ``boxes`` the rows stay in order, and only their costs can prune a search."""
    order, edges = partition(rows, leaf_size, shuffle=boxes)
    columns = np.ascontiguousarray(rows[order].T)
    sides = (columns if boxes else columns[:0]).T
    lows, highs = over_nodes(np.minimum, sides, edges), over_nodes(np.maximum, sides, edges)
    return Tree(order, columns, edges, lows, highs, over_nodes(np.minimum, order, edges))


def partition(rows: Floats, leaf_size: int, shuffle: bool = True) -> tuple[Ints, Ints]:
    """Row numbers, and the edges of leaves of at most ``leaf_size`` rows that lie together."""
    n_leaves = 1 << ((len(rows) - 1) // leaf_size).bit_length()
    order, edges = np.arange(len(rows)), np.arange(n_leaves + 1) * len(rows) // n_leaves
    if shuffle:
        _split_at_medians(rows, order, edges, np.empty(len(rows)))
    return order, edges


def over_nodes(combine: np.ufunc, values: NDArray[Any], edges: Ints) -> NDArray[Any]:
    """Reduce values, given leaf by leaf, over each node of the tree."""
    levels = [combine.reduceat(values, edges[:-1])]
    while len(levels[0]) > 1:
        levels.insert(0, combine(levels[0][::2], levels[0][1::2]))
    return np.ascontiguousarray(np.concatenate([levels[0], *levels]))  # there is no node 0


@kernel
def _split_at_medians(rows: Floats, order: Ints, edges: Ints, keys: Floats) -> None:
    span = len(edges) - 1
    while span > 1:
        for leaf in range(0, len(edges) - 1, span):
            left, middle, right = edges[leaf], edges[leaf + span // 2], edges[leaf + span] - 1
            axis, widest, step = 0, 0.0, (right - left) // 64 + 1
            for f in range(rows.shape[1]):  # the feature with the most variance in a sample
                total = squares = count = 0.0
                for j in range(left, right + 1, step):
                    gap = rows[order[j], f] - rows[order[left], f]
                    total, squares, count = total + gap, squares + gap * gap, count + 1
                if squares - total * total / count > widest:
                    axis, widest = f, squares - total * total / count
            for j in range(left, right + 1):
                keys[j] = rows[order[j], axis]
            while left < right:  # Hoare's selection
                pivot, i, j = keys[middle], left, right
                while i <= j:
                    while keys[i] < pivot:
                        i += 1
                    while pivot < keys[j]:
                        j -= 1
                    if i <= j:
                        keys[i], keys[j], order[i], order[j] = keys[j], keys[i], order[j], order[i]
                        i, j = i + 1, j - 1
                left, right = i if j < middle else left, j if middle < i else right
        span //= 2
