"""Compiled distances, and the searches that are built on them.

Every distance is summed feature by feature in float64 by ``_measure``, so each route to a pair of
rows gives the same bits, and ties fall alike. Rows are stored as columns so that it vectorises.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from mammocad.compiled import kernel

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

SQUARED, MANHATTAN, CHEBYSHEV, CANBERRA, BRAY_CURTIS, CHI_SQUARED, LOOKUP = range(7)


@kernel
def _measure(
    metric: int, query: Floats, columns: Floats, start: int, stop: int, out: Floats
) -> None:
    """Distances from ``query`` to ``columns[:, start:stop]``."""
    first, count = uint64(start), uint64(stop - start)  # unsigned indices need no wraparound test
    for j in range(count):
        out[j] = 0.0
    for f in range(len(columns)):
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
def prim(metric: int, rows: Floats, columns: Floats, ends: Indices, lengths: Floats) -> None:
    n = len(rows)
    waiting, parent, key, fresh = (
        np.arange(n),
        np.zeros(n, np.intp),
        np.full(n, np.inf),
        np.empty(n),
    )
    place = 0
    for left in range(n - 1, 0, -1):
        newest = waiting[place]
        waiting[place], parent[place], key[place] = waiting[left], parent[left], key[left]
        for f in range(len(columns)):
            columns[f, place] = columns[f, left]
        _measure(metric, rows[newest], columns, 0, left, fresh)
        best = (np.inf, n, n)
        for j in range(left):
            if (fresh[j], newest) < (key[j], parent[j]):
                key[j], parent[j] = fresh[j], newest
            arc = (key[j], min(waiting[j], parent[j]), max(waiting[j], parent[j]))
            if arc < best:
                best, place = arc, j
        lengths[left - 1], ends[left - 1, 0], ends[left - 1, 1] = best


@kernel
def all_pairs(metric: int, queries: Floats, columns: Floats, out: Floats) -> None:
    for i in range(len(queries)):
        _measure(metric, queries[i], columns, 0, columns.shape[1], out[i])
