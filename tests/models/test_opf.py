"""Both forests, against LibOPF, naive versions and cases done by hand."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import minmax_scale

from mammocad import KNNOPFClassifier, OPFClassifier, opf_accuracy

FORESTS = [OPFClassifier(), KNNOPFClassifier(k=3)]


def naive_opf(distances, y, test_distances):
    """Kruskal's tree, optimum paths over all pairs, and every offer."""
    n = len(y)
    part, costs = np.arange(n), np.full(n, np.inf)
    prototypes = set()
    for a, b in sorted(combinations(range(n), 2), key=lambda arc: distances[arc]):
        if part[a] != part[b]:
            part[part == part[a]] = part[b]
            prototypes |= {a, b} if y[a] != y[b] else set()
    prototypes = sorted(prototypes) or [0]
    costs[prototypes] = 0
    for _ in range(n):
        costs = np.minimum(costs, np.maximum(costs, distances).min(axis=1))
    best = [min(range(n), key=lambda s: (max(costs[s], d[s]), costs[s])) for d in test_distances]
    return prototypes, costs, y[best]


def naive_knn_opf(squared, y, test_squared, k):
    n = len(y)
    near = [[t for t in np.argsort(squared[s], kind="stable") if t != s][:k] for s in range(n)]
    width = 2 / 9 * max(squared[s, near[s]].max() for s in range(n)) or 1
    raw = np.array([np.exp(-squared[s, near[s]] / width).sum() / (k + 1) for s in range(n)])

    def stretch(value):
        return 1 + 999 * ((value - raw.min()) / np.ptp(raw)) if np.ptp(raw) else 1000 + 0 * value

    density = stretch(raw)
    costs, waiting, conquered, prototypes = density - 1, list(range(n)), set(), []
    while waiting:
        s = max(waiting, key=lambda row: costs[row])
        waiting.remove(s)
        if s not in conquered:
            prototypes.append(s)
            costs[s] = density[s]
        for t in waiting:
            joined = t in near[s] or (s in near[t] and density[s] == density[t])
            if joined and y[s] == y[t] and min(costs[s], density[t]) > costs[t]:
                costs[t] = min(costs[s], density[t])
                conquered.add(t)
    best = []
    for row in test_squared:
        neighbours = np.argsort(row, kind="stable")[:k]
        own = stretch(np.exp(-row[neighbours] / width).sum() / k)
        best.append(neighbours[np.minimum(costs[neighbours], own).argmax()])
    return sorted(prototypes), costs, y[best]


def problem(seed, n=40, n_features=3, n_classes=3, tied=False):
    rng = np.random.default_rng(seed)
    shape = (n + 30, n_features)
    X = rng.integers(4, size=shape).astype(float) if tied else rng.random(shape)
    y = np.where(rng.random(n) < 0.8, X[:n, 0] > X[:n, 0].mean(), rng.integers(n_classes, size=n))
    return X[:n], y, X[n:]


def assert_same(forest, test, expected):
    prototypes, costs, labels = expected
    assert forest.prototypes_.tolist() == prototypes
    np.testing.assert_allclose(forest.costs_, costs, rtol=1e-9)
    np.testing.assert_array_equal(forest.predict(test), labels)
    np.testing.assert_array_equal(forest.classes_[forest.predict_proba(test).argmax(1)], labels)


@pytest.mark.parametrize("name", ["breast_cancer", "wine"])
def test_every_answer_of_libopf(shared, name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X = minmax_scale(X).astype(np.float32)
    expected = pd.read_csv(shared / f"reference/libopf_{name}.csv")
    prototypes = pd.read_csv(shared / f"reference/libopf_{name}_prototypes.csv")["row"]
    train = np.flatnonzero(np.arange(len(y)) % 4)
    forests = {f"opf_knn_{k}": KNNOPFClassifier(k=k) for k in (1, 3, 10, 20)}
    forests["opf"] = OPFClassifier()
    assert set(expected) == {"row", "true", *forests}
    for column, forest in forests.items():
        predicted = forest.fit(X[train], y[train]).predict(X[expected["row"]])
        np.testing.assert_array_equal(predicted, expected[column], err_msg=column)
    assert train[forests["opf"].prototypes_].tolist() == sorted(prototypes)


def test_a_forest_done_by_hand():
    forest = OPFClassifier().fit([[0], [1], [4], [6], [7]], list("aaabb"))
    assert forest.spanning_tree_.tolist() == [[0, 1], [3, 4], [2, 3], [1, 2]]
    assert forest.prototypes_.tolist() == [2, 3]
    assert forest.costs_.tolist() == [3, 3, 0, 0, 1]
    assert forest.predecessors_.tolist() == [1, 2, -1, -1, 3]
    # At 0, class a offers max(3, 0) and class b max(0, 6).
    np.testing.assert_allclose(forest.predict_proba([[0]]), [[2 / 3, 1 / 3]])


@given(st.integers(0, 10**6), st.integers(2, 80), st.integers(1, 8), st.booleans())
def test_complete_graph_against_naive(seed, n, n_features, tied):
    X, y, test = problem(seed, n, n_features, tied=tied)
    assert_same(OPFClassifier().fit(X, y), test, naive_opf(cdist(X, X), y, cdist(test, X)))


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 8), st.booleans())
def test_knn_graph_against_naive(seed, k, n_features, tied):
    X, y, test = problem(seed, 70, n_features, tied=tied)
    expected = naive_knn_opf(cdist(X, X, "sqeuclidean"), y, cdist(test, X, "sqeuclidean"), k)
    assert_same(KNNOPFClassifier(k=k).fit(X, y), test, expected)


@pytest.mark.parametrize(
    ("metric", "power"),
    [
        *[(name, 2) for name in ("manhattan", "cityblock", "chebyshev", "canberra", "braycurtis")],
        *[(name, 1) for name in ("sqeuclidean", "log_squared_euclidean", "cosine", "chi_squared")],
    ],
)
def test_other_metrics_against_naive(metric, power):
    def measure(a, b):
        if metric == "log_squared_euclidean":
            return np.log(1 + cdist(a, b) ** 2)
        if metric == "chi_squared":
            return -additive_chi2_kernel(a, b)
        return cdist(a, b, metric.replace("manhattan", "cityblock"))

    X, y, test = problem(1, 150, 7)
    test = np.vstack([test, test[::-1] ** 2])
    train_distances, test_distances = measure(X, X), measure(test, X)
    assert_same(
        OPFClassifier(metric).fit(X, y), test, naive_opf(train_distances, y, test_distances)
    )
    expected = naive_knn_opf(train_distances**power, y, test_distances**power, 4)
    assert_same(KNNOPFClassifier(k=4, metric=metric).fit(X, y), test, expected)


def test_cosine_puts_a_zero_row_at_distance_one():
    forest = OPFClassifier("cosine").fit([[1e-200, 0], [1, 1], [0, 0]], [0, 0, 0])
    np.testing.assert_allclose(forest.costs_, [0, 1 - 0.5**0.5, 1])


@pytest.mark.parametrize("kind", [OPFClassifier, KNNOPFClassifier])
def test_precomputed_distances_in_cross_validation(kind):
    X, y, _ = problem(2, 200)
    np.testing.assert_array_equal(
        cross_val_predict(kind(metric="precomputed"), pairwise_distances(X), y),
        cross_val_predict(kind(), X, y),
    )


@pytest.mark.parametrize("kind", [OPFClassifier, KNNOPFClassifier])
@pytest.mark.parametrize(
    ("metric", "X", "message"),
    [
        ("precomputed", [[0, 1, 2], [1, 0, 2]], "square"),
        ("precomputed", [[0, 1], [2, 0]], "symmetric"),
        ("precomputed", [[0, -1], [-1, 0]], "Negative"),
        ("precomputed", [[1, 0.2], [0.2, 1]], "similarities"),
        ("chi_squared", [[1], [-1]], "Negative"),
        ("euclidean", [[1e200], [0]], "Rescale"),
        ("euclidean", [[np.nan], [0]], "NaN"),
        ("euclidian", [[1], [0]], "Unknown metric"),
    ],
)
def test_bad_input_names_its_cause(kind, metric, X, message):
    with pytest.raises(ValueError, match=message):
        kind(metric=metric).fit(X, [0, 1])


def test_k_is_the_least_with_the_best_accuracy_on_other_patients():
    X, y, test = problem(3, 120)
    patients = np.arange(120) % 40
    forest = KNNOPFClassifier().fit(X, y, groups=patients)
    held = np.isin(np.arange(120), forest.validation_rows_)
    assert 0.2 <= held.mean() <= 0.3
    assert not set(patients[held]) & set(patients[~held])
    scores = [
        opf_accuracy(y[held], KNNOPFClassifier(k=k).fit(X[~held], y[~held]).predict(X[held]))
        for k in range(1, 21)
    ]
    np.testing.assert_allclose(forest.validation_scores_, scores)
    assert forest.k_ == 1 + np.argmax(np.round(scores, 12))
    np.testing.assert_array_equal(forest.costs_, KNNOPFClassifier(k=forest.k_).fit(X, y).costs_)


def test_a_tie_between_values_of_k_goes_to_the_least():
    X, y = datasets.make_blobs(120, centers=[[0, 0], [50, 50]], random_state=0)
    forest = KNNOPFClassifier().fit(X, y)
    assert forest.validation_scores_.tolist() == [1] * 20
    assert forest.k_ == 1


def test_k_above_the_number_of_rows():
    X, y = np.arange(8.0)[:, None], [0] * 4 + [1] * 4
    with pytest.raises(ValueError, match="k=8 needs at least 9 training rows, but there are 8"):
        KNNOPFClassifier(k=8).fit(X, y)
    assert len(KNNOPFClassifier(k_max=50).fit(X, y).validation_scores_) == 5


@pytest.mark.parametrize("setting", [{"k": 0}, {"k_max": 0}, {"k": 2.5}])
def test_k_must_be_a_positive_integer(setting):
    with pytest.raises((ValueError, TypeError), match="k"):
        KNNOPFClassifier(**setting).fit(*problem(0)[:2])


def test_the_only_patient_of_a_class_stays_in_training():
    X, y, _ = problem(4, n_classes=2)
    y[0] = 2
    for seed in range(8):
        forest = KNNOPFClassifier(random_state=seed).fit(X, y, groups=np.arange(40) // 2)
        assert forest.validation_rows_.min() > 1
    forest = KNNOPFClassifier().fit(X, y, groups=y)
    assert (forest.k_, len(forest.validation_scores_)) == (1, 0)


@pytest.mark.parametrize("forest", [*FORESTS, KNNOPFClassifier()])
def test_one_class_and_identical_rows(forest):
    X, _, test = problem(5)
    assert set(forest.fit(X, ["mass"] * 40).predict(test)) == {"mass"}
    assert (forest.predict_proba(test) == 1).all()
    forest.fit(np.ones((40, 3)), ["normal", "mass"] * 20)
    assert np.isfinite(forest.costs_).all()
    assert set(forest.predict(test)) == {"normal"}  # the first row's, not the first class's
    assert (forest.decision_function(test) > 0).all()


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_scores_among_duplicates_are_each_classs_least_offer(seed, n_features):
    X, y, test = problem(seed, 60, n_features, tied=True)
    forest = OPFClassifier().fit(X, y)
    offers = np.maximum(forest.costs_, cdist(test + 0.3, X))
    inverse = np.transpose([1 / offers[:, y == label].min(axis=1) for label in forest.classes_])
    expected = inverse / inverse.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(forest.predict_proba(test + 0.3), expected, atol=1e-8)


@pytest.mark.parametrize("forest", FORESTS)
def test_a_constant_column_changes_nothing(forest):
    X, y, test = problem(6)
    expected = forest.fit(X, y).predict_proba(test)
    X, test = np.insert(X, 1, 1e9, axis=1), np.insert(test, 1, 1e9, axis=1)
    np.testing.assert_array_equal(forest.fit(X, y).predict_proba(test), expected)


@pytest.mark.parametrize("forest", FORESTS)
def test_a_fitted_forest_owns_its_rows(forest):
    X, y, test = problem(7)
    before = X.copy()
    expected = forest.fit(X, y).predict(test)
    np.testing.assert_array_equal(X, before)
    X[:] = 0
    np.testing.assert_array_equal(forest.predict(test), expected)


@pytest.mark.parametrize("forest", FORESTS)
def test_arrays_that_do_not_fit_never_reach_a_kernel(forest):
    X, y, test = problem(8)
    forest.fit(X, y)._rows = X[:, :2]
    with pytest.raises(ValueError, match="do not fit"):
        forest.predict(test)
