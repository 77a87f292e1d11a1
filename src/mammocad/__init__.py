"""Classical mammogram classification, for research and not for diagnosis.

Public names load on first use, so that ``import mammocad`` stays quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULE_OF = {
    # io
    "load_mias": "datasets.mias",
    "load_model": "models.model_file",
    "save_model": "models.model_file",
    "read_image": "io.images",
    "read_table": "io.tables",
    "read_manifest": "datasets.manifest",
    "fetch_mias": "io.fetch",
    "extract_features": "workflows.features",
    "study_table": "workflows.tables",
    # imaging
    "breast_mask": "imaging.breast",
    "breast_phantom": "imaging.phantoms",
    "clahe": "imaging.enhance",
    "fuzzy_cmeans": "imaging.fuzzy",
    "segment_film": "imaging.segment",
    # features
    "film_features": "features.film",
    "haralick": "features.texture",
    "mass_feature_table": "features.mass",
    "mass_features": "features.mass",
    "mass_outline": "features.mass",
    "describe_marks": "features.mass",
    # selection
    "ForwardSVMSelector": "selection.forward",
    "GaussianOverlapSelector": "selection.overlap",
    "RankFusionSelector": "selection.fusion",
    "robust_rank_aggregation": "selection.aggregation",
    # models
    "KNNOPFClassifier": "models.opf.knn",
    "MassDetector": "models.detector",
    "mass_classifier": "models.mass",
    "OPFClassifier": "models.opf",
    "OPFEnsembleClassifier": "models.ensemble",
    "RankFusionClassifier": "selection.classifier",
    # evaluation
    "compare": "evaluation",
    "evaluate": "evaluation",
    "fit_with_groups": "evaluation",
    "opf_accuracy": "metrics",
    "permutation_test": "evaluation",
    # workflows
    "predict": "workflows.predict",
    "prepare_table": "datasets.table.prepare",
    "detect": "workflows.detect",
    "load_detector": "models.detector",
    "train_detector": "workflows.train_detector",
    "reproduce": "workflows.reproduce",
    "study": "workflows.study",
    "sweep": "workflows.sweep",
}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'mammocad' has no attribute {name!r}")
    return getattr(import_module(f"mammocad.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
