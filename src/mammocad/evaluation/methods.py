"""Both studies' methods and the usual baselines, each a whole pipeline from raw features."""

import pkgutil
import runpy
from collections.abc import Mapping
from inspect import isclass
from typing import Any

from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC
from sklearn.utils import get_tags

from mammocad.io.model_checks import parts

RARE = 5  # categories with fewer training rows are merged


def study1_methods(n_features: int = 6, random_state: int = 0) -> dict[str, Pipeline]:
    """Ribeiro et al.: scale to [0, 1], select by Gaussian overlap, then each of four classifiers.

    Examples
    --------
    >>> list(study1_methods())
    ['MLP', 'OPF', 'OPF-knn', 'Ensemble']
    """
    from mammocad.models.ensemble import OPFEnsembleClassifier
    from mammocad.models.mlp import paper_mlp
    from mammocad.models.opf import OPFClassifier
    from mammocad.models.opf.knn import KNNOPFClassifier
    from mammocad.selection.overlap import GaussianOverlapSelector

    classifiers = {
        "MLP": paper_mlp(random_state),
        "OPF": OPFClassifier(),
        "OPF-knn": KNNOPFClassifier(random_state=random_state),
        "Ensemble": OPFEnsembleClassifier(random_state=random_state),
    }
    return {
        name: _imputed(
            scale=MinMaxScaler(), select=GaussianOverlapSelector(n_features), classify=classifier
        )
        for name, classifier in classifiers.items()
    }


def study2_methods(random_state: int = 0, **options: Any) -> dict[str, Pipeline]:
    """Srivastava et al., fully nested. ``options`` go to `RankFusionClassifier`.

    Examples
    --------
    >>> list(study2_methods())
    ['SFS-SVM fusion']
    """
    from mammocad.selection.classifier import RankFusionClassifier

    classifier = RankFusionClassifier(random_state=random_state, **options)
    return {"SFS-SVM fusion": _imputed(classify=classifier)}


def baseline_methods(random_state: int = 0) -> dict[str, Pipeline]:
    """Three standard classifiers on all features, untuned, with classes weighted equally.

    Examples
    --------
    >>> list(baseline_methods())
    ['Logistic regression', 'RBF SVM', 'Random forest']
    """
    logistic = LogisticRegression(class_weight="balanced", max_iter=1000)
    forest = RandomForestClassifier(class_weight="balanced", random_state=random_state)
    return {
        "Logistic regression": _imputed(scale=StandardScaler(), classify=logistic),
        "RBF SVM": _imputed(scale=StandardScaler(), classify=SVC(class_weight="balanced")),
        "Random forest": _imputed(classify=forest),
    }


def own_methods(estimators: Any) -> dict[str, Any]:
    """A user's classifiers by name: from a dict, a list, or one alone.

    Text such as ``"package.module:name"`` or ``"file.py:name"`` stands for what it names.

    Examples
    --------
    >>> own_methods(["sklearn.naive_bayes:GaussianNB"])
    {'GaussianNB': GaussianNB()}
    """
    if isinstance(estimators, Mapping):
        return {str(name): _classifier(given) for name, given in estimators.items()}
    found: dict[str, Any] = {}
    for given in estimators if isinstance(estimators, list | tuple) else [estimators]:
        model = last = _classifier(given)
        while isinstance(last, Pipeline):
            last = last[-1]
        name = given.rpartition(":")[2] if isinstance(given, str) else type(last).__name__
        found[f"{name} {len(found) + 1}" if name in found else name] = model
    return found


def _classifier(given: Any) -> Any:
    model = given
    if isinstance(given, str):
        file, _, name = given.rpartition(":")
        try:
            model = (
                runpy.run_path(file)[name] if file.endswith(".py") else pkgutil.resolve_name(given)
            )
        except (ImportError, AttributeError, KeyError, OSError, ValueError) as error:
            raise ValueError(
                f"The estimator {given!r} cannot be loaded ({error!r}). Name it as "
                "package.module:name or file.py:name."
            ) from None
    model = model() if isclass(model) else model
    if not (hasattr(model, "__sklearn_tags__") and is_classifier(model)):
        raise ValueError(f"{given!r} is not a scikit-learn classifier.")
    return model


def for_table(model: Any, categories: list[str]) -> Pipeline:
    """A classifier behind whichever of one-hot encoding and median imputation it lacks.

    One that treats columns by name, or encodes them, is trusted to do both itself.
    """
    held = [part for part in parts(model) if hasattr(part, "fit")]
    steps = list(model.steps) if isinstance(model, Pipeline) else [("classify", model)]
    encoders = ColumnTransformer | OneHotEncoder | OrdinalEncoder | TargetEncoder
    if any(isinstance(part, encoders) for part in held):
        return Pipeline(steps)
    imputes = any(type(part).__name__.endswith("Imputer") for part in held)
    if not (imputes or get_tags(model).input_tags.allow_nan):
        steps.insert(0, ("fill gaps", _imputed()[0].set_output(transform="pandas")))
    if categories:
        one_hot = OneHotEncoder(
            min_frequency=RARE, handle_unknown="infrequent_if_exist", sparse_output=False
        )
        # "margin_spiky?" cannot be taken for a column of the table's own.
        columns = [
            ("?", one_hot, categories),
            ("", "passthrough", make_column_selector(dtype_include="number")),
        ]
        encode = ColumnTransformer(
            columns, verbose_feature_names_out="{feature_name}{transformer_name}"
        )
        steps.insert(0, ("encode text", encode.set_output(transform="pandas")))
    return Pipeline(steps)


def _imputed(**steps: Any) -> Pipeline:
    impute = SimpleImputer(strategy="median", keep_empty_features=True)
    return Pipeline([("impute", impute), *steps.items()])
