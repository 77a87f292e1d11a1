"""One notebook run for each point of a grid, gathered in one table."""

import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import nbformat
import pandas as pd

from mammocad.io.output import whole_file
from mammocad.io.results import code_hash, save_result
from mammocad.jobs import run_tasks
from mammocad.reports.grid import grid_points
from mammocad.reports.notebooks import (
    NotebookError,
    declared_parameters,
    read_notebook,
    run_notebook,
)

Point = dict[str, Any]
_NOTEBOOK = "notebook.ipynb"  # written last: a point that has it is complete


def sweep(
    notebook: str | Path,
    grid: str | Path | Mapping[str, Any],
    output: str | Path,
    *,
    jobs: int = -1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Run a notebook at every point of a grid, and write ``sweep.csv`` and ``sweep.png``.

    A point already in ``output`` is reused, unless the notebook, the package or a file that a
    parameter names has changed. A point that fails gets its ``status`` and ``error`` in the table.

    Parameters
    ----------
    notebook : path, or the name or number of one of ours
    grid : YAML file or mapping
        For each parameter, a list of values to try or one fixed value.
    output : folder
    jobs, scheduler
        Local worker processes (-1 is one for each core), or a Dask scheduler's address.

    Returns
    -------
    DataFrame
        For each point, its parameters beside the rows of its ``*summary.csv``.
    """
    node, output = read_notebook(notebook), Path(output)
    declared = declared_parameters(node)
    defaults = {name: parameter.default for name, parameter in declared.items()}
    code = [cell.source for cell in node.cells if cell.cell_type == "code"]
    recipe = joblib.hash([code, code_hash()])
    stamp = cache(_file_stamp)

    def name_of(point: Point) -> str:
        settings = sorted({**defaults, **point}.items())
        files = [stamp(value) for _, value in settings if isinstance(value, str) and value]
        return joblib.hash([recipe, repr(settings), repr(files)])[:12]

    points = {name_of(point): point for point in grid_points(grid, declared)}
    (output / "points").mkdir(parents=True, exist_ok=True)
    missing = [name for name in points if not (output / "points" / name / _NOTEBOOK).exists()]
    errors = {}
    for name, files, error in run_tasks(
        _run_point,
        ((name, nbformat.writes(node), points[name]) for name in missing),
        jobs=jobs,
        scheduler=scheduler,
        progress="Points",
        total=len(missing),
        ordered=False,
    ):
        errors[name] = error
        _store(files, output / ("failed" if error else "points") / name)

    table = pd.concat(
        [_rows(output / "points" / n, point, errors.get(n, "")) for n, point in points.items()],
        ignore_index=True,
    )
    parameters = list(next(iter(points.values())))
    save_result(table, "sweep", output, notebook=Path(notebook).name, parameters=parameters)
    _plot(table, parameters, output / "sweep.png")
    return table


def _file_stamp(text: str) -> list[tuple[str, int, int, int]]:
    """What changes when the file or folder that a parameter names does."""
    path = Path(text)
    try:
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        return [(f.name, (s := f.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for f in files]
    except (OSError, ValueError):  # ordinary text
        return []


def _run_point(task: tuple[str, str, Point]) -> tuple[str, dict[str, bytes], str]:
    """Returns the files themselves, so that a worker needs no folder in common with the client."""
    name, text, point = task
    node, error = nbformat.reads(text, as_version=4), ""
    with tempfile.TemporaryDirectory() as folder:
        if "output_dir" in declared_parameters(node):
            point = {**point, "output_dir": folder}
        try:
            run_notebook(node, point, Path(folder, _NOTEBOOK))
        except (NotebookError, FileNotFoundError) as failure:
            error = str(failure)
        made = [path for path in Path(folder).rglob("*") if path.is_file()]
        return name, {p.relative_to(folder).as_posix(): p.read_bytes() for p in made}, error


def _store(files: dict[str, bytes], folder: Path) -> None:
    for name in sorted(files, key=lambda name: name == _NOTEBOOK):
        with whole_file(folder / name) as scratch:
            scratch.write_bytes(files[name])


def _rows(folder: Path, point: Point, error: str) -> pd.DataFrame:
    summaries = [pd.read_csv(path) for path in sorted(folder.glob("*summary.csv"))]
    summary = pd.concat(summaries, ignore_index=True) if summaries else pd.DataFrame(index=[0])
    shown = {name: str(v) if isinstance(v, list | dict) else v for name, v in point.items()}
    about = {"point": folder.name, **shown, "status": "failed" if error else "ok", "error": error}
    summary = summary.rename(columns={name: f"{name}_result" for name in about})
    return pd.DataFrame([about] * max(1, len(summary))).join(summary)


def _plot(table: pd.DataFrame, parameters: list[str], path: Path) -> None:
    from mammocad.plots.sweep import sweep_figure

    figure = sweep_figure(table, parameters)
    if figure is None:
        path.unlink(missing_ok=True)
        return
    with whole_file(path) as scratch:
        figure.savefig(scratch, dpi=110)
