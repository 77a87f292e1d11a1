"""Checking labels, and deciding which class is the positive one."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import type_of_target

_NEGATIVE = ("normal", "healthy", "control", "negative", "neg", "no", "none", "false", "absent")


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
    if len(np.unique(labels)) < 2:
        raise ValueError(f"Evaluation needs two classes or more, got {np.unique(labels).tolist()}.")
    if type_of_target(labels) == "continuous":
        raise ValueError("The labels are measurements, not classes. Group them into classes.")
    return labels


def positive_class(y: ArrayLike, positive: Any = None) -> Any:
    """The class whose recall is the sensitivity.

    Unless it is given: of two classes, the one that is not named like "normal", "benign" or
    "non-mass", or else the last in sorted order. With more classes it is None, and measures are
    averaged over the classes.

    Examples
    --------
    >>> positive_class(["abnormal", "normal"]), positive_class([0, 1])
    ('abnormal', 1)
    """
    classes = np.unique(y).tolist()
    if positive is not None:
        if positive not in classes:
            raise ValueError(f"The positive class {positive!r} is not among the labels {classes}.")
        return classes[classes.index(positive)]
    return max(reversed(classes), key=_alarm) if len(classes) == 2 else None


def positive_columns(classes: NDArray[Any], positive: Any) -> list[int]:
    """Where the positive class stands among ``classes``; with none, every class takes a turn."""
    return [c for c, label in enumerate(classes.tolist()) if positive in (None, label)]


def _alarm(label: Any) -> int:
    text = str(label).strip().lower()
    first_word = text.replace("_", " ").replace("-", " ").partition(" ")[0]
    if first_word in _NEGATIVE or first_word in ("not", "without") or text.startswith("non"):
        return 0
    return 1 if first_word == "benign" else 2
