"""The accuracy of the OPF literature."""

import numpy as np
from numpy.typing import ArrayLike


def opf_accuracy(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Equations 6-8 of Ribeiro et al. (2017); for two classes, balanced accuracy.

    One minus the mean, over the classes of ``y_true``, of half the sum of that class's
    false-positive and false-negative rates.

    Examples
    --------
    >>> opf_accuracy([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    truth, predicted = np.asarray(y_true), np.asarray(y_pred)
    if truth.ndim != 1 or truth.shape != predicted.shape or not truth.size:
        raise ValueError(
            f"Expected one prediction per label, got shapes {truth.shape} and {predicted.shape}."
        )
    errors = []
    for label in np.unique(truth):
        is_class, called = truth == label, predicted == label
        false_positives = called[~is_class].mean() if not is_class.all() else 0.0
        errors.append(false_positives + (~called[is_class]).mean())
    return float(1 - np.mean(errors) / 2)
