"""Random forests: a quick one for studies, and scikit-learn's in a form that can be stored."""

from mammocad.models.forest.estimator import BinnedForestClassifier
from mammocad.models.forest.stored import StoredForest, with_stored_forest

__all__ = ["BinnedForestClassifier", "StoredForest", "with_stored_forest"]
