"""A cohort's scores by row, breast, patient and subgroup."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mammocad.datasets.table.columns import find_column
from mammocad.datasets.table.rows import Rows
from mammocad.datasets.vocabulary import IMAGE, identifies
from mammocad.evaluation.intervals import compare_auc, score_intervals
from mammocad.io.tables import name_key
from mammocad.io.values import unify_spelling

UNITS = ("rows", "breasts", "patients")
MAX_SUBGROUPS = 20
_SIDE_NAMES = ("side", "laterality", "left_or_right_breast")


@dataclass(repr=False)
class Validation:
    """What `validate` found.

    Attributes
    ----------
    scores : DataFrame
        ``subset``, ``measure``, ``value``, ``low`` and ``high`` (95%). A comparison adds the
        measures ``auc_against`` and ``auc_difference``, and a ``p_value`` for the latter.
    subsets : dict of DataFrame
        For ``rows``, ``breasts``, ``patients`` and each ``column=value``: the ``truth``, ``score``
        and ``patient`` (a number), and any ``probability`` and score to compare ``against``.
    threshold : float or None
        Scores of at least this were called positive.
    record : dict
        What was scored, and with which settings.
    notes, cautions : list of str
        What was assumed or left out, and what may make the scores misleading.
    """

    scores: pd.DataFrame
    subsets: dict[str, pd.DataFrame]
    threshold: float | None
    record: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    def counts(self) -> pd.DataFrame:
        """Each subset's size ``n``, how many of those are ``positive``, and its ``patients``."""
        counts = [(len(t), t["truth"].sum(), t["patient"].nunique()) for t in self.subsets.values()]
        index = pd.Index(list(self.subsets), name="subset")
        return pd.DataFrame(counts, index, ["n", "positive", "patients"])

    def summary(self, digits: int = 2) -> pd.DataFrame:
        """``scores`` for reading: measures by subsets, each cell "estimate (low to high)"."""
        cells = self.scores.assign(cell=[estimate(row, digits) for row in self.scores.itertuples()])
        table = cells.pivot(index="measure", columns="subset", values="cell")
        return table.loc[cells["measure"].unique(), list(self.subsets)]

    def __repr__(self) -> str:
        return self.summary().to_string()


def estimate(row: Any, digits: int = 2) -> str:
    """A row's ``value``, ``low`` and ``high`` as text."""
    if np.isnan(row.value):
        return "–"
    value, low, high = (f"{number:z.{digits}f}" for number in (row.value, row.low, row.high))
    return value if np.isnan(row.low) else f"{value} ({low} to {high})"


def cohort_subsets(
    answers: pd.DataFrame, rows: Rows, by: Sequence[str], side: str | None, pool: str
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """`Validation.subsets` from the rows' ``answers``, and the names of the columns ``by``."""
    frame, names, shown = rows.frame, list(rows.frame.columns), []
    patients = np.arange(len(frame)) if rows.groups is None else rows.groups
    table = answers.loc[frame.index].assign(truth=rows.y == rows.positive, patient=patients)
    subsets = {"rows": table}
    if rows.groups is not None and identifies(rows.group) != IMAGE:
        rules = dict.fromkeys(table, pool) | {"truth": "max", "patient": "first"}
        for unit, within in (("breasts", _sides(rows, side)), ("patients", 0 * patients)):
            if within is not None:
                subsets[unit] = table.groupby([patients, within]).agg(rules).reset_index(drop=True)
    elif side is not None:
        raise ValueError("`side=` pools a patient's views, so it needs `group=` too.")
    for wanted in by:
        name = find_column(names, wanted, "by")
        if name == rows.label or name in rows.identifiers or identifies(name):
            role = "is the label" if name == rows.label else "identifies patients or images"
            raise ValueError(f"column {name!r} {role}, so it cannot be `by=`.")
        shown.append(name if wanted.startswith("meta_") else name.removeprefix("meta_"))
        for value, part in table.groupby(subgroups(unify_spelling(frame[name], rows.notes))):
            subsets[f"{shown[-1]}={value}"] = part
    return subsets, shown


def _sides(rows: Rows, side: str | None) -> pd.Series | None:
    """Each row's side, in one spelling; None if the table does not tell the breasts apart."""
    names = list(rows.frame.columns)
    named = (name for name in names if name_key(name).removeprefix("meta_") in _SIDE_NAMES)
    name = next(named, None) if side is None else find_column(names, side, "side")
    if name is None:
        rows.notes.append("No column gives the side, so breasts are not scored; `side=` names one.")
        return None
    sides = rows.frame[name].astype("string").str.strip().str.upper()
    sides = sides.replace({"LEFT": "L", "RIGHT": "R"})
    if sides.nunique() > 2 or sides.isna().all():
        fault = f"column {name!r} should hold two sides, but has {sides.nunique()} values"
        if side is not None:
            raise ValueError(f"{fault}.")
        rows.notes.append(f"Breasts are not scored: {fault}.")
        return None
    if unknown := sides.isna().sum():
        rows.notes.append(f"Rows with no side in {name!r}, which are in no breast: {unknown:,}.")
    return sides


def subgroups(column: pd.Series) -> pd.Series:
    """Each row's subgroup, as an ordered category. Measurements are cut into thirds.

    Examples
    --------
    >>> subgroups(pd.Series([*range(40, 70), None])).cat.categories.tolist()
    ['40 to 49', '50 to 59', '60 to 69', 'missing']
    """
    if column.dtype.kind in "iuf":
        is_measurement = column.nunique() > MAX_SUBGROUPS
        keys = pd.qcut(column, 3, labels=False, duplicates="drop") if is_measurement else column
        spans = column.groupby(keys).agg(["min", "max"]).itertuples()
        names = {k: _short(a) if a == b else f"{_short(a)} to {_short(b)}" for k, a, b in spans}
    else:
        keys, names = column, {key: str(key) for key in sorted(column.dropna().unique(), key=str)}
    if len(names) > MAX_SUBGROUPS:
        raise ValueError(
            f"`by={column.name}` has {len(names):,} different values, past the limit of "
            f"{MAX_SUBGROUPS} subgroups. Merge some."
        )
    order = list(dict.fromkeys([*names.values(), "missing"]))
    texts = keys.astype(object).map(names).fillna("missing")
    return texts.astype(pd.CategoricalDtype(order)).cat.remove_unused_categories()


def _short(number: float) -> str:
    return f"{number:.4g}" if abs(number) < 1000 else f"{number:.0f}"


def score_subsets(subsets: dict[str, pd.DataFrame], threshold: float | None) -> pd.DataFrame:
    """`score_intervals` of each subset, and `compare_auc` if there is a second score."""
    tables = {}
    for name, rows in subsets.items():
        truth, score, patients = rows["truth"], rows["score"], rows["patient"]
        table = score_intervals(
            truth, score, patients, threshold=threshold, probability=rows.get("probability")
        )
        if "against" in rows:
            table.loc["auc_against"] = score_intervals(truth, rows["against"], patients).loc["auc"]
            table["p_value"] = np.nan
            table.loc["auc_difference"] = (
                compare_auc(truth, score, rows["against"], patients)
                if truth.nunique() == 2
                else np.nan
            )
        tables[name] = table
    return pd.concat(tables, names=["subset"]).reset_index()
