"""Rebuilding the stored feature tables from the films."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.datasets.manifest import Source
from mammocad.datasets.stored import stored_table
from mammocad.io.locations import bundled
from mammocad.io.output import check_output, write_table
from mammocad.io.tables import feature_columns

# name: (stored table, feature set)
TABLES = {"rois": ("mias_haralick", "haralick"), "films": ("mias_films", "film")}


def study_table(
    name: str, images: str | Path | None = None, *, jobs: int | None = None
) -> pd.DataFrame:
    """The mini-MIAS feature table of a study.

    Parameters
    ----------
    name : {"rois", "films"}
        Study 1's 174 ROIs with 14 Haralick features, or Study 2's 322 films with 88 features.
    images : path, optional
        The mini-MIAS archive or folder to compute it from. Without, the stored table is read.
    jobs : int, optional
        Worker processes; by default, as many as the work is worth.

    Returns
    -------
    DataFrame
        ``attrs["source"]`` is a sentence that says where it came from.

    Examples
    --------
    >>> study_table("rois")["meta_kind"].value_counts().to_dict()
    {'mass': 58, 'matched': 58, 'blob': 58}
    """
    stored, feature_set = _known(name)
    if images is None:
        return stored_table(stored)
    return measure_table(images, feature_set, 10, jobs=jobs, progress=False)


def rebuild_tables(
    images: str | Path,
    folder: str | Path | None = None,
    names: Iterable[str] = tuple(TABLES),
    *,
    jobs: int | None = None,
) -> list[Path]:
    """Compute the named tables from mini-MIAS and write them, by default over the stored ones."""
    files = {_known(name)[0]: name for name in ([names] if isinstance(names, str) else names)}
    folder = folder or bundled("data")
    return write_tables(lambda name: study_table(name, images, jobs=jobs), files, folder, images)


def measure_table(source: Source, feature_set: str, digits: int, **options: Any) -> pd.DataFrame:
    """`extract_features` of every row, rounded as the stored table is, so that results agree."""
    from mammocad.workflows.features import extract_features

    table = extract_features(source, feature_set, **options)
    require_all(table.attrs["failures"])
    features = feature_columns(table)
    table[features] = table[features].map(lambda value: float(f"{value:.{digits}g}"))
    table.attrs = {"source": "Source: features computed from your copy of the films."}
    return table


def require_all(failures: list[str]) -> None:
    """A stored table must hold every row."""
    if failures:
        raise ValueError(f"The table needs every row, but {len(failures)} failed: {failures[0]}")


def write_tables(
    make: Callable[[str], pd.DataFrame],
    files: Mapping[str, str],
    folder: str | Path,
    source: str | Path,
) -> list[Path]:
    """Write ``make(name)`` for each file's name, but only once all of them have been made."""
    paths = [Path(folder, f"{file}.csv") for file in files]
    for path in paths:
        check_output(path, [source])
    for table, path in zip([make(name) for name in files.values()], paths, strict=True):
        write_table(table, path)
    return paths


def _known(name: str) -> tuple[str, str]:
    if name not in TABLES:
        raise ValueError(f"There is no table {name!r}. Choose from {list(TABLES)}.")
    return TABLES[name]
