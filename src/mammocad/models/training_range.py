"""The values that a model was trained on, and the new rows that lie far outside them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, StandardScaler

Ranges = dict[str, list[float]]

SPANS = 2  # how many times the width of its training range a value may lie outside it


def training_ranges(X: pd.DataFrame) -> Ranges:
    """Each numeric column's least and greatest value."""
    numbers = X.select_dtypes("number").astype(float)
    return _named(list(numbers), numbers.min(), numbers.max())


def typical_rows(X: pd.DataFrame) -> pd.DataFrame:
    """Three rows that are no patient's: each number's quartiles, and the commonest categories."""
    numbers = X.select_dtypes("number")
    rows = numbers.quantile([0.25, 0.5, 0.75])
    return rows.assign(**{name: X[name].mode()[0] for name in X if name not in numbers})[list(X)]


def implied_ranges(estimator: Any, features: list[str], quartiles: Any = None) -> Ranges:
    """For a model that keeps no ranges: those implied by its scaler, or by its quartiles."""
    steps = [step for _, step in getattr(estimator, "steps", [])]
    first = next((step for step in steps if not isinstance(step, SimpleImputer)), None)
    if getattr(first, "n_features_in_", None) == len(features):
        if isinstance(first, MinMaxScaler):
            return _named(features, first.data_min_, first.data_max_)
        if isinstance(first, StandardScaler) and first.var_ is not None:
            spread = 3 * np.sqrt(first.var_)
            return _named(features, first.mean_ - spread, first.mean_ + spread)
    if quartiles is None:
        return {}
    low, _, high = np.array(quartiles)
    return _named(features, low - 3 * (high - low), high + 3 * (high - low))


def far_outside(X: pd.DataFrame, ranges: Ranges, categories: dict[str, list[str]]) -> pd.DataFrame:
    """Whether each cell is far outside its feature's range, or of a category never seen."""
    low, high = np.reshape(list(ranges.values()), (-1, 2)).T
    values = X[list(ranges)].astype(float)
    far = (values - (low + high) / 2).abs() > (SPANS + 0.5) * (high - low)
    unseen = {name: X[name].notna() & ~X[name].isin(known) for name, known in categories.items()}
    return far.join(pd.DataFrame(unseen, X.index))


def _named(features: list[str], lows: Any, highs: Any) -> Ranges:
    ends = zip(features, map(float, lows), map(float, highs), strict=True)
    return {str(name): [low, high] for name, low, high in ends if -np.inf < low < high < np.inf}
