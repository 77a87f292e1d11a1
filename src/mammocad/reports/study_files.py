"""The files that a study leaves: its tables and its model."""

from pathlib import Path
from typing import Any

from mammocad.datasets.table import columns as judge
from mammocad.datasets.table.prepare import StudyData
from mammocad.evaluation import Evaluation, selection_frequency
from mammocad.evaluation.plan import Plan
from mammocad.io.results import save_result
from mammocad.models.model_file import save_model


def save_study(
    folder: str | Path,
    data: StudyData,
    plan: Plan,
    result: Evaluation,
    kept: str,
    model: Any,
    summary: list[str],
) -> None:
    """Write the tables behind a report, and the kept method's model."""
    held_out = result.predictions.assign(row=data.X.index[result.predictions.row] + 1)
    if data.groups is None:
        held_out = held_out.drop(columns="patient")
    save_result(result.scores, "scores", folder, saved_method=kept, summary=summary)
    save_result(held_out, "held_out", folder)
    save_result(selection_frequency(result), "selected_features", folder)
    save_result(data.columns, "columns", folder)
    settings = {"folds": plan.folds, "repeats": plan.repeats, "seed": plan.seed, "method": kept}
    settings["chosen_among"] = [kept] if plan.method else list(plan.methods)
    save_study_model(model, data, Path(folder, "model.skops"), **settings)


def save_study_model(estimator: Any, data: StudyData, path: str | Path, **settings: Any) -> None:
    """Save a classifier that was fitted to ``data``, with what `predict` needs to know."""
    columns = data.columns
    uninformative = columns.column[columns.reason.isin([judge.EMPTY, judge.CONSTANT])]
    settings |= {
        "label": data.label,
        "group": data.group,
        "classes": estimator.classes_.tolist(),
        "positive": data.positive,
        "n_rows": len(data.X),
        "columns": columns.column.tolist(),
        "uninformative": uninformative.tolist(),
        "feature_settings": data.feature_settings,
    }
    probe = data.X.quantile([0.25, 0.5, 0.75])  # typical rows that are no patient's
    save_model(estimator, path, features=data.X.columns, settings=settings, probe=probe)
