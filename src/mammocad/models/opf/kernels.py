"""Compiled distances, and the searches that are built on them.

Every distance is summed feature by feature in float64 by ``_measure``, so each route to a pair of
rows gives the same bits, and ties fall alike. Rows are stored as columns so that it vectorises.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from mammocad.arrays import Floats, Ints
from mammocad.compiled import kernel

SQUARED, MANHATTAN, CHEBYSHEV, CANBERRA, BRAY_CURTIS, CHI_SQUARED, LOOKUP = range(7)
BLOCK = 64  # pairs that are screened together, a bit each


class Tree(NamedTuple):
    """A kd-tree. Node 1 is the root, and the children of node i are 2i and 2i + 1."""

    order: Ints  # row numbers, leaf by leaf
    columns: Floats  # those rows, transposed
    edges: Ints  # leaf i holds order[edges[i] : edges[i + 1]]
    lows: Floats  # each node's bounding box
    highs: Floats
    earliest: Ints  # each node's least row number


class Search(NamedTuple):
    """Queries, and their answers so far. A query ignores the rows of its own group."""

    queries: Floats
    query_groups: Ints
    row_groups: Ints
    limits: Floats  # for each group, the value beyond which it wants no answer
    costs: Floats  # of the rows, ascending; a row's value is max(cost, distance)
    values: Floats  # (queries, k), ascending
    found: Ints  # their rows; len(costs) where there is none


@kernel
def _measure(
    metric: int, query: Floats, columns: Floats, start: int | np.intp, stop: int, out: Floats
) -> None:
    """Distances from ``query`` to ``columns[:, start:stop]``."""
    first, count = uint64(start), uint64(stop - start)  # unsigned indices need no wraparound test
    done = len(columns) // 6 * 6 if metric == SQUARED else 0
    for f in range(0, done, 6):  # six features a pass save loads and stores
        for j in range(count):
            total = out[j] if f else 0.0
            for step in range(6):
                gap = query[f + step] - columns[f + step, first + j]
                total += gap * gap
            out[j] = total
    if not done:
        for j in range(count):
            out[j] = 0.0
    for f in range(done, len(columns)):
        x = query[f]
        if metric == SQUARED:
            for j in range(count):
                gap = x - columns[f, first + j]
                out[j] += gap * gap
        elif metric in (MANHATTAN, BRAY_CURTIS):
            for j in range(count):
                out[j] += abs(x - columns[f, first + j])
        elif metric == CHEBYSHEV:
            for j in range(count):
                out[j] = max(out[j], abs(x - columns[f, first + j]))
        elif metric == LOOKUP:  # the query is a row of distances, and a column holds a row number
            for j in range(count):
                out[j] = query[int(columns[f, first + j])]
        else:
            for j in range(count):
                gap = abs(x - columns[f, first + j])
                size = abs(x) + abs(columns[f, first + j])
                out[j] += (gap if metric == CANBERRA else gap * gap) / size if size > 0 else 0.0
    if metric == BRAY_CURTIS:
        for j in range(count):
            size = 0.0
            for f in range(len(columns)):
                size += abs(query[f] + columns[f, first + j])
            out[j] = out[j] / size if size > 0 else 0.0


@kernel
def _highest_bit(bits: uint64) -> int:
    place = 0
    while bits > uint64(1):
        bits, place = bits >> uint64(1), place + 1
    return place


@kernel
def prim(metric: int, rows: Floats, columns: Floats, ends: Ints, lengths: Floats) -> None:
    """Fill in the minimum spanning tree, using up ``columns``.

    Waiting rows are kept at the front of each array, so that the passes over them shrink. Few
    keys change in a step, so each block of rows remembers its least.
    """
    n = len(rows)
    waiting, parent = np.empty(n, np.intp), np.empty(n, np.intp)
    key, fresh, least = np.empty(n + BLOCK), np.empty(n + BLOCK), np.empty(n // BLOCK + 1)
    for j in range(n + BLOCK):
        key[j], fresh[j] = np.inf, np.nan
    for j in range(n):
        waiting[j], parent[j], least[j // BLOCK] = j, n, np.inf
    bits = key.view(np.int64)  # non-negative floats sort as their bits do, and these vectorise
    place = 0
    for left in range(n - 1, 0, -1):
        newest = waiting[place]
        waiting[place], parent[place], key[place] = waiting[left], parent[left], key[left]
        key[left], fresh[left] = np.inf, np.nan
        for f in range(len(columns)):
            columns[f, place] = columns[f, left]
        for block in (place // BLOCK, left // BLOCK):
            smallest = bits[block * BLOCK]
            for step in range(uint64(BLOCK)):
                smallest = min(smallest, bits[uint64(block * BLOCK) + step])
            least[block] = np.int64(smallest).view(np.float64)
        _measure(metric, rows[newest], columns, np.intp(0), left, fresh)  # a literal compiles twice
        shortest = np.inf
        for block in range((left + BLOCK - 1) // BLOCK):
            first, hits = uint64(block * BLOCK), uint64(0)
            for step in range(uint64(BLOCK)):
                hits |= uint64(fresh[first + step] <= key[first + step]) << step
            while hits:
                bit = uint64(_highest_bit(hits))
                hits, at = hits ^ (uint64(1) << bit), first + bit
                if fresh[at] < key[at] or newest < parent[at]:
                    key[at], parent[at] = fresh[at], newest
                    least[block] = min(least[block], fresh[at])
            shortest = min(shortest, least[block])
        low = high = n
        for block in range((left + BLOCK - 1) // BLOCK):
            if least[block] == shortest:
                for j in range(block * BLOCK, min(block * BLOCK + BLOCK, left)):
                    if key[uint64(j)] == shortest:
                        a, b = min(waiting[j], parent[j]), max(waiting[j], parent[j])
                        if a < low or (a == low and b < high):
                            low, high, place = a, b, j
        lengths[left - 1], ends[left - 1, 0], ends[left - 1, 1] = shortest, low, high


@kernel(inline="always")
def _precedes(value: float, row: int, other_value: float, other_row: int) -> bool:
    return value < other_value or (value == other_value and row < other_row)


@kernel(inline="always")
def _insert(values: Floats, found: Ints, i: int, value: float, row: int) -> None:
    """Put a row into query i's sorted answers, in place of the last."""
    place = values.shape[1] - 1
    while place and _precedes(value, row, values[i, place - 1], found[i, place - 1]):
        values[i, place], found[i, place] = values[i, place - 1], found[i, place - 1]
        place -= 1
    values[i, place], found[i, place] = value, row


@kernel
def search_tree(metric: int, tree: Tree, node_groups: Ints, search: Search, todo: Ints) -> int:
    """Answer the queries ``todo``, and return how many distances that took.

    A node is passed over if its box and its cheapest row show that it holds no better answer.
    """
    order, columns, edges, lows, highs, earliest = tree
    queries, query_groups, row_groups, limits, costs, values, found = search
    n_leaves, last, measured = len(edges) - 1, values.shape[1] - 1, 0
    stack, floors, out = np.empty(64, np.intp), np.empty(64), np.empty(len(order) // n_leaves + 1)
    for i in todo:
        query, group = queries[i], query_groups[i]
        for place in range(last + 1):
            values[i, place], found[i, place] = limits[group], len(costs)
        worst, worst_row = values[i, last], len(costs)
        stack[0], floors[0], top = 1, 0.0, 1
        while top:
            top -= 1
            node = stack[top]
            if not _precedes(floors[top], earliest[node], worst, worst_row):
                continue
            if node_groups[node] == group:
                continue
            if node >= n_leaves:
                start, stop = edges[node - n_leaves], edges[node - n_leaves + 1]
                _measure(metric, query, columns, start, stop, out)
                measured += stop - start
                for j in range(uint64(stop - start)):
                    if out[j] <= worst:
                        row = order[start + np.intp(j)]
                        value = max(out[j], costs[row])
                        if _precedes(value, row, worst, worst_row) and row_groups[row] != group:
                            _insert(values, found, i, value, row)
                            worst, worst_row = values[i, last], found[i, last]
                continue
            near, far = uint64(2 * node), uint64(2 * node + 1)
            a = b = 0.0
            for f in range(uint64(lows.shape[1])):
                x = query[f]
                gap_a = x - min(max(x, lows[near, f]), highs[near, f])
                gap_b = x - min(max(x, lows[far, f]), highs[far, f])
                if metric == SQUARED:
                    a, b = a + gap_a * gap_a, b + gap_b * gap_b
                elif metric == MANHATTAN:
                    a, b = a + abs(gap_a), b + abs(gap_b)
                else:
                    a, b = max(a, abs(gap_a)), max(b, abs(gap_b))
            a, b = max(a, costs[earliest[near]]), max(b, costs[earliest[far]])
            if _precedes(b, earliest[far], a, earliest[near]):
                near, far, a, b = far, near, b, a
            stack[top], floors[top], stack[top + 1], floors[top + 1] = far, b, near, a
            top += 2
        # Threads may overwrite each other here, but every value written is a true limit.
        limits[group] = min(limits[group], worst)
    return measured


@kernel
def recheck(
    floors: NDArray[np.float32],
    scale: float,
    rows: Floats,
    tile: Ints,
    search: Search,
    todo: Ints,
    mirror: bool,
) -> int:
    """Measure the pairs of ``todo`` and ``tile`` that might win, and return their number.

    A floor is a lower bound on scale * squared distance. With ``mirror`` the queries are the rows,
    and a pair serves both its ends.
    """
    queries, query_groups, row_groups, _, costs, values, found = search
    last, measured = values.shape[1] - 1, 0
    bars, groups = np.empty(len(tile), np.float32), np.empty(len(tile), np.int32)
    for j in range(len(tile)):
        bars[j], groups[j] = (
            values[tile[j], last] * scale if mirror else -np.inf,
            row_groups[tile[j]],
        )
    for place in range(len(todo)):
        i = todo[place]
        bar, group = np.float32(values[i, last] * scale), np.int32(query_groups[i])
        for block in range(0, len(tile), BLOCK):
            first = uint64(max(0, min(block, len(tile) - BLOCK)))
            hopeful = len(tile) < BLOCK
            if not hopeful:
                for step in range(uint64(BLOCK)):  # a fixed count unrolls
                    at = first + step
                    hopeful |= (floors[place, at] <= max(bar, bars[at])) & (groups[at] != group)
            if not hopeful:
                continue
            for c in range(uint64(block), uint64(min(block + BLOCK, len(tile)))):
                if floors[place, c] > max(bar, bars[c]) or groups[c] == group:
                    continue
                row = tile[c]
                if not (
                    _precedes(costs[row], row, values[i, last], found[i, last])
                    or (mirror and _precedes(0.0, i, values[row, last], found[row, last]))
                ):
                    continue
                value, measured = 0.0, measured + 1
                for f in range(rows.shape[1]):
                    gap = queries[i, f] - rows[row, f]
                    value += gap * gap
                value = max(value, costs[row])
                if _precedes(value, row, values[i, last], found[i, last]):
                    _insert(values, found, i, value, row)
                    bar = np.float32(values[i, last] * scale)
                if mirror and _precedes(value, i, values[row, last], found[row, last]):
                    _insert(values, found, row, value, i)
                    bars[c] = values[row, last] * scale
    return measured
