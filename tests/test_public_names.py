"""The names that a released manual shows stay where it shows them."""

from importlib import import_module

import pytest

RELEASED = {
    "": """ForwardSVMSelector GaussianOverlapSelector KNNOPFClassifier MassDetector OPFClassifier
        OPFEnsembleClassifier RankFusionClassifier RankFusionSelector breast_mask breast_phantom
        clahe compare detect evaluate extract_features fetch_mias film_features fit_with_groups
        fuzzy_cmeans haralick load_detector load_mias load_model mass_classifier mass_feature_table
        mass_features opf_accuracy permutation_test predict prepare_table read_image read_manifest
        read_table reproduce robust_rank_aggregation save_model segment_film study study_table
        sweep train_detector""",
    ".evaluation": """compare evaluate paired_tests permutation_test selection_frequency
        selection_stability""",
    ".evaluation.froc": "detection_scores film_scores froc_curve",
    ".evaluation.methods": "baseline_methods study1_methods study2_methods",
    ".evaluation.synthetic": "planted_table",
    ".evaluation.variants": "study1_variants study2_variants",
    ".features.spots": "candidate_table",
    ".imaging.breast": "breast_mask",
    ".imaging.candidates": "find_candidates",
    ".imaging.decoys": "place_decoys",
    ".imaging.enhance": "clahe",
    ".imaging.fuzzy": "fuzzy_cmeans",
    ".imaging.pectoral": "",
    ".imaging.phantoms": "breast_phantom",
    ".imaging.segment": "segment_film",
    ".imaging.standard": "standard_film",
    ".io.fetch": "pixel_hash",
    ".io.model_checks": "TRUSTED",
    ".io.published": "load_published",
    ".io.results": "load_result save_result",
    ".models.detector": "MassDetector",
    ".models.detector_networks": "",
    ".models.ensemble": "weighted_vote",
    ".models.mlp": "paper_mlp",
    ".models.subset": "best_subset nine_classifiers subset_errors",
    ".models.svm": "KernelSVC",
    ".plots.evaluation": """plot_confusion plot_permutations plot_roc plot_scores plot_selection
        plot_splits""",
    ".selection.aggregation": "beta_scores majority_vote mean_rank robust_rank_aggregation",
    ".workflows.masses": "mass_table measure_masses rebuild_mass_tables",
    ".workflows.tables": "rebuild_tables",
}


@pytest.mark.parametrize("module", RELEASED)
def test_released_names_still_import(module):
    found = import_module(f"mammocad{module}")
    assert [name for name in RELEASED[module].split() if not hasattr(found, name)] == []
