"""The minimum spanning tree."""

import numpy as np

from mammocad.models.opf_kernels import LOOKUP, Floats, Indices, prim


def spanning_tree(metric: int, rows: Floats) -> tuple[Indices, Floats]:
    """The ends and lengths of the tree's arcs."""
    ends, lengths = np.empty((len(rows) - 1, 2), np.intp), np.empty(len(rows) - 1)
    columns = np.arange(len(rows), dtype=float)[None] if metric == LOOKUP else rows.T.copy()
    prim(metric, rows, columns, ends, lengths)
    return ends, lengths
