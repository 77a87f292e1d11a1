"""Class-balanced support vector machines with Study 2's five kernels."""

from mammocad.models.inputs import fold_weights
from mammocad.models.svm.estimator import KERNELS, FoldFits, KernelSVC, Solver

__all__ = ["KERNELS", "FoldFits", "KernelSVC", "Solver", "fold_weights"]
