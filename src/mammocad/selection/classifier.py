"""All of Study 2 inside one ``fit``, so that cross-validating it is honest."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.arrays import Floats
from mammocad.models.inputs import encode_classes, standardiser
from mammocad.models.scores import top_class
from mammocad.models.subset import best_subset, nine_classifiers, subset_errors
from mammocad.models.svm import KERNELS
from mammocad.selection.fusion import RankFusionSelector
from mammocad.selection.reduction import folds_within


class RankFusionClassifier(ClassifierMixin, BaseEstimator):
    """Fuse five forward selections, then choose a subset size and one of nine classifiers.

    Every choice is made on the rows given to ``fit``. The winner is then trained on all of them.

    Parameters
    ----------
    list_length, kernels, aggregation, cv, scoring, n_jobs, progress
        As in :class:`RankFusionSelector`.
    subset_cv : int, splitter or iterable of splits
        The folds that choose the size and the classifier.
    max_rows, max_columns : int or None
        A larger table is searched on a sample of patients and its strongest columns, as in
        :class:`RankFusionSelector`. None lifts the limit.
    random_state : int, optional
        Draws the sample, the folds and the neural network's first weights.

    Attributes
    ----------
    selector_ : RankFusionSelector
        Its ``rows_`` and ``columns_`` are what the search saw.
    errors_ : ndarray of shape (sizes, 9)
        The inner errors, in the order of ``nine_classifiers``. The least is no estimate of the
        error on new patients: it was chosen for being small.
    selected_ : ndarray
        The columns in use, best first.
    classifier_name_ : str
    classifier_ : estimator
        The winner, fitted to the selected columns as ``scaler_`` standardises them.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = RankFusionClassifier(list_length=3, cv=5).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.85
    True
    """

    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        list_length: int = 10,
        *,
        kernels: Sequence[str] = KERNELS,
        aggregation: str = "rra",
        cv: Any = 10,
        subset_cv: Any = 5,
        scoring: str = "balanced_accuracy",
        max_rows: int | None = 500,
        max_columns: int | None = 100,
        n_jobs: int | None = None,
        progress: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.list_length = list_length
        self.kernels = kernels
        self.aggregation = aggregation
        self.cv = cv
        self.subset_cv = subset_cv
        self.scoring = scoring
        self.max_rows = max_rows
        self.max_columns = max_columns
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Select, choose and train; ``groups`` names each row's patient."""
        table, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = encode_classes(y, "Rank fusion")
        options = self.get_params(deep=False)
        del options["subset_cv"]
        self.selector_ = RankFusionSelector(**options).fit(table, y, groups)

        rows, order = self.selector_.rows_, self.selector_.order_
        order = order[np.ptp(table[:, order], axis=0) > 0]  # naive Bayes needs some variance
        if not len(order):
            raise ValueError(
                "Every selected column is constant, so there is nothing to learn from."
            )
        folds = folds_within(rows, self.subset_cv, y, groups, self.random_state)
        errors = subset_errors(
            table[rows], labels[rows], order, folds, self.scoring, self.random_state, self.n_jobs
        )
        size, self.classifier_name_ = best_subset(errors)
        self.errors_, self.selected_ = errors.to_numpy(), order[:size]

        self.scaler_ = standardiser(table[:, self.selected_])
        self.classifier_ = nine_classifiers(self.random_state)[self.classifier_name_]
        self.classifier_.fit(self.scaler_.transform(table[:, self.selected_]), labels)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The winner's scores: with two classes one a row, positive for the second class.

        Their scale depends on the winner, so do not pool them over fits.
        """
        check_is_fitted(self)
        table = validate_data(self, X, dtype=np.float64, reset=False)
        rows = self.scaler_.transform(table[:, self.selected_])
        if hasattr(self.classifier_, "decision_function"):
            return self.classifier_.decision_function(rows)
        chances = self.classifier_.predict_proba(rows)
        return chances[:, 1] - chances[:, 0] if len(self.classes_) == 2 else chances

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the highest score."""
        return top_class(self.decision_function(X), self.classes_)
