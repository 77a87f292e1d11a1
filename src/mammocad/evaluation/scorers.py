"""What is validated: a model or a column of scores, with what is known of its training data."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from mammocad.datasets.table.columns import as_numbers, find_column, listed, stray_cell
from mammocad.datasets.table.rows import Rows, Table, find_rows, load_table, naming, settle_classes
from mammocad.datasets.vocabulary import PATIENT, identifies
from mammocad.evaluation.answers import answers_for
from mammocad.evaluation.crossval import evaluate
from mammocad.models.model_file import SavedModel, as_model, estimator_input, model_features
from mammocad.models.unseen import check_unseen, score_record, threshold_for, training_record

_USUAL_SENSITIVITY = 0.9


@dataclass
class Scorer:
    """A model, or else a column's name; `apply` fills in its features and its answers."""

    name: str
    saved: SavedModel | None = None
    column: str | None = None
    records: list[dict[str, Any]] = field(default_factory=list)  # of its training data
    X: pd.DataFrame = field(default_factory=pd.DataFrame)
    answers: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        return self.saved.features if self.saved else [str(self.column)]

    def apply(self, frame: pd.DataFrame, rows: Rows) -> None:
        """Score the ``rows`` of ``frame``."""
        self.X = self._features(frame, rows)
        if self.saved:
            self.answers = answers_for(self.saved, self.X, rows.notes)
            return
        score = self.X.iloc[:, 0]
        self.answers = score.to_frame("score")
        if score.dropna().between(0, 1).all() and score.nunique() > 2:
            self.answers["probability"] = score

    def learn(self, frame: pd.DataFrame, old: Rows, with_scores: bool) -> None:
        """Take fingerprints and, ``with_scores``, held-out scores from the training rows."""
        X = self._features(frame, old)
        self.records.append(record := training_record(X, old.ids))
        if self.saved is None:
            del record["rows"]  # one column cannot tell a row
            score = X.iloc[:, 0].dropna()
            record |= score_record(old.y[score.index] == old.positive, score)
        elif with_scores and "positive" not in self.records[0]:
            estimator = self.saved.estimator
            data = estimator_input(estimator, X), old.y, old.groups
            try:
                held = evaluate({"": estimator}, *data, n_repeats=2, positive=old.positive)
            except (ValueError, TypeError) as error:
                cause = str(error).partition(". ")[0].rstrip(".")
                old.cautions.append(f"The model was not cross-validated for a threshold: {cause}.")
                return
            rows = held.predictions[held.predictions.method == ""]
            score = rows["score" if "score" in rows else f"score_{old.positive}"]
            record |= score_record(rows.label == old.positive, score)

    def check_unseen(self, rows: Rows, assume_new: bool) -> str:
        """Refuse rows that it was trained on. Returns a sentence on what was checked."""
        if not self.records:
            rows.cautions.append(
                f"Nothing is known of the training data of {self.name}, so these patients may have "
                "been among them. Give `training=` that table to have them checked."
            )
        new = self.X.loc[rows.y.index], rows.ids, self.name, assume_new, rows.cautions
        return max((check_unseen(record, *new) for record in self.records), key=len, default="")

    def fix_threshold(
        self, asked: dict[str, float], cautions: list[str]
    ) -> tuple[float | None, str]:
        """The threshold, and how it was fixed. It never depends on the new rows' labels."""
        score = self.answers["score"].dropna()
        if "threshold" in asked:
            if "probability" in self.answers and not score.between(0, 1).all():
                cautions.append(
                    "`threshold=` is a score as predict writes it, not a probability. Here scores "
                    f"run from {score.min():.3g} to {score.max():.3g}."
                )
            return asked["threshold"], "the threshold that was given"
        if record := next((one for one in self.records if "positive" in one), None):
            measure, target = next(iter(asked.items()), ("sensitivity", _USUAL_SENSITIVITY))
            scores = "held-out scores" if self.saved else "scores"
            rule = f"the threshold fixed for {100 * target:g}% {measure} on the training data's"
            return threshold_for(record, measure, target), f"{rule} {scores}"
        if asked:
            raise ValueError(
                f"`{next(iter(asked))}=` needs scores on the training data, and {self.name} has "
                "none. Give `training=` that table, or give `threshold=`."
            )
        if self.saved is None:
            usual = score.between(0, 1).all()
            return (0.5, "the usual threshold for a probability") if usual else (None, "")
        called = self.answers["prediction"][score.index] == self.saved.positive
        for own in (0, np.nextafter(0, 1), 0.5, np.nextafter(0.5, 1), score[called].min()):
            if not np.isnan(own) and ((score >= own) == called).all():
                return float(own), "the model's own threshold"
        return None, ""

    def _features(self, frame: pd.DataFrame, rows: Rows) -> pd.DataFrame:
        if self.saved is None:
            name = find_column(list(frame.columns), str(self.column), "model")
            values, strays = as_numbers(frame[name])
            if len(strays := pd.concat([strays, frame[name][np.isinf(values)]])):
                raise ValueError(f"{stray_cell(name, strays)}.")
            return pd.DataFrame({name: values}).loc[rows.y.index]
        if self.saved.features[0] == "x0" and "x0" not in frame:  # it knows them by position
            others = {rows.label, *rows.identifiers, *frame.filter(regex="^meta_")}
            frame = frame.drop(columns=list(others))
        return model_features(self.saved, frame, rows.notes).loc[rows.y.index]


def column_scorer(name: str, frame: pd.DataFrame) -> Scorer:
    """The `Scorer` of the column that ``name`` stands for."""
    try:
        column = find_column(list(frame.columns), name, "model")
    except ValueError:
        raise ValueError(
            f"{name!r} is neither a model file nor a column of the table. The columns are "
            f"{listed(list(frame.columns), 20)}."
        ) from None
    return Scorer(f"the scores in column {column!r}", column=column)


def model_scorer(model: Any, positive: Any) -> Scorer | None:
    """The `Scorer` of a model; None for text that names no file, and so may name a column."""
    if isinstance(model, str) and not Path(model).is_file():
        return None
    if isinstance(model, list | np.ndarray | pd.Series):
        raise ValueError("Make scores a column, as in validate('risk', table.assign(risk=scores)).")
    saved = as_model(model.estimator if isinstance(model, FrozenEstimator) else model)
    own = {_key(label): label for label in saved.classes_.tolist()}
    saved = as_model(saved, own.get(_key(positive)))
    if saved.positive is None:
        raise ValueError(
            "A validation sets one class against the rest. Give `positive=` one of "
            f"{listed(saved.classes_.tolist())}."
        )
    last = getattr(saved.estimator, "steps", [("", saved.estimator)])[-1][1]
    method = saved.settings.get("method") or type(last).__name__
    record = saved.settings.get("training")
    return Scorer(f"the {method} model", saved, records=[record] if record else [])


def learn(
    scorers: list[Scorer], training: Table, rows: Rows, group: str | None, with_scores: bool
) -> None:
    """Teach the first scorer the training table, and a second model too if it has its features."""
    frame, name = load_table(training)
    first = scorers[0]
    with naming(name.replace("the table", "the training table")):
        old = find_rows(frame, name, rows.label, group, None, _no_ids(scorers))
        own = {_key(label): label for label in old.y.unique().tolist()}
        settle_classes(old, own.get(_key(first.saved and first.saved.positive), rows.positive))
        old.cautions = rows.cautions  # the training table's own are not this report's
        first.learn(frame, old, with_scores)
        for other in scorers[1:]:
            if other.saved and not other.records and set(other.columns) <= set(frame):
                other.learn(frame, old, with_scores=False)


def scored_rows(
    scorers: list[Scorer],
    frame: pd.DataFrame,
    name: str,
    label: str | None,
    group: str | None,
    positive: Any,
) -> Rows:
    """The rows that have a class, a patient and every scorer's score."""
    models = [scorer.saved for scorer in scorers if scorer.saved]
    trained = models[0].settings if models else {}
    label = label or (trained["label"] if trained.get("label") in frame else "label")
    if group is None and trained.get("group") in frame and identifies(trained["group"]) is None:
        group = trained["group"]  # it was named by hand then, and would not be found now
    rows = find_rows(frame, name, label, group, positive, _no_ids(scorers))
    for saved in models if positive is None else []:
        _match_classes(saved, rows)
    if len({_key(saved.positive) for saved in models}) > 1 and positive is None:
        raise ValueError("the two models score different classes.")
    if len(classes := sorted(rows.y.unique().tolist())) > 2:
        if rows.positive is None:
            raise ValueError(
                f"column {rows.label!r} holds {listed(classes)}, and a validation sets one class "
                "against the rest. Correct the labels, or give `positive=` that class."
            )
        classes.remove(rows.positive)
        rows.notes.append(f"The classes {listed(classes, 20)} all count as negative.")
    if not rows.settled and not models:
        rows.cautions.append(
            f"The score was taken to rise with class {rows.positive!r}; `positive=` names another."
        )
    for scorer in scorers:
        if scorer.column == rows.label:
            raise ValueError(f"column {rows.label!r} cannot be both the label and the score.")
        scorer.apply(frame, rows)
        if scorer.answers["score"].isna().all():
            raise ValueError(f"no row has a score from {scorer.name}.")
        rows.leave_out(scorer.answers["score"].isna(), f"no score from {scorer.name}")
    settle_classes(rows, rows.positive)
    return rows


def _match_classes(saved: SavedModel, rows: Rows) -> None:
    """Make the model's positive class the table's. Other names need the user's word."""
    known = {_key(label) for label in saved.classes_.tolist()}
    found = {_key(label): label for label in rows.y.unique().tolist()}
    if strange := [found[key] for key in found.keys() - known]:
        raise ValueError(
            f"column {rows.label!r} holds {listed(sorted(strange))}, but the model knows "
            f"{listed(saved.classes_.tolist())}. Correct the labels, or give `positive=` the one "
            f"that means {saved.positive!r}: all others then count as negative."
        )
    if _key(saved.positive) not in found:
        raise ValueError(f"no row is of the model's positive class, {saved.positive!r}.")
    rows.positive = found[_key(saved.positive)]


def _no_ids(scorers: list[Scorer]) -> list[str]:
    """The columns that are read as features. A model may also be given the patient, and drop it."""
    return [name for one in scorers for name in one.columns if identifies(name) != PATIENT]


def _key(label: Any) -> str:
    text = str(label).casefold().removesuffix(".0")
    return {"false": "0", "true": "1"}.get(text, text)
