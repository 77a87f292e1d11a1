"""Scores, intervals and tests that keep patients apart at every level."""

from mammocad.datasets.vocabulary import positive_class
from mammocad.evaluation.comparison import compare, corrected_best, paired_tests
from mammocad.evaluation.crossval import evaluate, outer_splits
from mammocad.evaluation.held_out import BASELINE, Evaluation
from mammocad.evaluation.inspection import class_scores, selected_features
from mammocad.evaluation.intervals import (
    bootstrap_interval,
    calibration_bins,
    compare_auc,
    score_intervals,
)
from mammocad.evaluation.measures import MEASURES
from mammocad.evaluation.permutation import permutation_test, swap_labels
from mammocad.evaluation.routing import fit_with_groups
from mammocad.evaluation.stability import selection_frequency, selection_stability

__all__ = [
    "BASELINE",
    "MEASURES",
    "Evaluation",
    "bootstrap_interval",
    "calibration_bins",
    "class_scores",
    "compare",
    "compare_auc",
    "corrected_best",
    "evaluate",
    "fit_with_groups",
    "outer_splits",
    "paired_tests",
    "permutation_test",
    "positive_class",
    "score_intervals",
    "selected_features",
    "selection_frequency",
    "selection_stability",
    "swap_labels",
]
