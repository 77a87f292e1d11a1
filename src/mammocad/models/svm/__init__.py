"""Class-balanced support vector machines with Study 2's five kernels."""

from mammocad.models.svm.estimator import (
    CACHE_VALUES,
    KERNELS,
    MAX_CLASSES,
    MAX_PIVOTED,
    MAX_ROWS,
    SCORINGS,
    FoldFits,
    KernelSVC,
    Solver,
    check_choice,
    encode_classes,
    fold_weights,
    row_shares,
    standardiser,
    top_class,
)

__all__ = [
    "CACHE_VALUES",
    "FoldFits",
    "KERNELS",
    "KernelSVC",
    "MAX_CLASSES",
    "MAX_PIVOTED",
    "MAX_ROWS",
    "SCORINGS",
    "Solver",
    "check_choice",
    "encode_classes",
    "fold_weights",
    "row_shares",
    "standardiser",
    "top_class",
]
