"""Reading a fitted model: its scores, the features it kept, and what it chose."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mammocad.arrays import Floats


def class_scores(model: Any, X: Any) -> Floats:
    """A score for each row and each of ``model.classes_``; higher means more likely.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> model = GaussianNB().fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
    >>> class_scores(model, [[9]]).round().tolist()
    [[0.0, 1.0]]
    """
    n_classes = len(model.classes_)
    # Probabilities saturate and tie, but only they compare across rows with several classes.
    preferred = ("decision_function", "predict_proba")[:: 1 if n_classes == 2 else -1]
    for method in preferred:
        if hasattr(model, method):
            scores = np.asarray(getattr(model, method)(X), dtype=float)
            return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return (model.predict(X)[:, None] == model.classes_).astype(float)


def selected_features(model: Any, names: Sequence[str]) -> list[str] | None:
    """The features that a model kept, best first if it ranks them; None if it selects nothing.

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest
    >>> model = SelectKBest(k=1).fit([[1, 0], [2, 1], [2, 8], [1, 9]], [0, 0, 1, 1])
    >>> selected_features(model, ["noise", "signal"])
    ['signal']
    """
    current, kept = np.asarray(names, dtype=object), None
    steps = list(_steps(model))
    selects = [hasattr(step, "get_support") or hasattr(step, "selected_") for step in steps]
    for position, step in enumerate(steps):
        if not any(selects[position:]):
            break
        if hasattr(step, "selected_"):
            kept = current = current[step.selected_]
        elif selects[position]:
            support = step.get_support(indices=True)
            order = np.asarray(getattr(step, "order_", support))
            kept, current = current[order[np.isin(order, support)]], current[support]
        elif hasattr(step, "get_feature_names_out"):
            current = step.get_feature_names_out(current)
        else:
            break  # the columns can no longer be named
    return None if kept is None else [str(name) for name in kept]


def choices(model: Any) -> dict[str, Any]:
    """What a model chose while fitting: k, a classifier, or the parameters of a search."""
    found = dict(getattr(model, "best_params_", {}))
    for step in _steps(model):
        for name, attribute in (("k", "k_"), ("classifier", "classifier_name_")):
            if hasattr(step, attribute):
                found[name] = getattr(step, attribute)
    return found


def _steps(model: Any) -> Iterator[Any]:
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if step not in (None, "passthrough"):
                yield from _steps(step)
    elif hasattr(model, "best_estimator_"):
        yield from _steps(model.best_estimator_)
    else:
        yield model
