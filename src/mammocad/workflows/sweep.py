"""One notebook run for each point of a grid, gathered in one table."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import nbformat
import pandas as pd

from mammocad.datasets.films import read_films
from mammocad.io.output import output_folder, whole_file
from mammocad.io.results import code_hash, save_result
from mammocad.jobs import run_tasks
from mammocad.reports import watch
from mammocad.reports.grid import grid_points
from mammocad.reports.notebooks import (
    NotebookError,
    declared_parameters,
    read_notebook,
    run_notebook,
)

Point = dict[str, Any]
_NOTEBOOK = "notebook.ipynb"  # written last: a point that has it is complete
_READ = "files_read.jsonl"


def sweep(
    notebook: str | Path,
    grid: str | Path | Mapping[str, Any],
    output: str | Path,
    *,
    jobs: int | None = -1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Run a notebook at every point of a grid, and write ``sweep.csv`` and ``sweep.png``.

    A point already in ``output`` is reused, unless the notebook, the package or a file that it
    depends on has changed. A point that fails gets its ``status`` and ``error`` in the table.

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
        ``attrs["reused"]`` counts the points that an earlier run had finished.
    """
    node, output = read_notebook(notebook), Path(output)
    declared = declared_parameters(node)
    defaults = {name: parameter.default for name, parameter in declared.items()}
    code = [cell.source for cell in node.cells if cell.cell_type == "code"]
    recipe = joblib.hash([code, code_hash()])
    stamp = cache(_stamp)

    def name_of(point: Point) -> str:
        settings = {**defaults, **point}
        files = [stamp(text, str(settings.get("images") or "")) for text in _texts(settings)]
        return joblib.hash([recipe, repr(sorted(settings.items())), repr(sorted(files))])[:12]

    def is_done(folder: Path) -> bool:
        return (folder / _NOTEBOOK).exists() and watch.unchanged(folder / _READ)

    points = {name_of(point): point for point in grid_points(grid, declared)}
    missing = [name for name in points if not is_done(output / "points" / name)]
    tasks = ((name, nbformat.writes(node), points[name]) for name in missing)
    options: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "total": len(missing)}
    errors = {}
    with output_folder(output, "sweep", ["sweep.csv", "sweep.json", "sweep.png"]) as scratch:
        for name, files, error in run_tasks(
            _run_point, tasks, progress="Points", ordered=False, **options
        ):
            errors[name] = error
            _store(files, output / ("failed" if error else "points") / name)
        rows = [_rows(output / "points" / n, at, errors.get(n, "")) for n, at in points.items()]
        table = pd.concat(rows, ignore_index=True)
        table.attrs["reused"] = len(points) - len(missing)
        parameters = list(next(iter(points.values())))
        save_result(table, "sweep", scratch, notebook=Path(notebook).name, parameters=parameters)
        _plot(table, parameters, scratch / "sweep.png")
    return table


def _texts(value: Any) -> Iterator[str]:
    """Every text in a parameter, since any may name a file."""
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif isinstance(value, str) and value:
        yield value


def _stamp(text: str, images: str) -> str:
    """What changes with the file or folder that ``text`` names, or with a manifest's images.

    The kernel's own watch does not see a new file in a folder, nor what its workers read.
    """
    if not watch.stamp(text):
        return ""
    files = sorted(map(str, Path(text).rglob("*"))) or [text]
    with suppress(ValueError, OSError):  # not a manifest
        files += read_films(text, images or None).inputs if Path(text).is_file() else []
    return str(joblib.hash([(file, watch.stamp(file)) for file in files]))


def _run_point(task: tuple[str, str, Point]) -> tuple[str, dict[str, bytes], str]:
    """Returns the files themselves, so that a worker needs no folder in common with the client."""
    name, text, point = task
    node, error = nbformat.reads(text, as_version=4), ""
    with tempfile.TemporaryDirectory() as folder:
        if "output_dir" in declared_parameters(node):
            point = {**point, "output_dir": folder}
        try:
            prelude = watch.prelude(Path(folder, _READ))
            run_notebook(node, point, Path(folder, _NOTEBOOK), prelude=prelude)
            _summary(Path(folder))
        except (NotebookError, FileNotFoundError, ValueError) as failure:
            error = str(failure)
        made = [path for path in Path(folder).rglob("*") if path.is_file()]
        return name, {p.relative_to(folder).as_posix(): p.read_bytes() for p in made}, error


def _store(files: dict[str, bytes], folder: Path) -> None:
    for stale in [folder / _NOTEBOOK, *folder.glob("*summary.csv")]:
        stale.unlink(missing_ok=True)
    for name in sorted(files, key=lambda name: name == _NOTEBOOK):
        with whole_file(folder / name) as scratch:
            scratch.write_bytes(files[name])


def _summary(folder: Path) -> pd.DataFrame:
    summaries = []
    for path in sorted(folder.glob("*summary.csv")):
        try:
            summaries.append(pd.read_csv(path))
        except ValueError as error:
            raise ValueError(f"{path.name} is not a table: {error}") from None
    return pd.concat(summaries, ignore_index=True) if summaries else pd.DataFrame(index=[0])


def _rows(folder: Path, point: Point, error: str) -> pd.DataFrame:
    summary = pd.DataFrame(index=[0]) if error else _summary(folder)
    shown = {name: str(v) if isinstance(v, list | dict) else v for name, v in point.items()}
    about = {"point": folder.name, **shown, "status": "failed" if error else "ok", "error": error}
    summary = summary.rename(columns={name: f"{name}_result" for name in about})
    return pd.DataFrame([about] * max(1, len(summary))).join(summary)


def _plot(table: pd.DataFrame, parameters: list[str], path: Path) -> None:
    from mammocad.plots.sweep import sweep_figure

    if figure := sweep_figure(table, parameters):
        figure.savefig(path, dpi=110)
