"""Checking labels, and finding the positive class among them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import type_of_target

from mammocad.arrays import check_two_classes


def checked_labels(y: ArrayLike, n_rows: int) -> NDArray[Any]:
    """``y`` as an array of at least two classes, with none missing."""
    if np.shape(y) != (n_rows,):
        raise ValueError(f"Expected one label for each of {n_rows} rows, got {np.shape(y)}.")
    column = pd.Series(y)
    if (missing := np.flatnonzero(column.isna())).size:
        raise ValueError(
            f"The label is missing in {missing.size} of {n_rows} rows, first at position "
            f"{missing[0]} (from 0). Fill it in, or drop those rows."
        )
    if len({isinstance(label, str) for label in column.unique()}) > 1:
        raise ValueError("The labels mix text and numbers. Make them all one or the other.")
    labels = np.array(column.tolist())
    check_two_classes(labels, "Evaluation")
    if type_of_target(labels) == "continuous":
        raise ValueError("The labels are measurements, not classes. Group them into classes.")
    return labels


def positive_columns(classes: NDArray[Any], positive: Any) -> list[int]:
    """Where the positive class stands among ``classes``; with none, every class takes a turn."""
    return [c for c, label in enumerate(classes.tolist()) if positive in (None, label)]
