"""The columns of a user's table: finding one by name, and judging whether it is a feature."""

import difflib
import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from mammocad.arrays import Floats, Ints
from mammocad.datasets.table.clues import DATE, QUANTITY, most_match
from mammocad.datasets.vocabulary import identifies, is_bookkeeping, is_geometry, is_impersonal
from mammocad.io.tables import name_key
from mammocad.io.values import Column, is_missing, spelling_key, unify_spelling

LARGEST = 1e30  # forests work in float32, and scalers square their input
MAX_LEVELS = 50
EMPTY, CONSTANT, IDENTIFIER = "empty", "the same in every row", "an identifier"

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


class Choice:
    """The columns that a user excluded, ``forced`` by name, or ``offered`` by a pattern.

    A name outranks a pattern, and otherwise an excluded name or an included pattern wins.
    """

    def __init__(self, names: list[str], exclude: Sequence[str], include: Sequence[str]) -> None:
        self.first = names[0] if names else None
        named, matched = _found(names, exclude, "exclude")
        forced, self.offered = _found(names, include, "include")
        self.forced = forced - named
        self.excluded = named | (matched - forced - self.offered)


def _found(names: list[str], wanted: Sequence[str], option: str) -> tuple[set[str], set[str]]:
    """The columns that are named, and those that a pattern with * matches."""
    named, matched = set(), set()
    for text in [wanted] if isinstance(wanted, str) else map(str, wanted):
        pattern = name_key(text) if "*" in text and text not in names else None
        if alike := [name for name in names if pattern and fnmatchcase(name_key(name), pattern)]:
            matched.update(alike)
        else:
            named.add(find_column(names, text, option))
    return named, matched


def choose_features(
    frame: pd.DataFrame, y: pd.Series, choice: Choice, ids: Collection[str], notes: list[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The features, and the reason for leaving out each other column."""
    labels = pd.factorize(y)[0]
    features, reasons, infinite = {}, {}, []
    for name, column in frame.items():
        forced = name in choice.forced
        if not forced and (reason := _objection_to_name(name, choice, ids)):
            reasons[name] = reason
            continue
        values, strays = as_numbers(column)
        feature: Any = values
        if len(strays):
            if reason := _objection_to_text(name, column, values, strays, forced):
                reasons[name] = reason
                continue
            feature = as_category(column)
            values = np.where(feature.isna(), np.nan, feature.cat.codes)
        elif (too_large := np.abs(values) > LARGEST).any():
            feature = values = np.where(too_large, np.nan, values)
            infinite.append(name)
        if reason := _objection(values, labels, forced, is_text=bool(len(strays))):
            reasons[name] = reason
        elif not (forced or len(strays)) and _counts_rows(name, values, name == choice.first):
            reasons[name] = IDENTIFIER
        else:
            features[name] = feature
    if infinite:
        notes.append(f"Infinite values (past 1e30) count as missing, in {listed(infinite)}.")
    measured = (n for n in features if frame[n].dtype.kind in "iuf" and frame[n].nunique() > 2)
    if "image" in frame and all(map(is_geometry, measured)) and not choice.forced | choice.offered:
        raise ValueError(
            "images are listed but not measured. Run `mammocad features` on it first, and study "
            "the table that it writes."
        )
    if not features:
        why = "; ".join(f"{name!r}: {reason}" for name, reason in list(reasons.items())[:12])
        raise ValueError(f"no column can serve as a feature. {why}".strip())
    return pd.DataFrame(features, frame.index), reasons


def feature_cautions(
    X: pd.DataFrame, y: pd.Series, groups: pd.Series | None, forced: Collection[str]
) -> list[str]:
    """Which features are used although they may give the answer away."""
    numbers = X.select_dtypes("number")
    values = dict(zip(numbers.columns, numbers.to_numpy().T, strict=True))
    labels, patients = pd.factorize(y)[0], None if groups is None else pd.factorize(groups)[0]
    cautions = []
    if ids := [n for n in values if n not in forced and _could_be_id(values[n], patients)]:
        cautions.append(
            f"Used as features, but with a different whole number for every row or patient, as "
            f"identifiers have: {listed(ids)}. If they are identifiers, give them to `exclude=`."
        )
    if perfect := [name for name in values if _separates(values[name], labels)]:
        cautions.append(
            f"Used as features, though each alone separates the classes perfectly: "
            f"{listed(perfect)}. If they were derived from the label, give them to `exclude=`."
        )
    return cautions


def _objection_to_name(name: str, choice: Choice, ids: Collection[str]) -> str | None:
    if name in choice.excluded:
        return "excluded on request"
    if name_key(name).startswith("meta_") and (name not in choice.offered or is_geometry(name)):
        return "a meta_ column, which describes the row"
    if is_bookkeeping(name):
        return "describes the file, the scanner or the split, not the breast"
    return IDENTIFIER if name in ids else None


def _objection_to_text(
    name: str, column: pd.Series, numbers: Floats, strays: pd.Series, forced: bool
) -> str | None:
    """Why a column that is not all numbers is no category either."""
    if identifies(name) and not forced:
        return IDENTIFIER
    n_levels = len(as_category(column).cat.categories)
    are_grades = n_levels <= 12 and all(re.fullmatch(r"\d[a-dA-D]", str(cell)) for cell in strays)
    is_spoilt = np.sum(~np.isnan(numbers)) >= len(strays) and not are_grades
    if is_spoilt or (forced and n_levels > MAX_LEVELS):
        raise ValueError(f"{stray_cell(name, strays)}, or give the column to `exclude=`.")
    if most_match(column, QUANTITY) and n_levels > 5 and not forced:
        return "numbers with units in the cells"
    is_free = n_levels > min(MAX_LEVELS, max(2, column.count() / 5)) or most_match(column, DATE)
    return "free text or dates" if is_free and not forced else None


def _objection(values: Floats, labels: Ints, forced: bool, is_text: bool) -> str | None:
    gaps = np.isnan(values)
    if gaps.all():
        return EMPTY
    if np.ptp(values[~gaps]) < 1 / LARGEST:
        return CONSTANT
    if forced:
        return None
    if _restates(values, labels, MAX_LEVELS if is_text else min(10, np.sum(~gaps) // 10)):
        return "restates the label"
    if gaps.any():
        # A class of which chance would have filled in ten rows has none.
        unfilled = np.bincount(labels[~gaps], minlength=labels.max() + 1) == 0
        is_lacking = (np.bincount(labels)[unfilled] * np.mean(~gaps) >= 10).any()
        if is_lacking or _restates(gaps.astype(float), labels, 2):
            return "filled in for some classes only, which gives the label away"
    return None


def as_category(column: pd.Series, levels: Sequence[str] = ()) -> pd.Series:
    """A column as a pandas category of text with one spelling each, that of ``levels`` if any.

    Examples
    --------
    >>> as_category(pd.Series(["Round ", "oval", "?", 4.0]), ["ROUND", "4"]).tolist()
    ['ROUND', 'oval', nan, '4']
    """
    known = {spelling_key(level): level for level in levels}
    texts = {
        cell: " ".join(str(cell).split()).removesuffix(".0") for cell in column.dropna().unique()
    }
    texts = {cell: known.get(spelling_key(t), t) for cell, t in texts.items() if not is_missing(t)}
    return unify_spelling(column.astype(object).map(texts).astype("str"), []).astype("category")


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


def _counts_rows(name: str, values: Floats, is_first: bool) -> bool:
    """Whether whole numbers name rows or patients, and measure nothing."""
    values = values[~np.isnan(values)]
    if not are_whole(values):
        return False
    if identifies(name):
        return True
    distinct, steps = len(np.unique(values)), np.diff(values)
    if distinct < max(10, len(values)) or is_impersonal(name):
        return False
    in_order = (steps > 0).all() or (steps < 0).all()
    return bool(in_order or is_first or np.ptp(values) < 1.25 * distinct)


def _restates(values: Floats, labels: Ints, most_levels: int) -> bool:
    """Whether a column is a coding of the label, also a finer or coarser one, or with few slips."""
    known = ~np.isnan(values)
    levels, codes = np.unique(values[known], return_inverse=True)
    n_classes = labels.max() + 1
    if len(levels) > max(n_classes, most_levels):
        return False
    counts = np.zeros((len(levels), n_classes))
    np.add.at(counts, (codes, labels[known]), 1)
    # Goodman and Kruskal's lambda: the share of a blind guess's errors that the other removes.
    for table in (counts, counts.T):
        blind, informed = table.sum(axis=0).max(), table.max(axis=1).sum()
        if informed - blind >= max(3, 0.95 * (known.sum() - blind)):
            return True
    return False


def _separates(values: Floats, labels: Ints) -> bool:
    """Whether no two classes overlap in this column."""
    known = ~np.isnan(values)
    values, labels = values[known], labels[known]
    order = np.argsort(values)
    changes = np.diff(labels[order]) != 0
    is_clean = changes.sum() == labels.max() and (np.diff(values[order])[changes] > 0).all()
    return bool(is_clean and changes.any())


def _could_be_id(values: Floats, patients: Ints | None) -> bool:
    """Whether whole numbers are different for every row, or one for each patient."""
    if not are_whole(values):
        return False
    distinct = len(np.unique(values))
    if distinct < 20 or distinct == len(values) or patients is None:
        return distinct >= 20 and distinct == len(values)
    pairs = np.unique(np.column_stack([values, patients]), axis=0)
    return bool(distinct == len(pairs) == patients.max() + 1)


def are_whole(values: Floats) -> bool:
    """Whether there are values, and all are whole numbers."""
    return bool(len(values) and (values == np.floor(values)).all())
