"""The rows of a user's table: each one's class and patient, and which cannot be used."""

from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mammocad.datasets.table.columns import find_column, listed
from mammocad.datasets.table.identifiers import id_values, link_rows
from mammocad.datasets.vocabulary import names_settle, positive_class
from mammocad.io.tables import read_table
from mammocad.io.values import is_missing, unify_spelling

MAX_CLASSES = 20

Table: TypeAlias = str | Path | pd.DataFrame


@dataclass(repr=False)
class Rows:
    """The usable rows of a table. `StudyData` describes the attributes."""

    frame: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    label: str
    group: str | None
    identifiers: dict[str, str]
    notes: list[str]
    cautions: list[str]
    name: str
    n_read: int
    feature_settings: dict[str, Any]
    positive: Any = None
    settled: bool = False

    @property
    def ids(self) -> dict[str, set[str]]:
        """The rows' ids by kind, to hash and to compare, but never to show."""
        return id_values(self.frame, self.identifiers)

    def leave_out(self, rows: pd.Series, cause: str) -> None:
        """Drop the marked rows, with a note that gives their numbers."""
        if rows.any():
            numbers = listed(list(self.frame.index[rows] + 1))
            self.notes.append(
                f"Rows left out for having {cause}: {rows.sum():,} (data rows {numbers})."
            )
            self.frame, self.y = self.frame[~rows], self.y[~rows]
            self.groups = None if self.groups is None else self.groups[~rows]


def load_table(table: Table) -> tuple[pd.DataFrame, str]:
    """A file or a DataFrame with text for column names and rows counted from 0, and its name."""
    name = "the table"
    if not isinstance(table, pd.DataFrame):
        table, name = read_table(table), Path(table).name
    frame = table.reset_index(drop=not any(table.index.names)).rename(columns=str)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"More than one column is named {repeated!r}. Rename one.")
    for column in frame.columns[frame.dtypes == np.object_]:  # cells may hold lists or arrays
        if not all(isinstance(cell, Hashable) for cell in frame[column]):
            frame[column] = frame[column].map(str, na_action="ignore")
    return frame, name


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Begin an error's message with the table's name."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {name}, {error}") from None


def find_rows(
    frame: pd.DataFrame,
    name: str,
    label: str = "label",
    group: str | None = None,
    positive: Any = None,
    skip: Collection[str] = (),
) -> Rows:
    """Keep the rows that have a class and a patient. No column in ``skip`` is taken for an id.

    Examples
    --------
    >>> rows = find_rows(pd.DataFrame({"MRN": ["7", "007", "8"], "label": ["+", "-", "-"]}), "a")
    >>> rows.groups.tolist(), rows.positive
    ([0, 0, 1], '+')
    """
    if frame.empty:
        raise ValueError("there are no rows.")
    record, notes = frame.attrs.get("record", {}), list(frame.attrs.get("notes", []))
    if "failures" in frame.attrs:  # the notes of `extract_features` name images
        notes = []
    if failures := record.get("failures") or frame.attrs.get("failures"):
        notes.append(f"Images or ROIs that could not be measured, and are absent: {len(failures)}.")
    frame = pd.DataFrame(frame)  # without attrs, which pandas copies for every column taken
    label = find_column(list(frame.columns), str(label), "label")
    y = _labels(frame[label], notes)
    groups, identifiers, cautions = link_rows(frame, notes, skip, group, label)
    group, settings = None if groups is None else groups.name, record.get("settings", {})
    rows = Rows(
        frame, y, groups, label, group, identifiers, notes, cautions, name, len(frame), settings
    )
    rows.leave_out(y.isna(), f"no label in {label!r}")
    if rows.groups is not None:
        rows.leave_out(rows.groups.isna(), f"no patient in {rows.group!r}")
        rows.groups = rows.groups.astype(np.int64)
    settle_classes(rows, positive)
    return rows


def settle_classes(rows: Rows, positive: Any) -> None:
    """Check the classes of the rows that are left, and find the positive one."""
    y, classes = rows.y, rows.y.unique().tolist()
    if len(classes) < 2:
        raise ValueError(
            f"two classes or more are needed, but {y.name!r} holds only {listed(classes)}."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"column {y.name!r} has {len(classes):,} different values, past the limit of "
            f"{MAX_CLASSES} classes. Give `label=` the column of classes, or merge some."
        )
    if y.dtype.kind == "f":  # scikit-learn takes 0.5 for a measurement
        y = y.astype(int if all(float(value).is_integer() for value in classes) else str)
    rows.y = pd.Series(y.tolist(), y.index, name=y.name)
    classes = sorted(rows.y.unique().tolist())
    rows.settled = positive is not None or names_settle(classes)
    rows.positive = positive_class(classes) if positive is None else _named(classes, positive)


def _labels(column: pd.Series, notes: list[str]) -> pd.Series:
    """Labels with one spelling each, and NaN where they are unknown."""
    if not pd.api.types.is_numeric_dtype(column):
        text = column.astype("string").str.normalize("NFC").str.split().str.join(" ")
        column = unify_spelling(text.mask(text.fillna("").map(is_missing)), notes)
    if column.isna().all():
        raise ValueError(f"the label column {column.name!r} is empty. Fill it in.")
    return column


def _named(classes: list[Any], wanted: Any) -> Any:
    for label in classes:
        spellings = {str(label).casefold(), f"{label}.0"}
        if label == wanted or " ".join(str(wanted).casefold().split()) in spellings:
            return label
    raise ValueError(
        f"there is no class {wanted!r}. Give `positive=` one of {listed(classes, MAX_CLASSES)}."
    )
