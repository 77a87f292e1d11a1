"""Saving a study's model, and applying it to new rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mammocad.datasets.table import columns as judge
from mammocad.datasets.table.columns import listed
from mammocad.datasets.table.prepare import StudyData, Table, load_table
from mammocad.evaluation.inspection import class_scores
from mammocad.io.output import check_output, write_table
from mammocad.io.tables import name_key
from mammocad.models.model_file import SavedModel, load_model, save_model

# Settings of `extract_features` that change what a column of the same name means.
_MEANING = ("set", "levels", "window")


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


def predict(
    model: str | Path | SavedModel, table: Table, output: str | Path | None = None
) -> pd.DataFrame:
    """Classify the rows of a table with a model that `study` saved.

    Parameters
    ----------
    model : path or the result of `load_model`
    table : path or DataFrame
        Features are matched by name, in any order. Missing cells get the training median.
    output : path, optional
        A CSV file to write.

    Returns
    -------
    DataFrame
        For each row, its columns that are no features (or else its number, as ``row``), then
        ``prediction`` and ``score``, which rises with the positive class. With more than two
        classes there is a ``score_<class>`` for each, and without a positive class ``score`` is
        the predicted one's. A row with no feature value gets neither. ``attrs["notes"]`` says
        what was assumed.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.linear_model import LogisticRegression
    >>> fitted = LogisticRegression().fit([[1.0], [9.0]], ["benign", "malignant"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(fitted, f"{folder}/m.skops", features=["size"])
    ...     predict(f"{folder}/m.skops", pd.DataFrame({"Size": [8], "id": ["a"]})).round(1)
      id prediction  score
    0  a  malignant    1.9
    """
    if output is not None:
        check_output(output, [path for path in (model, table) if isinstance(path, str | Path)])
    saved = model if isinstance(model, SavedModel) else load_model(model)
    frame, name = load_table(table)
    notes = list(frame.attrs.get("notes", []))
    try:
        _check_meaning(saved, frame)
        frame.attrs = {}
        matched = _match(saved.features, list(frame.columns))
        X = _numbers(frame, matched)
    except ValueError as error:
        raise ValueError(f"In {name}, {error}") from None

    usable = X.notna().any(axis=1)
    if not usable.any():
        raise ValueError(f"In {name}, no row has a value in any of the model's features.")
    if blank := (~usable).sum():
        notes.append(f"Rows with no value in any feature, and so no prediction: {blank:,}.")
    if (gaps := X[usable].isna().sum()).any():
        notes.append(
            f"Missing cells, filled with the training median: {gaps.sum():,}, in "
            f"{listed(list(gaps.index[gaps > 0]))}."
        )
    answers = _answers(saved, X[usable])
    if blank:  # whole-number labels must not turn into floats
        answers = answers.astype({"prediction": object}).reindex(X.index)

    dropped = [*matched.values(), *saved.settings.get("uninformative", [])]
    known = frame.drop(columns=dropped, errors="ignore")
    if known.shape[1] == 0 or list(known) == [saved.settings.get("label")]:
        known.insert(0, "row", known.index + 1, allow_duplicates=True)
    for column in answers.columns.intersection(known.columns):
        renamed = f"input_{column}"
        while renamed in known:
            renamed = f"input_{renamed}"
        known = known.rename(columns={column: renamed})
    result = pd.concat([known, answers], axis=1)
    if output is not None:
        write_table(result, output)
    result.attrs = {"notes": notes}
    return result


def _check_meaning(saved: SavedModel, frame: pd.DataFrame) -> None:
    """Refuse a table whose columns have the model's names but another meaning."""
    then = saved.settings.get("feature_settings", {})
    now = frame.attrs.get("record", {}).get("settings", {})
    for key in _MEANING:
        if key in then and key in now and then[key] != now[key]:
            raise ValueError(
                f"the features were measured with --{key} {now[key]}, but the model's with "
                f"--{key} {then[key]}. Run `mammocad features` again with the model's setting."
            )
    columns = saved.settings.get("columns", [])
    by_position = [f"column_{number + 1}" for number in range(len(columns))]
    if columns and columns == by_position and frame.attrs.get("header") is False:
        without_label = columns[:-1] if columns[-1] == saved.settings["label"] else columns
        if list(frame.columns) not in (columns, without_label):
            raise ValueError(
                f"there is no header, so columns are matched by position, but there are "
                f"{frame.shape[1]} and the model's table had {len(columns)}. Give the same "
                "columns; the label may be filled with '?'."
            )


def _match(features: list[str], names: list[str]) -> dict[str, str]:
    """Each feature's column: of the same name or, failing that, the only one alike."""
    exact = set(features) & set(names)
    alike: dict[str, list[str]] = {}
    for name in names:
        if name not in exact:
            alike.setdefault(name_key(name), []).append(name)
    matched = {}
    for feature in features:
        found = [feature] if feature in exact else alike.pop(name_key(feature), [])
        if len(found) == 1:
            matched[feature] = found[0]
    if absent := [feature for feature in features if feature not in matched]:
        raise ValueError(
            f"{len(absent):,} of the model's {len(features):,} features cannot be found: "
            f"{listed(absent)}. The columns are {listed(names)}."
        )
    return matched


def _numbers(frame: pd.DataFrame, matched: dict[str, str]) -> pd.DataFrame:
    features = {}
    for feature, name in matched.items():
        values, strays = judge.as_numbers(frame[name])
        if len(strays):
            raise ValueError(f"{judge.stray_cell(name, strays)}.")
        features[feature] = np.where(np.abs(values) > judge.LARGEST, np.nan, values)
    return pd.DataFrame(features)


def _answers(saved: SavedModel, X: pd.DataFrame) -> pd.DataFrame:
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
        answers |= {
            f"score_{label}": column for label, column in zip(classes, scores.T, strict=True)
        }
    return pd.DataFrame(answers, X.index)
