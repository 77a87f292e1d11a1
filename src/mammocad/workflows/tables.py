"""The feature tables of the two studies: stored in ``data``, or computed from the films."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from mammocad.io.locations import bundled
from mammocad.io.output import write_table
from mammocad.io.tables import feature_columns, read_table

# name: (file, feature set)
TABLES = {"rois": ("mias_haralick.csv", "haralick"), "films": ("mias_films.csv", "film")}
_DIGITS = 10  # stored and computed tables keep the same digits, and so give the same results


def study_table(name: str, images: str | Path | None = None, *, jobs: int = 1) -> pd.DataFrame:
    """The mini-MIAS feature table of a study.

    Parameters
    ----------
    name : {"rois", "films"}
        Study 1's 174 ROIs with 14 Haralick features, or Study 2's 322 films with 88 features.
    images : path, optional
        The mini-MIAS archive or folder to compute it from. Without, the stored table is read.
    jobs : int
        Worker processes.

    Returns
    -------
    DataFrame
        ``attrs["source"]`` is a sentence that says where it came from.

    Examples
    --------
    >>> study_table("rois")["meta_kind"].value_counts().to_dict()
    {'mass': 58, 'matched': 58, 'blob': 58}
    """
    if name not in TABLES:
        raise ValueError(f"There is no table {name!r}. Choose from {list(TABLES)}.")
    file, feature_set = TABLES[name]
    if images is None:
        table = read_table(bundled("data", file))
        source = f"the stored table data/{file}, computed from the real mini-MIAS films"
    else:
        table = _compute(images, feature_set, jobs)
        source = "features computed from your copy of the real mini-MIAS films"
    table.attrs = {"source": f"Source: {source}."}
    return table


def rebuild_tables(
    images: str | Path,
    folder: str | Path | None = None,
    names: Iterable[str] = tuple(TABLES),
    *,
    jobs: int = 1,
) -> list[Path]:
    """Compute the named tables from mini-MIAS and write them, by default over the stored ones."""
    paths = []
    for name in [names] if isinstance(names, str) else names:
        table = study_table(name, images, jobs=jobs)
        paths.append(Path(folder or bundled("data"), TABLES[name][0]))
        write_table(table, paths[-1])
    return paths


def _compute(images: str | Path, feature_set: str, jobs: int) -> pd.DataFrame:
    from mammocad.datasets import mias
    from mammocad.workflows.features import extract_features

    manifest = (mias.film_manifest if feature_set == "film" else mias.roi_manifest)(images)
    table = extract_features(
        manifest, feature_set, images=mias.film_folder(images), jobs=jobs, progress=False
    )
    if failures := table.attrs["failures"]:
        raise ValueError(
            f"The study needs all its films, but {len(failures)} failed: {failures[0]}"
        )
    features = feature_columns(table)
    table[features] = table[features].map(lambda value: float(f"{value:.{_DIGITS}g}"))
    return table
