"""From a model and a table of new patients to a paper's results, by way of notebook 13."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from mammocad.datasets.table.rows import Table, naming
from mammocad.evaluation.cohort import Validation, cohort_subsets, score_subsets
from mammocad.evaluation.measures import check_choice
from mammocad.evaluation.scorers import column_scorer, learn, model_scorer, scored_rows
from mammocad.io.output import output_folder
from mammocad.io.results import save_result, table_hash
from mammocad.reports import validation_text
from mammocad.workflows.measured import measured_table

OUTPUTS = ["report.html", "methods.txt", "scores.csv", "scores.json", "table.csv", "table.json"]
OUTPUTS += [
    f"{name}.{kind}" for name in ("roc", "calibration", "subsets") for kind in ("svg", "pdf")
]


def validate(
    model: Any,
    table: Table,
    output: str | Path | None = None,
    *,
    label: str | None = None,
    group: str | None = None,
    positive: Any = None,
    by: str | Sequence[str] | None = None,
    against: Any = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    threshold: float | None = None,
    training: Table | None = None,
    side: str | None = None,
    pool: str = "mean",
    assume_new: bool = False,
    images: str | Path | None = None,
    spacing: float | tuple[float, float] | None = None,
    figures: str = "svg",
) -> Validation:
    """Score a model on new patients, with 95% intervals that take the patient as the unit.

    Parameters
    ----------
    model : path, fitted classifier, or column name
        A model file, any fitted classifier, or the column of ``table`` that holds someone's scores.
    table : path or DataFrame
        The new rows, with their labels, their patients and the model's features; or a manifest
        of images, which are measured as the model's training images were. It is refused if it
        shares patients or rows with the training data.
    output : folder, optional
        Gets ``report.html``, ``scores.csv``, ``table.csv``, ``methods.txt`` and the figures.
    label, group : str, optional
        The columns of classes and of patients. By default they are found as in training.
    positive : label, optional
        The class that the score rises with. It is set against all the others.
    by : str or sequence of str
        Columns whose subgroups are scored too. A measurement, such as age, is cut into thirds.
    against : optional
        A second model or column, for a paired test of the AUC.
    sensitivity, specificity, threshold : float, optional
        Give at most one. The first two fix the threshold on held-out scores of the training data;
        the default is a sensitivity of 0.9. A model that has no such scores keeps its own rule.
    training : path or DataFrame, optional
        The training table, for a ``model`` that `study` did not save. It is checked for shared
        patients and rows, and cross-validated to fix the threshold.
    side : str, optional
        The column that tells left from right, if it is not named ``side`` or ``laterality``.
    pool : "mean" or "max"
        How the scores of one breast, or of one patient, become one score.
    assume_new : bool
        State that ids which also occur in the training data belong to other people, as when two
        cohorts both count from 1. The report says so, and copied rows are still refused.
    images, spacing : optional
        For a manifest, as in `extract_features`.
    figures : "svg" or "pdf"
        The format of the figures' files.

    Returns
    -------
    Validation
        Its ``scores`` has ``subset``, ``measure``, ``value``, ``low`` and ``high``, and its
        ``summary()`` is a table for reading.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from mammocad.evaluation.synthetic import planted_table
    >>> X, y, patients = planted_table(200, n_features=4)
    >>> table = X.assign(label=y, patient=patients)
    >>> model = LogisticRegression().fit(X[:200], y[:200])
    >>> result = validate(model, table[200:], training=table[:200])
    >>> result.summary().loc["auc"].to_dict()
    {'rows': '0.85 (0.78 to 0.91)', 'patients': '0.91 (0.82 to 0.95)'}
    """
    check_choice("pool", pool, ("mean", "max"))
    check_choice("figures", figures, ("svg", "pdf"))
    asked = _checked(table, output, sensitivity, specificity, threshold)
    inputs = [path for path in (model, table, against, training) if isinstance(path, str | Path)]
    saving = nullcontext() if output is None else output_folder(output, "validate", OUTPUTS, inputs)
    with saving as folder:
        given = [one for one in (model, against) if one is not None]
        models = [model_scorer(one, positive) for one in given]
        saved = next((one.saved for one in models if one), None)
        frame, name, measuring = measured_table(saved, table, images, spacing)
        scorers = [
            one or column_scorer(text, frame) for one, text in zip(models, given, strict=True)
        ]
        with naming(name):
            rows = scored_rows(scorers, frame, name, label, group, positive)
        first, second = scorers[0], scorers[1] if scorers[1:] else None
        if training is not None:
            learn(scorers, training, rows, group, with_scores=threshold is None)
        with naming(name):
            overlap = first.check_unseen(rows, assume_new)
            if second and second.saved:
                second.check_unseen(rows, assume_new)
            answers = first.answers.filter(["score", "probability"])
            answers = answers.assign(against=second.answers["score"]) if second else answers
            by = [by] if isinstance(by, str) else by or ()
            subsets, by = cohort_subsets(answers, rows, by, side, pool)
        threshold, rule = first.fix_threshold(asked, rows.cautions)
        record = {
            "model": first.name,
            "against": second and second.name,
            "positive": rows.positive,
            "threshold": threshold,
            "threshold_rule": rule,
            "overlap": overlap,
            "pool": pool,
            "by": by,
            "rows_sha256": table_hash(subsets["rows"]),
        }
        scores = score_subsets(subsets, threshold)
        result = Validation(scores, subsets, threshold, record, rows.notes, rows.cautions)
        result.cautions += validation_text.cautions(result)
        if folder is not None:
            _write(result, folder, figures)
    result.notes[:0] = measuring  # only now, since no file may name an image
    return result


def _checked(table: Any, output: Any, *targets: float | None) -> dict[str, float]:
    """The one setting for the threshold, if any, once all settings are known to be possible."""
    if not isinstance(table, Table) or not isinstance(output, str | Path | None):
        raise ValueError(
            "validate takes one table that holds the features, labels and patients, as in "
            "validate(model, X.assign(label=y, patient=groups))."
        )
    given = zip(("sensitivity", "specificity", "threshold"), targets, strict=True)
    asked = {name: value for name, value in given if value is not None}
    if len(asked) > 1:
        raise ValueError("Give only one of `sensitivity=`, `specificity=` and `threshold=`.")
    for name, value in asked.items():
        if not (np.isfinite(value) if name == "threshold" else 0 < value <= 1):
            kind = "a number" if name == "threshold" else "a share up to 1, such as 0.9"
            raise ValueError(f"`{name}=` must be {kind}, not {value:g}.")
    return asked


def _write(result: Validation, folder: Path, kind: str) -> None:
    from mammocad.plots.validation import save_figure  # matplotlib is slow to import
    from mammocad.reports.inline import report_page

    page, made = report_page("13_validation", {"result": result}, "Validation report")
    (folder / "report.html").write_text(page, encoding="utf-8")
    for name, figure in made["figures"].items():
        save_figure(figure, folder / f"{name}.{kind}")
    methods = [validation_text.methods_paragraph(result), "", *validation_text.references(result)]
    (folder / "methods.txt").write_text("\n".join([*methods, ""]), encoding="utf-8")
    save_result(result.scores, "scores", folder, **result.record)
    save_result(validation_text.results_table(result), "table", folder)
