"""Which rows of a table belong together: those that share a value in any identifying column."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mammocad.arrays import Ints
from mammocad.datasets.mias import patient_of
from mammocad.datasets.table import clues
from mammocad.datasets.table.columns import are_whole, find_column, listed
from mammocad.datasets.vocabulary import (
    EXAM,
    IMAGE,
    OTHER,
    PATIENT,
    ROW,
    id_keys,
    identifies,
    is_bookkeeping,
    is_impersonal,
)
from mammocad.io.pseudonyms import check_one_key, pseudonym_keys

_ASK = "Give `group=` the column of patients, or `group=none` if there is none."
_SIDE_OR_VIEW = re.compile(
    r"(?i)(?:(?<![a-z0-9])|(?<=\d)(?=(?:[lr]|left|right)?(?:cc|mlo)|[lr]\b))"
    r"((l|r|left|right)[ _.-]?(cc|mlo)?|cc|mlo)(?![a-z0-9])"
)


class Links(NamedTuple):
    """How the rows of a table belong together.

    ``groups`` numbers each row's patient from 0, and is NaN where the patient column leaves that
    open. It is None if nothing joins any rows or names a patient. Its name is that of the main
    column. ``columns`` says what each identifying column identifies.
    """

    groups: pd.Series | None
    columns: dict[str, str]
    cautions: list[str]


def link_rows(
    frame: pd.DataFrame,
    notes: list[str],
    skip: Collection[str] = (),
    group: str | None = None,
    label: str | None = None,
) -> Links:
    """Join the rows that share an id, directly or through other rows.

    Columns are told by their names and their values; ``label`` and those in ``skip`` are passed
    over. One that only might identify is an error, unless ``group`` names the patients' column or
    is "none".

    Examples
    --------
    >>> ids = {"patient": ["P1", "p 01", "P2", "P3"], "exam_id": [1, 2, 2, 3]}
    >>> link_rows(pd.DataFrame(ids), []).groups.tolist()
    [0, 0, 0, 1]
    """
    frame = pd.DataFrame(frame).rename(columns=str)  # without attrs, which each column would copy
    kinds = {name: identifies(name) for name in frame if name != label and name not in skip}
    # A saved row index starts again where tables were joined, so only its values can tell.
    kinds |= {name: None for name in kinds if kinds[name] == ROW}
    main = _patient_column(frame, [name for name in kinds if kinds[name] == PATIENT], group)
    if main is not None and main == label:
        raise ValueError(f"column {label!r} cannot be both the label and the patient.")
    if main is not None:
        kinds[main] = PATIENT
    codes = _candidates(frame, kinds)
    each_row = np.arange(len(frame))
    groups = each_row if main is None else _joined(each_row, codes[main])
    # Patient ids settle the matter, unless each image has its own: they may then differ by view.
    images = [codes[name].max() + 1 for name in codes if kinds[name] == IMAGE]
    nearly_all = 0.95 * min(images, default=len(frame))
    is_settled = groups.max() + 1 < nearly_all and main is not None

    columns, joining, unclear, cautions = {} if main is None else {main: PATIENT}, [], [], []
    for name in sorted(codes.keys() - {main}, key=lambda name: (kinds[name] != PATIENT, name)):
        kind, n_values, n_groups = kinds[name], codes[name].max() + 1, groups.max() + 1
        if kind != PATIENT and is_settled and n_values < n_groups / 5:
            continue  # far coarser than the patients: a site, or each patient's first lesion
        fewest = max(clues.FEWEST_IDS, 0 if main is None else n_groups / 8)
        if kind is None and not (n_values >= fewest and clues.is_id(frame[name])):
            unclear.append(name)
        elif (joined := _joined_unless_lump(groups, codes[name])) is not None:
            joining += [name] if joined.max() < groups.max() else []
            groups, columns[name] = joined, kind or OTHER
        elif kind == PATIENT and group is None:
            raise ValueError(f"columns {main!r} and {name!r} disagree about the patients. {_ASK}")
        elif kind == PATIENT:
            cautions.append(
                f"Rows were grouped by {main!r}, which lets rows with the same {name!r} fall on "
                "both sides of a split."
            )
    cut: list[str] = []
    for name, kind in columns.items():
        if frame[name].dtype.kind == "O" and (kind == PATIENT or not is_settled):
            stems = _codes(_stems(frame[name], kind))
            is_fine = stems.max() + 1 >= max(
                clues.FEWEST_IDS * (kind != PATIENT), groups.max() / 10
            )
            joined = _joined_unless_lump(groups, stems) if is_fine else None
            if joined is not None and joined.max() < groups.max():
                groups, cut = joined, [*cut, name]
    if group is None:
        # Patient ids may really be those of exams. A truer id then has one value in each.
        doubts = {n: codes[n] for n in unclear if not is_bookkeeping(n)}
        doubts = {n: c for n, c in doubts.items() if not is_settled or _is_fixed(c, groups)}
        if main is not None:  # many patients are seen on one day
            doubts = {n: c for n, c in doubts.items() if not _is_visit_date(frame[n])}
        _refuse_doubt(frame, doubts, groups, label)
    for name in columns:
        if name == main or (main is None and group is None and columns[name] != IMAGE):
            _refuse_ditto(name, codes[name], groups)
    patients = [name for name in columns if columns[name] == PATIENT]
    check_one_key(*(frame[name].unique() for name in patients))

    coarsest = main or min(joining + cut, key=lambda name: codes[name].max(), default=None)
    if cut:
        notes.append(f"Rows stay together if {listed(cut)} shows them to be views of one patient.")
    if main is None and cut:
        cautions.append(f"No column is named as the patients'. They were told by {listed(cut)}.")
    elif main is None or groups.max() + 1 >= nearly_all:
        cautions.append(_doubt(coarsest, main is not None, bool(images)))
    if coarsest is None:
        return Links(None, columns, cautions)
    others = listed([name for name in joining if name != coarsest])
    if others and groups.max() < _joined(each_row, codes[coarsest]).max():
        notes.append(f"Rows that share a value in {others} stay together too.")
    numbers = pd.Series(groups, frame.index, name=coarsest)
    if main is not None:  # a row with no patient may be anyone's
        known = np.any([codes[name] >= 0 for name in patients], axis=0)
        numbers = numbers.where(np.isin(groups, groups[known]))
    return Links(numbers, columns, cautions)


def id_values(frame: pd.DataFrame, columns: Mapping[str, str]) -> dict[str, set[str]]:
    """The ids in `Links.columns`, by kind and in one spelling, to compare with another table's.

    Short numbers count only for patients, since any table may number its rows from 1.
    """
    values: dict[str, set[str]] = {kind: set() for kind in (PATIENT, EXAM, IMAGE, OTHER)}
    for name, kind in columns.items():
        ids = frame[name].dropna().drop_duplicates()
        is_ours = [bool(pseudonym_keys([value])) for value in ids]  # kept whole, with their key
        stems = _stems(ids, kind) if kind == PATIENT else ids
        keys = set(id_keys(stems).mask(is_ours, ids).dropna())
        values[kind] |= {k for k in keys if kind == PATIENT or not k.isdigit() or len(k) > 5}
    return values


def _patient_column(frame: pd.DataFrame, named: list[str], group: str | None) -> str | None:
    """The column that was asked for, or else the first that is named as the patients'."""
    asked = group is not None and (str(group).lower() != "none" or group in frame)
    if asked:
        named = [find_column(list(frame.columns), str(group), "group")]
    named = sorted(named, key=lambda name: name != "patient")
    counts = {name: id_keys(frame[name]).nunique() for name in named}
    if usable := [name for name in named if counts[name] > 1]:
        return usable[0]
    for name in named if asked or (group is None and len(frame) > 1) else []:
        if counts[name]:
            value = frame[name][id_keys(frame[name]).notna()].tolist()[0]
            raise ValueError(f"the patient column {name!r} has one value, {value!r}. {_ASK}")
        if asked:
            raise ValueError(f"the patient column {name!r} is empty. Fill it in.")
    return None


def _codes(column: pd.Series) -> Ints:
    """A number for each different id, in sorted order, and -1 for an unknown one."""
    keys = column if pd.api.types.is_numeric_dtype(column) else id_keys(column)
    return np.asarray(pd.factorize(keys, sort=True)[0], np.int64)


def _stems(ids: pd.Series, kind: str) -> pd.Series:
    """What the views of a patient share: P7 of P7_LEFT_CC_1, or the folder of P7/1.png."""

    def stem(text: str) -> str:
        if found := _SIDE_OR_VIEW.search(text):
            start = text[: found.start()]
            return start if re.search(r"\d", start) else _SIDE_OR_VIEW.sub("", text)
        folder = re.sub(r"[/\\][^/\\]*$", "", text) if kind == IMAGE else text
        return str(patient_of(text) or folder)

    return ids.map({value: stem(str(value)) for value in ids.dropna().unique()})


def _is_visit_date(column: pd.Series) -> bool:
    is_birth = re.search("(?i)birth|dob|geb|na[ic]", str(column.name))
    return column.dtype.kind not in "iuf" and not is_birth and clues.most_match(column, clues.DATE)


def _is_fixed(codes: Ints, groups: Ints) -> bool:
    """Whether all rows of a group have one code."""
    return len(np.unique(groups * (codes.max() + 2) + codes)) == groups.max() + 1


def _candidates(frame: pd.DataFrame, kinds: dict[str, str | None]) -> dict[str, Ints]:
    """The codes of each column that neither its name nor its values rule out."""
    candidates = {}
    for name, kind in kinds.items():
        column = frame[name]
        is_fractional = column.dtype.kind == "f" and not are_whole(
            column.to_numpy(float, na_value=0)
        )
        if kind not in (PATIENT, EXAM) and (is_fractional or is_impersonal(name)):
            continue
        if clues.is_fine(codes := _codes(column)) or kind == PATIENT:
            candidates[name] = codes
    return candidates


def _joined(groups: Ints, codes: Ints) -> Ints:
    """The connected parts of a graph that ties each row's group to its code."""
    n_groups, known = groups.max() + 1, codes >= 0
    ties = (np.ones(known.sum()), (groups[known], n_groups + codes[known]))
    graph = coo_array(ties, shape=(n_groups + codes.max() + 1,) * 2)
    parts = connected_components(graph, directed=False)[1]
    return np.asarray(pd.factorize(parts[groups])[0], np.int64)


def _joined_unless_lump(groups: Ints, codes: Ints) -> Ints | None:
    """Join, unless that makes one lump of the table, as a count within each patient does."""
    counts = np.bincount(codes + 1)[codes + 1]
    # A value such as 0 or "anonymous" in a large share of the rows is nobody's id.
    is_id = (codes >= 0) & (counts <= max(0.2 * len(codes), 10))
    joined = _joined(groups, np.where(is_id, codes, -1))
    before = max(np.bincount(groups).max(), counts[is_id].max(initial=0))
    return None if np.bincount(joined).max() > max(len(joined) / 3, 2 * before) else joined


def _refuse_doubt(
    frame: pd.DataFrame, unclear: dict[str, Ints], groups: Ints, label: str | None
) -> None:
    """Stop at a column that may join rows which nothing else has joined."""
    if not unclear:
        return
    is_first = ~pd.Series(groups).duplicated().to_numpy()
    if frame.shape[1] > 3:  # exact copies are dealt with later, and prove nothing here
        is_first &= ~pd.util.hash_pandas_object(frame, index=False).duplicated().to_numpy()
    measured = frame.select_dtypes("number").drop(columns=label or [], errors="ignore").iloc[:, :30]
    ranks = measured.rank(pct=True).fillna(0.5).to_numpy(float)
    classes = [] if label is None else [pd.factorize(frame[label])[0][:, None]]
    for name, codes in unclear.items():
        rows = np.flatnonzero(is_first & (codes >= 0))
        others = (block[rows] for block in [ranks[:, measured.columns != name], *classes])
        if clues.may_be_id(frame[name].array[rows], codes[rows], others):
            raise ValueError(
                f"column {name!r} may identify patients or exams, to judge by how its values "
                f"repeat. {_ASK}"
            )


def _refuse_ditto(name: str, codes: Ints, groups: Ints) -> None:
    """Merged cells that were saved as CSV leave each id in the first of its rows only."""
    known = codes >= 0
    if known[0] and known.sum() == codes.max() + 1 and np.isin(groups, groups[known]).mean() <= 0.8:
        raise ValueError(
            f"column {name!r} gives each id once and is empty in {np.sum(~known):,} rows "
            "between, as when cells were merged. Fill in every row's id, or remove those rows."
        )


def _doubt(name: str | None, is_patient: bool, has_images: bool) -> str:
    """Why one patient might still be on both sides of a split."""
    if is_patient:
        return (
            f"Every {'image' if has_images else 'row'} has its own id in {name!r}, or nearly. If "
            "one patient has several ids, such as one for each view, the scores are too good: "
            "`patient_pattern=` extracts the patient when the features are measured."
        )
    unit = "rows" if name is None else "images" if identifies(name) == IMAGE else "of them"
    taken = f"the values of {name!r}" if unit == "of them" else unit
    return (
        f"No column is named as the patients', so {taken} were taken as independent. If a patient "
        f"has several {unit}, the scores are too good: name the column of patients with `group=`."
    )
