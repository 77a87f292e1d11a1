"""Study 2's selector: one forward selection for each kernel, fused."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.models.inputs import check_choice, encode_classes
from mammocad.models.svm import KERNELS
from mammocad.selection.aggregation import majority_vote, mean_rank, robust_rank_aggregation
from mammocad.selection.forward import ForwardSVMSelector
from mammocad.selection.reduction import folds_within, sample_patients, strongest_columns

AGGREGATIONS = {
    "rra": robust_rank_aggregation,
    "majority_vote": majority_vote,
    "mean_rank": mean_rank,
}


class RankFusionSelector(SelectorMixin, BaseEstimator):
    """Forward selection under several SVM kernels, on the same folds, fused into one ranking.

    Parameters
    ----------
    n_features : int, optional
        How many of the fused ranking to keep; by default, all that any list holds.
    list_length : int
        How many features each kernel selects; raised to ``n_features`` if that is more.
    kernels : sequence of str
        By default all five.
    aggregation : {"rra", "majority_vote", "mean_rank"}
        How the lists are fused.
    cv, scoring, stop_at_local_minimum, n_jobs, progress
        As in :class:`ForwardSVMSelector`.
    max_rows : int, optional
        Search on a stratified sample of patients with about this many rows.
    max_columns : int, optional
        Search among this many columns: those that differ most between the classes (ANOVA F).
    random_state : int, optional
        Draws the sample, and shuffles the folds of an integer ``cv``.

    Attributes
    ----------
    order_ : ndarray
        Every column that a list holds, best first.
    rankings_, scores_ : dict
        Each kernel's columns in the order of selection, and its score after each step.
    rows_, columns_ : ndarray
        The rows and columns that were searched.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> selector = RankFusionSelector(n_features=2, list_length=3, cv=5).fit(X, y)
    >>> selector.transform(X).shape, int(selector.order_[0])
    ((178, 2), 6)
    """

    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        n_features: int | None = None,
        *,
        list_length: int = 10,
        kernels: Sequence[str] = KERNELS,
        aggregation: str = "rra",
        cv: Any = 10,
        scoring: str = "balanced_accuracy",
        stop_at_local_minimum: bool = False,
        max_rows: int | None = None,
        max_columns: int | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_features = n_features
        self.list_length = list_length
        self.kernels = kernels
        self.aggregation = aggregation
        self.cv = cv
        self.scoring = scoring
        self.stop_at_local_minimum = stop_at_local_minimum
        self.max_rows = max_rows
        self.max_columns = max_columns
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rank the columns of ``X``; ``groups`` names each row's patient."""
        table, y = validate_data(self, X, y, dtype=np.float64)
        self._check_parameters()
        _, labels = encode_classes(y, "Rank fusion")
        self.columns_ = strongest_columns(table, labels, self.max_columns)
        self.rows_ = sample_patients(labels, groups, self.max_rows, self.cv, self.random_state)
        folds = folds_within(self.rows_, self.cv, y, groups, self.random_state)
        self.rankings_, self.scores_ = {}, {}
        for kernel in self.kernels:
            search = ForwardSVMSelector(
                kernel,
                max(self.list_length, self.n_features or 0),
                folds,
                self.scoring,
                stop_at_local_minimum=self.stop_at_local_minimum,
                n_jobs=self.n_jobs,
                progress=self.progress,
            ).fit(table[np.ix_(self.rows_, self.columns_)], labels[self.rows_])
            self.rankings_[kernel] = self.columns_[search.order_]
            self.scores_[kernel] = search.scores_
        fused = AGGREGATIONS[self.aggregation](self.rankings_, len(self.columns_))
        self.order_ = np.array(fused.index)
        return self

    def _check_parameters(self) -> None:
        check_choice("aggregation", self.aggregation, tuple(AGGREGATIONS))
        check_scalar(self.list_length, "list_length", Integral, min_val=1)
        for name in ("n_features", "max_rows", "max_columns"):
            if getattr(self, name) is not None:
                check_scalar(getattr(self, name), name, Integral, min_val=1)
        if isinstance(self.kernels, str) or not len(self.kernels):
            raise ValueError(f"kernels must be a list of kernel names; got {self.kernels!r}.")
        for kernel in self.kernels:
            check_choice("Each kernel", kernel, KERNELS)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_[: self.n_features])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
