"""Saving and loading a fitted classifier, with what is needed to apply it to a new table."""

import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.neighbors import KNeighborsClassifier

from mammocad.datasets.table.columns import as_numbers, listed
from mammocad.datasets.table.identifiers import id_values
from mammocad.datasets.table.matching import (
    check_meaning,
    check_positions,
    feature_values,
    match_columns,
)
from mammocad.datasets.table.rows import load_table
from mammocad.datasets.vocabulary import PATIENT, ROW, identifies, positive_class
from mammocad.io.model_archive import FORMAT_VERSION, read_estimator, read_header, write_archive
from mammocad.io.model_checks import parts
from mammocad.io.output import check_output, whole_file
from mammocad.io.results import versions
from mammocad.io.values import spelling_key
from mammocad.models.training_range import far_outside, implied_ranges, training_ranges
from mammocad.models.unseen import training_record


class UnsavableModel(ValueError):
    """A model holds something that a model file cannot."""


class SavedModel(NamedTuple):
    """A fitted estimator, the columns it takes, and how and with what it was made."""

    estimator: Any
    features: list[str]
    settings: dict[str, Any]
    versions: dict[str, str]
    format_version: int

    @property
    def classes_(self) -> NDArray[Any]:
        """The sorted labels."""
        return np.asarray(self.estimator.classes_)

    @property
    def positive(self) -> Any:
        """The class with which the score rises; None if there are many and none was chosen."""
        return positive_class(self.classes_, self.settings.get("positive"))

    def predict(self, table: Any) -> NDArray[Any]:
        """Each row's class. `mammocad.predict` takes the same tables, and also gives scores."""
        notes: list[str] = []
        X = model_features(self, self.table(table)[0], notes)
        self.out_of_range(X, notes)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return np.asarray(self.estimator.predict(estimator_input(self.estimator, X)))

    def table(self, table: Any) -> tuple[pd.DataFrame, str]:
        """A path, a DataFrame, or an array with the features in order, as a frame; and its name."""
        if not isinstance(table, str | Path | pd.DataFrame):
            if np.ndim(table) != 2 or np.shape(table)[1] != len(self.features):
                raise ValueError(
                    f"The model takes rows of {len(self.features)} features, but the array's "
                    f"shape is {np.shape(table)}."
                )
            table = pd.DataFrame(table, columns=self.features)
        return load_table(table)

    def out_of_range(self, X: pd.DataFrame, notes: list[str]) -> pd.Series:
        """For each row, the first few features that lie far outside the training data."""
        far = far_outside(X, self.settings.get("ranges", {}), self.settings.get("categories", {}))
        if n_rows := far.any(axis=1).sum():
            notes.append(
                f"Rows far outside the training data, whose predictions are not to be trusted: "
                f"{n_rows:,} of {len(X):,}, in {listed(list(far.columns[far.any()]))}. Check the "
                "units, and how the features were measured."
            )
        names = far.columns.to_numpy()
        return pd.Series(["; ".join(names[row][:3]) for row in far.to_numpy(bool)], X.index)


def as_model(model: Any, positive: Any = None, features: Any = ()) -> SavedModel:
    """A model file's path, a loaded model or a fitted classifier, as a loaded model."""
    if isinstance(model, str | Path):
        model = load_model(model)
    elif not isinstance(model, SavedModel):
        if not hasattr(model, "classes_"):
            raise ValueError(
                f"A fitted classifier is needed, but this {type(model).__name__} has no classes_. "
                "Call its fit first."
            )
        names = _feature_names(model, features)
        settings = {"ranges": implied_ranges(model, names)}
        model = SavedModel(model, names, settings, versions(), FORMAT_VERSION)
    if positive is None:
        return model
    positive = {str(label): label for label in model.classes_.tolist()}.get(str(positive), positive)
    if model.settings.get("positive") not in (None, positive_class(model.classes_, positive)):
        raise ValueError(f"The model was saved to score {model.positive!r}. Omit `positive=`.")
    return model._replace(settings=model.settings | {"positive": positive})


def model_features(
    saved: SavedModel, frame: pd.DataFrame, notes: list[str] | None = None
) -> pd.DataFrame:
    """A table's columns as the model takes them. They are matched by name, in any order."""
    notes = [] if notes is None else notes
    check_meaning(saved.settings.get("feature_settings", {}), _how_measured(frame), notes)
    check_positions(saved.settings, frame)
    categories = saved.settings.get("categories")
    matched = match_columns(saved.features, list(frame.columns), notes)
    held = list(parts(saved.estimator)) if categories is None else []
    encoders = [part for part in held if hasattr(part, "categories_")]
    if not (encoders or any(isinstance(part, ColumnTransformer) for part in held)):
        return feature_values(frame, matched, categories or {})
    frame = pd.DataFrame(frame)  # no attrs: pandas copies them for each column
    return pd.DataFrame({f: _as_fitted(frame[n], f, encoders, notes) for f, n in matched.items()})


def _as_fitted(column: pd.Series, feature: str, encoders: list[Any], notes: list[str]) -> pd.Series:
    """A column for a model that reads text itself: in its encoders' spelling, or else numbers."""
    own, unnamed = [], []  # an encoder behind an imputer has lost the names of its columns
    for encoder in encoders:
        names = getattr(encoder, "feature_names_in_", [None] * len(encoder.categories_))
        for name, levels in zip(names, encoder.categories_, strict=True):
            words = [level for level in levels if isinstance(level, str)]
            own += words * (name == feature)
            unnamed += words * (name is None and column.dtype.kind not in "biuf")
    spelt = {spelling_key(word): word for word in own or unnamed}
    texts = {cell: str(cell).removesuffix(".0") for cell in column.dropna().unique()}
    known = {cell: spelt.get(spelling_key(text)) for cell, text in texts.items() if spelt}
    known |= {cell: cell for cell in texts.keys() & {*own, *unnamed}}
    if not (own or any(known.values())):
        numbers, strays = as_numbers(column)
        is_read = len(strays) or column.dtype.kind in "biuf"
        return column if is_read else pd.Series(numbers, column.index)
    if unseen := [texts[cell] for cell in texts if not known[cell]]:
        notes.append(f"Categories of {feature!r} that the model never saw: {len(unseen):,}.")
    return column.astype(object).map({cell: known[cell] or texts[cell] for cell in texts})


def estimator_input(estimator: Any, X: pd.DataFrame) -> Any:
    """``X`` with names or without, as the estimator was fitted."""
    return X if hasattr(estimator, "feature_names_in_") else X.to_numpy()


def save_model(
    estimator: Any,
    path: str | Path,
    *,
    features: Any = (),
    positive: Any = None,
    training: Any = None,
    settings: dict[str, Any] | None = None,
    probe: Any = None,
) -> None:
    """Write a fitted classifier, whole or not at all, and only if it loads again.

    Parameters
    ----------
    estimator : fitted classifier
        Made of the types in ``mammocad.io.model_checks.TRUSTED``: ours, and the usual ones of
        scikit-learn. Of a grid search, the best estimator is saved.
    path : path
        The file to write, by convention ``*.skops``.
    features : sequence of str
        The names of the columns that it takes, in order; by default those it was fitted to.
    positive : label, optional
        The class that `predict` scores; by default the one that `evaluate` takes.
    training : DataFrame or array, optional
        The table that it was fitted to, best with its patients. Only ranges, salted hashes and
        how it was measured are kept: `predict` marks unlike rows, and `validate` refuses these.
    settings : dict, optional
        Plain values that say how it was made.
    probe : DataFrame or array, optional
        A few rows of input. They are stored with their scores, so that a later release can show
        that it still computes the same.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.linear_model import LogisticRegression
    >>> fitted = LogisticRegression().fit([[0.0], [1.0]], ["normal", "mass"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(fitted, f"{folder}/model.skops", features=["contrast"])
    ...     load_model(f"{folder}/model.skops").features
    ['contrast']
    """
    check_output(path, kind=".skops")
    is_file = isinstance(estimator, SavedModel)
    saved = as_model(estimator, positive, () if is_file else features)
    about = saved.settings | (settings or {})
    if training is not None:
        frame = saved.table(training)[0]
        X, kinds = model_features(saved, frame), {name: identifies(name) for name in frame}
        ids = {n: k for n, k in kinds.items() if k == PATIENT or (k and k != ROW and n not in X)}
        about["ranges"] = training_ranges(X)
        about.setdefault("training", training_record(X, id_values(frame, ids)))
        about["feature_settings"] = _how_measured(frame)
    about["positive"] = saved._replace(settings=about).positive
    header = {"features": saved.features, "settings": about, "versions": versions()}
    if probe is not None:
        rows = pd.DataFrame(probe).to_numpy(object, na_value=np.nan).tolist()
        header["probe"] = {"rows": rows, "scores": _scores(saved, rows).tolist()}
    with whole_file(path) as scratch:
        try:
            write_archive(scratch, _storable(saved.estimator), header)
            read_header(scratch), read_estimator(scratch)
        except (TypeError, ValueError) as error:
            raise UnsavableModel(f"The model cannot be saved: {error}") from error


def load_model(path: str | Path) -> SavedModel:
    """Read a file of `study` or of `save_model`, which shows an example.

    Returns
    -------
    SavedModel
        It has ``predict(table)``, ``estimator``, ``features``, ``classes_``, ``positive`` and
        ``settings``.

    Raises
    ------
    ValueError
        If the file is not a mammocad model, has a newer format, holds a type
        that is not trusted, is damaged, or no longer gives the scores that it was saved with.
    """
    header = read_header(path)
    probe, is_other = header.get("probe"), header["versions"] != versions()
    try:
        with warnings.catch_warnings():
            if probe:  # it answers the question that the warning only raises
                warnings.simplefilter("ignore", InconsistentVersionWarning)
            saved = SavedModel(read_estimator(path), *(header[f] for f in SavedModel._fields[1:]))
        saved = saved._replace(features=_feature_names(saved.estimator, saved.features))
        if probe and is_other:
            scores = _scores(saved, probe["rows"])
            if not np.allclose(scores, probe["scores"], rtol=1e-4, atol=1e-6):
                raise ValueError("it no longer gives the scores that it was saved with.")
        if "ranges" not in saved.settings:  # format 1, in which a study's probe is the quartiles
            quartiles = probe["rows"] if probe and "columns" in saved.settings else None
            saved.settings["ranges"] = implied_ranges(saved.estimator, saved.features, quartiles)
    except Exception as error:  # what a damaged archive raises depends on where the damage is
        made_with = ", ".join(f"{package} {v}" for package, v in header["versions"].items())
        advice = f" It was made with {made_with}. Fit it again, or use those versions." * is_other
        cause = str(error).partition("\n")[0]
        raise ValueError(f"The model {path} is refused: {cause}{advice}") from error
    return saved


def _how_measured(frame: pd.DataFrame) -> dict[str, Any]:
    return dict(frame.attrs.get("record", {}).get("settings", {}))


def _feature_names(estimator: Any, given: Any) -> list[str]:
    """Those given, else the estimator's own, else scikit-learn's stand-ins."""
    own = list(getattr(estimator, "feature_names_in_", []))
    names, n = [str(name) for name in given] or own, getattr(estimator, "n_features_in_", None)
    if (own and names != own) or (names and n not in (None, len(names))):
        raise ValueError(
            f"`features=` must name the {n} columns that the model was fitted to, in order"
            f"{': ' * bool(own)}{listed(own)}."
        )
    return names or [f"x{column}" for column in range(n or 0)]


def _storable(model: Any) -> Any:
    """A copy that predicts the same, without the parts that served only to fit it or to search."""
    from mammocad.models.forest import with_stored_forest  # loads numba, which few models need

    model = deepcopy(model)
    for part in parts(model):
        if isinstance(part, KNeighborsClassifier):
            vars(part).update(_fit_method="brute", _tree=None)
        if getattr(part, "_preprocessor", None) is not None:
            raise ValueError("its boosting handles categories itself. Put an encoder before it.")
        if hasattr(part, "steps"):
            part.steps[:] = [(name, _best(step)) for name, step in part.steps]
        if "estimator" in getattr(part, "__dict__", {}):
            part.estimator = _best(part.estimator)
        for unused in {"cv", "scorer_", "_scorer"}.intersection(getattr(part, "__dict__", {})):
            if not isinstance(getattr(part, unused), int | str):
                setattr(part, unused, None)  # inner folds would list the training rows
    return with_stored_forest(_best(model))


def _best(model: Any) -> Any:
    """Of a search, the best estimator, or the plain one if it has not run."""
    is_search = hasattr(model, "param_grid") or hasattr(model, "param_distributions")
    return getattr(model, "best_estimator_", model.estimator) if is_search else model


def _scores(saved: SavedModel, rows: list[list[Any]]) -> NDArray[Any]:
    estimator, X = saved.estimator, pd.DataFrame(rows, columns=saved.features)
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    return np.asarray(getattr(estimator, method)(estimator_input(estimator, X)))
