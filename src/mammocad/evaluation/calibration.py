"""From a classifier's scores to probabilities, by a curve that is fitted to held-out scores."""

from copy import copy
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn import clone
from sklearn.linear_model import LogisticRegression

from mammocad.arrays import Floats
from mammocad.evaluation.held_out import Evaluation
from mammocad.evaluation.inspection import class_scores

_SUREST = 0.995  # a forest of 100 trees says 0 or 1 where it means "less than 1 in 100"


def held_out_scores(result: Evaluation, method: str, model: Any, X: Any, y: Any) -> tuple[Any, Any]:
    """The labels and scores of a method's held-out rows, on the scale of its fitted ``model``.

    Scores have a column for each class; with two classes, one for the positive class only.
    """
    rows = result.predictions[result.predictions.method == method]
    scores = rows.filter(regex="^score").to_numpy()
    if hasattr(model[-1], "classifier_name_"):  # SFS-SVM fusion
        chosen = result.selections[result.selections.method == method].groupby("split").feature
        folds = zip(result.folds, chosen, strict=True)
        scores = np.vstack([_rescored(model, X, y, fold, names) for fold, (_, names) in folds])
        if len(result.classes) == 2:
            scores = scores[:, [result.classes.index(result.positive)]]
    return rows.label.to_numpy(), scores


def _rescored(model: Any, X: Any, y: Any, fold: Any, names: Any) -> Floats:
    """Each split of the fusion chose its own kind of classifier. This is the saved kind's score."""
    (train, test), fusion = fold, copy(model[-1])
    front = clone(model[:-1]).fit(X.iloc[train])
    places = {name: place for place, name in enumerate(front.get_feature_names_out())}
    table = front.transform(X)[:, [places[name] for name in names]]
    fusion.n_features_in_, fusion.selected_ = len(names), np.arange(len(names))
    fusion.scaler_ = clone(fusion.scaler_).fit(table[train])
    labels = np.unique(y, return_inverse=True)[1][train]
    fusion.classifier_ = clone(fusion.classifier_).fit(
        fusion.scaler_.transform(table[train]), labels
    )
    return class_scores(fusion, table[test])


def fit_calibration(truth: Any, scores: Floats, repeats: int = 1) -> dict[str, Any]:
    """Platt's sigmoid for each column of ``scores`` and of the booleans ``truth``, as plain values.

    Examples
    --------
    >>> truth, scores = np.c_[[0, 0, 0, 1, 0, 1, 1, 1] * 99], np.c_[([-2] * 4 + [2] * 4) * 99]
    >>> probabilities(fit_calibration(truth, scores), np.c_[[-2, 0, 2]]).round(2).ravel().tolist()
    [0.25, 0.5, 0.75]
    """
    is_share, lines = bool(scores.min() >= 0 and scores.max() <= 1), []
    for found, column in zip(truth.T, _stretched(scores, is_share).T, strict=True):
        spread = column.std() or 1.0
        fit = LogisticRegression(C=1 / repeats).fit(column[:, None] / spread, found)
        line = [fit.coef_.item() / spread, fit.intercept_.item()]
        # Scores that fall with their class are noise, and leave its share as the best guess.
        lines.append(line if line[0] > 0 else [0.0, logit(found.mean())])
    return {"is_share": is_share, "lines": np.array(lines).tolist()}


def probabilities(calibration: dict[str, Any], scores: Floats) -> Floats:
    """A probability for each score. Those of several classes add up to 1."""
    slopes, intercepts = np.transpose(calibration["lines"])
    found = expit(_stretched(scores, calibration["is_share"]) * slopes + intercepts)
    return found if len(slopes) == 1 else found / found.sum(axis=1, keepdims=True)


def _stretched(scores: Floats, is_share: bool) -> Floats:
    return logit(scores.clip(1 - _SUREST, _SUREST)) if is_share else scores
