"""Fitting any scikit-learn estimator so that its inner splits keep patients whole."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn import clone, config_context
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from mammocad.arrays import Ints
from mammocad.datasets.vocabulary import id_keys
from mammocad.splits import Split, patient_codes, patient_folds, patient_holdout

_AUTO_STOPPING_ROWS = 10_000  # above this, early_stopping="auto" holds rows out


def fit_with_groups(estimator: Any, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Any:
    """Fit a clone of ``estimator`` with every inner split made by patient.

    At any depth, a ``fit`` that takes ``groups`` gets them, and a ``cv`` becomes patient-wise.
    Metadata routing need not be switched on.

    Raises
    ------
    ValueError
        If some part would split rows in a way that patients cannot reach, such as early stopping.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.svm import SVC
    >>> X, y, patients = np.arange(24.0)[:, None], np.arange(24) // 12, np.arange(24) // 2
    >>> search = fit_with_groups(GridSearchCV(SVC(), {"C": [1, 10]}, cv=3), X, y, patients)
    >>> any(set(patients[train]) & set(patients[test]) for train, test in search.cv)
    False
    """
    model = clone(estimator)
    if groups is None:
        return model.fit(X, y)
    labels, groups = np.asarray(y), one_spelling(groups)
    _fit(model, "fit", X, labels, groups, patient_codes(groups, len(labels)))
    return model


def one_spelling(groups: ArrayLike | None) -> Any:
    """Patient ids as an array, each as it was first spelt, and missing where it is unknown.

    Examples
    --------
    >>> one_spelling(["P001", "7", "p 001", "007"]).tolist()
    ['P001', '7', 'P001', '7']
    """
    if groups is None or np.ndim(groups) != 1 or np.asarray(groups).dtype.kind not in "OU":
        return None if groups is None else np.asarray(groups)
    ids = pd.Series(np.asarray(groups, dtype=object), dtype=object)
    return ids.groupby(id_keys(ids)).transform("first").to_numpy()


def _fit(model: Any, method: str, X: Any, y: NDArray[Any], groups: Any, patients: Ints) -> Any:
    """Call ``method`` of ``model``. A Pipeline goes step by step, as not every step can route."""
    if type(model) is Pipeline:
        for position, (_, step) in enumerate(model.steps, start=1):
            if step not in (None, "passthrough"):
                step_method = method if position == len(model) else "fit_transform"
                X = _fit(step, step_method, X, y, groups, patients)
        return X
    if method == "fit_transform" and not hasattr(model, method):
        _fit(model, "fit", X, y, groups, patients)
        return model.transform(X)
    if not _make_patient_wise(model, y, patients, sees_all_rows=True):
        return getattr(model, method)(X, y)
    with config_context(enable_metadata_routing=bool(_parts(model)) or not _takes_groups(model)):
        return getattr(model, method)(X, y, groups=groups)


class PatientSplitter(BaseEstimator):
    """A ``cv`` for estimators that see only some rows. It refuses to split without patients."""

    __metadata_request__split = {"groups": True}

    def __init__(self, cv: Any, owner: str) -> None:
        self.cv = cv
        self.owner = owner

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        if groups is None:
            raise _unreachable(self.owner)
        return iter(_splits(self.cv, y, groups))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if hasattr(self.cv, "get_n_splits"):
            return int(self.cv.get_n_splits(X, y, groups))
        return 1 if isinstance(self.cv, float) else int(self.cv or 5)


def _make_patient_wise(model: Any, y: NDArray[Any], patients: Ints, sees_all_rows: bool) -> bool:
    """Change ``model`` in place, and say whether its ``fit`` must then be given groups."""
    name, settings = type(model).__name__, model.get_params(deep=False)
    if patients.max() + 1 < len(y):
        _refuse_row_splits(name, settings, len(y))
    needs_groups = _takes_groups(model)
    if _has_foreign_cv(model):
        if sees_all_rows:
            model.set_params(cv=_splits(settings["cv"], y, patients))
        else:
            model.set_params(cv=PatientSplitter(settings["cv"], name))
            needs_groups = True
    for part in _parts(model):
        if _make_patient_wise(part, y, patients, sees_all_rows=False):
            _connect(model, part)
            needs_groups = True
    return needs_groups


def _connect(parent: Any, part: Any) -> None:
    """Make sure that groups given to ``parent`` arrive at ``part``."""
    with config_context(enable_metadata_routing=True):
        if hasattr(part, "set_fit_request") and _takes_groups(part) and not _routes(part, "fit"):
            part.set_fit_request(groups=True)
        transforms = isinstance(parent, Pipeline | ColumnTransformer | FeatureUnion)
        method = "fit_transform" if transforms and hasattr(part, "fit_transform") else "fit"
        routed = _routes(parent, "fit") and _routes(part, method)
    # Stacking hands its metadata, unrouted, to a final estimator that does not take it.
    if isinstance(parent, StackingClassifier) or not (routed or _takes_groups(parent)):
        raise _unreachable(f"{type(part).__name__} inside {type(parent).__name__}")


def _splits(cv: Any, y: ArrayLike, groups: ArrayLike) -> list[Split]:
    if isinstance(cv, float):
        return [patient_holdout(y, groups, cv)]
    if isinstance(cv, KFold | StratifiedKFold):
        return patient_folds(cv.n_splits, y, groups, cv.random_state)
    return patient_folds(5 if cv is None else cv, y, groups)


def _refuse_row_splits(name: str, settings: dict[str, Any], n_rows: int) -> None:
    stops = settings.get("early_stopping", settings.get("n_iter_no_change"))
    stops = n_rows > _AUTO_STOPPING_ROWS if stops == "auto" else stops
    if stops and settings.get("validation_fraction"):
        raise ValueError(
            f"{name} stops early on rows that it holds out with no regard to patients. "
            "Switch early stopping off, and tune the number of iterations with GridSearchCV."
        )
    if settings.get("probability") is True:
        raise ValueError(
            f"{name}(probability=True) cross-validates with no regard to patients. "
            "Wrap it in CalibratedClassifierCV instead."
        )
    grids = settings.get("param_grid", settings.get("param_distributions", []))
    for grid in [grids] if isinstance(grids, dict) else grids:
        for key, values in grid.items():
            switch = key.split("__")[-1] in ("cv", "early_stopping", "probability")
            for value in values if isinstance(values, list | tuple) else []:
                if (switch and value) or any(map(_may_split, _estimators_in(value))):
                    raise _unreachable(f"The value {value!r} of {key!r} in {name}'s grid")


def _may_split(model: Any) -> bool:
    _refuse_row_splits(type(model).__name__, model.get_params(deep=False), 0)
    return _takes_groups(model) or _has_foreign_cv(model) or any(map(_may_split, _parts(model)))


def _has_foreign_cv(model: Any) -> bool:
    """Our own estimators hand their ``cv`` to ``patient_folds``; any other might not."""
    cv = model.get_params(deep=False).get("cv", 0)
    switched_off = isinstance(cv, str) or (isinstance(cv, int) and cv == 0)  # "prefit", False
    ours = model.fit.__module__.startswith("mammocad.") and _takes_groups(model)
    return not (switched_off or ours)


def _takes_groups(model: Any) -> bool:
    return "groups" in signature(model.fit).parameters


def _routes(model: Any, method: str) -> bool:
    try:
        return bool(get_routing_for_object(model).consumes(method, ["groups"]))
    except NotImplementedError:
        return False


def _parts(model: Any) -> list[Any]:
    return list(_estimators_in(list(model.get_params(deep=False).values())))


def _estimators_in(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _estimators_in(item)
    elif hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type):
        yield value


def _unreachable(what: str) -> ValueError:
    return ValueError(
        f"{what} splits rows, and patient ids cannot reach it there, so a patient could be on "
        "both sides. Evaluate it alone or as a step of the outermost Pipeline."
    )
