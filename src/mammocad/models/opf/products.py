"""Euclidean search in many dimensions: float32 matrix products rule pairs out, float64 decides.

|q - r|^2 = |q|^2 + |r|^2 - 2 q.r is one dot product of two slightly longer vectors. In float32 it
errs by less than (d + 8) eps (|q|^2 + |r|^2). With twice that taken off it is a floor under the
true distance, and only pairs whose floor could win are measured. The error grows with the norms,
so each tile of pairs is centred among its own queries, which are neighbours.

Both searches return the queries that they gave up, because float32 was too coarse to help.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from mammocad.arrays import Floats, Ints
from mammocad.compiled import kernel, thread_map
from mammocad.models.opf.kdtree import partition
from mammocad.models.opf.kernels import Search, Tree, recheck

TILE = 768
EPSILON = float(np.finfo(np.float32).eps)
UNDERFLOW = 1e-30  # more than float32 can lose to it

_thread_pools = cache(ThreadpoolController)


def search_products(rows: Floats, search: Search, todo: Ints) -> Ints:
    """Answer the queries ``todo``, going through the rows from the cheapest."""
    scale = _start(rows, search)

    def answer(batch: Ints) -> Ints:
        centre = _centre(search.queries, batch)
        left, allowance = (
            _lift(search.queries, batch, centre, scale, True),
            len(batch) * _allowance(search),
        )
        for start in range(0, len(rows), TILE):
            hopeful = search.values[batch, -1] > search.costs[start]
            if not hopeful.all():  # no later row offers less than it costs
                batch, left = batch[hopeful], left[hopeful]
            if not len(batch):
                break
            tile = np.arange(start, min(start + TILE, len(rows)))
            floors = left @ _lift(rows, tile, centre, scale, False).T
            allowance -= recheck(floors, scale**2, rows, tile, search, batch, False)
            if allowance < 0:
                return batch
        return batch[:0]

    order, edges = partition(search.queries[todo], min(TILE, max(len(todo) // 2 + 1, 128)))
    with _thread_pools().limit(limits=1, user_api="blas"):
        return np.concatenate(thread_map(answer, np.split(todo[order], edges[1:-1])))


def search_own_products(rows: Floats, search: Search, tree: Tree) -> Ints:
    """Answer every row's search among the rows. One product serves both ends of a pair."""
    scale = _start(rows, search)
    n_tiles = min(1 << max(2, ((len(rows) - 1) // TILE).bit_length()), len(tree.edges) - 1)
    tiles = np.split(tree.order, tree.edges[:: (len(tree.edges) - 1) // n_tiles][1:-1])
    lows, highs = tree.lows[n_tiles:], tree.highs[n_tiles:]
    centres = [_centre(rows, tile) for tile in tiles]
    lefts = [_lift(rows, tiles[a], centres[a], scale, True) for a in range(n_tiles)]

    def compare(pair: tuple[int, int]) -> int:
        a, b = pair
        both = np.concatenate([tiles[a], tiles[b]])
        gaps = np.maximum(np.maximum(lows[a] - highs[b], lows[b] - highs[a]), 0)
        too_far = np.cumsum(gaps**2)[-1] > search.values[both, -1].max()  # summed as distances are
        if too_far or np.ptp(search.row_groups[both]) == 0:
            return 0
        floors = lefts[a] @ _lift(rows, tiles[b], centres[a], scale, False).T
        return recheck(floors, scale**2, rows, tiles[b], search, tiles[a], a != b)

    allowance = len(rows) * _allowance(search)
    with _thread_pools().limit(limits=1, user_api="blas"):
        # Pairing a with a ^ step meets near tiles first, and no two threads share a tile.
        for step in range(n_tiles):
            pairs = [(a, a ^ step) for a in range(n_tiles) if a <= a ^ step]
            allowance -= sum(thread_map(compare, pairs))
            if allowance < 0:
                return tree.order
    return tree.order[:0]


def _start(rows: Floats, search: Search) -> float:
    """Clear the answers, and return a factor that keeps differences within float32's range."""
    search.values.fill(np.inf)
    search.found.fill(len(rows))
    low, high = min(rows.min(), search.queries.min()), max(rows.max(), search.queries.max())
    return 1 / max(high - low, 1e-100)


def _allowance(search: Search) -> int:
    """The exact distances for each query beyond which the kd-tree would be quicker."""
    return len(search.costs) // 48 + 16 * search.values.shape[1]


def _centre(rows: Floats, numbers: Ints) -> Floats:
    sample = np.sort(rows[numbers[:: len(numbers) // 15 + 1]], axis=0)
    return sample[len(sample) // 2]


@kernel
def _lift(
    rows: Floats, numbers: Ints, centre: Floats, scale: float, as_queries: bool
) -> NDArray[np.float32]:
    """(-2q, |q|^2, 1) for queries, (r, 1, |r|^2) for rows, with the norms a little too low."""
    d = rows.shape[1]
    keep, factor = 1 - 2 * (d + 8) * EPSILON, -2.0 if as_queries else 1.0
    out = np.empty((len(numbers), d + 2), np.float32)
    for i in range(len(numbers)):
        row = numbers[i]
        for f in range(d):
            out[i, f] = (rows[row, f] - centre[f]) * (factor * scale)
        norm = _squared_norm(out, i, d) / factor**2
        out[i, d + as_queries], out[i, d + 1 - as_queries] = 1.0, keep * norm - UNDERFLOW
    return out


@kernel(fastmath={"reassoc"})  # a floor may be summed in any order
def _squared_norm(table: NDArray[np.float32], i: int, d: int) -> float:
    norm = 0.0
    for f in range(d):
        norm += np.float64(table[i, f]) * table[i, f]
    return norm
