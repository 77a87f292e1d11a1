"""Applying a model to new rows."""

from pathlib import Path

import pandas as pd

from mammocad.datasets.table.matching import match_columns
from mammocad.datasets.table.prepare import Table, load_table
from mammocad.evaluation.answers import answers_for, beside
from mammocad.io.output import check_output, write_table
from mammocad.models.model_file import SavedModel, load_model, model_features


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
    try:
        answers, notes = answers_for(saved, model_features(saved, frame))
    except ValueError as error:
        raise ValueError(f"In {name}, {error}") from None
    used = match_columns(saved.features, list(frame.columns)).values()
    others = frame.drop(columns=[*used, *saved.settings.get("uninformative", [])], errors="ignore")
    result = beside(answers, others, saved.settings.get("label"))
    if output is not None:
        write_table(result, output)
    result.attrs = {"notes": [*frame.attrs.get("notes", []), *notes]}
    return result
