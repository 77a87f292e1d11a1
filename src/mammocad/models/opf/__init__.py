"""The Optimum-Path Forest on the complete graph (Papa, Falcao and Suzuki, 2009)."""

from mammocad.models.opf.complete import OPFClassifier, grow_forest
from mammocad.models.opf.knn import KNNOPFClassifier

__all__ = ["KNNOPFClassifier", "OPFClassifier", "grow_forest"]
