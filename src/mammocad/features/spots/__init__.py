"""From a film to its table of candidates, which is all that the detector learns from."""

from mammocad.features.spots.table import (
    N_CANDIDATES,
    PLACE,
    candidate_table,
    close_features,
    feature_family,
    masses_hit,
    quick_features,
    training_targets,
)

__all__ = [
    "N_CANDIDATES",
    "PLACE",
    "candidate_table",
    "close_features",
    "feature_family",
    "masses_hit",
    "quick_features",
    "training_targets",
]
