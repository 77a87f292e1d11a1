"""Every fast route gives the very bits of the plain one, whatever the data's shape."""

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from mammocad.models.opf import products as opf_products
from mammocad.models.opf import search as opf_search
from mammocad.models.opf.kernels import CHEBYSHEV, MANHATTAN, SQUARED
from mammocad.models.opf.search import nearest
from mammocad.models.opf.spanning import by_boruvka, by_prim, spanning_tree


def clusters(rng, X, count, spread):
    return X + rng.uniform(-spread, spread, (count, X.shape[1]))[rng.integers(count, size=len(X))]


SHAPES = {
    "normal": lambda rng, X: X,
    "uniform": lambda rng, X: rng.random(X.shape),
    "few clusters": lambda rng, X: clusters(rng, X, 5, 10),
    "many clusters": lambda rng, X: clusters(rng, X, 60, 20),
    "distant clusters": lambda rng, X: clusters(rng, X, 3, 1e6),
    "large offset": lambda rng, X: X + 1e12,
    "one outlier": lambda rng, X: np.vstack([X[:1] * 1e40, X[1:]]),
    "tiny": lambda rng, X: X * 1e-60,
    "grid": lambda rng, X: rng.integers(3, size=X.shape) * 0.1,
    "duplicates": lambda rng, X: X[rng.integers(25, size=len(X))],
    "near duplicates": lambda rng, X: X[rng.integers(50, size=len(X))] + 1e-7 * X,
    "identical": lambda rng, X: 0 * X,
    "heavy tails": lambda rng, X: np.exp(3 * X),
    "sorted": lambda rng, X: X.cumsum(axis=0),
}


@pytest.fixture(params=SHAPES)
def shape(request):
    def make(n, n_features):
        rng = np.random.default_rng(0)
        return SHAPES[request.param](rng, rng.normal(size=(n, n_features)))

    return make


@pytest.fixture(params=["squared", "manhattan", "chebyshev", "products", "products given up"])
def route(request, monkeypatch):
    """A metric and a number of features, with small inputs sent the way of large ones."""
    monkeypatch.setattr(opf_search, "SMALL_JOB", 0)
    if not request.param.startswith("products"):
        metric = {"squared": SQUARED, "manhattan": MANHATTAN, "chebyshev": CHEBYSHEV}
        return metric[request.param], 3 if request.param == "chebyshev" else 7
    monkeypatch.setattr(opf_search, "_tree_is_quicker", lambda *_: False)
    monkeypatch.setattr(opf_products, "TILE", 150)
    monkeypatch.setattr(opf_products, "_allowance", lambda _: 8 if "up" in request.param else 10**6)
    return SQUARED, 20


def all_pairs(metric, queries, rows):
    total = np.zeros((len(queries), len(rows)))
    for gaps in (np.abs(a[:, None] - b) for a, b in zip(queries.T, rows.T, strict=True)):
        if metric == CHEBYSHEV:
            total = np.maximum(total, gaps)
        else:
            total += gaps * gaps if metric == SQUARED else gaps
    return total


def assert_least(answer, table, k):
    expected = np.argsort(table, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(answer[1], expected)
    np.testing.assert_array_equal(answer[0], np.take_along_axis(table, expected, axis=1))


def test_neighbours_and_offers(shape, route):
    metric, n_features = route
    rows, queries = np.split(shape(600, n_features), [410])
    table = all_pairs(metric, queries, rows)
    assert_least(nearest(metric, rows, queries, 5), table, 5)
    assert_least(nearest(metric, rows, queries[:3], 5), table[:3], 5)
    costs = np.repeat(np.quantile(table.min(axis=1), [0, 0.3, 0.5, 0.8, 1]), 82)
    assert_least(nearest(metric, rows, queries, costs=costs), np.maximum(table, costs), 1)
    table = all_pairs(metric, rows, rows)
    np.fill_diagonal(table, np.inf)
    assert_least(nearest(metric, rows, rows, 9, own=True), table, 9)


def test_boruvka_finds_the_tree_of_prim(shape, route):
    metric, n_features = route
    rows = shape(900, n_features)
    fast, plain = (
        sorted(zip(lengths, *ends.T, strict=True))
        for ends, lengths in (by_boruvka(metric, rows), by_prim(metric, rows))
    )
    assert fast == plain


@pytest.mark.parametrize("n_features", [2, 200])
def test_tree_against_scipy(n_features):
    rows = np.random.default_rng(1).random((1100, n_features))
    expected = minimum_spanning_tree(cdist(rows, rows, "sqeuclidean")).tocoo()
    ends, lengths = spanning_tree(SQUARED, rows)
    assert set(map(frozenset, ends)) == set(map(frozenset, np.transpose(expected.coords)))
    np.testing.assert_allclose(lengths, np.sort(expected.data), rtol=1e-12)
