"""The Optimum-Path Forest on the complete graph (Papa, Falcao and Suzuki, 2009)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.arrays import Floats, Ints
from mammocad.models.opf.metrics import KERNEL_OF, NON_NEGATIVE, distances, prepare
from mammocad.models.opf.paths import conquer
from mammocad.models.opf.search import nearest
from mammocad.models.opf.spanning import spanning_tree
from mammocad.models.scores import decision, shares


def grow_forest(ends: Ints, lengths: Floats, labels: Ints) -> tuple[Floats, Ints]:
    """Each row's cost and predecessor (-1 for a prototype), given the minimum spanning tree."""
    crossing = labels[ends[:, 0]] != labels[ends[:, 1]]
    costs = np.full(len(labels), np.inf)
    costs[ends[crossing] if crossing.any() else 0] = 0.0
    predecessors = conquer(
        ends.ravel(), ends[:, ::-1].ravel(), np.repeat(lengths, 2), costs, np.zeros(len(labels))
    )
    return costs, predecessors


def _repeats(rows: Floats, labels: Ints, zero_arcs: Ints) -> NDArray[np.bool_]:
    """Rows that repeat an earlier one, label included. They never win, but each tie takes time."""
    first, copies = zero_arcs[(rows[zero_arcs[:, 0]] == rows[zero_arcs[:, 1]]).all(axis=1)].T
    original, repeats = np.arange(len(rows)), np.ones(len(rows), bool)
    original[copies] = first
    repeats[np.unique(original * len(rows) + labels, return_index=True)[1]] = False
    return repeats


class OPFClassifier(ClassifierMixin, BaseEstimator):
    """Optimum-Path Forest on the complete graph.

    Prototypes are the ends of the minimum-spanning-tree arcs that join two classes. A training
    row's cost is the least, over paths from a prototype, of the longest arc on the path. A new
    row takes the label of the training row that offers it the least max(cost, distance); of equal
    offers, that of the cheaper row wins, then that of the earlier one.

    Parameters
    ----------
    metric : str, default="euclidean"
        Or "sqeuclidean", "log_squared_euclidean" (LibOPF's arc), "cosine", "manhattan",
        "chebyshev", "canberra", "braycurtis", "chi_squared". With "precomputed", ``X`` holds
        each row's distances to the training rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    prototypes_ : ndarray
        Row numbers, ascending. With a single class, the first row.
    costs_ : ndarray of shape (n_samples,)
        In the metric's units; 0 for a prototype.
    predecessors_ : ndarray of shape (n_samples,)
        The row before each on its optimum path; -1 for a prototype.
    spanning_tree_ : ndarray of shape (n_samples - 1, 2)
        The rows that each arc joins, shortest arc first.

    Examples
    --------
    >>> forest = OPFClassifier().fit([[0], [1], [4], [6]], ["normal", "normal", "mass", "mass"])
    >>> forest.prototypes_, forest.costs_
    (array([1, 2]), array([1., 0., 0., 2.]))
    >>> forest.predict([[2], [3]]).tolist()
    ['normal', 'mass']
    """

    def __init__(self, metric: str = "euclidean") -> None:
        self.metric = metric

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the prototypes and every training row's cost."""
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        rows = prepare(rows, self.metric, training=True)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.spanning_tree_, lengths = spanning_tree(KERNEL_OF[self.metric], rows)
        costs, self.predecessors_ = grow_forest(self.spanning_tree_, lengths, labels)
        self.prototypes_ = np.flatnonzero(self.predecessors_ < 0)
        self.costs_ = distances(costs, self.metric)
        # Cheapest first: that is the tie rule, and it lets a search stop early.
        order = np.argsort(costs, kind="stable")
        if self.metric != "precomputed" and not lengths.all():
            order = order[~_repeats(rows, labels, self.spanning_tree_[lengths == 0])[order]]
        self._labels, self._raw_costs = labels[order], costs[order]
        self._rows = order[:, None].astype(float) if self.metric == "precomputed" else rows[order]
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The label that comes with the least offer."""
        queries = self._queries(X)
        _, found = nearest(KERNEL_OF[self.metric], self._rows, queries, costs=self._raw_costs)
        return self.classes_[self._labels[found[:, 0]]]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Shares inverse to each class's least offer. They rank rows, and are not calibrated."""
        queries = self._queries(X)
        offers = np.empty((len(queries), len(self.classes_)))
        bidders = np.empty(offers.shape, np.intp)
        for label in range(len(self.classes_)):
            own = np.flatnonzero(self._labels == label)
            offer, found = nearest(
                KERNEL_OF[self.metric], self._rows[own], queries, costs=self._raw_costs[own]
            )
            offers[:, label], bidders[:, label] = offer[:, 0], own[found[:, 0]]
        winners = np.lexsort((bidders, offers))[:, 0]
        offers = distances(offers, self.metric)
        least = offers.min(axis=1, keepdims=True)
        return shares(np.divide(least, offers, np.ones_like(offers), where=offers > 0), winners)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The shares of ``predict_proba``; for two classes, the second minus the first."""
        return decision(self.predict_proba(X))

    def _queries(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return prepare(validate_data(self, X, dtype=np.float64, reset=False), self.metric)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.positive_only = self.metric in NON_NEGATIVE
        return tags
