"""Whether a column's values, whatever its name, are those of an identifier."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from mammocad.arrays import Floats, Ints

FEWEST_IDS = 10  # with fewer different values, a column is a category
DATE = r"((19|20)?\d\d|\d)[-./](\d\d?|[a-z]{3})[-./]((19|20)?\d\d)([ t]\d\d?:.*)?"
QUANTITY = r"[-+<>]?\d+([.,]\d+)? ?([mc]m[23²³]?|%|kg|y|yrs?|years?|kvp?|mas|px)"
_CODE = (  # D1-0007, p12, 9f3c01ab; but not 1200, 0.125 or (800, 600)
    rf"(?!({DATE}|{QUANTITY}|[(\[].*|-?[1-9]\d{{0,4}}|-?\d*[.,]\d+(e.*)?)$)"
    r"(.*\d{3}.*|[^\W\d]*[ #-]?\d+|[\da-f]{8,})"
)


def most_match(column: pd.Series | ExtensionArray, pattern: str) -> bool:
    """Whether most of a column's different values, in lower case, match a pattern."""
    values = column.dropna().unique()[:200]
    matches = sum(bool(re.fullmatch(pattern, str(value).strip().lower())) for value in values)
    return bool(matches > len(values) / 2)


def is_fine(codes: Ints) -> bool:
    """Whether a column has many values and none is common, but for one such as "anonymous"."""
    counts = np.sort(np.bincount(codes[codes >= 0]))
    enough = len(counts) >= max(2, min(FEWEST_IDS, len(codes) / 4))
    return bool(enough and counts[-2] <= max(0.15 * len(codes), 4))


def is_id(column: pd.Series) -> bool:
    """Whether it holds codes such as D1-0007, or counts the rows as 1, 1, 2, 3, 3, ..."""
    if not pd.api.types.is_numeric_dtype(column):
        return most_match(column, _CODE)
    values = column.to_numpy(float, na_value=np.nan)
    counts_up = values[0] in (0, 1) and np.isin(np.diff(values), (0, 1)).all()
    return bool(counts_up and values[-1] >= len(values) / 8)


def may_be_id(column: ExtensionArray, codes: Ints, others: Iterable[Floats]) -> bool:
    """Whether values repeat as ids do, and as measurements and categories do not.

    ``codes`` number the values in sorted order. ``others`` are blocks of the other columns.
    """
    _, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
    repeated = counts > 1
    if len(counts) < FEWEST_IDS or repeated.sum() < 5 or counts.max() > 0.15 * len(codes):
        return False
    in_blocks = np.count_nonzero(np.diff(codes)) < len(counts) and repeated.mean() > 0.3
    equally_often = np.bincount(counts[repeated]).max() >= 0.8 * len(counts)
    if in_blocks or equally_often:
        return True
    if pd.api.types.is_numeric_dtype(column):
        values = np.unique(column.to_numpy(float))
        steps = np.diff(values)
        # A measurement that often repeats also hits the next value, and one that seldom does
        # leaves gaps. Long record numbers do not do the first, nor serial numbers the second.
        is_sparse = values[0] >= 1000 and repeated.mean() > 0.1 + 2 * np.mean(steps == steps.min())
        if is_sparse or (len(values) >= 20 and repeated.mean() < 0.4 and np.mean(steps == 1) > 0.9):
            return True
    elif len(counts) >= max(20, len(codes) / 4) and not most_match(column, f"{DATE}|{QUANTITY}"):
        return True
    return any(_equals_are_alike(codes, block) for block in others)


def _equals_are_alike(codes: Ints, block: Floats) -> bool:
    """Whether rows of one value resemble each other far more than rows of neighbouring values.

    For a measurement, such as a size, 17 is hardly more like 17 than like 18.
    """
    order = np.lexsort((np.random.default_rng(0).random(len(codes)), codes))
    distances = np.abs(np.diff(block[order], axis=0)).sum(axis=1)
    is_equal = np.diff(codes[order]) == 0
    equal, next_to = distances[is_equal], distances[~is_equal]
    error = distances.std() * np.sqrt(1 / len(equal) + 1 / len(next_to))
    return bool(next_to.mean() - equal.mean() > max(0.2 * next_to.mean(), 4.5 * error))
