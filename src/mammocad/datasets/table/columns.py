"""The columns of a user's table: finding one by name, and judging whether it is a feature."""

import difflib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mammocad.arrays import Floats
from mammocad.datasets.manifest import GEOMETRY
from mammocad.datasets.vocabulary import identifies
from mammocad.io.tables import name_key
from mammocad.io.values import Column

Codes = NDArray[np.intp]

LARGEST = 1e30  # forests work in float32, and scalers square their input
EMPTY, CONSTANT = "empty", "the same in every row"

_YES_NO = {"true": "1", "false": "0", "yes": "1", "no": "0"}


def listed(names: Sequence[Any], limit: int = 12) -> str:
    """Quoted names for a message, cut short if they are many."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(repr, names[:limit])) + more


def find_column(names: Sequence[str], wanted: str, option: str) -> str:
    """The column of that name in any letter case, or at that position: 1, 2, ... or "last".

    Examples
    --------
    >>> find_column(["Age", "Final Diagnosis"], "final_diagnosis", "label")
    'Final Diagnosis'
    """
    if wanted in names:
        return wanted
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    alike = alike or [name for name in names if name_key(name) == name_key(f"meta_{wanted}")]
    if len(alike) == 1:
        return alike[0]
    position = str(len(names)) if wanted == "last" else wanted
    if position.isdecimal() and 1 <= int(position) <= len(names):
        return names[int(position) - 1]
    close = alike or difflib.get_close_matches(wanted, names, 1)
    hint = f" Did you mean {listed(close)}?" if close else ""
    raise ValueError(
        f"there is no column {wanted!r}.{hint} Give `{option}=` a name, a position from 1, or "
        f"'last'. The columns are {listed(names, 20)}."
    )


def choose_features(
    frame: pd.DataFrame,
    y: pd.Series,
    groups: pd.Series | None,
    excluded: set[str],
    included: set[str],
    first: str,
    notes: list[str],
) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """The features, the reason for leaving out each other column, and cautions."""
    labels = pd.factorize(y)[0]
    features, reasons, infinite = {}, {}, []
    for name, column in frame.items():
        if name in excluded:
            reasons[name] = "excluded on request"
            continue
        if name not in included and name_key(name).startswith("meta_"):
            reasons[name] = "a meta_ column, which describes the row"
            continue
        values, strays = as_numbers(column)
        if len(strays):
            is_id = identifies(name)
            if name in included or (not is_id and np.sum(~np.isnan(values)) >= len(strays)):
                raise ValueError(f"{stray_cell(name, strays)}, or give the column to `exclude=`.")
            reasons[name] = "an identifier" if is_id else "text or dates"
            continue
        if (too_large := np.abs(values) > LARGEST).any():
            values = np.where(too_large, np.nan, values)
            infinite.append(name)
        if reason := _objection(name, values, labels, name in included, name == first):
            reasons[name] = reason
        else:
            features[name] = values
    if infinite:
        notes.append(f"Infinite values (past 1e30) count as missing, in {listed(infinite)}.")
    _check_features(list(features), reasons)

    patients = None if groups is None else pd.factorize(groups)[0]
    unchecked = [name for name in features if name not in included]
    cautions = []
    if ids := [name for name in unchecked if _could_be_id(features[name], patients)]:
        cautions.append(
            f"Used as features, but with a different whole number for every row or patient, as "
            f"identifiers have: {listed(ids)}. If they are identifiers, give them to `exclude=`."
        )
    if perfect := [name for name in features if _separates(features[name], labels)]:
        cautions.append(
            f"Used as features, though each alone separates the classes perfectly: "
            f"{listed(perfect)}. If they were derived from the label, give them to `exclude=`."
        )
    return pd.DataFrame(features, frame.index), reasons, cautions


def _objection(
    name: str, values: Floats, labels: Codes, forced: bool, is_first: bool
) -> str | None:
    gaps = np.isnan(values)
    if gaps.all():
        return EMPTY
    if np.ptp(values[~gaps]) < 1 / LARGEST:
        return CONSTANT
    if forced:
        return None
    if _restates(values, labels):
        return "restates the label"
    if _looks_like_id(name, values, is_first):
        return "an identifier"
    if gaps.any() and _restates(gaps.astype(float), labels):
        return "filled in for some classes only, which gives the label away"
    return None


def _check_features(features: list[str], reasons: dict[str, str]) -> None:
    if "image" in reasons and all(name_key(name) in GEOMETRY for name in features):
        raise ValueError(
            "images are listed but not measured. Run `mammocad features` on it first, and study "
            "the table that it writes."
        )
    if not features:
        why = "; ".join(f"{name!r}: {reason}" for name, reason in list(reasons.items())[:12])
        raise ValueError(f"no column can serve as a feature. {why}".strip())


def as_numbers(column: pd.Series) -> tuple[Floats, pd.Series]:
    """A column as floats, and the cells that are neither numbers, yes or no, nor missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan), column[:0]
    read = Column(column)
    if set(read.text.split()) <= _YES_NO.keys():
        read = Column(column.map(lambda cell: _YES_NO.get(str(cell).strip().lower())))
    return next(iter(read.numbers.values())), column[read.strays]


def stray_cell(name: str, strays: pd.Series) -> str:
    """Name the cell that keeps a column from being numbers."""
    more = f" (and {len(strays) - 1:,} more like it)" if len(strays) > 1 else ""
    return (
        f"column {name!r} should hold numbers, but data row {strays.index[0] + 1} has "
        f"{str(strays.iloc[0])[:60]!r}{more}. Correct or empty such cells"
    )


def _looks_like_id(name: str, values: Floats, is_first: bool) -> bool:
    """Whether whole numbers name rows or patients, and measure nothing."""
    values = values[~np.isnan(values)]
    if not _are_whole(values):
        return False
    if identifies(name):
        return True
    distinct, steps = len(np.unique(values)), np.diff(values)
    if distinct < 10:
        return False
    if distinct < len(values):  # 1, 1, 2, 2, 3, 3
        counts_up = values[0] in (0, 1) and np.isin(steps, (0, 1)).all()
        return bool(counts_up and distinct >= len(values) / 8)
    in_order = (steps > 0).all() or (steps < 0).all()
    return bool(in_order or is_first or np.ptp(values) < 1.25 * distinct)


def _restates(values: Floats, labels: Codes) -> bool:
    """Whether a column is a coding of the label, also a finer or coarser one, or with few slips."""
    known = ~np.isnan(values)
    levels, codes = np.unique(values[known], return_inverse=True)
    n_classes = labels.max() + 1
    if len(levels) > max(n_classes, min(10, known.sum() // 10)):
        return False
    counts = np.zeros((len(levels), n_classes))
    np.add.at(counts, (codes, labels[known]), 1)
    # Goodman and Kruskal's lambda: the share of a blind guess's errors that the other removes.
    for table in (counts, counts.T):
        blind, informed = table.sum(axis=0).max(), table.max(axis=1).sum()
        if informed - blind >= max(3, 0.95 * (known.sum() - blind)):
            return True
    return False


def _separates(values: Floats, labels: Codes) -> bool:
    """Whether no two classes overlap in this column."""
    known = ~np.isnan(values)
    values, labels = values[known], labels[known]
    order = np.argsort(values)
    changes = np.diff(labels[order]) != 0
    is_clean = changes.sum() == labels.max() and (np.diff(values[order])[changes] > 0).all()
    return bool(is_clean and changes.any())


def _could_be_id(values: Floats, patients: Codes | None) -> bool:
    """Whether whole numbers are different for every row, or one for each patient."""
    if not _are_whole(values):
        return False
    distinct = len(np.unique(values))
    if distinct < 20 or distinct == len(values) or patients is None:
        return distinct >= 20 and distinct == len(values)
    pairs = np.unique(np.column_stack([values, patients]), axis=0)
    return bool(distinct == len(pairs) == patients.max() + 1)


def _are_whole(values: Floats) -> bool:
    return bool(len(values) and (values == np.floor(values)).all())
