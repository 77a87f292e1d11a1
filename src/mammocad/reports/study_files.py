"""The files that a study leaves: its tables and its model. None holds a patient's name or id."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mammocad.datasets.table.columns import CONSTANT, EMPTY
from mammocad.datasets.table.prepare import StudyData
from mammocad.evaluation import Evaluation, selection_frequency
from mammocad.evaluation.calibration import fit_calibration, held_out_scores
from mammocad.evaluation.plan import Plan
from mammocad.io.results import save_result
from mammocad.models.model_file import SavedModel, UnsavableModel, as_model, save_model
from mammocad.models.training_range import training_ranges, typical_rows
from mammocad.models.unseen import training_record

TABLES = {
    "scores": "Each method's cross-validated scores, with 95% intervals.",
    "chosen_method": "The kept method's scores, corrected if these scores chose it.",
    "held_out": "Every held-out prediction, by the number of its row in the table.",
    "selected_features": "The share of splits that chose each feature.",
    "columns": "Each column's use, or the reason for leaving it out.",
}
FILES = ("model.skops", *(name + suffix for name in TABLES for suffix in (".csv", ".json")))


def study_model(data: StudyData, plan: Plan, result: Evaluation, kept: str) -> SavedModel:
    """The kept method fitted to all rows, with all that `predict` and `validate` need to know."""
    estimator, columns = plan.fit(kept, data), data.columns
    labels, scores = held_out_scores(result, kept, estimator, data.X, data.y)
    scored = [data.positive] if len(result.classes) == 2 else result.classes
    truth = labels[:, None] == np.array(scored)
    side = None if data.positive is None else scored.index(data.positive)
    held_out = () if side is None else (truth[:, side], scores[:, side])
    settings = {
        "method": kept,
        "chosen_among": [kept] if plan.method else list(plan.methods),
        **{name: getattr(plan, name) for name in ("folds", "repeats", "seed")},
        **{name: getattr(data, name) for name in ("label", "group", "positive")},
        "classes": result.classes,
        "n_rows": len(data.X),
        "columns": columns.column.tolist(),
        "uninformative": columns.column[columns.reason.isin([EMPTY, CONSTANT])].tolist(),
        "feature_settings": data.feature_settings,
        "ranges": training_ranges(data.X),
        "categories": {name: sorted(data.X[name].dropna().unique()) for name in data.categories},
        "calibration": fit_calibration(truth, scores, plan.repeats),
        "training": training_record(data.X, data.ids, *held_out),
    }
    return as_model(estimator, features=data.X.columns)._replace(settings=settings)


def save_study(
    folder: str | Path | None,
    data: StudyData,
    result: Evaluation,
    model: SavedModel,
    expected: pd.DataFrame,
    summary: list[str],
) -> str:
    """Write the tables behind a report and its model, and say what became of the model."""
    if folder is None:
        return "Nothing was saved. Set `output_dir` to keep the model and the tables."
    kept = model.settings["method"]
    fate = (
        f"{kept} is saved as model.skops. Before relying on it, test it on new patients with "
        "`validate`; `predict` applies it to new rows."
    )
    try:
        save_model(model, Path(folder, "model.skops"), probe=typical_rows(data.X))
    except UnsavableModel as error:
        fate, kept = f"{kept} was not saved. {error} `method=` chooses another to save.", None
    held_out = result.predictions.assign(row=data.X.index[result.predictions.row] + 1)
    held_out = held_out.rename(columns={"patient": "group"})  # they are numbers of ours, not ids
    held_out = held_out.drop(columns=["group"] if data.groups is None else [])
    tables = [result.scores, expected, held_out, selection_frequency(result), data.columns]
    about: dict[str, Any] = {"saved_method": kept, "summary": [*summary, fate]}
    about["headline"] = expected.to_dict("index")
    for (name, description), table in zip(TABLES.items(), tables, strict=True):
        save_result(
            table, name, folder, description=description, **about if name == "scores" else {}
        )
    return fate
