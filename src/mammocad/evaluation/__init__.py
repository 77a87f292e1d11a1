"""Scores, intervals and tests that keep patients apart at every level."""

from mammocad.datasets.vocabulary import positive_class
from mammocad.evaluation.comparison import compare, paired_tests
from mammocad.evaluation.crossval import evaluate, outer_splits
from mammocad.evaluation.held_out import BASELINE, Evaluation
from mammocad.evaluation.inspection import class_scores, selected_features
from mammocad.evaluation.measures import MEASURES
from mammocad.evaluation.permutation import permutation_test, swap_labels
from mammocad.evaluation.routing import fit_with_groups
from mammocad.evaluation.stability import selection_frequency, selection_stability

__all__ = [
    "BASELINE",
    "MEASURES",
    "Evaluation",
    "class_scores",
    "compare",
    "evaluate",
    "fit_with_groups",
    "outer_splits",
    "paired_tests",
    "permutation_test",
    "positive_class",
    "selected_features",
    "selection_frequency",
    "selection_stability",
    "swap_labels",
]
