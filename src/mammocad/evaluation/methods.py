"""Both studies' methods and the usual baselines, each a whole pipeline from raw features."""

from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC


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


def _imputed(**steps: Any) -> Pipeline:
    impute = SimpleImputer(strategy="median", keep_empty_features=True)
    return Pipeline([("impute", impute), *steps.items()])
