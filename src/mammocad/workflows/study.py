"""From a table to a report, scores and a model, by way of notebook 12."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.datasets.table.prepare import prepare_table
from mammocad.datasets.table.rows import Table
from mammocad.evaluation.plan import plan_study
from mammocad.io.output import output_folder
from mammocad.io.results import load_result
from mammocad.reports import study_text as report
from mammocad.reports.inline import report_page
from mammocad.reports.study_files import FILES


def study(
    table: Table,
    *,
    label: str = "label",
    group: str | None = None,
    output: str | Path,
    positive: Any = None,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
    estimators: Any = (),
    method: str | None = None,
    images: str | Path | None = None,
    folds: int = 5,
    repeats: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    echo: Callable[[str], object] = lambda line: None,
) -> pd.DataFrame:
    """Evaluate both papers' methods and three baselines on a table, and keep one as a model.

    Parameters
    ----------
    table : path or DataFrame
        Any file that `read_table` reads.
    label, group : str
        The columns of classes and of patients: a name in any letter case, a position from 1, or
        "last". The patients' column is found unless one is given.
    output : folder
        Gets ``report.html``, ``scores.csv``, ``model.skops`` and the tables behind the report,
        once all of them are ready.
    positive, exclude, include
        The class that scores rise with, and columns to leave out or to add. See `prepare_table`.
    estimators : dict, list or one classifier, optional
        Your own scikit-learn classifiers, to compare on the same splits. They get numbers with no
        gaps, unless they hold a ``ColumnTransformer``, an encoder or an imputer of their own.
    method : str, optional
        The method to save; by default the one of highest balanced accuracy.
    images : path, optional
        The folder that the table's ``image`` column starts from, or the mini-MIAS archive. With
        it, ``review.html`` shows the worst errors, and the features that moved their scores.
    folds, repeats, seed : int
        Of the cross-validation. By default, larger tables get fewer repeats.
    jobs, scheduler
        Local worker processes, or the address of a Dask scheduler. By default, as many
        processes as pay. The results are the same.
    echo : callable
        Is given the account of the table before the work starts, line by line; try ``print``.

    Returns
    -------
    DataFrame
        Each method's scores. ``attrs["summary"]`` is the report's summary, as sentences, and
        ``attrs["headline"]`` the kept method's scores, corrected for its having been chosen.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> iris = load_iris(as_frame=True).frame
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     scores = study(iris, label="target", output=folder, folds=2, repeats=1)
    >>> len(scores), bool(scores.auc.max() > 0.95)
    (9, True)
    """
    inputs = [] if isinstance(table, pd.DataFrame) else [table]
    with output_folder(output, "study", [*FILES, "report.html", "review.html"], inputs) as folder:
        data = prepare_table(
            table, label, group, positive=positive, exclude=exclude, include=include
        )
        plan = plan_study(data, folds, repeats, seed, method, estimators)
        if images is not None:
            from mammocad.reports import case_review  # only this loads the code for images

            case_review.read_cases(data, [0, -1], images)  # a wrong folder fails now, not last
        account = report.what_was_read(data) + report.left_out(data, 12) + data.notes
        for line in account + [f"Caution: {caution}" for caution in data.cautions]:
            echo(line)
        echo(f"Evaluating {len(plan.methods)} methods on {plan.folds * plan.repeats} splits.")
        values = {"data": data, "plan": plan, "jobs": jobs, "scheduler": scheduler}
        page, made = report_page("12_your_data", values | {"output_dir": folder}, "Study report")
        (folder / "report.html").write_text(page, encoding="utf-8")
        if images is not None:
            page = case_review.review_page(data, plan, made["result"], made["model"], images)
            (folder / "review.html").write_text(page, encoding="utf-8")
        return load_result("scores", folder)
