"""Named descriptors of a mass and its surround; ``docs/mass-features.md`` defines each."""

from mammocad.features.mass.descriptors import (
    MASS_FEATURES,
    describe_marks,
    mass_feature_table,
    mass_features,
    mass_outline,
)

__all__ = ["MASS_FEATURES", "describe_marks", "mass_feature_table", "mass_features", "mass_outline"]
