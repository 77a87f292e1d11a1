"""Optimum-Path Forests, on the complete graph and on the k-nearest-neighbour graph."""

from mammocad.models.opf.complete import OPFClassifier
from mammocad.models.opf.knn import KNNOPFClassifier

__all__ = ["KNNOPFClassifier", "OPFClassifier"]
