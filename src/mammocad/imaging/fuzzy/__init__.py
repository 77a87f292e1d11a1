"""Fast generalised fuzzy c-means (Cai, Chen and Zhang 2007): filter, then cluster a histogram."""

from mammocad.imaging.fuzzy.clustering import (
    LARGEST_RADIUS,
    LEVELS,
    MOST_CLASSES,
    MOST_ITERATIONS,
    TOLERANCE,
    Segmentation,
    fuzzy_cmeans,
)

__all__ = [
    "LARGEST_RADIUS",
    "LEVELS",
    "MOST_CLASSES",
    "MOST_ITERATIONS",
    "Segmentation",
    "TOLERANCE",
    "fuzzy_cmeans",
]
