"""How much validation a table can bear, and which method is kept."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mammocad.datasets.table.columns import listed
from mammocad.datasets.table.prepare import StudyData
from mammocad.evaluation import BASELINE, Evaluation, outer_splits
from mammocad.evaluation.methods import baseline_methods, study1_methods, study2_methods
from mammocad.io.tables import name_key
from mammocad.splits import patient_codes

SEARCH_ROWS, SEARCH_COLUMNS = 300, 100
MAX_SPLITS = 1000
_REPEATS_UP_TO = {250: 5, 1000: 3, 5000: 2}  # rows: repeats
_FEWEST_TO_TRAIN = 4  # patients of a class: 5 neighbours must be left in every inner fold


class Plan(NamedTuple):
    """The settings of a study, and its unfitted pipelines by name."""

    folds: int
    repeats: int
    inner_folds: int
    seed: int
    method: str | None
    methods: dict[str, Any]


def plan_study(
    data: StudyData,
    folds: int = 5,
    repeats: int | None = None,
    seed: int = 0,
    method: str | None = None,
) -> Plan:
    """Check the settings against the table, and fill in those that depend on its size.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mammocad.datasets.table.prepare import prepare_table
    >>> plan = plan_study(prepare_table(load_wine(as_frame=True).frame, "target"))
    >>> plan.folds, plan.repeats, len(plan.methods)
    (5, 5, 8)
    """
    if repeats is None:  # a large table's score hardly depends on how it is split
        repeats = next((n for rows, n in _REPEATS_UP_TO.items() if len(data.X) <= rows), 1)
    if folds < 2 or repeats < 1 or folds * repeats > MAX_SPLITS:
        raise ValueError(
            f"A study takes at least 2 folds and 1 repeat, and at most {MAX_SPLITS:,} splits in "
            f"all; got {folds} folds and {repeats} repeats."
        )
    if not 0 <= seed < 2**32:
        raise ValueError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    inner_folds = min(10, _fewest_in_training(data, folds, repeats, seed))
    search = {"max_rows": SEARCH_ROWS, "max_columns": SEARCH_COLUMNS}
    methods = {
        **study1_methods(random_state=seed),
        **study2_methods(seed, cv=inner_folds, subset_cv=min(5, inner_folds), **search),
        **baseline_methods(seed),
    }
    if method is not None:
        known = {name_key(name): name for name in methods}
        if name_key(method) not in known:
            raise ValueError(f"There is no method {method!r}. Choose from {listed(list(methods))}.")
        method = known[name_key(method)]
    return Plan(folds, repeats, inner_folds, seed, method, methods)


def best_method(result: Evaluation) -> str:
    """The method of highest balanced accuracy; AUC settles a tie."""
    scores = result.scores[result.scores.method != BASELINE].round(9)
    ranked = scores.sort_values(["balanced_accuracy", "auc"], ascending=False, kind="stable")
    return str(ranked.method.iloc[0])


def _fewest_in_training(data: StudyData, folds: int, repeats: int, seed: int) -> int:
    """The fewest patients that any class has in any training part."""
    patients = pd.Series(patient_codes(data.groups, len(data.y)))
    labels = np.array(data.y.tolist())
    counts = patients.groupby(labels).nunique()
    needed = max(folds, math.ceil(_FEWEST_TO_TRAIN * folds / (folds - 1)))
    if counts.min() >= needed:
        splits = outer_splits(labels, data.groups, folds, repeats, random_state=seed)
        fewest = min(patients[rows].groupby(labels[rows]).nunique().min() for rows, _ in splits)
        if fewest >= _FEWEST_TO_TRAIN:
            return int(fewest)
        needed = counts.min() + _FEWEST_TO_TRAIN - fewest  # uneven patients make uneven folds
    unit = "rows" if data.groups is None else "patients"
    short = ", ".join(f"{label!r} has {n}" for label, n in counts[counts < needed].items())
    raise ValueError(
        f"In {data.name}, {folds} folds with inner folds need at least {needed} {unit} in each "
        f"class, but {short}. Add {unit}, or correct, merge or remove the rare labels."
    )
