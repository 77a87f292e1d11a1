"""What a model file may hold.

skops checks types and not contents. libsvm, trees and neighbour votes follow stored indices in
compiled code with no bounds checks, so those are checked before any prediction.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

_SCIKIT_LEARN = {
    "_loss._loss": "CyExponentialLoss CyHalfBinomialLoss CyHalfMultinomialLoss",
    "_loss.link": "HalfLogitLink Interval LogitLink IdentityLink MultinomialLogit",
    "_loss.loss": "ExponentialLoss HalfBinomialLoss HalfMultinomialLoss",
    "calibration": "CalibratedClassifierCV _CalibratedClassifier _SigmoidCalibration "
    "_TemperatureScaling",
    "compose._column_transformer": "ColumnTransformer make_column_selector",
    "decomposition._pca": "PCA",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier",
    "ensemble._bagging": "BaggingClassifier",
    "ensemble._forest": "ExtraTreesClassifier RandomForestClassifier",
    "ensemble._gb": "GradientBoostingClassifier",
    "ensemble._hist_gradient_boosting.binning": "_BinMapper",
    "ensemble._hist_gradient_boosting.gradient_boosting": "HistGradientBoostingClassifier",
    "ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "ensemble._stacking": "StackingClassifier",
    "ensemble._voting": "VotingClassifier",
    "ensemble._weight_boosting": "AdaBoostClassifier",
    "feature_selection._from_model": "SelectFromModel",
    "feature_selection._mutual_info": "mutual_info_classif",
    "feature_selection._rfe": "RFE RFECV",
    "feature_selection._sequential": "SequentialFeatureSelector",
    "feature_selection._univariate_selection": "SelectFdr SelectKBest SelectPercentile chi2 "
    "f_classif",
    "feature_selection._variance_threshold": "VarianceThreshold",
    "frozen._frozen": "FrozenEstimator",
    "impute._base": "MissingIndicator SimpleImputer",
    "impute._knn": "KNNImputer",
    "isotonic": "IsotonicRegression",
    "linear_model._logistic": "LogisticRegression LogisticRegressionCV",
    "linear_model._ridge": "RidgeClassifier RidgeClassifierCV",
    "linear_model._sgd_fast": "Hinge ModifiedHuber SquaredHinge",
    "linear_model._stochastic_gradient": "SGDClassifier",
    "metrics._classification": "accuracy_score balanced_accuracy_score f1_score",
    "metrics._scorer": "_CurveScorer _Scorer",
    "model_selection._classification_threshold": "FixedThresholdClassifier "
    "TunedThresholdClassifierCV",
    "multiclass": "OneVsOneClassifier OneVsRestClassifier",
    "naive_bayes": "BernoulliNB CategoricalNB GaussianNB MultinomialNB",
    "neighbors._classification": "KNeighborsClassifier",
    "neural_network._multilayer_perceptron": "MLPClassifier",
    "neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "pipeline": "FeatureUnion Pipeline",
    "preprocessing._data": "Binarizer MaxAbsScaler MinMaxScaler Normalizer PowerTransformer "
    "QuantileTransformer RobustScaler StandardScaler",
    "preprocessing._discretization": "KBinsDiscretizer",
    "preprocessing._encoders": "OneHotEncoder OrdinalEncoder",
    "preprocessing._function_transformer": "FunctionTransformer",
    "preprocessing._label": "LabelBinarizer LabelEncoder",
    "preprocessing._polynomial": "PolynomialFeatures",
    "preprocessing._target_encoder": "TargetEncoder",
    "svm._classes": "LinearSVC NuSVC SVC",
    "tree._classes": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier",
    "tree._tree": "Tree",
    "utils._bunch": "Bunch",
    "utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
}
TRUSTED = (
    "numpy.dtype",
    "numpy.number",
    "builtins.object",
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    *(f"sklearn.{at}.{name}" for at, names in _SCIKIT_LEARN.items() for name in names.split()),
    # Ours are found by class name, at these addresses, wherever a file says that they were.
    "mammocad.models.forest.BinnedForestClassifier",
    "mammocad.models.forest.StoredForest",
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
    """Raise ``ValueError`` if the arrays of some part do not fit together."""
    for part in reversed(list(parts(model))):  # inner parts first: a check may use them
        kind = type(part).__name__
        if kind in _CHECKS and not _CHECKS[kind](part):
            raise ValueError(f"the arrays of its {kind} do not fit together.")


def parts(model: Any) -> Iterator[Any]:
    """A model, and everything that it holds at any depth, each once."""
    waiting, seen = [model], set()
    while waiting:
        if id(value := waiting.pop()) in seen:
            continue
        seen.add(id(value))
        yield value
        if isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list | tuple | set):
            waiting += value
        elif isinstance(value, np.ndarray):
            waiting += list(value.flat) if value.dtype == object else []
        elif not isinstance(value, type):
            waiting += getattr(value, "__dict__", {}).values()


def _within(indices: Any, low: Any, high: int) -> bool:
    return bool(np.all((low <= indices) & (indices < high)))


def _walk_ends(is_inner: Any, left: Any, right: Any, feature: Any, n_features: int) -> bool:
    """Whether children come after their parent, and only features that exist are read."""
    inner = np.flatnonzero(is_inner)
    children = np.array([left[inner], right[inner]])
    return (
        len(left) > 0
        and _within(children, inner + 1, len(left))
        and _within(feature[inner], 0, n_features)
    )


def _forest_is_sound(forest: Any) -> bool:
    return all(
        _walk_ends(t["left"] != -1, t["left"], t["right"], t["feature"], forest.n_features_in_)
        for t in getattr(forest, "trees_", [])
    )


def _tree_is_sound(tree: Any) -> bool:
    if not 0 < tree.node_count <= tree.capacity:
        return False
    left = tree.children_left
    return _walk_ends(left != -1, left, tree.children_right, tree.feature, tree.n_features)


def _trees_fit(model: Any) -> bool:
    """A tree is given the rows that the model around it has checked."""
    members = np.array(getattr(model, "estimators_", [model]), object).flat
    trees = [member.tree_ for member in members if member is not model or hasattr(model, "tree_")]
    return all(tree.n_features == model.n_features_in_ for tree in trees)


def _boosting_is_sound(model: Any) -> bool:
    if not hasattr(model, "estimators_"):
        return True
    row = np.zeros((1, model.n_features_in_))
    start = getattr(model, "_raw_predict_init")(row)  # noqa: B009
    return _trees_fit(model) and start.shape == (1, model.estimators_.shape[1])


def _histograms_are_sound(model: Any) -> bool:
    state = vars(model)
    trees = [tree.nodes for step in state.get("_predictors", []) for tree in step]
    return not (state.get("_preprocessor") or state.get("_in_fit")) and all(
        not t["is_categorical"].any()
        and _walk_ends(
            t["is_leaf"] == 0, t["left"], t["right"], t["feature_idx"], state["n_features_in_"]
        )
        for t in trees
    )


def _svm_is_sound(svm: Any) -> bool:
    if not hasattr(svm, "support_vectors_"):
        return True
    n_classes, n_vectors, state = len(svm.classes_), len(svm.support_), vars(svm)
    return (
        svm.kernel != "precomputed"
        and svm.support_vectors_.shape == (n_vectors, svm.n_features_in_)
        and svm.n_support_.shape == (n_classes,)
        and _within(svm.n_support_, 0, n_vectors + 1)
        and state["_dual_coef_"].shape == (n_classes - 1, n_vectors)
        and state["_dual_coef_"].size == (n_classes - 1) * n_vectors
        and state["_intercept_"].shape == (n_classes * (n_classes - 1) // 2,)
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
    "GradientBoostingClassifier": _boosting_is_sound,
    "HistGradientBoostingClassifier": _histograms_are_sound,
    "KNeighborsClassifier": _neighbours_are_sound,
    "Tree": _tree_is_sound,
    **dict.fromkeys(["csr_array", "csr_matrix"], lambda sparse: sparse.check_format() is None),
    **dict.fromkeys(["BinnedForestClassifier", "StoredForest"], _forest_is_sound),
    **dict.fromkeys(["NuSVC", "SVC"], _svm_is_sound),
    **dict.fromkeys(_SCIKIT_LEARN["tree._classes"].split(), _trees_fit),
    **dict.fromkeys(_SCIKIT_LEARN["ensemble._forest"].split(), _trees_fit),
}
