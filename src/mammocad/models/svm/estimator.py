"""Class-balanced support vector machines with Study 2's five kernels."""

import warnings
from itertools import combinations
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_kernels
from sklearn.utils import check_scalar, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.arrays import Floats, Ints
from mammocad.models.inputs import check_choice, encode_classes, row_shares
from mammocad.models.scores import top_class
from mammocad.models.svm import solver as svm_solver
from mammocad.models.svm.solver import Basis, Dual, Gram, Pairs

# Each kernel's code in the solver, and its definition in scikit-learn's terms.
_KERNELS: dict[str, tuple[int, dict[str, Any]]] = {
    "linear": (svm_solver.LINEAR, {"metric": "linear"}),
    "rbf": (svm_solver.RBF, {"metric": "rbf"}),
    "quadratic": (svm_solver.QUADRATIC, {"metric": "poly", "degree": 2, "coef0": 1}),
    "polynomial": (svm_solver.POLYNOMIAL, {"metric": "poly", "degree": 3, "coef0": 1}),
    "mlp": (svm_solver.MLP, {"metric": "sigmoid", "coef0": -1}),
}
KERNELS = tuple(_KERNELS)
CACHE_VALUES = 4096**2  # 128 MB a thread: the whole kernel matrix up to 4,096 rows
MAX_PIVOTED = 1000  # with more free rows than this, SMO works alone
MAX_ROWS = 1_000_000


class FoldFits(NamedTuple):
    """What :meth:`Solver.fit_folds` found."""

    losses: Floats  # each fold's share of the error; NaN if it was not reached
    doubt: float  # the loss summed before the first fit that did not converge; huge if all did
    n_iter: int  # of the longest fit


class Solver:
    """Fits SVMs to the same labels again and again, reusing its memory. One for each thread."""

    def __init__(
        self, kernel: str, labels: Ints, C: float = 1.0, tol: float = 1e-3, max_iter: int = 200_000
    ) -> None:
        check_choice("kernel", kernel, KERNELS)
        check_scalar(max_iter, "max_iter", Integral, min_val=1)
        for name, value in (("C", C), ("tol", tol)):
            if not (isinstance(value, Real) and 0 < float(value) <= 1e30):
                raise ValueError(f"{name} must be above 0 and at most 1e30; got {value!r}.")
        n, n_classes = len(labels), labels.max() + 1
        if n > MAX_ROWS:
            raise ValueError(f"A kernel SVM takes at most {MAX_ROWS:,} rows; got {n:,}.")
        self.order = np.argsort(labels, kind="stable") if n_classes > 2 else slice(None)
        self.kind, self.labels = _KERNELS[kernel][0], (labels := labels[self.order])
        self.C, self.tol, self.max_iter = float(C), float(tol), int(max_iter)
        classes = np.array(list(combinations(range(n_classes), 2)))
        count, size = len(classes), np.bincount(labels)[classes].sum(axis=1).max()
        members, sides = np.zeros((count, size), int), np.zeros((count, size))
        for pair, (first, second) in enumerate(classes):
            own = np.flatnonzero((labels == first) | (labels == second))
            members[pair, : len(own)] = own
            sides[pair, : len(own)] = np.where(labels[own] == first, 1, -1)
        self.members = members
        self.state, self.biases = np.empty((count, len(Dual._fields), size)), np.empty(count)
        edges = np.r_[0, np.bincount(labels).cumsum()]
        self.problems = edges, members, sides, self.state, self.biases
        self.caches = _caches(count, np.clip(CACHE_VALUES // members.size, 2, size), size)
        self.one_row = [part[0] for part in _caches(1, 1, n)]
        places = min(size + 1, MAX_PIVOTED)
        self.basis = Basis(
            np.zeros(places, int), np.zeros((places, places)), *np.zeros((2, places))
        )

    def fit_folds(
        self, columns: Floats, weights: Floats, costs: Floats, limit: Floats | None = None
    ) -> FoldFits:
        """Fit to ``columns`` (features x rows) under each fold of `models.inputs.fold_weights`.

        Stops once the summed loss passes ``limit[0]``, which other threads may lower meanwhile.
        """
        losses = np.full(len(weights), np.nan)
        columns, costs = (
            np.require(rows[:, self.order], None, ["C", "W"]) for rows in (columns, costs)
        )
        doubt, n_iter = svm_solver.fit_folds(
            Gram(self.kind, columns, *self.one_row),
            Pairs(*self.problems, columns[:, self.members].swapaxes(0, 1).copy(), *self.caches),
            self.basis,
            self.labels,
            np.multiply(self.C, weights[:, self.order], order="C"),
            costs,
            np.full(1, svm_solver.FAR) if limit is None else limit,
            self.tol,
            self.max_iter,
            losses,
        )
        return FoldFits(losses, doubt, n_iter)


def _caches(count: int, slots: int, size: int) -> list[NDArray[Any]]:
    """Room for the last four fields of ``count`` Grams."""
    shapes = ((size,), float), ((slots, size), float), ((size,), int), ((slots + 1,), int)
    return [np.empty((count, *shape), dtype) for shape, dtype in shapes]


class KernelSVC(ClassifierMixin, BaseEstimator):
    """A class-balanced SVM, one class against another, on the solver that selection uses.

    Parameters
    ----------
    kernel : {"linear", "rbf", "quadratic", "polynomial", "mlp"}
        With g = 1 / features: u.v, exp(-g |u - v|^2), (g u.v + 1)^2, (g u.v + 1)^3 and
        tanh(g u.v - 1). Standardise the features first.
    C : float
        The price of a margin violation.
    tol : float
        How far the optimality conditions may be missed.
    max_iter : int
        The most iterations of one fit. Reaching it gives a ``ConvergenceWarning``.

    Attributes
    ----------
    support_, support_vectors_ : ndarray
        The rows that carry weight: their indices and their values.
    dual_coef_, intercept_ : ndarray
        One row for each pair of classes; a positive sum votes for the pair's first class.
    n_iter_ : int
        The iterations of the longest fit.

    Examples
    --------
    >>> KernelSVC("quadratic").fit([[-2], [0], [0.2], [2]], list("abba")).predict([[-3], [0.1]])
    array(['a', 'b'], dtype='<U1')
    """

    def __init__(
        self, kernel: str = "rbf", *, C: float = 1.0, tol: float = 1e-3, max_iter: int = 1_000_000
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve one problem for each pair of classes."""
        rows, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = encode_classes(y, "The SVM")
        if np.abs(rows).max() > 1e15:
            raise ValueError("X has values beyond 1e15, which overflow a kernel. Standardise it.")
        weights = len(rows) * row_shares(labels, np.arange(len(rows)))
        pairs = list(combinations(range(len(self.classes_)), 2))
        betas, self.intercept_, fits = np.zeros((len(pairs), len(rows))), np.empty(len(pairs)), []
        for pair, (first, second) in enumerate(pairs):
            own = np.flatnonzero((labels == first) | (labels == second))
            sides = (labels[own] == second).astype(np.int64)
            solver = Solver(self.kernel, sides, self.C, self.tol, self.max_iter)
            fits.append(solver.fit_folds(rows[own].T, weights[None, own], np.zeros((1, len(own)))))
            betas[pair, own], self.intercept_[pair] = Dual(*solver.state[0]).beta, solver.biases[0]
        if any(fit.doubt == 0 for fit in fits):
            warnings.warn(
                f"The {self.kernel} SVM did not converge (max_iter={self.max_iter}). "
                "Standardise X, lower C or raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.n_iter_ = max(fit.n_iter for fit in fits)
        self.support_ = np.flatnonzero(betas.any(axis=0))
        self.support_vectors_, self.dual_coef_ = rows[self.support_], betas[:, self.support_]
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """With two classes, positive for the second; with more, each class's votes, refined."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        margins = np.tile(self.intercept_, (len(rows), 1))
        for batch in gen_batches(len(rows), 512) if len(self.support_) else ():
            gram = pairwise_kernels(rows[batch], self.support_vectors_, **_KERNELS[self.kernel][1])
            margins[batch] += gram @ self.dual_coef_.T
        margins[np.abs(margins) <= svm_solver.ZERO] = -svm_solver.ZERO
        n_classes = len(self.classes_)
        if n_classes == 2:
            return -margins[:, 0]
        first, second = np.eye(n_classes)[np.array(list(combinations(range(n_classes), 2))).T]
        votes = (margins > 0) @ first + (margins <= 0) @ second
        lead = margins @ (first - second)
        # Less than a vote: it orders rows within a class and leaves ties to the first class.
        return votes + (lead / (1 + np.abs(lead)) / 3 - np.arange(n_classes)) / n_classes

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the most votes."""
        return top_class(self.decision_function(X), self.classes_)
