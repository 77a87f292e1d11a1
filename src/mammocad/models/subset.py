"""Study 2's nine classifiers, and their error on each leading part of a ranking."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import check_X_y, gen_batches

from mammocad.arrays import Floats, Ints
from mammocad.compiled import thread_map
from mammocad.models.inputs import encode_classes, fold_weights, standardiser
from mammocad.models.mlp import NetworkClassifier, small_network
from mammocad.models.svm import KERNELS, KernelSVC, Solver
from mammocad.splits import Split

NEIGHBOURS = 5
SHRINKAGE = 1e-4  # keeps LDA defined when columns repeat or outnumber the rows
SMOOTHING = 1e-9


def nine_classifiers(random_state: Any = 0) -> dict[str, BaseEstimator]:
    """Study 2's classifiers by name, unfitted. They expect standardised features.

    Examples
    --------
    >>> list(nine_classifiers())[:5]
    ['naive_bayes', 'knn', 'lda', 'neural_network', 'svm_linear']
    """
    return {
        "naive_bayes": GaussianNB(var_smoothing=SMOOTHING),
        "knn": KNeighborsClassifier(NEIGHBOURS, algorithm="brute"),
        "lda": LinearDiscriminantAnalysis(solver="lsqr", shrinkage=SHRINKAGE),
        "neural_network": small_network(random_state),
        **{f"svm_{kernel}": KernelSVC(kernel) for kernel in KERNELS},
    }


def subset_errors(
    X: ArrayLike,
    y: ArrayLike,
    order: ArrayLike,
    splits: Iterable[Split],
    scoring: str = "balanced_accuracy",
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """The error of each of the nine classifiers on the first 1, 2, ... columns of ``order``.

    The same as cross-validating each of :func:`nine_classifiers` behind a ``StandardScaler`` at
    every size, but the sizes share their work.

    Parameters
    ----------
    X, y : array-like
    order : array-like of int
        Column indices, best first.
    splits : iterable of (train, test)
        Row indices, such as those of :func:`mammocad.splits.patient_folds`.
    scoring : {"balanced_accuracy", "accuracy"}
        The error is one minus this, averaged over the splits.
    random_state : int, optional
        The neural network's.
    n_jobs : int, optional
        Threads; every core by default.

    Returns
    -------
    DataFrame
        Sizes by classifiers.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mammocad.splits import patient_folds
    >>> X, y = load_wine(return_X_y=True)
    >>> subset_errors(X, y, [6, 0, 10], patient_folds(5, y)).lda.round(2).to_dict()
    {1: 0.18, 2: 0.08, 3: 0.08}
    """
    table, y = check_X_y(X, y, dtype=np.float64)
    columns = np.asarray(order)
    known = columns.dtype.kind in "iu" and np.isin(columns, range(table.shape[1])).all()
    if columns.ndim != 1 or not len(columns) or not known:
        raise ValueError(f"order must list column indices from 0 to {table.shape[1] - 1}.")
    table, labels, folds = table[:, columns], encode_classes(y, "The search")[1], list(splits)
    weights, costs = fold_weights(labels, folds, scoring)
    for train, _ in folds:
        if len(labels[train]) < NEIGHBOURS or not np.ptp(labels[train]):
            raise ValueError(f"Each split needs {NEIGHBOURS} training rows and two classes.")
    scaled = [standardiser(table[train]).transform(table) for train, _ in folds]
    classifiers = nine_classifiers(_fixed_seed(random_state))

    def losses(task: tuple[BaseEstimator, int]) -> Floats:
        model, fold = task
        rows, (train, test) = scaled[fold], folds[fold]
        if isinstance(model, KernelSVC):
            return _svm_losses(model, rows, labels, weights[[fold]], costs[[fold]])
        test = np.unique(np.arange(len(rows))[test])
        present, seen = np.unique(labels[train], return_inverse=True)
        answers = _BY_SIZE[type(model)](model, rows[train], seen, rows[test])
        return (present[np.array(list(answers))] != labels[test]) @ costs[fold, test]

    tasks = [(model, fold) for model in classifiers.values() for fold in range(len(folds))]
    errors = np.reshape(thread_map(losses, tasks, n_jobs), (len(classifiers), len(folds), -1))
    return pd.DataFrame(
        errors.sum(axis=1).T,
        pd.RangeIndex(1, len(columns) + 1, name="size"),
        pd.Index(list(classifiers), name="classifier"),
    )


def best_subset(errors: pd.DataFrame) -> tuple[int, str]:
    """The size and classifier of least error; on a tie the smallest size, then the first column.

    Examples
    --------
    >>> best_subset(pd.DataFrame({"knn": [0.3, 0.1], "lda": [0.1, 0.2]}, index=[1, 2]))
    (1, 'lda')
    """
    values = errors.to_numpy()
    row, column = np.argwhere(values <= np.nanmin(values) + 1e-12)[0]
    return int(errors.index[row]), str(errors.columns[column])


def _fixed_seed(random_state: Any) -> Any:
    """Threads that drew from one generator would draw in a different order each time."""
    is_generator = isinstance(random_state, np.random.RandomState)
    return random_state.randint(2**31 - 1) if is_generator else random_state


def _svm_losses(
    model: KernelSVC, rows: Floats, labels: Ints, weights: Floats, costs: Floats
) -> Floats:
    solver = Solver(labels=labels, **model.get_params())
    columns = np.ascontiguousarray(rows.T)
    fits = [solver.fit_folds(columns[: last + 1], weights, costs) for last in range(len(columns))]
    if any(fit.doubt == 0 for fit in fits):
        message = f"The {model.kernel} SVM did not converge at every size. Tame outliers in X."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return np.array([fit.losses[0] for fit in fits])


def _naive_bayes(_: Any, train: Floats, labels: Ints, test: Floats) -> Iterator[Ints]:
    """Log-likelihoods add up over the columns."""
    members = [train[labels == label] for label in range(labels.max() + 1)]
    scores = np.log(np.bincount(labels))[:, None]
    means = np.array([rows.mean(axis=0) for rows in members])
    variances = np.array([rows.var(axis=0) for rows in members]) + SMOOTHING
    for column, mean, variance in zip(
        test.T, means.T[..., None], variances.T[..., None], strict=True
    ):
        scores = scores - (np.log(variance) + (column - mean) ** 2 / variance) / 2
        yield scores.argmax(axis=0)


def _knn(_: Any, train: Floats, labels: Ints, test: Floats) -> Ints:
    """Squared distances add up over the columns."""
    answers = np.empty(test.T.shape, dtype=np.int64)
    ballots = np.eye(labels.max() + 1)[labels]
    for batch in gen_batches(len(test), max(1, 2**16 // len(train))):
        distances = np.zeros((len(test[batch]), len(train)))
        for column in range(train.shape[1]):
            distances += np.subtract.outer(test[batch, column], train[:, column]) ** 2
            nearest = np.argpartition(distances, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]
            answers[column, batch] = ballots[nearest].sum(axis=1).argmax(axis=1)
    return answers


def _lda(_: Any, train: Floats, labels: Ints, test: Floats) -> Iterator[Ints]:
    """Each size's covariance is a corner of the whole one."""
    means = np.array([train[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    within = train - means[labels]
    covariance = within.T @ within / len(train)
    for size in range(1, train.shape[1] + 1):
        corner, centres = covariance[:size, :size], means[:, :size]
        ridge = max(SHRINKAGE * np.trace(corner) / size, 1e-30) * np.eye(size)
        slopes = np.linalg.solve((1 - SHRINKAGE) * corner + ridge, centres.T)
        offsets = np.log(np.bincount(labels)) - np.sum(centres.T * slopes, axis=0) / 2
        yield (test[:, :size] @ slopes + offsets).argmax(axis=1)


def _network(model: Any, train: Floats, labels: Ints, test: Floats) -> Iterator[Ints]:
    network = clone(model)  # other threads have the same model
    for size in range(1, train.shape[1] + 1):
        yield network.train(train[:, :size], labels).logits(test[:, :size]).argmax(axis=1)


_BY_SIZE: dict[type, Any] = {
    GaussianNB: _naive_bayes,
    KNeighborsClassifier: _knn,
    LinearDiscriminantAnalysis: _lda,
    NetworkClassifier: _network,
}
