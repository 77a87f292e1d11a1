"""What a saved model says of new rows."""

import numpy as np
import pandas as pd

from mammocad.datasets.table.columns import listed
from mammocad.evaluation.calibration import probabilities
from mammocad.evaluation.inspection import class_scores
from mammocad.models.model_file import SavedModel, estimator_input


def answers_for(saved: SavedModel, X: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Each row's prediction, scores and probabilities. What was assumed is added to ``notes``."""
    usable = X.notna().any(axis=1)
    if not usable.any():
        raise ValueError("no row has a value in any of the model's features.")
    if blank := (~usable).sum():
        notes.append(f"Rows with no value in any feature, and so no prediction: {blank:,}.")
    if (gaps := X[usable].isna().sum()).any():
        notes.append(
            f"Missing cells, which the model fills as it did in training: {gaps.sum():,}, in "
            f"{listed(list(gaps.index[gaps > 0]))}."
        )
    answers = _scored(saved, X[usable], notes)
    if saved.settings.get("ranges") or saved.settings.get("categories"):
        answers["out_of_range"] = saved.out_of_range(X[usable], notes)
    else:
        notes.append(
            "The model does not know the range of its training data, so rows far outside it are "
            "not marked. To have them marked, give that data to save_model."
        )
    if blank:  # whole-number labels must not turn into floats
        answers = answers.astype(dict.fromkeys(answers.select_dtypes("integer"), object))
    return answers.reindex(X.index)


def beside(answers: pd.DataFrame, others: pd.DataFrame, label: str | None) -> pd.DataFrame:
    """The answers after the rows' other columns, or after their numbers if those tell nothing."""
    if set(others) <= {label}:
        others.insert(0, "row", others.index + 1, allow_duplicates=True)
    for column in answers.columns.intersection(others.columns):
        renamed = f"input_{column}"
        while renamed in others:
            renamed = f"input_{renamed}"
        others = others.rename(columns={column: renamed})
    return pd.concat([others, answers], axis=1)


def _scored(saved: SavedModel, X: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    estimator, classes, positive = saved.estimator, saved.classes_.tolist(), saved.positive
    rows = estimator_input(estimator, X)
    predicted, found = estimator.predict(rows), {"score": class_scores(estimator, rows)}
    scored = predicted if positive is None else np.full(len(X), positive)
    columns = np.argmax(scored[:, None] == saved.classes_, axis=1)
    if calibration := saved.settings.get("calibration"):
        shown = found["score"] if len(classes) > 2 else found["score"][:, columns[:1]]
        found["probability"] = np.broadcast_to(
            probabilities(calibration, shown), found["score"].shape
        )
    elif hasattr(estimator, "predict_proba"):
        found["probability"] = estimator.predict_proba(rows)
        notes.append("The probability is the model's own. A study calibrates that of its model.")
    answers = {"prediction": predicted}
    answers |= {kind: values[np.arange(len(X)), columns] for kind, values in found.items()}
    for kind, values in found.items() if len(classes) > 2 else ():
        answers |= {f"{kind}_{label}": values[:, c] for c, label in enumerate(classes)}
    return pd.DataFrame(answers | {"scored_class": scored}, X.index)
