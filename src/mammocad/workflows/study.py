"""From a table to a report, scores and a model, by way of notebook 12."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.datasets.table.prepare import Table, prepare_table
from mammocad.evaluation.plan import plan_study
from mammocad.io.output import check_output, whole_file
from mammocad.io.results import load_result
from mammocad.reports import study_text as report
from mammocad.reports.inline import report_page

OUTPUTS = (
    "report.html",
    "scores.csv",
    "scores.json",
    "model.skops",
    "held_out.csv",
    "selected_features.csv",
    "columns.csv",
)


def study(
    table: Table,
    *,
    label: str = "label",
    group: str | None = None,
    output: str | Path,
    positive: Any = None,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
    method: str | None = None,
    folds: int = 5,
    repeats: int | None = None,
    seed: int = 0,
    jobs: int = 1,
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
        "last". A column named like ``patient`` or ``patient_id`` is the group unless one is given.
    output : folder
        Gets ``report.html``, ``scores.csv``, ``model.skops`` and the tables behind the report,
        once all of them are ready.
    positive : label, optional
        Of two classes, by default the one that is not named like "normal" or "benign", else the
        last in sorted order. With more, measures are averaged over the classes unless it is given.
    exclude, include : sequence of str
        Columns to leave out, and numeric ones to use though they look like an identifier or the
        label.
    method : str, optional
        The method to save; by default the one of highest balanced accuracy.
    folds, repeats, seed : int
        Of the cross-validation. By default, larger tables get fewer repeats.
    jobs, scheduler
        Local worker processes, or the address of a Dask scheduler. The results are the same.
    echo : callable
        Is given the account of the table before the work starts, line by line; try ``print``.

    Returns
    -------
    DataFrame
        The scores. ``attrs["summary"]`` is the report's summary, as sentences.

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
    output, is_file = Path(output), not isinstance(table, pd.DataFrame)
    for name in OUTPUTS:
        check_output(output / name, [table] if is_file else [])
    data = prepare_table(table, label, group, positive=positive, exclude=exclude, include=include)
    plan = plan_study(data, folds, repeats, seed, method)
    account = report.what_was_read(data) + report.left_out(data, 12) + data.notes
    for line in account + [f"Caution: {caution}" for caution in data.cautions]:
        echo(line)
    echo(f"Evaluating {len(plan.methods)} methods on {plan.folds * plan.repeats} splits.")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as together:
        values = {"data": data, "plan": plan, "jobs": jobs, "scheduler": scheduler}
        page, _ = report_page("12_your_data", values | {"output_dir": folder}, "Study report")
        Path(folder, "report.html").write_text(page, encoding="utf-8")
        for name in OUTPUTS:  # no file is replaced until every one is copied
            shutil.copyfile(Path(folder, name), together.enter_context(whole_file(output / name)))
        return load_result("scores", folder)
