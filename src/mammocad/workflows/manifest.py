"""From any input to the plain manifest that it stands for, and to a picture of its ROIs."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mammocad.datasets.batch import map_films
from mammocad.datasets.films import Batch, read_films
from mammocad.datasets.geometry import GEOMETRY, SPACING
from mammocad.datasets.manifest import PATH_COLUMNS, Source
from mammocad.io.archive import is_archive
from mammocad.io.output import PNG_MARK, check_output, is_stream, whole_file
from mammocad.io.results import save_table
from mammocad.io.tables import KEY_COLUMNS

FILMS_A_SHEET = 24


def write_manifest(
    source: Source,
    output: str | Path,
    *,
    images: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, Any] | None = None,
    spacing: float | tuple[float, float] | None = None,
    patient_pattern: str | None = None,
    sheet: str | Path | None = None,
) -> pd.DataFrame:
    """Write what mammocad understands of an input, as a manifest to check or edit.

    Parameters
    ----------
    source, images, columns, labels, spacing, patient_pattern
        As for `extract_features`.
    output : path
        The CSV file to write. Its paths start from its own folder.
    sheet : path, optional
        A PNG file for a contact sheet: up to 24 images from all over the input, with their ROIs.

    Returns
    -------
    DataFrame
        The manifest. ``attrs["notes"]`` lists what was assumed or not found, and
        ``attrs["failures"]`` the images that could not be drawn.

    Examples
    --------
    >>> import tempfile
    >>> boxes = pd.DataFrame({"file": ["a.png"], "x1": 10, "y1": 20, "x2": 30, "y2": 60})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_manifest(boxes, f"{folder}/manifest.csv", images=folder)
       image     x     y  width  height
    0  a.png  20.0  40.0   20.0    40.0
    """
    batch = read_films(source, images, spacing, patient_pattern, columns=columns, labels=labels)
    check_output(output, batch.inputs)
    if sheet is not None:
        if Path(sheet).suffix.lower() != ".png":
            raise ValueError(f"`sheet=` needs a name that ends in .png, not {sheet}.")
        check_output(sheet, batch.inputs, kind=".png")
    table = batch.manifest.copy()
    sizes = {film.path: film.spacing or (np.nan, np.nan) for film in batch.films if not film.fault}
    known = [sizes.get(path, (np.nan, np.nan)) for path in table["path"]]
    table[SPACING] = table.reindex(columns=SPACING).fillna(pd.DataFrame(known, columns=SPACING))

    folder = Path() if is_stream(output) else Path(output).parent
    archive = next((path for path in batch.inputs if is_archive(Path(path))), None)
    if archive:
        batch.notes.append(f"Use the manifest with `images={Path(archive).name}`.")
    for name, resolved in zip(("image", "mask"), PATH_COLUMNS, strict=True):
        paths = table.pop(resolved).dropna() if resolved in table else pd.Series()
        if len(absent := paths[~paths.map(os.path.isfile).astype(bool)].drop_duplicates()):
            batch.notes.append(
                f"{len(absent)} of {paths.nunique()} {name}s were not found, such as "
                f"{table[name][absent.index[0]]}. If they are elsewhere, give `images=`."
            )
        if len(paths) and not archive:
            table[name] = paths.map(lambda path: _from_folder(folder, path))
    table = table.dropna(axis=1, how="all")
    first = [name for name in (*KEY_COLUMNS, "side", "view", "mask", *GEOMETRY) if name in table]
    table = table[[*first, *table.columns.difference(first, sort=False)]]
    table.attrs = batch.attrs
    save_table(table, output)
    if sheet is not None:
        _draw(batch, sheet)
    return table


def _from_folder(folder: Path, path: str) -> str:
    # Real folders, since `..` does not lead back through a link.
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return Path(os.path.relpath(real, os.path.realpath(folder))).as_posix()


def _draw(batch: Batch, sheet: str | Path) -> None:
    from mammocad.plots.sheet import contact_sheet, thumbnail

    films = [film for film in batch.films if os.path.isfile(film.path)] or batch.films[:1]
    placed = [f for f in films if any(one.mask_path or one.x >= 0 for one in f.findings)]
    films = placed or films
    spread = np.linspace(0, len(films) - 1, min(len(films), FILMS_A_SHEET)).astype(int)
    shown = batch._replace(films=[films[index] for index in spread])
    found = map_films(thumbnail, shown, bits=16, longest=512, jobs=None, progress="Drawing")
    figure = contact_sheet(list(found))
    with whole_file(sheet) as scratch:
        figure.savefig(scratch, dpi=110, metadata=PNG_MARK)
