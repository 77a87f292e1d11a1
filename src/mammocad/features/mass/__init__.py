"""Named descriptors of a mass and its surround; ``docs/mass-features.md`` defines each."""

from mammocad.features.mass.descriptors import (
    MASS_FEATURES,
    RADIUS_LIMITS_MM,
    SPACING_LIMITS_MM,
    mass_feature_table,
    mass_features,
)

__all__ = [
    "MASS_FEATURES",
    "RADIUS_LIMITS_MM",
    "SPACING_LIMITS_MM",
    "mass_feature_table",
    "mass_features",
]
