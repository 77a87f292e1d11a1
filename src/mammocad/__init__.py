"""Classical mammogram classification, for research and not for diagnosis.

Public names load on first use, so that ``import mammocad`` stays quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_MODULE_OF = {
    "fetch_mias": "io.fetch",
    "read_image": "io.images",
    "read_table": "io.tables",
    "read_manifest": "datasets.manifest",
    "load_mias": "datasets.mias",
    "prepare_table": "datasets.table.prepare",
    "breast_mask": "imaging.breast",
    "clahe": "imaging.enhance",
    "fuzzy_cmeans": "imaging.fuzzy",
    "breast_phantom": "imaging.phantoms",
    "segment_film": "imaging.segment",
    "film_features": "features.film",
    "describe_marks": "features.mass",
    "mass_feature_table": "features.mass",
    "mass_features": "features.mass",
    "mass_outline": "features.mass",
    "haralick": "features.texture",
    "find_calcifications": "models.calcifications",
    "density_features": "models.density",
    "tissue_map": "models.density",
    "MassDetector": "models.detector",
    "load_detector": "models.detector",
    "OPFEnsembleClassifier": "models.ensemble",
    "mass_classifier": "models.mass",
    "load_model": "models.model_file",
    "save_model": "models.model_file",
    "OPFClassifier": "models.opf",
    "KNNOPFClassifier": "models.opf.knn",
    "robust_rank_aggregation": "selection.aggregation",
    "RankFusionClassifier": "selection.classifier",
    "ForwardSVMSelector": "selection.forward",
    "RankFusionSelector": "selection.fusion",
    "GaussianOverlapSelector": "selection.overlap",
    "opf_accuracy": "metrics",
    "bootstrap_interval": "evaluation",
    "compare": "evaluation",
    "compare_auc": "evaluation",
    "corrected_best": "evaluation",
    "evaluate": "evaluation",
    "fit_with_groups": "evaluation",
    "permutation_test": "evaluation",
    "score_intervals": "evaluation",
    "detect": "workflows.detect",
    "extract_features": "workflows.features",
    "froc": "workflows.froc",
    "write_manifest": "workflows.manifest",
    "predict": "workflows.predict",
    "reproduce": "workflows.reproduce",
    "study": "workflows.study",
    "sweep": "workflows.sweep",
    "study_table": "workflows.tables",
    "train_detector": "workflows.train_detector",
    "validate": "workflows.validate",
}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'mammocad' has no attribute {name!r}")
    return getattr(import_module(f"mammocad.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
