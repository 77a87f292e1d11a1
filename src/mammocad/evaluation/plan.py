"""How much validation a table can bear, and which method is kept."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mammocad.datasets.table.columns import listed
from mammocad.datasets.table.prepare import StudyData
from mammocad.evaluation import BASELINE, Evaluation, fit_with_groups, outer_splits
from mammocad.evaluation.crossval import seeded
from mammocad.evaluation.methods import (
    baseline_methods,
    for_table,
    own_methods,
    study1_methods,
    study2_methods,
)
from mammocad.evaluation.variants import study1_variants
from mammocad.io.tables import name_key
from mammocad.models.forest import BinnedForestClassifier
from mammocad.models.svm import KernelSVC
from mammocad.splits import patient_codes

# Forward selection takes a small training part whole. Of a larger one it searches a sample, among
# the few columns that look strongest on all of its rows.
SEARCH_ROWS = 300
WHOLE_SEARCH, SAMPLED_SEARCH = (100, 10), (20, 5)  # columns, inner folds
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
    own: list[str]  # the names of the user's methods

    @property
    def fits(self) -> dict[str, Any]:
        """``methods`` for `evaluate`, with the ensemble's three members taken from its own fit."""
        study1 = partial(study1_variants, pipeline=self.methods["Ensemble"])
        others = {name: m for name, m in self.methods.items() if name not in study1_methods()}
        return {"MLP, OPF, OPF-knn and Ensemble": study1, **others}

    def fit(self, method: str, data: StudyData, rows: Any = slice(None)) -> Any:
        """One method, fitted to all rows or to those at some positions."""
        groups = None if data.groups is None else data.groups.iloc[rows]
        with threadpool_limits(1, "blas"):  # the same model on any number of cores
            return fit_with_groups(
                self.methods[method], data.X.iloc[rows], data.y.iloc[rows], groups
            )


def plan_study(
    data: StudyData,
    folds: int = 5,
    repeats: int | None = None,
    seed: int = 0,
    method: str | None = None,
    estimators: Any = (),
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
            f"all; got `folds={folds}` and `repeats={repeats}`."
        )
    if not 0 <= seed < 2**32:
        raise ValueError(f"`seed=` must be from 0 to {2**32 - 1}, not {seed}.")
    is_large = len(data.X) * (folds - 1) / folds > SEARCH_ROWS
    columns, inner_folds = SAMPLED_SEARCH if is_large else WHOLE_SEARCH
    inner_folds = min(inner_folds, _fewest_in_training(data, folds, repeats, seed))
    search = {"max_rows": SEARCH_ROWS, "max_columns": columns}
    methods = {
        **study1_methods(random_state=seed),
        **study2_methods(seed, cv=inner_folds, subset_cv=min(5, inner_folds), **search),
        **baseline_methods(seed),
    }
    methods["RBF SVM"].set_params(classify=KernelSVC("rbf"))
    methods["Random forest"].set_params(classify=BinnedForestClassifier(random_state=seed))
    own = {name: seeded(model, seed) for name, model in own_methods(estimators).items()}
    if taken := [name for name in own if name_key(name) in map(name_key, [*methods, BASELINE])]:
        raise ValueError(f"A study has its own {taken[0]!r}. Give your estimator another name.")
    methods = {name: for_table(model, data.categories) for name, model in (methods | own).items()}
    if method is not None:
        known = {name_key(name): name for name in methods}
        if name_key(method) not in known:
            raise ValueError(
                f"There is no method {method!r}. Give `method=` one of {listed(list(methods))}."
            )
        method = known[name_key(method)]
    return Plan(folds, repeats, inner_folds, seed, method, methods, list(own))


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
