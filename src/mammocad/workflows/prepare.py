"""From a user's table to features, labels and patients, with an account of every decision."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mammocad.evaluation.labels import positive_class
from mammocad.io.manifest import GEOMETRY
from mammocad.io.tables import name_key, read_table
from mammocad.io.values import unify_spelling
from mammocad.workflows import columns as judge
from mammocad.workflows.columns import find_column, listed

MAX_ROWS, MAX_COLUMNS, MAX_CELLS, MAX_CLASSES = 50_000, 25_000, 10_000_000, 20

Table = str | Path | pd.DataFrame

# In order of preference. The last two are used only if rows share their values.
_PATIENT_NAMES = (
    "patient",
    "(meta)?(patient|subject|participant)(id|no|nr|num|number|code|#)|pid|patid|mrn",
    "(meta)?(patients?|subject|participant)(name)?",
    "(meta)?(case|study|exam)?(id|no|number)|(meta)?case",
    "(meta)?(image|film|file)(id|name|path|filepath)?",
)
_UNKNOWN = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A")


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

    label = find_column(names, label, "--label")
    group = (
        _patient_column(frame, label)
        if group is None
        else find_column(names, str(group), "--group")
    )
    if group == label:
        raise ValueError(f"column {label!r} cannot be both the label and the patient.")
    keys = {column: _cleaned(frame[column], notes) for column in (label, group) if column}
    for column, role in ((label, "label"), (group, "patient")):
        if column and (unknown := keys[column].loc[frame.index].isna()).any():
            if unknown.all():
                raise ValueError(f"the {role} column {column!r} is empty. Fill it in.")
            notes.append(_left_out(frame.index[unknown], f"no {role} in {column!r}"))
            frame = frame[~unknown]
    y = _classes(keys[label].loc[frame.index])
    groups = keys[group].loc[frame.index] if group else None

    uses = {label: "label", group: "patient"}
    excluded, included = _found(names, exclude, "--exclude"), _found(names, include, "--include")
    candidates = frame.drop(columns=list(keys))
    X, reasons, cautions = _features(candidates, y, groups, excluded, included, names[0], notes)
    if (blank := X.isna().all(axis=1)).any():
        notes.append(_left_out(X.index[blank], "no value in any feature"))
        X, y = X[~blank], _classes(y[~blank])
        groups = None if groups is None else groups[~blank]
    cautions = _patient_cautions(frame.loc[X.index], X, groups, label) + cautions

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


def _letters(name: object) -> str:
    return re.sub(r"[_.]", "", name_key(name))


def _patient_column(frame: pd.DataFrame, label: str) -> str | None:
    keys = {name: _letters(name) for name in frame if name != label}
    for rank, pattern in enumerate(_PATIENT_NAMES):
        for name in (name for name, key in keys.items() if re.fullmatch(pattern, key)):
            ids = _cleaned(frame[name], [])
            if ids.notna().any() if rank < 3 else 10 <= ids.nunique() < len(ids) == ids.count():
                return name
    return None


def _cleaned(column: pd.Series, notes: list[str]) -> pd.Series:
    """Labels or ids with one spelling each, and NaN where they are unknown."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype("string").str.replace(r"\s+", " ", regex=True).str.strip()
    return unify_spelling(text.mask(text.isin(_UNKNOWN)), notes)


def _classes(labels: pd.Series) -> pd.Series:
    classes = labels.unique().tolist()
    if len(classes) < 2:
        raise ValueError(
            f"a study needs two classes or more, but {labels.name!r} holds only {listed(classes)}."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"column {labels.name!r} has {len(classes):,} different values, past the limit of "
            f"{MAX_CLASSES} classes. Give --label the column of classes, or merge some."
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
    raise ValueError(f"there is no class {wanted!r}. Give --positive one of {listed(classes, 20)}.")


def _features(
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
        values, strays = judge.as_numbers(column)
        if len(strays):
            is_id = judge.has_id_name(name)
            if name in included or (not is_id and judge.is_mostly_numbers(values, strays)):
                raise ValueError(f"{judge.stray_cell(name, strays)}, or --exclude the column.")
            reasons[name] = "an identifier" if is_id else "text or dates"
            continue
        if (too_large := np.abs(values) > judge.LARGEST).any():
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
    if ids := [name for name in unchecked if judge.could_be_id(features[name], patients)]:
        cautions.append(
            f"Used as features, but with a different whole number for every row or patient, as "
            f"identifiers have: {listed(ids)}. If they are identifiers, --exclude them."
        )
    if perfect := [name for name in features if judge.separates(features[name], labels)]:
        cautions.append(
            f"Used as features, though each alone separates the classes perfectly: "
            f"{listed(perfect)}. If they were derived from the label, --exclude them."
        )
    return pd.DataFrame(features, frame.index), reasons, cautions


def _objection(
    name: str, values: judge.Floats, labels: judge.Codes, forced: bool, is_first: bool
) -> str | None:
    gaps = np.isnan(values)
    if gaps.all():
        return judge.EMPTY
    if np.ptp(values[~gaps]) == 0:
        return judge.CONSTANT
    if forced:
        return None
    if judge.looks_like_id(name, values, is_first):
        return "an identifier"
    if judge.restates(values, labels):
        return "restates the label"
    if gaps.any() and judge.restates(gaps.astype(float), labels):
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


def _patient_cautions(
    frame: pd.DataFrame, X: pd.DataFrame, groups: pd.Series | None, label: str
) -> list[str]:
    if groups is None:
        cautions = [
            "No patient column was found, so rows were taken as independent. If a patient has "
            "several rows, the scores are too good: name her column with --group."
        ]
        if copies := pd.util.hash_pandas_object(X, index=False).duplicated().sum():
            cautions.append(
                f"Rows with the same features as an earlier row: {copies:,}. If they are copies, "
                "and not alike by chance, remove them."
            )
        return cautions
    patient = _patient_column(frame, label)
    if patient and groups.groupby(_cleaned(frame[patient], [])).nunique().max() > 1:
        return [
            f"Rows were grouped by {groups.name!r}, which lets rows with the same {patient!r} fall "
            "on both sides of a split."
        ]
    if re.fullmatch(_PATIENT_NAMES[-1], _letters(groups.name)):
        return [
            "No patient column was found, so images were taken as independent, each with its rows "
            "kept together. If a patient has several images, the scores are too good."
        ]
    has_images = "image" in frame and frame["image"].notna().all()
    if groups.is_unique or (has_images and frame["image"].groupby(groups).nunique().max() == 1):
        return [
            f"Every {'image' if has_images else 'row'} has its own id in {groups.name!r}. If one "
            "patient has several ids, such as one for each view, the scores are too good: "
            "`mammocad features --patient-pattern` extracts the patient."
        ]
    return []
