"""Applying a model to new rows."""

from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.datasets.table.matching import match_columns
from mammocad.datasets.table.rows import naming
from mammocad.evaluation.answers import answers_for, beside
from mammocad.io.output import check_output
from mammocad.io.results import save_table
from mammocad.models.model_file import as_model, model_features
from mammocad.workflows.measured import measured_table


def predict(
    model: Any,
    table: Any,
    output: str | Path | None = None,
    *,
    positive: Any = None,
    images: str | Path | None = None,
    spacing: float | tuple[float, float] | None = None,
) -> pd.DataFrame:
    """Classify the rows of a table.

    Parameters
    ----------
    model : path, the result of `load_model`, or any fitted scikit-learn classifier
    table : path, DataFrame or array
        Features are matched by name, in any order; those of an array by position. A manifest of
        images is first measured as the model's training images were.
    output : path, optional
        A CSV file to write.
    positive : label, optional
        The class to score, if the model does not say; by default the one that `evaluate` takes.
    images, spacing : optional
        For a manifest, as in `extract_features`.

    Returns
    -------
    DataFrame
        Each row's columns that are no features (or else its number, as ``row``), and then:

        - ``prediction``.
        - ``score`` and ``probability``, both for ``scored_class``: the positive class or, with
          many classes and no positive one, the predicted class. With more than two classes, each
          also has a ``score_<class>`` and a ``probability_<class>``.
        - ``out_of_range``: the features in which the row lies far outside the training data.

        A row with no feature value gets none of these. ``attrs["notes"]`` says what was assumed.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> fitted = LogisticRegression().fit(pd.DataFrame({"size": [1, 9]}), ["benign", "malignant"])
    >>> predict(fitted, pd.DataFrame({"Size": [8], "id": ["a"]})).round(1)
      id prediction  score  probability scored_class
    0  a  malignant    1.9          0.9    malignant
    """
    if output is not None:
        check_output(output, [path for path in (model, table) if isinstance(path, str | Path)])
    saved = as_model(model, positive)
    frame, name, notes = measured_table(saved, table, images, spacing)
    notes += frame.attrs.get("notes", [])
    with naming(name):
        answers = answers_for(saved, model_features(saved, frame, notes), notes)
    used = match_columns(saved.features, list(frame.columns), []).values()
    others = frame.drop(columns=[*used, *saved.settings.get("uninformative", [])], errors="ignore")
    result = beside(answers, others, saved.settings.get("label"))
    result.attrs = {"positive": saved.positive, "notes": notes}
    if output is not None:
        save_table(result, output)
    return result
