"""Forward selection, rank aggregation, the nine classifiers and all of Study 2."""

import time
import warnings
from functools import partial

import numpy as np
from harness import Row
from mlxtend.feature_selection import SequentialFeatureSelector as MlxtendSelector
from robustrankaggregpy.aggregate_ranks import aggregate_ranks
from sklearn.datasets import load_digits
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mammocad import ForwardSVMSelector, RankFusionClassifier, robust_rank_aggregation
from mammocad.compiled import thread_count
from mammocad.models.mlp import small_network
from mammocad.models.subset import nine_classifiers, subset_errors
from mammocad.models.svm import KernelSVC
from mammocad.selection.aggregation import mean_rank
from mammocad.splits import patient_folds

SVC_OPTIONS = {
    "linear": {"kernel": "linear"},
    "rbf": {"kernel": "rbf"},
    "quadratic": {"kernel": "poly", "degree": 2, "coef0": 1},
    "polynomial": {"kernel": "poly", "degree": 3, "coef0": 1},
    "mlp": {"kernel": "sigmoid", "coef0": -1},
}
SCORING = "balanced_accuracy"
warnings.filterwarnings("ignore", "Stochastic Optimizer")  # the peer stops at 100 epochs on purpose


def table(n_rows, n_columns):
    """Correlated columns, a third of them skewed, that say little of the label; as for films."""
    rng = np.random.default_rng(7)
    X = rng.normal(size=(n_rows, 8)) @ rng.normal(size=(8, n_columns)) / 3
    X += rng.normal(size=X.shape) * rng.uniform(0.3, 1, n_columns)
    X[:, ::3] = np.exp(X[:, ::3] / 3)
    X = StandardScaler().fit_transform(X)
    y = (0.15 * X[:, :4].sum(axis=1) + rng.normal(size=n_rows) > 0.37).astype(int)
    return X, y, np.arange(n_rows) // 2


def svc(kernel):
    return SVC(gamma="auto", class_weight="balanced", **SVC_OPTIONS[kernel])


def with_scikit_learn(kernel, X, y, folds, count):
    options = {"scoring": SCORING, "cv": folds, "n_jobs": thread_count()}
    search = SequentialFeatureSelector(svc(kernel), n_features_to_select=count, **options)
    return set(search.fit(X, y).get_support(indices=True))


def with_mlxtend(kernel, X, y, folds, count):
    search = MlxtendSelector(svc(kernel), count, scoring=SCORING, cv=folds, n_jobs=thread_count())
    return set(search.fit(X, y).k_feature_idx_)


def faster_peer(X, y, folds):
    """Both spend their time in the same SVC, so one step shows which has less overhead."""
    seconds = {}
    for name, peer in 2 * [("scikit-learn", with_scikit_learn), ("mlxtend", with_mlxtend)]:
        start = time.perf_counter()
        peer("rbf", X, y, folds, 1)
        seconds[name, peer] = time.perf_counter() - start  # the first round starts the workers
    return min(seconds, key=seconds.get)


def score_range(kernel, X, y, folds, margin=0.02):
    """SVC's score if the test rows all but on the boundary fall wrong, and if they fall right."""
    scores = []
    for train, test in folds:
        values = svc(kernel).fit(X[train], y[train]).decision_function(X[test])
        nudges = np.outer([-margin, margin], 2 * y[test] - 1)
        scores.append([balanced_accuracy_score(y[test], values + nudge > 0) for nudge in nudges])
    return np.mean(scores, axis=0)


def same_picks(kernel, X, y, folds, ours, theirs):
    """The same columns; or, where we first leave the peer's, none of them clearly beats ours."""
    step = next((k for k, column in enumerate(ours) if column not in theirs), None)
    if step is None:
        return True
    best_case = score_range(kernel, X[:, ours[: step + 1]], y, folds)[1]
    rivals = [[*ours[:step], rival] for rival in theirs - set(ours[:step])]
    return all(score_range(kernel, X[:, rival], y, folds)[0] <= best_case for rival in rivals)


def selection_row(kernel, shape, count, peer):
    X, y, patients = table(*shape)
    folds = patient_folds(10, y, patients, 0)
    return Row(
        f"Forward selection, {kernel}, {count} of {shape[1]}, {shape[0]:,} rows, 10 folds",
        lambda: ForwardSVMSelector(kernel, count, folds).fit(X, y).order_,
        peer[0],
        partial(peer[1], kernel, X, y, folds, count),
        # The MLP kernel is not convex, so two solvers may rightly differ.
        None if kernel == "mlp" else partial(same_picks, kernel, X, y, folds),
    )


def ten_classes_row(n_rows):
    X, y = load_digits(return_X_y=True)
    X, y = StandardScaler().fit_transform(X[:n_rows, 18:38]), y[:n_rows]
    folds = patient_folds(10, y)
    return Row(
        f"Forward selection, rbf, 4 of 20, ten classes, {n_rows:,} rows, 10 folds",
        lambda: set(ForwardSVMSelector("rbf", 4, folds).fit(X, y).order_),
        "mlxtend",
        partial(with_mlxtend, "rbf", X, y, folds, 4),
        lambda ours, theirs: ours == theirs,
    )


def aggregation_rows(n_lists, n_items):
    rng = np.random.default_rng(7)
    lists = [rng.permutation(n_items).tolist() for _ in range(n_lists)]
    for name, ours, column, method in (
        ("RRA", robust_rank_aggregation, "p_value", "rra"),
        ("Mean rank", mean_rank, "mean_rank", "mean"),
    ):
        scale = n_items if method == "mean" else 1
        yield Row(
            f"{name}, {n_lists} lists of {n_items:,} items",
            lambda ours=ours, column=column: ours(lists, n_items)[column],
            "robustrankaggregpy",
            partial(aggregate_ranks, lists, ranked_elements=n_items, method=method),
            lambda a, b, scale=scale: np.allclose(a, scale * b[a.index], rtol=1e-9, atol=0),
        )


def classifier_rows(n_rows):
    X, y, patients = table(n_rows, 10)
    network = MLPClassifier(10, alpha=1, batch_size=n_rows, learning_rate_init=0.05, random_state=0)
    network.set_params(max_iter=100, tol=0)
    for kernel in ("linear", "rbf", "polynomial"):
        yield Row(
            f"One {kernel} SVM fit, {n_rows:,} x 10",
            partial(KernelSVC(kernel).fit, X, y),
            "scikit-learn",
            partial(svc(kernel).fit, X, y),
            lambda a, b: np.mean(a.predict(X) == b.predict(X)) > 0.99,
        )
    yield Row(
        f"Small network fit, 100 epochs, {n_rows:,} x 10",
        partial(small_network().fit, X, y),
        "scikit-learn",
        partial(network.fit, X, y),
    )

    # The network is ours on both sides: another would give other errors, and take far longer.
    models = nine_classifiers() | {f"svm_{kernel}": svc(kernel) for kernel in SVC_OPTIONS}
    folds, sizes = patient_folds(5, y, patients, 0), range(1, 11 if n_rows < 1000 else 3)

    def error(model, size):
        options = {"cv": folds, "scoring": SCORING, "n_jobs": thread_count()}
        pipeline = make_pipeline(StandardScaler(), model)
        return 1 - cross_val_score(pipeline, X[:, :size], y, **options).mean()

    yield Row(
        f"Nine classifiers at {len(sizes)} sizes, {n_rows:,} rows, 5 folds",
        lambda: subset_errors(X, y, range(len(sizes)), folds).to_numpy(),
        "scikit-learn",
        lambda: np.array([[error(model, size) for model in models.values()] for size in sizes]),
        lambda a, b: np.allclose(a[:, :-1], b[:, :-1], atol=0.01),
    )


def nested_study(X, y, patients):
    return [
        RankFusionClassifier().fit(X[train], y[train], patients[train]).predict(X[test])
        for train, test in patient_folds(5, y, patients, 0)
    ]


def rows():
    yield from aggregation_rows(20, 20_000)
    yield from aggregation_rows(5, 88)
    yield from classifier_rows(322)
    yield from classifier_rows(3_220)
    X, y, patients = table(322, 88)
    nested = partial(nested_study, X, y, patients)
    yield Row("Study 2 nested in 5 folds, 322 x 88", nested)
    peer = faster_peer(X[:, :20], y, patient_folds(10, y, patients, 0))
    for kernel in SVC_OPTIONS:
        yield selection_row(kernel, (322, 88), 10, peer)
    yield selection_row("rbf", (3_000, 6), 2, peer)
    yield from (ten_classes_row(n_rows) for n_rows in (500, 1_797))
    X, y, _ = table(20_000, 2)
    yield Row(
        "Forward selection, rbf, 1 of 2, 20,000 rows, 2 folds",
        partial(ForwardSVMSelector("rbf", 1, 2).fit, X, y),
    )
    for shape in ((10_000, 100), (100, 5_000)):
        work = "RankFusionClassifier fit, {:,} x {:,}".format(*shape)
        yield Row(work, partial(RankFusionClassifier().fit, *table(*shape)))
