"""Model files: a skops archive with a JSON header. Loading one never runs code from it."""

import json
import warnings
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import skops.io
from numpy.typing import ArrayLike
from sklearn.exceptions import InconsistentVersionWarning

from mammocad.datasets.table.matching import check_meaning, feature_values, match_columns
from mammocad.io.model_checks import TRUSTED, check_contents
from mammocad.io.output import whole_file
from mammocad.io.results import versions
from mammocad.models.model_upgrade import with_current_names
from mammocad.models.stored_forest import with_stored_forest

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 2 * 10**9  # above the largest forest that `study` can grow
_HEADER = "mammocad.json"


class SavedModel(NamedTuple):
    """A fitted estimator, the columns it takes, and how and with what it was made."""

    estimator: Any
    features: list[str]
    settings: dict[str, Any]
    versions: dict[str, str]
    format_version: int


def model_features(saved: SavedModel, frame: pd.DataFrame) -> pd.DataFrame:
    """A table's columns as the model takes them. They are matched by name, in any order."""
    check_meaning(saved.settings, frame)
    return feature_values(frame, match_columns(saved.features, list(frame.columns)))


def save_model(
    estimator: Any,
    path: str | Path,
    *,
    features: Any = (),
    settings: dict[str, Any] | None = None,
    probe: ArrayLike | None = None,
) -> None:
    """Write a fitted estimator, whole or not at all, and only if it loads again.

    Parameters
    ----------
    estimator : fitted estimator
        Made of the types in ``mammocad.io.model_checks.TRUSTED``; it may end in a random forest.
    path : path
        The file to write, by convention ``*.skops``.
    features : sequence of str
        The names of the columns that the estimator takes, in order.
    settings : dict, optional
        Plain values that say how it was made.
    probe : array, optional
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
    header = {
        "format_version": FORMAT_VERSION,
        "features": [str(name) for name in features],
        "settings": settings or {},
        "versions": versions(),
    }
    if probe is not None:
        rows = np.asarray(probe, dtype=float)
        header["probe"] = {"rows": rows.tolist(), "scores": _scores(estimator, rows).tolist()}
    with whole_file(path) as scratch:
        skops.io.dump(with_stored_forest(estimator), scratch, compression=zipfile.ZIP_DEFLATED)
        with zipfile.ZipFile(scratch, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_HEADER, json.dumps(header, indent=1))
        _read_estimator(scratch, _read_header(scratch), name=path)


def load_model(path: str | Path) -> SavedModel:
    """Read a file of ``save_model``, which shows an example.

    Raises
    ------
    ValueError
        If the file is not a mammocad model, has a newer format, holds a type
        that is not trusted, is damaged, or no longer gives the scores that it was saved with.
    """
    header = _read_header(path)
    estimator = _read_estimator(path, header, name=path)
    return SavedModel(estimator, *(header[field] for field in SavedModel._fields[1:]))


def _read_header(path: str | Path) -> dict[str, Any]:
    foreign = ValueError(
        f"{path} is not a mammocad model, or is damaged. "
        "Give a .skops file that `mammocad study` wrote."
    )
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            too_big = sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES
            header = {} if too_big else json.loads(archive.read(_HEADER))
        except Exception as error:  # zipfile, zlib and json share no error type
            raise foreign from error
    if too_big:
        raise ValueError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes.")
    if not isinstance(header, dict) or not isinstance(header.get("format_version"), int):
        raise foreign
    if header["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"{path} has model format {header['format_version']}, and this mammocad reads "
            f"formats up to {FORMAT_VERSION}. Upgrade mammocad."
        )
    fields = {"features": list, "settings": dict, "versions": dict}
    if not all(isinstance(header.get(name), expected) for name, expected in fields.items()):
        raise foreign
    return header


def _read_estimator(path: str | Path, header: dict[str, Any], name: str | Path) -> Any:
    probe = header.get("probe")
    try:
        with warnings.catch_warnings():
            if probe:  # it answers the question that the warning only raises
                warnings.simplefilter("ignore", InconsistentVersionWarning)
            estimator = skops.io.loads(with_current_names(path), trusted=list(TRUSTED))
        check_contents(estimator)
        if probe and header["versions"] != versions():
            scores = _scores(estimator, np.array(probe["rows"], dtype=float))
            if not np.allclose(scores, probe["scores"], rtol=1e-4, atol=1e-6):
                raise ValueError("it no longer gives the scores that it was saved with.")
    except Exception as error:  # what a damaged archive raises depends on where the damage is
        made_with = ", ".join(f"{package} {v}" for package, v in header["versions"].items())
        cause = str(error).partition("\n")[0]
        raise ValueError(
            f"The model {name} is refused: {cause} It was made with {made_with}. "
            "Fit it again, or use those versions."
        ) from error
    return estimator


def _scores(estimator: Any, rows: np.ndarray) -> np.ndarray:
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return np.asarray(getattr(estimator, method)(rows))
