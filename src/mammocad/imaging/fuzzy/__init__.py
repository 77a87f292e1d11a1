"""Fast generalised fuzzy c-means (Cai, Chen and Zhang 2007): filter, then cluster a histogram."""

from mammocad.imaging.fuzzy.clustering import fuzzy_cmeans

__all__ = ["fuzzy_cmeans"]
