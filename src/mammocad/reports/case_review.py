"""A page of a study's worst errors. Cases go by row number, as a file's name may be an id."""

import warnings
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.datasets.batch import map_films
from mammocad.datasets.films import read_films
from mammocad.datasets.table.prepare import StudyData
from mammocad.evaluation import Evaluation
from mammocad.evaluation.errors import feature_pushes, worst_errors
from mammocad.evaluation.plan import Plan
from mammocad.models.model_file import SavedModel
from mammocad.plots.cases import Case, case_figure, cut_cases
from mammocad.reports.blocks import html
from mammocad.reports.inline import image_tag
from mammocad.reports.pages import markdown_html, page

_PLACE = r"^(meta_)?(image|x|y|radius|width|height|mask|resize_mask|spacing_[xy]_mm)$"
_INTRODUCTION = """# Case review

Made by mammocad. For research, not for diagnosis.

These are the errors that the kept method was surest of, each made by a model that had not seen the
patient. Look for what they share: a misplaced ROI, a wrong label, dense tissue, a kind of mass.

The outline is the row's mask or, if it has none, the one that the mass descriptors follow. A
feature's **push** is how much the score of the wrong class falls when that feature alone is set to
its typical value in the training rows. It explains the model, not the disease.

Only the breast is drawn, and rows are counted from 1 in the study's table. Writing that lies over
the breast itself cannot be removed, so look before you share this page.
"""


def read_cases(data: StudyData, rows: Any, images: str | Path) -> dict[int, Case]:
    """The pictures of the rows at these positions, read as they were for measuring."""
    if "image" not in data.frame:
        raise ValueError(f"`images=` needs a column 'image', and {data.name} has none.")
    places = data.frame.iloc[rows].filter(regex=_PLACE).reset_index(drop=True)
    places = places.rename(columns=lambda name: name.removeprefix("meta_"))
    places = places.loc[:, ~places.columns.duplicated()]  # a feature may be named like a place
    how = data.feature_settings
    batch = read_films(places, images, how.get("spacing"))
    cases = map_films(cut_cases, batch, by_row=True, bits=how.get("bits"), window=how.get("window"))
    return {rows[film.findings[0].row]: case for film, case in cases}


def review_page(
    data: StudyData, plan: Plan, result: Evaluation, model: SavedModel, images: str | Path
) -> str:
    """The worst errors of each class, with their pictures and the features that misled."""
    errors, method = worst_errors(result, model, data.X, data.y), model.settings["method"]
    parts, cases = [markdown_html(_INTRODUCTION)], {}
    try:
        cases = read_cases(data, errors.row.tolist(), images) if len(errors) else {}
    except ValueError as error:  # the study itself is done, and must not be lost
        warnings.warn(str(error), stacklevel=2)
    trains = {split: result.folds[split][0] for split in errors.split}
    fitted = {split: plan.fit(method, data, train) for split, train in trains.items()}
    for number, (label, rows) in enumerate(errors.groupby("label")):
        parts.append(f'<h2 id="class-{number}">Errors on class {escape(str(label))}</h2>')
        for case in rows.to_dict("records"):
            row, split = case["row"], case["split"]
            seen = data.X.iloc[trains[split]]
            pushes = feature_pushes(fitted[split], data.X.iloc[[row]], seen, case["prediction"])
            parts += [f"<h3>Row {data.X.index[row] + 1}</h3>", _describe(case, method)]
            alt = f"The image of a case of class {label}, which was taken for {case['prediction']}."
            parts.append(
                image_tag(case_figure(cases[row]), alt)
                if row in cases
                else html("Its image could not be read.")
            )
            pushes = pushes[pushes.push > 0].head(4).map(_short)
            parts.append(html(pushes if len(pushes) else "No feature alone moved its score."))
    return page("\n".join([*parts, html(f"{method} made no error.") * errors.empty]))


def _describe(case: dict[Any, Any], method: str) -> str:
    return html(
        f"{method} took it for {case['prediction']!r}, and gave {case['label']!r} a probability "
        f"of {case['probability']:.2f}."
    )


def _short(value: Any) -> str:
    return "missing" if pd.isna(value) else f"{value:.3g}" if isinstance(value, float) else value
