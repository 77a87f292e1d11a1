"""From images to a table of features, resumably."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mammocad.datasets.batch import map_films
from mammocad.datasets.films import Finding, read_films
from mammocad.datasets.manifest import PATH_COLUMNS, Source
from mammocad.datasets.patients import settle_unknown_patients
from mammocad.features.sets import SETS, measure_rows
from mammocad.io.output import check_output
from mammocad.io.results import save_table
from mammocad.io.tables import KEY_COLUMNS


def extract_features(
    source: Source,
    feature_set: str = "haralick",
    *,
    images: str | Path | None = None,
    output: str | Path | None = None,
    bits: int | None = None,
    window: bool = False,
    spacing: float | tuple[float, float] | None = None,
    levels: int = 256,
    patient_pattern: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Measure images or ROIs: one row for each row of the input, in order.

    Finished images are cached by content, settings and code, so a second run does only what is
    missing or changed.

    Parameters
    ----------
    source, images
        As for `read_manifest`. All of mini-MIAS stands for its 322 films with the ``film`` set,
        and for its 58 masses and our 116 controls with the others.
    feature_set : {"haralick", "film", "mass"}
    output : path, optional
        A CSV file to write. Its settings and format version go beside it, in ``<output>.json``.
    bits, window
        As for `read_image`.
    spacing : float or (float, float), optional
        The pixel size in mm, where the manifest gives none. It overrides a DICOM's.
    levels : int
        Grey levels of the Haralick features.
    patient_pattern : str, optional
        A regular expression whose first group, or whole match, is the patient. It is applied to
        the ``patient`` column, else to a DICOM's PatientID, else to the image's name.
    jobs, scheduler
        Local worker processes, or the address of a Dask scheduler.
    progress : bool
        Show a progress bar on a terminal.

    Returns
    -------
    DataFrame
        ``image``, ``label``, ``patient``, the manifest's other columns as ``meta_*``, then the
        features. A row that cannot be measured is left out, with a warning, and its cause is in
        ``attrs["failures"]``. ``attrs["notes"]`` lists what was assumed.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("L", (8, 8), 100).save(f"{folder}/flat.png")
    ...     extract_features(folder, "haralick")[["image", "contrast"]]
          image  contrast
    0  flat.png       0.0
    """
    if feature_set not in SETS:
        raise ValueError(f"`feature_set=` must be one of {list(SETS)}, not {feature_set!r}.")
    if not 2 <= levels <= 4096:
        raise ValueError(f"`levels=` must be from 2 to 4096, not {levels}.")
    chosen = SETS[feature_set]
    rows = "films" if chosen.whole else "rois"
    batch = read_films(source, images, spacing, patient_pattern, rows=rows)
    batch.notes.extend(_notes_on_rois(batch.manifest, chosen.whole))
    if output is not None:
        check_output(output, batch.inputs)
    for film in batch.films if chosen.whole else []:
        film.findings = [Finding(finding.row) for finding in film.findings]

    options = {"levels": levels} if feature_set == "haralick" else {}
    work = partial(measure_rows, chosen=chosen, bits=bits, **options)
    how: dict[str, Any] = {"bits": bits, "window": window, "jobs": jobs, "scheduler": scheduler}
    how |= {"cache": (feature_set, options), "progress": "Measuring" if progress else None}
    names: list[str] = []
    measured = {}
    for film, values in map_films(work, batch, by_row=True, **how):
        names = names or list(values)
        measured[film.findings[0].row] = np.array([values[name] for name in names], float)

    features = pd.DataFrame(list(measured.values()), list(measured), names).sort_index()
    table = _identifying_columns(batch.manifest).join(features, how="right").reset_index(drop=True)
    table["patient"] = settle_unknown_patients(table, batch.notes)
    table.attrs = batch.attrs
    if output is not None:
        settings = {"set": feature_set, "bits": bits, "window": window, "spacing": spacing}
        save_table(table, output, settings=settings | {"levels": levels})
    return table


def _identifying_columns(manifest: pd.DataFrame) -> pd.DataFrame:
    others = [name for name in manifest if name not in (*KEY_COLUMNS, *PATH_COLUMNS)]
    names = {
        name: name if str(name).startswith("meta_") and name[5:] not in others else f"meta_{name}"
        for name in others
    }
    table = manifest.reindex(columns=[*KEY_COLUMNS, *others]).rename(columns=names)
    for name in ("label", "patient"):
        if table[name].dtype == float and table[name].hasnans:
            table[name] = table[name].convert_dtypes()  # a gap must not turn 1 into 1.0
    return table


def _notes_on_rois(manifest: pd.DataFrame, whole: bool) -> list[str]:
    marked = manifest.filter(["x", "mask"]).notna().any(axis=1)
    if whole and marked.any():
        return ["This set measures whole images; ROIs and masks were not used."]
    if marked.any() and not marked.all():
        return [
            f"{(~marked).sum()} row(s) have no ROI or mask and were measured whole. If they are "
            "one class, size alone will give that class away."
        ]
    return []
