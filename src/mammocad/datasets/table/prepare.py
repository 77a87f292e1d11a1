"""From a user's table to features, labels and patients, with an account of every decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mammocad.datasets.table.columns import choose_features, find_column, listed
from mammocad.datasets.table.identifiers import (
    cleaned,
    copied_rows,
    patient_cautions,
    patient_column,
)
from mammocad.datasets.vocabulary import positive_class
from mammocad.io.tables import read_table

MAX_ROWS, MAX_COLUMNS, MAX_CELLS, MAX_CLASSES = 50_000, 25_000, 10_000_000, 20

Table: TypeAlias = str | Path | pd.DataFrame


@dataclass(repr=False)
class StudyData:
    """A table made ready for evaluation.

    Attributes
    ----------
    X, y, groups
        Features (missing cells are NaN), labels and patients (or None) of the rows that are used.
        Their index is the row's position in the table.
    label, group, positive
        The label's column, the patient's, and the positive class (None: classes are averaged).
    columns : DataFrame
        For each ``column`` of the table its ``use`` (feature, label, patient or left out), the
        ``reason`` for leaving it out, and a feature's ``missing`` cells.
    notes, cautions : list of str
        What was assumed or left out, and what may make the scores too good.
    name, n_read, feature_settings
        The file's name, its rows, and how `extract_features` made it, if it did.
    """

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    label: str
    group: str | None
    positive: Any
    columns: pd.DataFrame
    notes: list[str]
    cautions: list[str]
    name: str
    n_read: int
    feature_settings: dict[str, Any]


def load_table(table: Table) -> tuple[pd.DataFrame, str]:
    """A file or a DataFrame with text for column names and rows counted from 0, and its name."""
    if not isinstance(table, pd.DataFrame):
        return read_table(table), Path(table).name
    frame = table.reset_index(drop=not any(table.index.names)).rename(columns=str)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"More than one column is named {repeated!r}. Rename one.")
    return frame, "the table"


def prepare_table(
    table: Table,
    label: str = "label",
    group: str | None = None,
    *,
    positive: Any = None,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
) -> StudyData:
    """Decide which rows and columns of a table a study may use. `study` explains the parameters.

    Examples
    --------
    >>> table = pd.DataFrame({"Patient ID": [7, 7, 8, 9], "record_no": [1, 2, 3, 4]})
    >>> table = table.assign(size=[1.5, None, 2.5, 1.0], label=["Mass", "mass ", "Mass", "normal"])
    >>> data = prepare_table(table)
    >>> list(data.X), data.group, data.positive
    (['size'], 'Patient ID', 'Mass')
    """
    frame, name = load_table(table)
    try:
        return _prepare(frame, name, str(label), group, positive, exclude, include)
    except ValueError as error:
        raise ValueError(f"In {name}, {error}") from None


def _prepare(
    frame: pd.DataFrame,
    name: str,
    label: str,
    group: str | None,
    positive: Any,
    exclude: Sequence[str],
    include: Sequence[str],
) -> StudyData:
    _check_size(frame)
    names, n_read = list(frame.columns), len(frame)
    record = frame.attrs.get("record", {})
    notes = list(frame.attrs.get("notes", []))
    if failures := record.get("failures") or frame.attrs.get("failures"):
        notes.append(f"Images or ROIs that could not be measured, and are absent: {len(failures)}.")
    frame = frame.copy(deep=False)
    frame.attrs = {}  # pandas copies them for every column taken

    label = find_column(names, label, "label")
    group = (
        patient_column(frame, label) if group is None else find_column(names, str(group), "group")
    )
    if group == label:
        raise ValueError(f"column {label!r} cannot be both the label and the patient.")
    keys = {column: cleaned(frame[column], notes) for column in (label, group) if column}
    for column, role in ((label, "label"), (group, "patient")):
        if column and (unknown := keys[column].loc[frame.index].isna()).any():
            if unknown.all():
                raise ValueError(f"the {role} column {column!r} is empty. Fill it in.")
            notes.append(_left_out(frame.index[unknown], f"no {role} in {column!r}"))
            frame = frame[~unknown]
    y = _classes(keys[label].loc[frame.index])
    groups = keys[group].loc[frame.index] if group else None

    uses = {label: "label", group: "patient"}
    excluded, included = _found(names, exclude, "exclude"), _found(names, include, "include")
    candidates = frame.drop(columns=list(keys))
    X, reasons, cautions = choose_features(
        candidates, y, groups, excluded, included, names[0], notes
    )
    blank = X.isna().all(axis=1)
    copies = copied_rows(X, y, groups) & ~blank
    for rows, cause in ((blank, "no value in any feature"), (copies, "an exact copy above them")):
        if rows.any():
            notes.append(_left_out(X.index[rows], cause))
    X, y = X[~blank & ~copies], _classes(y[~blank & ~copies])
    groups = None if groups is None else groups.loc[X.index]
    cautions = patient_cautions(frame.loc[X.index], X, groups, label) + cautions

    columns = pd.DataFrame({"column": names})
    columns["use"] = [uses.get(n) or ("left out" if n in reasons else "feature") for n in names]
    columns["reason"] = [reasons.get(n, "") for n in names]
    columns["missing"] = X.isna().sum().reindex(names, fill_value=0).to_numpy()
    positive, made_with = _positive(y, positive), record.get("settings", {})
    return StudyData(
        X, y, groups, label, group, positive, columns, notes, cautions, name, n_read, made_with
    )


def _check_size(frame: pd.DataFrame) -> None:
    if frame.empty:
        raise ValueError("there are no rows.")
    if len(frame) > MAX_ROWS or frame.shape[1] > MAX_COLUMNS or frame.size > MAX_CELLS:
        raise ValueError(
            f"{len(frame):,} rows by {frame.shape[1]:,} columns is past a study's limit of "
            f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Take a sample "
            "of patients, or remove columns."
        )


def _found(names: list[str], wanted: Sequence[str], option: str) -> set[str]:
    wanted = [wanted] if isinstance(wanted, str) else wanted
    return {find_column(names, str(name), option) for name in wanted}


def _left_out(rows: pd.Index, cause: str) -> str:
    return f"Rows left out for having {cause}: {len(rows):,} (data rows {listed(list(rows + 1))})."


def _classes(labels: pd.Series) -> pd.Series:
    classes = labels.unique().tolist()
    if len(classes) < 2:
        raise ValueError(
            f"a study needs two classes or more, but {labels.name!r} holds only {listed(classes)}."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"column {labels.name!r} has {len(classes):,} different values, past the limit of "
            f"{MAX_CLASSES} classes. Give `label=` the column of classes, or merge some."
        )
    if labels.dtype.kind == "f":  # scikit-learn takes 0.5 for a measurement
        whole = all(float(value).is_integer() for value in classes)
        labels = labels.astype(int if whole else str)
    return pd.Series(labels.tolist(), labels.index, name=labels.name)


def _positive(y: pd.Series, wanted: Any) -> Any:
    if wanted is None:
        return positive_class(np.array(y.tolist()))
    classes = sorted(y.unique().tolist())
    for label in classes:
        spellings = {str(label).casefold(), f"{label}.0"}
        if label == wanted or " ".join(str(wanted).casefold().split()) in spellings:
            return label
    raise ValueError(
        f"there is no class {wanted!r}. Give `positive=` one of {listed(classes, 20)}."
    )
