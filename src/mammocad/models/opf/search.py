"""Exact nearest rows, by a kd-tree or by matrix products, whichever the data make quicker."""

import numpy as np

from mammocad.arrays import Floats, Ints
from mammocad.compiled import thread_map
from mammocad.models.opf.kdtree import build_tree, over_nodes, partition
from mammocad.models.opf.kernels import (
    CHEBYSHEV,
    LOOKUP,
    MANHATTAN,
    SQUARED,
    Search,
    Tree,
    search_tree,
)
from mammocad.models.opf.products import search_own_products, search_products

HAVE_BOXES = (SQUARED, MANHATTAN, CHEBYSHEV)
LEAF_SIZE = 64
FEW_QUERIES = 32
FEW_FEATURES = 7
SMALL_JOB = 8e6  # pairs times features; below it, threads and products cost more than they save


def nearest(
    metric: int,
    rows: Floats,
    queries: Floats,
    k: int = 1,
    costs: Floats | None = None,
    own: bool = False,
) -> tuple[Floats, Ints]:
    """For each query the ``k`` least of max(cost, distance), and their rows, the earlier on a tie.

    ``costs`` must ascend. With ``own``, query i is row i and does not find itself.
    """
    n, m = len(rows), len(queries)
    costs = np.zeros(n) if costs is None else costs
    # These may come from a model file, and the kernels check no index.
    if metric == LOOKUP:
        fits = rows.shape == (n, 1) and rows.min() >= 0 and rows.max() < queries.shape[1]
    else:
        fits = rows.shape == (n, queries.shape[1])
    if not (fits and costs.shape == (n,) and 1 <= k <= n - own):
        raise ValueError("The forest's arrays do not fit each other or its metric. Fit it again.")
    rows = np.require(rows, np.float64, ["C", "W"])
    search = Search(
        rows if own and metric != LOOKUP else queries,
        np.arange(m),
        np.arange(n) if own else np.full(n, -1),
        np.full(m, np.inf),
        np.require(costs, np.float64, ["C", "W"]),
        np.empty((m, k)),
        np.empty((m, k), np.intp),
    )
    tree = build_tree(rows, LEAF_SIZE, boxes=metric in HAVE_BOXES and m > FEW_QUERIES)
    answer(metric, rows, tree, search, np.arange(m))
    return search.values, search.found


def answer(metric: int, rows: Floats, tree: Tree, search: Search, todo: Ints) -> None:
    """Fill in the values and rows of the queries ``todo``."""
    groups = search.row_groups[tree.order]
    low, high = (over_nodes(pick, groups, tree.edges) for pick in (np.minimum, np.maximum))
    node_groups = np.where(low == high, low, -1)

    def descend(batch: Ints) -> int:
        return search_tree(metric, tree, node_groups, search, batch)

    if len(todo) <= FEW_QUERIES or len(todo) * rows.size < SMALL_JOB:
        descend(todo)
        return
    own, n_features = search.queries is rows, rows.shape[1]
    if metric == SQUARED and n_features > FEW_FEATURES:
        # What a tree saves depends on the data's shape, not on their width, so try it.
        trial = todo[np.arange(16) * len(todo) // 16]
        share = descend(trial) / (len(trial) * len(rows))
        mirror = own and 2 * len(todo) > len(rows)
        if not _tree_is_quicker(share * (1 + mirror), n_features):
            if mirror:
                todo = np.intersect1d(todo, search_own_products(rows, search, tree))
            else:
                todo = search_products(rows, search, todo)
            if not len(todo):
                return
    # Neighbouring queries visit the same leaves, which then stay in the processor's cache.
    if own:
        todo = tree.order[np.isin(tree.order, todo, kind="table")]
    elif metric in HAVE_BOXES:
        todo = todo[partition(search.queries[todo], max(256, len(todo) // 256))[0]]
    thread_map(descend, np.array_split(todo, 16))


def _tree_is_quicker(share: float, n_features: int) -> bool:
    """Weigh measuring ``share`` of the pairs against a product for all, by their measured costs."""
    return share * (8 + n_features) < 1.5 + n_features / 10
