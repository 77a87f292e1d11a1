"""Exact nearest rows."""

import numpy as np

from mammocad.models.opf_kernels import Floats, Indices, all_pairs


def nearest(
    metric: int,
    rows: Floats,
    queries: Floats,
    k: int = 1,
    costs: Floats | None = None,
    own: bool = False,
) -> tuple[Floats, Indices]:
    """The ``k`` least of max(cost, distance) for each query, the earlier row on a tie."""
    columns = rows.T.copy()
    table = np.empty((len(queries), len(rows)))
    all_pairs(metric, np.ascontiguousarray(queries), columns, table)
    if own:
        np.fill_diagonal(table, np.inf)
    if costs is not None:
        table = np.maximum(table, costs)
    found = np.argsort(table, axis=1, kind="stable")[:, :k].copy()
    return np.take_along_axis(table, found, axis=1), found
