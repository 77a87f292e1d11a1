"""The Optimum-Path Forest on the k-nearest-neighbour graph (Papa and Falcao, 2009)."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.arrays import Floats, Ints
from mammocad.compiled import thread_map
from mammocad.metrics import opf_accuracy
from mammocad.models.opf.density import DensityScale, conquerors, grow_density_forest
from mammocad.models.opf.metrics import KERNEL_OF, NON_NEGATIVE, prepare, squared_distances
from mammocad.models.opf.search import nearest
from mammocad.models.scores import decision, shares
from mammocad.splits import patient_codes, patient_holdout

VALIDATION_SHARE = 0.25


class KNNOPFClassifier(ClassifierMixin, BaseEstimator):
    """Optimum-Path Forest on the k-nearest-neighbour graph.

    Prototypes are the peaks of a Gaussian density. A training row's cost is the highest, over
    paths from a prototype of its class, of the lowest density on the path. A new row takes the
    label of the neighbour with the highest min(cost, the new row's density), the nearest on a tie.

    Parameters
    ----------
    k : int, optional
        The number of neighbours. By default, the least k with the best ``opf_accuracy`` on a
        quarter of the patients; the forest is then grown on all rows.
    k_max : int, default=20
        The largest k to try, if there are rows enough.
    metric : str, default="euclidean"
        As for ``OPFClassifier``.
    random_state : int, RandomState or None, default=0
        Chooses the validation patients.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    k_ : int
    validation_scores_ : ndarray
        The accuracy for k = 1, 2, ... Empty if ``k`` was given, or if fewer than two classes have
        a patient to spare, in which case ``k_`` is 1.
    validation_rows_ : ndarray
        The rows on which those scores were measured.
    prototypes_ : ndarray
        Row numbers, ascending.
    densities_, costs_ : ndarray of shape (n_samples,)
        From 1 to 1000.
    predecessors_ : ndarray of shape (n_samples,)
        The row before each on its optimum path; -1 for a prototype.

    Examples
    --------
    >>> X, y = [[0], [1], [3], [10], [12], [13]], ["normal"] * 3 + ["mass"] * 3
    >>> forest = KNNOPFClassifier(k=2).fit(X, y)
    >>> forest.prototypes_
    array([1, 4])
    >>> forest.predict([[2], [9]]).tolist()
    ['normal', 'mass']
    """

    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        k: int | None = None,
        k_max: int = 20,
        metric: str = "euclidean",
        random_state: Any = 0,
    ) -> None:
        self.k = k
        self.k_max = k_max
        self.metric = metric
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn k if none was given, keeping each of ``groups`` whole, and grow the forest."""
        rows, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        check_consistent_length(y, groups)
        check_scalar(self.k_max, "k_max", Integral, min_val=1)
        if self.k is not None and check_scalar(self.k, "k", Integral, min_val=1) >= len(rows):
            raise ValueError(
                f"k={self.k} needs at least {self.k + 1} training rows, but there are "
                f"{len(rows)}. Lower k, or leave it as None to have it learnt."
            )
        rows = prepare(rows, self.metric, training=True)
        self.classes_, self._labels = np.unique(y, return_inverse=True)
        is_matrix = self.metric == "precomputed"
        self._rows = np.arange(len(rows), dtype=float)[:, None] if is_matrix else rows.copy()

        self.k_ = int(self.k or 1)
        self.validation_rows_, self.validation_scores_ = np.empty(0, np.intp), np.empty(0)
        if self.k is None:
            self.validation_rows_ = _validation_rows(self._labels, groups, self.random_state)
        if len(self.validation_rows_):
            self.validation_scores_ = self._score_each_k(rows, self.validation_rows_)
            self.k_ += int(self.validation_scores_.round(12).argmax())

        graph = self._neighbours(self._rows, rows, self.k_, own=True)
        self.densities_, self.costs_, self.predecessors_, scale = grow_density_forest(
            *graph, self._labels
        )
        self._scale = np.array(scale)
        self.prototypes_ = np.flatnonzero(self.predecessors_ < 0)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The label of the neighbour that conquers each row."""
        winners, _ = self._compete(X)
        return self.classes_[winners]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Half for the conqueror's class, half shared among the k neighbours; not calibrated."""
        winners, votes = self._compete(X)
        support = np.zeros((len(winners), len(self.classes_)))
        rows = np.arange(len(winners))
        support[rows, winners] = self.k_
        for vote in votes.T:
            support[rows, vote] += 1
        return shares(support, winners)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The shares of ``predict_proba``; for two classes, the second minus the first."""
        return decision(self.predict_proba(X))

    def _compete(self, X: ArrayLike) -> tuple[Ints, Ints]:
        check_is_fitted(self)
        queries = prepare(validate_data(self, X, dtype=np.float64, reset=False), self.metric)
        squared, neighbours = self._neighbours(self._rows, queries, self.k_)
        best = conquerors(squared, neighbours, self.costs_, DensityScale(*self._scale))
        return self._labels[best], self._labels[neighbours]

    def _neighbours(
        self, rows: Floats, queries: Floats, k: int, own: bool = False
    ) -> tuple[Floats, Ints]:
        raw, found = nearest(KERNEL_OF[self.metric], rows, queries, k, own=own)
        return squared_distances(raw, self.metric), found

    def _score_each_k(self, queries: Floats, held_out: Ints) -> Floats:
        kept = np.delete(np.arange(len(queries)), held_out)
        rows, labels, truth = self._rows[kept], self._labels[kept], self._labels[held_out]
        k_max = min(self.k_max, len(kept) - 1)
        # Neighbours come nearest first, so the search for k_max serves every k.
        graph = self._neighbours(rows, queries[kept], k_max, own=True)
        tests = self._neighbours(rows, queries[held_out], k_max)

        def score(k: int) -> float:
            _, costs, _, scale = grow_density_forest(graph[0][:, :k], graph[1][:, :k], labels)
            best = conquerors(tests[0][:, :k], tests[1][:, :k], costs, scale)
            return opf_accuracy(truth, labels[best])

        return np.array(thread_map(score, range(1, k_max + 1), 1 if len(kept) < 1000 else None))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.positive_only = self.metric in NON_NEGATIVE
        return tags


def _validation_rows(labels: Ints, groups: ArrayLike | None, random_state: Any) -> Ints:
    """A quarter of the patients, if two classes have any to spare."""
    patients = patient_codes(groups, len(labels))
    free = np.arange(len(labels))
    while len(present := np.unique(labels[free])) > 1:
        members = (patients[free][labels[free] == label] for label in present)
        # The only patient of a class has to stay in training.
        sole = [own[0] for own in members if (own == own[0]).all()]
        if not sole:
            kept = None if groups is None else patients[free]
            return free[patient_holdout(labels[free], kept, VALIDATION_SHARE, random_state)[1]]
        free = free[~np.isin(patients[free], sole)]
    return np.empty(0, np.intp)
