"""The multilayer perceptron of Ribeiro et al. (2017)."""

from mammocad.models.mlp.sigmoid import SigmoidMLPClassifier, paper_mlp

__all__ = ["SigmoidMLPClassifier", "paper_mlp"]
