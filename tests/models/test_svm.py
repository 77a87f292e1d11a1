import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from mammocad.models.svm import KERNELS, KernelSVC, Solver, fold_weights
from mammocad.models.svm import estimator as svm
from mammocad.splits import patient_folds

SVC_OPTIONS = {
    "linear": {"kernel": "linear"},
    "rbf": {"kernel": "rbf"},
    "quadratic": {"kernel": "poly", "degree": 2, "coef0": 1},
    "polynomial": {"kernel": "poly", "degree": 3, "coef0": 1},
}
DRAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "outliers": lambda rng, shape: rng.standard_cauchy(shape),
    "duplicates": lambda rng, shape: rng.integers(3, size=shape) * 1.0,
    "collinear": lambda rng, shape: rng.normal(size=(shape[0], 1)) + 1e-4 * rng.normal(size=shape),
    "constant": lambda rng, shape: np.ones(shape),
}


def gram(kernel, X):
    dots, g = X @ X.T, 1 / X.shape[1]
    return {
        "linear": dots,
        "rbf": np.exp(-g * np.square(X[:, None] - X).sum(axis=2)),
        "quadratic": (g * dots + 1) ** 2,
        "polynomial": (g * dots + 1) ** 3,
        "mlp": np.tanh(g * dots - 1),
    }[kernel]


def noise(draw="normal", shape=(120, 3), seed=0):
    rng = np.random.default_rng(seed)
    return scale(DRAWS[draw](rng, shape)), (rng.random(shape[0]) < 0.35).astype(np.int64)


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_last_of_several_folds_meets_the_optimality_conditions(kernel, draw):
    for seed, (n_columns, C) in enumerate([(1, 1), (2, 0.01), (4, 1), (4, 100), (12, 1)]):
        X, y = noise(draw, (120, n_columns), seed)
        folds = patient_folds(4, y, random_state=seed)
        solver = Solver(kernel, y, C)
        assert solver.fit_folds(X.T.copy(), *fold_weights(y, folds, "accuracy")).doubt > 1

        train, test = folds[-1]
        beta, sign = solver.state[0, 3], 1 - 2 * y[train]
        assert not beta[test].any()
        bound = C * len(train) / (2 * np.bincount(y[train])[y[train]])
        share, residual = sign * beta[train] / bound, sign - (gram(kernel, X) @ beta)[train]
        assert abs(beta.sum()) < 1e-9 and share.min() >= 0 and share.max() <= 1 + 1e-12
        margin = sign * (solver.biases[0] - residual)  # y f(x) - 1
        assert np.all(margin[share < 1 - 1e-9] > -1.001e-3)
        assert np.all(margin[share > 1e-9] < 1.001e-3)


@pytest.mark.parametrize("C", [2**-10, 1])  # at the first, no row is free to fix the bias
@pytest.mark.parametrize("kernel", SVC_OPTIONS)
def test_decision_values_match_svc(kernel, C):
    X, y = noise()
    if C < 1:  # with bounds that do not sum exactly, SVC's bias would hang on a rounding error
        y = np.arange(len(X)) % 2
    peer = SVC(C=C, gamma="auto", class_weight="balanced", tol=1e-7, **SVC_OPTIONS[kernel])
    ours = KernelSVC(kernel, C=C, tol=1e-7).fit(X, y).decision_function(X)
    np.testing.assert_allclose(ours, peer.fit(X, y).decision_function(X), atol=1e-3)


@pytest.mark.parametrize("kernel", SVC_OPTIONS)
def test_many_classes_vote_as_in_svc(kernel):
    X, y = make_classification(200, 4, n_informative=4, n_redundant=0, n_classes=5, random_state=0)
    X = scale(X)
    peer = SVC(gamma="auto", class_weight="balanced", tol=1e-6, **SVC_OPTIONS[kernel]).fit(X, y)
    np.testing.assert_array_equal(
        KernelSVC(kernel, tol=1e-6).fit(X, y).predict(-X), peer.predict(-X)
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_folds_share_nothing_that_shows(kernel):
    """Every fold scores as a separate fit does: for the MLP kernel, a warm start would leak."""
    X, y = noise(seed=1)
    folds = patient_folds(5, y)
    weights, costs = fold_weights(y, folds, "accuracy")
    losses = Solver(kernel, y, tol=1e-6).fit_folds(X.T.copy(), weights, costs).losses
    alone = [KernelSVC(kernel, tol=1e-6).fit(X[a], y[a]).score(X[b], y[b]) for a, b in folds]
    np.testing.assert_allclose(1 - 5 * losses, alone)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("cache", [svm.CACHE_VALUES, 1])
def test_many_unequal_classes_score_as_in_scikit_learn(kernel, cache, monkeypatch):
    monkeypatch.setattr(svm, "CACHE_VALUES", cache)
    rng = np.random.default_rng(0)
    y = rng.choice(6, 240, p=[0.3, 0.1, 0.2, 0.1, 0.15, 0.15])
    X = rng.normal(size=(6, 3))[y] + rng.normal(size=(240, 3))
    folds = patient_folds(4, y)
    losses = Solver(kernel, y, tol=1e-6).fit_folds(X.T, *fold_weights(y, folds, "accuracy")).losses
    peer = SVC(kernel=kernel, gamma="auto", class_weight="balanced", tol=1e-6)
    expected = [peer.fit(X[train], y[train]).score(X[test], y[test]) for train, test in folds]
    np.testing.assert_allclose(1 - 4 * losses, expected)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_small_cache_changes_nothing(kernel, monkeypatch):
    X, y = load_wine(return_X_y=True)
    expected = KernelSVC(kernel).fit(scale(X), y).dual_coef_
    monkeypatch.setattr(svm, "CACHE_VALUES", 3 * len(X))
    np.testing.assert_array_equal(KernelSVC(kernel).fit(scale(X), y).dual_coef_, expected)


def test_memory_is_not_quadratic_past_the_cache():
    y = np.arange(30_000) % 2
    X = (4 * y - 2 + np.random.default_rng(0).uniform(-1, 1, len(y)))[:, None]
    KernelSVC("linear").fit(X[:10], y[:10])
    tracemalloc.start()
    model = KernelSVC("linear").fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # the whole matrix would take 7.2e9
    assert model.score(X, y) == 1


@pytest.mark.parametrize(("factor", "options"), [(1, {"max_iter": 3}), (1e6, {}), (1, {"C": 1e25})])
def test_a_fit_that_cannot_converge_ends_and_says_so(factor, options):
    X, y = noise()
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = KernelSVC("polynomial", **options).fit(factor * X, y)
    assert model.n_iter_ <= model.max_iter
    assert np.isfinite(model.decision_function(X)).all()


def test_rows_with_both_labels_get_one_answer():
    X = np.tile(noise()[0], (2, 1))
    assert set(KernelSVC().fit(X, np.repeat(["a", "b"], 120)).predict(X)) == {"b"}


def test_limits():
    with pytest.raises(ValueError, match="50 classes"):
        KernelSVC().fit(np.zeros((600, 1)), np.arange(600) % 60)
    with pytest.raises(ValueError, match="Standardise"):
        KernelSVC().fit([[0], [1e200]], [0, 1])


@parametrize_with_checks([KernelSVC()])
def test_estimator_checks(estimator, check):
    check(estimator)
