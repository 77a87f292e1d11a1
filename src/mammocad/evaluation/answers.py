"""What a saved model says of new rows."""

import pandas as pd

from mammocad.datasets.table.columns import listed
from mammocad.evaluation.inspection import class_scores
from mammocad.models.model_file import SavedModel


def answers_for(saved: SavedModel, X: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Each row's prediction and scores, and notes on what was assumed."""
    usable, notes = X.notna().any(axis=1), []
    if not usable.any():
        raise ValueError("no row has a value in any of the model's features.")
    if blank := (~usable).sum():
        notes.append(f"Rows with no value in any feature, and so no prediction: {blank:,}.")
    if (gaps := X[usable].isna().sum()).any():
        notes.append(
            f"Missing cells, filled with the training median: {gaps.sum():,}, in "
            f"{listed(list(gaps.index[gaps > 0]))}."
        )
    answers = _scored(saved, X[usable])
    if blank:  # whole-number labels must not turn into floats
        answers = answers.astype({"prediction": object}).reindex(X.index)
    return answers, notes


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


def _scored(saved: SavedModel, X: pd.DataFrame) -> pd.DataFrame:
    estimator = saved.estimator
    rows = X if hasattr(estimator, "feature_names_in_") else X.to_numpy()
    classes, positive = estimator.classes_.tolist(), saved.settings.get("positive")
    predicted, scores = estimator.predict(rows), class_scores(estimator, rows)
    if positive is not None or len(classes) == 2:
        score = scores[:, -1 if positive is None else classes.index(positive)]
    else:
        score = scores[predicted[:, None] == estimator.classes_]
    answers = {"prediction": predicted, "score": score}
    if len(classes) > 2:
        answers |= {f"score_{name}": column for name, column in zip(classes, scores.T, strict=True)}
    return pd.DataFrame(answers, X.index)
