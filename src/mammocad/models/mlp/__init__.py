"""The network with one hidden layer that both studies use, each with its own settings."""

from mammocad.models.mlp.estimator import NetworkClassifier, paper_mlp, small_network

__all__ = ["NetworkClassifier", "paper_mlp", "small_network"]
