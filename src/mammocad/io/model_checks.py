"""What a model file may hold.

skops checks types and not contents. libsvm and neighbour votes follow stored indices in compiled
code with no bounds checks, and a tree could loop, so those are checked before any prediction.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

TRUSTED = (
    "numpy.dtype",
    "sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
    "sklearn.impute._base.SimpleImputer",
    "sklearn.linear_model._logistic.LogisticRegression",
    "sklearn.naive_bayes.GaussianNB",
    "sklearn.neighbors._classification.KNeighborsClassifier",
    "sklearn.neural_network._multilayer_perceptron.MLPClassifier",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.pipeline.Pipeline",
    "sklearn.preprocessing._data.MinMaxScaler",
    "sklearn.preprocessing._data.StandardScaler",
    "sklearn.preprocessing._label.LabelBinarizer",
    "sklearn.preprocessing._label.LabelEncoder",
    "sklearn.svm._classes.SVC",
    "sklearn.utils._bunch.Bunch",
    # Ours are found by class name, at these addresses, wherever a file says that they were.
    "mammocad.models.stored_forest.StoredForest",
    "mammocad.models.ensemble.OPFEnsembleClassifier",
    "mammocad.models.mlp.NetworkClassifier",
    "mammocad.models.opf.OPFClassifier",
    "mammocad.models.opf.KNNOPFClassifier",
    "mammocad.selection.classifier.RankFusionClassifier",
    "mammocad.models.svm.KernelSVC",
    "mammocad.selection.forward.ForwardSVMSelector",
    "mammocad.selection.fusion.RankFusionSelector",
    "mammocad.selection.overlap.GaussianOverlapSelector",
)


def check_contents(model: Any) -> None:
    """Raise ``ValueError`` if a part is not in ``TRUSTED`` or its arrays do not fit together."""
    for part in _parts(model, set()):
        kind = type(part)
        name = f"{kind.__module__}.{kind.__name__}"
        # skops itself lets every scikit-learn estimator through; we use and check only a few.
        if name.startswith("sklearn.") and name not in TRUSTED:
            raise ValueError(f"{name} is not a trusted type.")
        is_sound = _CHECKS.get(kind.__name__)
        if is_sound and hasattr(part, "__dict__") and not is_sound(part):
            raise ValueError(f"the arrays of its {kind.__name__} do not fit together.")


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    if id(value) in seen:
        return
    seen.add(id(value))
    yield value
    if isinstance(value, dict):
        children = list(value.values())
    elif isinstance(value, list | tuple | set):
        children = list(value)
    elif isinstance(value, np.ndarray):
        children = list(value.flat) if value.dtype == object else []
    else:
        children = [] if isinstance(value, type) else list(getattr(value, "__dict__", {}).values())
    for child in children:
        yield from _parts(child, seen)


def _within(indices: Any, low: Any, high: int) -> bool:
    return bool(np.all((low <= indices) & (indices < high)))


def _forest_is_sound(forest: Any) -> bool:
    for tree in forest.trees_:
        inner, size = np.flatnonzero(tree["left"] != -1), len(tree["left"])
        # Children come after their parent, so every walk ends.
        if not (
            _within(tree["left"][inner], inner + 1, size)
            and _within(tree["right"][inner], inner + 1, size)
            and _within(tree["feature"][inner], 0, forest.n_features_in_)
        ):
            return False
    return True


def _svm_is_sound(svm: Any) -> bool:
    if not hasattr(svm, "support_vectors_"):
        return True
    n_classes, n_vectors = len(svm.classes_), len(svm.support_)
    return (
        svm.kernel != "precomputed"
        and svm.support_vectors_.shape == (n_vectors, svm.n_features_in_)
        and svm.n_support_.shape == (n_classes,)
        and _within(svm.n_support_, 0, n_vectors + 1)
        and vars(svm)["_dual_coef_"].shape == (n_classes - 1, n_vectors)
        and vars(svm)["_intercept_"].shape == (n_classes * (n_classes - 1) // 2,)
    )


def _neighbours_are_sound(knn: Any) -> bool:
    if not hasattr(knn, "classes_"):
        return True
    rows, labels = vars(knn)["_fit_X"], vars(knn)["_y"]
    return (
        rows.shape == (knn.n_samples_fit_, knn.n_features_in_)
        and labels.shape == (knn.n_samples_fit_,)
        and _within(labels, 0, len(knn.classes_))
    )


_CHECKS = {
    "KNeighborsClassifier": _neighbours_are_sound,
    "StoredForest": _forest_is_sound,
    "SVC": _svm_is_sound,
}
