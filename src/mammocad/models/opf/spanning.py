"""The minimum spanning tree, with no n x n matrix.

Arcs are ranked by length, then by their lower row, then by their higher one. No two rank equal,
so there is one minimum tree, and Prim's method and Boruvka's both find it.
"""

import numpy as np

from mammocad.arrays import Floats, Ints
from mammocad.compiled import kernel
from mammocad.models.opf.kdtree import build_tree
from mammocad.models.opf.kernels import LOOKUP, SQUARED, Search, prim
from mammocad.models.opf.search import HAVE_BOXES, LEAF_SIZE, answer

LISTED_NEIGHBOURS = 6


def spanning_tree(metric: int, rows: Floats) -> tuple[Ints, Floats]:
    """The ends and lengths of the tree's arcs, in order of rank."""
    n, n_features = rows.shape
    prunes = metric == SQUARED or (metric in HAVE_BOXES and n_features <= 12)
    is_large = n > 5000 or (n > 1000 and rows.size > 150_000)
    ends, lengths = (by_boruvka if prunes and is_large else by_prim)(metric, rows)
    order = np.argsort(lengths)
    if not np.diff(lengths[order]).all():
        order = np.lexsort((ends[:, 1], ends[:, 0], lengths))
    return ends[order], lengths[order]


def by_prim(metric: int, rows: Floats) -> tuple[Ints, Floats]:
    """Grow one tree by its shortest outgoing arc. Every pair is measured once."""
    ends, lengths = np.empty((len(rows) - 1, 2), np.intp), np.empty(len(rows) - 1)
    columns = np.arange(len(rows), dtype=float)[None] if metric == LOOKUP else rows.T.copy()
    prim(metric, rows, columns, ends, lengths)
    return ends, lengths


def by_boruvka(metric: int, rows: Floats) -> tuple[Ints, Floats]:
    """Join every part to its nearest, round after round. Most pairs are never measured.

    Each row lists its nearest neighbours once. It is searched again only when all of them have
    joined its part, and the last was no further than the part's best arc so far.
    """
    n, k = len(rows), min(LISTED_NEIGHBOURS, len(rows) - 1)
    tree, numbers, no_costs = build_tree(rows, LEAF_SIZE), np.arange(n), np.zeros(n)
    values, found = np.empty((n, k)), np.empty((n, k), np.intp)
    search = Search(rows, numbers, numbers, np.full(n, np.inf), no_costs, values, found)
    answer(metric, rows, tree, search, numbers)
    # A copy of an earlier row loses every tie to it, so it need never be searched again.
    is_copy = (values[:, 0] == 0) & (found[:, 0] < numbers)
    is_copy[is_copy] = (rows[is_copy] == rows[found[is_copy, 0]]).all(axis=1)
    values[is_copy, 1:], found[is_copy, 1:] = np.inf, numbers[is_copy, None]

    parts, n_parts = np.arange(n), n
    ends, lengths = np.empty((n - 1, 2), np.intp), np.empty(n - 1)
    while n_parts > 1:
        best, best_ends = np.full(n_parts, np.inf), np.full((n_parts, 2), n)
        spent = np.empty(n, bool)
        _best_listed_arcs(values, found, parts, best, best_ends, spent)
        floors = values[:, -1]
        unsure = np.flatnonzero(spent & (floors <= best[parts]) & (floors < np.inf))
        doubts = np.bincount(parts[unsure], minlength=n_parts)
        if np.count_nonzero(doubts) <= 0.75 * n_parts:
            n_parts = _join(np.flatnonzero(doubts == 0), best, best_ends, parts, ends, lengths)
            continue
        unsure = unsure[parts[unsure] != doubts.argmax()]  # the dearest part can sit a round out
        value, row = np.empty((n, 1)), np.empty((n, 1), np.intp)
        answer(metric, rows, tree, Search(rows, parts, parts, best, no_costs, value, row), unsure)
        value, row = value[unsure], row[unsure]
        # With no answer, a row has learnt only that other parts lie beyond the limit.
        values[unsure] = np.where(row < n, value, np.nextafter(value, np.inf))
        found[unsure] = np.where(row < n, row, unsure[:, None])
    return ends, lengths


@kernel
def _best_listed_arcs(
    values: Floats, found: Ints, parts: Ints, best: Floats, best_ends: Ints, spent: Ints
) -> None:
    """Each part's best outgoing arc in the lists, and the rows whose list holds none."""
    for row in range(len(parts)):
        part, place = parts[row], 0
        while place < found.shape[1] and parts[found[row, place]] == part:
            place += 1
        spent[row] = place == found.shape[1]
        if not spent[row]:
            arc = values[row, place], min(row, found[row, place]), max(row, found[row, place])
            if arc < (best[part], best_ends[part, 0], best_ends[part, 1]):
                best[part], best_ends[part, 0], best_ends[part, 1] = arc


@kernel
def _join(
    sure: Ints, best: Floats, best_ends: Ints, parts: Ints, ends: Ints, lengths: Floats
) -> int:
    """Add the best arcs of the ``sure`` parts, number the parts afresh, and return their count."""
    leader, number = np.empty(len(best), np.intp), np.empty(len(best), np.intp)
    for part in range(len(best)):
        leader[part] = part
    n_arcs = len(parts) - len(best)
    for part in sure:
        low, high = best_ends[part, 0], best_ends[part, 1]
        a, b = _root(leader, parts[low]), _root(leader, parts[high])
        if a != b:  # two parts may choose the same arc
            leader[max(a, b)] = min(a, b)
            ends[n_arcs, 0], ends[n_arcs, 1], lengths[n_arcs] = low, high, best[part]
            n_arcs += 1
    count = 0
    for part in range(len(best)):
        number[part] = count if leader[part] == part else number[leader[part]]
        count += leader[part] == part
    for row in range(len(parts)):
        parts[row] = number[parts[row]]
    return count


@kernel
def _root(leader: Ints, part: int) -> int:
    while leader[part] != part:
        leader[part] = leader[leader[part]]
        part = leader[part]
    return part
