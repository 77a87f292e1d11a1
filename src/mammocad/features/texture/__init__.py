"""Grey-level co-occurrence and Haralick's 14 features."""

from mammocad.features.texture.statistics import (
    DIRECTIONS,
    HARALICK_FEATURES,
    MAX_LEVELS,
    cooccurrence,
    haralick,
)

__all__ = ["DIRECTIONS", "HARALICK_FEATURES", "MAX_LEVELS", "cooccurrence", "haralick"]
