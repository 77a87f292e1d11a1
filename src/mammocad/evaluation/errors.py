"""A method's worst held-out errors, and the features that moved their scores."""

from typing import Any

import numpy as np
import pandas as pd

from mammocad.evaluation.calibration import held_out_scores, probabilities
from mammocad.evaluation.held_out import Evaluation
from mammocad.evaluation.inspection import class_scores
from mammocad.models.model_file import SavedModel
from mammocad.models.training_range import typical_rows


def worst_errors(
    result: Evaluation, model: SavedModel, X: pd.DataFrame, y: pd.Series, count: int = 12
) -> pd.DataFrame:
    """The first repeat's errors that gave the true class the least ``probability``, by class."""
    method = model.settings["method"]
    labels, scores = held_out_scores(result, method, model.estimator, X, y)
    found = probabilities(model.settings["calibration"], scores)
    if len(result.classes) == 2:
        own = np.where(labels == result.positive, found[:, 0], 1 - found[:, 0])
    else:
        own = found[labels[:, None] == model.classes_]
    rows = result.predictions[result.predictions.method == method].assign(probability=own)
    wrong = rows[(rows["repeat"] == 0) & (rows.label != rows.prediction)]
    ranked = wrong.sort_values(["label", "probability"], kind="stable")
    return ranked.groupby("label").head(-(-count // len(result.classes)))


def feature_pushes(
    model: Any, row: pd.DataFrame, training: pd.DataFrame, label: Any
) -> pd.DataFrame:
    """How far each of a row's features raises the score of ``label``, against a typical value.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = pd.DataFrame({"size": [1.0, 2, 8, 9], "age": [60.0, 50, 50, 60]})
    >>> model = LogisticRegression().fit(X, list("aabb"))
    >>> feature_pushes(model, X.tail(1), X, "b").round().push.to_dict()
    {'size': 3.0, 'age': 0.0}
    """
    typical = typical_rows(training).iloc[1]
    copies = row.iloc[[0] * (1 + row.shape[1])].reset_index(drop=True)
    for place, name in enumerate(row, start=1):
        copies.loc[place, name] = typical[name]
    scores = class_scores(model, copies)[:, model.classes_.tolist().index(label)]
    table = {"value": row.iloc[0], "typical": typical, "push": scores[0] - scores[1:]}
    return pd.DataFrame(table).rename_axis("feature").sort_values("push", ascending=False)
