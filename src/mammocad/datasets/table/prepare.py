"""From a user's table to features, labels and patients, with an account of every decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mammocad.datasets.table.columns import Choice, as_numbers, choose_features, feature_cautions
from mammocad.datasets.table.rows import Rows, Table, find_rows, load_table, naming, settle_classes
from mammocad.datasets.vocabulary import PATIENT, identifies

MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 50_000, 25_000, 10_000_000


@dataclass(repr=False, kw_only=True)
class StudyData(Rows):
    """A table made ready for evaluation.

    Attributes
    ----------
    X, y, groups
        The features, labels and patients of the rows that are used, indexed by their position in
        the table. A feature is a float or a pandas category, and NaN where it is missing. Patients
        are numbers from 0, never the table's own ids, and None if no column tells them.
    frame : DataFrame
        The same rows with all their columns, as they were read.
    label, group : str
        The label's column, and the main one of those that tell the patients.
    identifiers : dict
        For each identifying column, whether it names a "patient", "exam", "image" or "other".
    positive, settled
        The positive class (None: classes are averaged), and whether it is beyond doubt.
    columns : DataFrame
        For each ``column`` of the table its ``use`` (feature, label, patient or left out), the
        ``reason`` for leaving it out, and a feature's ``missing`` cells.
    notes, cautions : list of str
        What was assumed or left out, and what may make the scores too good.
    name, n_read, feature_settings
        The file's name, its number of rows, and how `extract_features` made it, if it did.
    """

    X: pd.DataFrame
    columns: pd.DataFrame

    @property
    def categories(self) -> list[str]:
        """The features that are text."""
        return list(self.X.columns[self.X.dtypes == "category"])


def prepare_table(
    table: Table,
    label: str = "label",
    group: str | None = None,
    *,
    positive: Any = None,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
) -> StudyData:
    """Decide which rows and columns of a table a study may use.

    Parameters
    ----------
    table : path or DataFrame
    label : str
        The column of classes: a name in any letter case, a position from 1, or "last".
    group : str, optional
        The column of patients, or "none" if there is none. By default it is found. Either way,
        rows that share a value in any other identifying column stay together too.
    positive : optional
        The class that scores rise with. By default it is the one named as the disease.
    exclude, include : list of str
        Columns to leave out, and columns to use although a rule would leave them out. A name may
        be a pattern: ``include="meta_*"`` adds the clinical columns of a manifest.

    Examples
    --------
    >>> table = pd.DataFrame({"Patient ID": [7, 7, 8, 9], "record_no": [1, 2, 3, 4]})
    >>> table = table.assign(size=[1.5, None, 2.5, 1.0], label=["Mass", "mass ", "Mass", "normal"])
    >>> data = prepare_table(table)
    >>> list(data.X), data.group, data.positive
    (['size'], 'Patient ID', 'Mass')
    """
    frame, name = load_table(table)
    with naming(name):
        _check_size(frame)
        names = list(frame.columns)
        choice = Choice(names, exclude, include)
        if personal := [name for name in choice.forced if identifies(name) == PATIENT]:
            raise ValueError(f"column {personal[0]!r} names patients, so it cannot be a feature.")
        rows = find_rows(frame, name, label, group, positive, choice.forced)
        candidates = rows.frame.drop(columns=[n for n in (rows.label, rows.group) if n])
        ids = {*rows.identifiers, *_one_to_a_patient(candidates, rows.groups)}
        X, reasons = choose_features(candidates, rows.y, choice, ids, rows.notes)
        rows.leave_out(X.isna().all(axis=1), "no value in any feature")
        rows.leave_out(_copies(X.loc[rows.y.index], rows), "an exact copy above them")
        settle_classes(rows, positive)
    X = X.loc[rows.y.index]
    if rows.groups is None and (alike := _hashes(X).duplicated().sum()):
        rows.cautions.append(
            f"Rows with the same features as an earlier row: {alike:,}. If they are copies, and "
            "not alike by chance, remove them."
        )
    rows.cautions += feature_cautions(X, rows.y, rows.groups, choice.forced)
    uses = {rows.label: "label", rows.group: "patient"}
    columns = pd.DataFrame({"column": names})
    columns["use"] = [uses.get(n) or ("left out" if n in reasons else "feature") for n in names]
    columns["reason"] = [reasons.get(n, "") for n in names]
    columns["missing"] = X.isna().sum().reindex(names, fill_value=0).to_numpy()
    return StudyData(**vars(rows), X=X, columns=columns)


def _check_size(frame: pd.DataFrame) -> None:
    if len(frame) > MAX_ROWS or frame.shape[1] > MAX_COLUMNS or frame.size > MAX_CELLS:
        raise ValueError(
            f"{len(frame):,} rows by {frame.shape[1]:,} columns is past a study's limit of "
            f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Take a sample "
            "of patients, or remove columns."
        )


def _one_to_a_patient(frame: pd.DataFrame, groups: pd.Series | None) -> list[str]:
    """Text that tells most patients apart, as their names do, must not pass for a category."""
    text = frame.select_dtypes(exclude=["number", "bool"])
    if groups is None or text.empty or groups.is_unique:
        return []
    is_fixed = text.groupby(groups).nunique().mean() < 1.5
    names = text.columns[is_fixed & (text.nunique() > max(7, groups.nunique() / 2))]
    return [name for name in names if len(as_numbers(text[name])[1]) > len(text) / 2]


def _hashes(table: pd.DataFrame) -> pd.Series:
    return pd.util.hash_pandas_object(table, index=False)


def _copies(X: pd.DataFrame, rows: Rows) -> pd.Series:
    """Rows that repeat another patient's features and label, unless chance could explain that."""
    content = _hashes(pd.concat([X, rows.y], axis=1))
    copies = content.duplicated()
    if rows.groups is not None:
        copies &= rows.groups != rows.groups.groupby(content).transform("first")
    if not copies.any():
        return copies
    # How many pairs would match as this row does. Gaps and common values, such as the zeros of
    # all rows with no finding, tend to come together, so they are no evidence.
    by_chance = np.full(len(X), len(X) ** 2 / 2)
    for _, column in X.items():
        codes = pd.factorize(column)[0] + 1
        others = np.bincount(codes)[codes] - 1
        is_rare = (codes > 0) & (others <= max(3, len(X) / 10))
        by_chance *= np.where(is_rare, others / len(X), 1)
    return copies & (by_chance < 0.01)
