"""A random forest as plain arrays: scikit-learn's own trees do not open in its other versions."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.models.forest.kernels import leaves

_WALKED = ("left", "right", "feature", "threshold", "missing_left")


class StoredForest(ClassifierMixin, BaseEstimator):
    """Predicts as the forest that it was made from. Each tree is a dictionary of node arrays."""

    classes_: NDArray[Any]
    trees_: list[dict[str, NDArray[Any]]]
    _finite: str | bool = "allow-nan"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """A stored forest only predicts."""
        raise TypeError("A stored forest cannot be fitted again. Fit a RandomForestClassifier.")

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The mean, over the trees, of the classes' shares in each row's leaf."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float32, ensure_all_finite=self._finite, reset=False)
        rows = np.array(rows, order="C")
        total = np.zeros((len(rows), len(self.classes_)))
        for tree in self.trees_:
            total += tree["shares"][leaves(rows, *(tree[name] for name in _WALKED))]
        return total / len(self.trees_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


def with_stored_forest(model: Any) -> Any:
    """The model, with a forest at its end replaced by a `StoredForest`."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return Pipeline([*model.steps[:-1], (name, with_stored_forest(last))])
    if not isinstance(model, RandomForestClassifier | ExtraTreesClassifier):
        return model
    stored = StoredForest()
    for name in vars(model).keys() & {"classes_", "n_features_in_", "feature_names_in_"}:
        setattr(stored, name, getattr(model, name))
    stored.trees_ = [
        {
            "left": tree.children_left.astype(np.int32),
            "right": tree.children_right.astype(np.int32),
            "feature": tree.feature.astype(np.int32),
            "threshold": tree.threshold.copy(),
            "missing_left": tree.missing_go_to_left.astype(bool),
            "shares": tree.value[:, 0].copy(),
        }
        for tree in (member.tree_ for member in model.estimators_)
    ]
    return stored
