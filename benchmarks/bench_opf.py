"""Both Optimum-Path Forests, the MLP and the ensemble."""

import logging
from functools import cache
from importlib.util import find_spec

import numpy as np
from harness import Row
from opfython.models import KNNSupervisedOPF, SupervisedOPF
from scipy.cluster.hierarchy import linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import minmax_scale

from mammocad import KNNOPFClassifier, OPFClassifier, OPFEnsembleClassifier
from mammocad.models.mlp import paper_mlp

for name in list(logging.root.manager.loggerDict):
    if name.startswith("opfython"):
        logging.getLogger(name).disabled = True  # it would print, and write a log file


def table(n, n_features, clusters=1, seed=0):
    """Two overlapping normal classes, repeated around each of ``clusters`` distant centres."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n, n_features)), rng.integers(2, size=n)
    X[:, 0] += 2 * y
    centres = np.random.default_rng(99).uniform(-10, 10, (clusters, n_features))
    return X + centres[rng.integers(clusters, size=n)], y


@cache
def touched_buffer(n):
    return np.ones(n * (n - 1) // 2)


def beside_opfython(n):
    X, y = table(n, 6)
    SupervisedOPF().fit(X[:20], y[:20])

    def theirs():
        forest = SupervisedOPF()
        forest.fit(X, y)
        return np.array([node.cost for node in forest.subgraph.nodes])

    return Row(
        f"OPF fit, {n:,} x 6",
        lambda: OPFClassifier().fit(X, y),
        "opfython",
        theirs,
        lambda ours, costs: np.allclose(100_000 * np.log1p(ours.costs_**2), costs),  # its arc
    )


def beside_opforch(n):
    import torch
    from opforch.models import SupervisedOPF

    logging.disable(logging.INFO)
    (X, y), (new, _) = table(n, 6), table(n, 6, seed=1)

    def theirs():
        forest = SupervisedOPF(device="cpu")
        forest.fit(torch.from_numpy(X), torch.from_numpy(y))
        return np.asarray(forest.predict(torch.from_numpy(new)))

    return Row(
        f"OPF fit and predict, {n:,} x 6",
        lambda: OPFClassifier().fit(X, y).predict(new),
        "opforch, on the CPU",
        theirs,
        lambda ours, labels: np.mean(ours == labels) > 0.99,  # it breaks ties its own way
    )


def fit_beside_pdist(n_features, clusters=1, n=20_000, metric="euclidean"):
    (X, y), buffer = table(n, n_features, clusters), touched_buffer(n)

    def same_tree(forest, distances):
        a, b = forest.spanning_tree_.T
        lengths = distances[n * a - a * (a + 1) // 2 + b - a - 1]
        return np.allclose(lengths, linkage(distances, "single")[:, 2], rtol=1e-12, atol=0)

    detail = f", {clusters} clusters" * (clusters > 1) + f", {metric}" * (metric != "euclidean")
    return Row(
        f"OPF fit, {n:,} x {n_features}{detail}",
        lambda: OPFClassifier(metric).fit(X, y),
        "SciPy pdist",
        lambda: pdist(X, metric, out=buffer),
        same_tree,
    )


def predict_beside_pdist(n_features, n=20_000):
    (X, y), (new, _) = table(n, n_features), table(n, n_features, seed=1)
    forest, buffer = OPFClassifier().fit(X, y), touched_buffer(n)

    def same_labels(predicted, _):
        offers = np.maximum(cdist(new[::50], X), forest.costs_)
        return np.array_equal(predicted[::50], y[offers.argmin(axis=1)])

    return Row(
        f"OPF predict, {n:,} x {n_features}",
        lambda: forest.predict(new),
        "SciPy pdist",
        lambda: pdist(X, out=buffer),
        same_labels,
    )


def ten_times_the_rows():
    large, small = table(200_000, 6), table(20_000, 6)

    def holds_nearest_neighbours(forest, _):
        nearest = KDTree(large[0]).query(large[0][::10], 2, workers=-1)[1]
        arcs = set(map(tuple, forest.spanning_tree_.tolist()))
        return arcs >= set(map(tuple, np.sort(nearest).tolist()))

    return Row(
        "OPF fit, 200,000 x 6",
        lambda: OPFClassifier().fit(*large),
        "ours at 20,000",
        lambda: OPFClassifier().fit(*small),
        holds_nearest_neighbours,
    )


def knn_beside_one_search(n):
    X, y = table(n, 6)

    def same_densities(forest, neighbours):
        squared = neighbours[0][:, : forest.k_] ** 2
        density = np.exp(-squared / (2 / 9 * squared.max())).sum(axis=1)
        return np.allclose(forest.densities_, minmax_scale(density, (1, 1000)))

    return Row(
        f"OPF-knn fit learning k in 1..20, {n:,} x 6",
        lambda: KNNOPFClassifier().fit(X, y),
        "one scikit-learn 20-neighbour search",
        lambda: NearestNeighbors(n_neighbors=20, n_jobs=-1).fit(X).kneighbors(),
        same_densities,
    )


def knn_beside_opfython(n):
    X, y = table(n, 6)
    held = np.isin(np.arange(n), KNNOPFClassifier().fit(X, y).validation_rows_)

    def theirs():
        forest = KNNSupervisedOPF(20, "squared_euclidean")
        forest.fit(X[~held], y[~held], X[held], y[held])
        return forest

    def same_forest_at_its_k(_, forest):
        # While it learns k, opfython lets paths cross classes, so it may choose another k.
        ours = KNNOPFClassifier(forest.subgraph.best_k).fit(X[~held], y[~held])
        return np.allclose(ours.costs_, [node.cost for node in forest.subgraph.nodes])

    return Row(
        f"OPF-knn fit learning k in 1..20, {n:,} x 6, beside opfython",
        lambda: KNNOPFClassifier().fit(X, y),
        "opfython",
        theirs,
        same_forest_at_its_k,
    )


def mlp_beside_scikit_learn(n):
    X, y = table(n, 6)
    X = minmax_scale(X)
    settings = {"learning_rate_init": 0.7, "n_iter_no_change": 500, "max_iter": 10**5}
    return Row(
        f"MLP fit, {n:,} x 6",
        lambda: paper_mlp().fit(X, y),
        "scikit-learn",
        lambda: MLPClassifier((8,), "logistic", solver="sgd", random_state=0, **settings).fit(X, y),
        lambda ours, theirs: np.allclose(ours.predict_proba(X), theirs.predict_proba(X)),
    )


def alone(name, estimator, n):
    X, y = table(n, 6)
    X = minmax_scale(X)
    return Row(f"{name} fit and scores, {n:,} x 6", lambda: estimator.fit(X, y).predict_proba(X))


def rows():
    yield beside_opfython(200)
    yield beside_opfython(2_000)
    if find_spec("opforch"):  # optional, as it needs PyTorch
        yield from map(beside_opforch, (2_000, 10_000))
    for n_features in (6, 88):
        yield fit_beside_pdist(n_features)
        yield fit_beside_pdist(n_features, clusters=10)
        yield predict_beside_pdist(n_features)
    yield fit_beside_pdist(6, metric="cityblock")
    touched_buffer.cache_clear()
    yield ten_times_the_rows()
    for n in (2_000, 20_000, 100_000):
        yield knn_beside_one_search(n)
    yield mlp_beside_scikit_learn(100)
    for n in (100, 1_000):
        yield alone("Ensemble", OPFEnsembleClassifier(), n)
    yield knn_beside_opfython(2_000)  # last, as the peer takes minutes
