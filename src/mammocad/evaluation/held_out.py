"""The tables that an evaluation gives."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mammocad.arrays import Floats, Ints
from mammocad.evaluation.labels import positive_columns
from mammocad.evaluation.measures import MEASURES, HeldOut, intervals, measure_of
from mammocad.splits import Split, patient_codes

BASELINE = "Majority class"


@dataclass(repr=False)
class Evaluation:
    """What `evaluate` found, as tidy tables. Each carries ``record`` in its ``attrs``.

    Attributes
    ----------
    scores : DataFrame
        A row for each method and the majority-class baseline: ``balanced_accuracy``,
        ``sensitivity``, ``specificity`` and ``auc``, each with ``_low`` and ``_high`` (95%).
    splits : DataFrame
        A row for each method and split: ``repeat``, the measures, ``fit_seconds``, and what the
        model chose (``n_features``, ``k``, ``classifier``, a search's parameters).
    predictions : DataFrame
        A row for each method and held-out row: ``repeat``, ``split``, ``row`` (its position),
        ``patient``, ``label``, ``prediction``, and ``score`` for the positive class or, with more
        than two classes, ``score_<class>``.
    selections : DataFrame
        ``method``, ``split``, ``rank`` and ``feature``, for the methods that select.
    record : dict
        Versions, settings, the seed and hashes of the input.
    classes, positive, features
        The sorted labels, the positive one (None: averaged over classes), and the column names.
    folds : list of (train, test)
        The row positions of each split.
    models : dict
        Each method's fitted models, one for each split, if they were kept.
    influences : dict
        For each method, how far each patient (rows) moves each of the measures (columns).
    """

    scores: pd.DataFrame
    splits: pd.DataFrame
    predictions: pd.DataFrame
    selections: pd.DataFrame
    record: dict[str, Any]
    classes: list[Any]
    positive: Any
    features: list[str]
    folds: list[Split]
    models: dict[str, list[Any]] = field(default_factory=dict)
    influences: dict[str, Floats] = field(default_factory=dict)

    def summary(self, digits: int = 2) -> pd.DataFrame:
        """``scores`` for reading: each cell is "estimate (low to high)"."""
        table = self.scores.set_index("method")
        cell = f"{{:.{digits}f}} ({{:.{digits}f}} to {{:.{digits}f}})".format
        columns = {
            name: list(map(cell, table[name], table[f"{name}_low"], table[f"{name}_high"]))
            for name in MEASURES
        }
        return pd.DataFrame(columns, index=table.index)

    def __repr__(self) -> str:
        return self.summary().to_string()


class Outcome(NamedTuple):
    """One model on one test part; ``predicted`` holds positions in the sorted classes."""

    predicted: Ints
    scores: Floats
    notes: dict[str, Any]
    selected: list[str] | None = None
    model: Any = None


def tabulate(
    outcomes: dict[str, list[Outcome]],
    folds: list[Split],
    labels: NDArray[Any],
    groups: NDArray[Any] | None,
    features: list[str],
    record: dict[str, Any],
) -> Evaluation:
    """Score each method's outcomes, and the majority class beside them."""
    classes, truth = np.unique(labels, return_inverse=True)
    models = {
        name: [one.model for one in found]
        for name, found in outcomes.items()
        if found[0].model is not None
    }
    outcomes = {**outcomes, BASELINE: [_majority(truth[train], len(test)) for train, test in folds]}
    positive, per_repeat = record["positive"], record["n_splits"]
    positives = positive_columns(classes, positive)
    split = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
    rows = np.concatenate([test for _, test in folds])
    patients = patient_codes(groups, len(labels))[rows]
    # Repeats bring no new patients: at best, they test every patient once.
    size = record["test_size"]
    share = 1 / per_repeat if size is None else size + (1 - size) / len(folds)
    shown = {f"score_{label}": c for c, label in enumerate(classes)}
    shown = {"score": positives[0]} if len(classes) == 2 else shown

    scores, splits, predictions, influences = [], [], [], {}
    for name, found in outcomes.items():
        predicted = np.concatenate([one.predicted for one in found])
        held = HeldOut(
            split, patients, truth[rows], predicted, np.vstack([o.scores for o in found])
        )
        measures = {key: measure_of(key, held, positives) for key in MEASURES}
        sums = [np.bincount(patients, measure.influence) for measure in measures.values()]
        influences[name] = np.column_stack(sums) / len(folds)
        score: dict[str, Any] = {"method": name}
        bounds = {} if name == BASELINE else intervals(measures, held, share)
        for key, measure in measures.items():
            score[key] = mean = measure.per_split.mean()
            score[f"{key}_low"], score[f"{key}_high"] = bounds.get(key, (mean, mean))
        scores.append(score)
        for k, one in enumerate(found):
            values = {key: measure.per_split[k] for key, measure in measures.items()}
            splits.append({"method": name, "repeat": k // per_repeat, "split": k, **values})
            splits[-1] |= {key: value for key, value in one.notes.items() if key not in splits[-1]}
        columns = {"method": name, "repeat": split // per_repeat, "split": split, "row": rows}
        columns["patient"] = rows if groups is None else groups[rows]
        columns |= {"label": labels[rows], "prediction": classes[predicted]}
        predictions.append(pd.DataFrame(columns | {k: held.scores[:, c] for k, c in shown.items()}))
    selections = [
        (name, k, rank, feature)
        for name, found in outcomes.items()
        for k, one in enumerate(found)
        for rank, feature in enumerate(one.selected or [], start=1)
    ]
    tables = {
        "scores": pd.DataFrame(scores),
        "splits": pd.DataFrame(splits),
        "predictions": pd.concat(predictions, ignore_index=True),
        "selections": pd.DataFrame(selections, columns=["method", "split", "rank", "feature"]),
    }
    for table in tables.values():
        table.attrs = dict(record)
    return Evaluation(
        **tables,
        record=record,
        classes=classes.tolist(),
        positive=positive,
        features=features,
        folds=folds,
        models=models,
        influences=influences,
    )


def _majority(training_truth: Ints, n_test: int) -> Outcome:
    counts = np.bincount(training_truth)
    return Outcome(np.full(n_test, counts.argmax()), np.zeros((n_test, len(counts))), {})
