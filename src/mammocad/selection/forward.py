"""Forward selection by the cross-validated error of an SVM."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_scalar, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from mammocad.arrays import Floats, Ints
from mammocad.compiled import thread_count, thread_map
from mammocad.models.inputs import encode_classes, fold_weights, standardiser
from mammocad.models.svm import FoldFits, Solver
from mammocad.splits import Split, patient_folds

TIE = 1e-12  # errors closer than this differ only by the order of their sums


class Step(NamedTuple):
    """One step of forward selection."""

    column: int
    score: float
    unconverged: int  # candidates whose verdict rests on a fit that did not converge
    n_iter: int  # of the chosen column's longest fit


def forward_steps(
    X: Floats,
    labels: Ints,
    folds: Sequence[Split],
    kernel: str,
    scoring: str = "balanced_accuracy",
    n_jobs: int | None = None,
    **solver_options: Any,
) -> Iterator[Step]:
    """Add the best column of standardised ``X``, again and again; ties go to the lowest.

    A candidate is dropped as soon as the folds so far give it more error than another has in all
    of them. To make that happen early, the last step's best candidates and hardest folds go first.
    """
    columns = np.ascontiguousarray(X.T)
    weights, costs = fold_weights(labels, folds, scoring)
    solvers = [Solver(kernel, labels, **solver_options) for _ in range(thread_count(n_jobs))]
    chosen: list[int] = []
    waiting = np.arange(len(columns))
    while len(waiting):
        losses, doubts, n_iter = _try_candidates(columns, chosen, waiting, weights, costs, solvers)
        errors = np.nan_to_num(losses.sum(axis=1), nan=np.inf)
        tied = np.flatnonzero(errors <= errors.min() + TIE)
        best = tied[waiting[tied].argmin()]
        chosen.append(int(waiting[best]))
        # Counting only the folds that could decide makes the count independent of the threads.
        unconverged = int(np.sum(doubts <= errors[best] + TIE))
        yield Step(chosen[-1], 1 - errors[best], unconverged, int(n_iter[best]))

        promising = np.argsort(np.nanmean(losses - losses[best], axis=1), kind="stable")
        waiting = waiting[promising[promising != best]]
        hardest = np.argsort(-losses[best], kind="stable")
        weights, costs = weights[hardest], costs[hardest]


def _try_candidates(
    columns: Floats,
    chosen: list[int],
    candidates: Ints,
    weights: Floats,
    costs: Floats,
    solvers: list[Solver],
) -> list[NDArray[Any]]:
    """The fields of ``FoldFits``, each as an array over the candidates."""
    limit = np.full(1, 2.0)
    idle = list(solvers)

    def try_batch(batch: slice) -> list[FoldFits]:
        solver, subset, fits = idle.pop(), columns[[*chosen, 0]], []
        for candidate in candidates[batch]:
            subset[-1] = columns[candidate]
            fits.append(solver.fit_folds(subset, weights, costs, limit))
            # A race can only leave the limit too high, which costs time and changes no result.
            if (error := fits[-1].losses.sum() + 2 * TIE) < limit[0]:
                limit[0] = error
        idle.append(solver)
        return fits

    # Small tables go in batches, or handing out the work would cost as much as doing it.
    batches = gen_batches(len(candidates), max(1, 1000 // columns.shape[1]))
    fits = chain.from_iterable(thread_map(try_batch, batches, len(solvers)))
    return [np.array(field) for field in zip(*fits, strict=True)]


class ForwardSVMSelector(SelectorMixin, BaseEstimator):
    """Sequential forward selection by the cross-validated score of a class-balanced SVM.

    The features are standardised once, on the rows given to ``fit``. Ties go to the lowest column.

    Parameters
    ----------
    kernel : {"linear", "rbf", "quadratic", "polynomial", "mlp"}
        As in :class:`mammocad.models.svm.KernelSVC`.
    n_features : int
        How many to select; all, if there are fewer.
    cv : int, splitter or iterable of splits
        As in scikit-learn. An integer gives stratified folds that keep ``groups`` whole.
    scoring : {"balanced_accuracy", "accuracy"}
        Averaged over the folds.
    stop_at_local_minimum : bool
        Stop early when no candidate lowers the error.
    C, tol, max_iter
        The SVM's. Fits that reach ``max_iter`` are used as they stand, with a warning.
    n_jobs : int, optional
        Threads; every core by default. The result does not depend on it.
    progress : bool
        Show a progress bar.
    random_state : int, optional
        Shuffles the folds of an integer ``cv``. By default they are not shuffled.

    Attributes
    ----------
    order_ : ndarray
        The selected columns, in the order of selection.
    scores_ : ndarray
        The score after each step. It chose the columns, so it flatters them.
    n_unconverged_ : int
        How many candidates were judged on a fit that did not converge.
    n_iter_ : int
        The iterations of the longest fit to the selected columns.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> ForwardSVMSelector("linear", n_features=3, cv=5).fit(X, y).order_
    array([6, 0, 2])
    """

    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        kernel: str = "rbf",
        n_features: int = 10,
        cv: Any = 10,
        scoring: str = "balanced_accuracy",
        *,
        stop_at_local_minimum: bool = False,
        C: float = 1.0,
        tol: float = 1e-3,
        max_iter: int = 200_000,
        n_jobs: int | None = None,
        progress: bool = False,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.n_features = n_features
        self.cv = cv
        self.scoring = scoring
        self.stop_at_local_minimum = stop_at_local_minimum
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Select columns of ``X``; ``groups`` names each row's patient."""
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_scalar(self.n_features, "n_features", Integral, min_val=1)
        _, labels = encode_classes(y, "Forward selection")
        search = forward_steps(
            standardiser(rows).transform(rows),
            labels,
            patient_folds(self.cv, y, groups, self.random_state),
            self.kernel,
            self.scoring,
            self.n_jobs,
            C=self.C,
            tol=self.tol,
            max_iter=self.max_iter,
        )
        steps: list[Step] = []
        self.n_unconverged_ = 0
        count = range(min(self.n_features, rows.shape[1]))
        for _ in tqdm(count, desc=f"{self.kernel} SVM", unit="feature") if self.progress else count:
            step = next(search)
            self.n_unconverged_ += step.unconverged
            if self.stop_at_local_minimum and steps and step.score <= steps[-1].score + TIE:
                break
            steps.append(step)
        self.order_ = np.array([step.column for step in steps])
        self.scores_ = np.array([step.score for step in steps])
        self.n_iter_ = max(step.n_iter for step in steps)
        if self.n_unconverged_:
            warnings.warn(
                f"The {self.kernel} SVM did not converge (max_iter={self.max_iter}) for "
                f"{self.n_unconverged_} candidates. Lower C, tame outliers or raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
