"""From images to a table of features, resumably."""

from array import array
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mammocad.arrays import Pixels
from mammocad.datasets.batch import map_films
from mammocad.datasets.films import Batch, Film, Finding, read_films
from mammocad.datasets.geometry import ROI_COLUMNS
from mammocad.datasets.manifest import PATH_COLUMNS, Source
from mammocad.datasets.patients import settle_unknown_patients
from mammocad.features.sets import SETS, FeatureSet, measure_rows, own_set
from mammocad.io.images import settle_window
from mammocad.io.locations import bundled
from mammocad.io.output import check_output, file_hash
from mammocad.io.results import save_table
from mammocad.io.tables import KEY_COLUMNS, feature_columns


def extract_features(
    source: Source,
    feature_set: str | Callable[..., Any] = "haralick",
    *,
    images: str | Path | None = None,
    output: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, Any] | None = None,
    bits: int | None = None,
    window: bool | None = None,
    spacing: float | tuple[float, float] | None = None,
    levels: int = 256,
    patient_pattern: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Measure images or ROIs: one row for each row of the input, in order.

    Finished images are cached by content, settings and code, so a second run does only what is
    missing or changed.

    Parameters
    ----------
    source, images, columns, labels
        As for `read_manifest`. All of mini-MIAS stands for its 322 films with a whole-film set,
        and for its 58 masses and our 116 controls with the others.
    feature_set : {"haralick", "film", "mass", "density", "findings"} or function
        A function of your own gets the pixels of each ROI, and returns a dict of numbers. If it
        has a parameter named ``mask`` or ``spacing``, it also gets the ROI's boolean mask or the
        pixel size in mm. Its results are not cached, and it runs in this process unless ``jobs``
        or ``scheduler`` is given.
    output : path, optional
        A CSV file to write. Its settings and format version go beside it, in ``<output>.json``.
    bits, window
        As for `read_image`. All images are read through their windows, or none is.
    spacing : float or (float, float), optional
        The pixel size in mm, where the manifest gives none. It overrides a DICOM's.
    levels : int
        Grey levels of the Haralick features.
    patient_pattern : str, optional
        A regular expression whose first group, or whole match, is the patient. It is applied to
        the ``patient`` column, else to a DICOM's PatientID, else to the image's name.
    jobs, scheduler
        Local processes, or the address of a Dask scheduler. By default long work uses all cores.
    progress : bool
        Show a progress bar in a terminal or in JupyterLab.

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
    ...     ours = extract_features(folder, "haralick")
    ...     yours = extract_features(folder, lambda pixels, mask: {"mean": pixels[mask].mean()})
    >>> float(ours["contrast"][0]), float(yours["mean"][0])
    (0.0, 100.0)
    """
    is_own = callable(feature_set)
    if not 2 <= levels <= 4096:
        raise ValueError(f"`levels=` must be from 2 to 4096, not {levels}.")
    chosen = own_set(feature_set) if callable(feature_set) else _named_set(feature_set)
    listing = {"columns": columns, "labels": labels, "rows": "films" if chosen.whole else "rois"}
    batch = read_films(source, images, spacing, patient_pattern, **listing)
    if output is not None:
        check_output(output, batch.inputs)
    _settle_rois(batch, chosen.whole, needed=feature_set == "mass")

    windowed = settle_window({f.image: f.header for f in batch.films}, window, batch.notes)
    options: dict[str, Any] = {"levels": levels} if feature_set == "haralick" else {}
    how: dict[str, Any] = {
        "bits": bits,
        "window": windowed,
        "doubt": window is not False,
        **chosen.reading,
    }
    how |= {"jobs": (jobs or 1) if is_own else jobs, "scheduler": scheduler}
    how |= {"cache": None if is_own else (feature_set, options, _weights())}
    how |= {"progress": "Measuring" if progress else None}
    work = partial(measure_rows, chosen=chosen, bits=how["bits"], **options)
    features, read = _gather(map_films(work, batch, by_row=True, **how), chosen)

    table = _identifying_columns(batch.manifest).join(features, how="right").reset_index(drop=True)
    table["patient"] = settle_unknown_patients(table, batch.notes)
    name = getattr(feature_set, "__name__", type(feature_set).__name__) if is_own else feature_set
    settings = {"set": f"function {name}" if is_own else name, "levels": levels, "bits": bits}
    settings |= {"window": windowed, "spacing": spacing, **read}
    table.attrs = batch.attrs
    if output is not None:
        save_table(table, output, settings=settings)
    table.attrs["record"] = {"settings": settings}  # as `read_table` would give it
    return table


def _named_set(name: str) -> FeatureSet:
    """One of ``SETS``, or one of the sets that need a trained model."""
    # These set their own grey scale, so an undeclared bit depth cannot mislead them.
    reading = {"coarsest_mm": 0.2, "bits": 16}
    if name == "density":
        return FeatureSet(_density, whole=True, reading=reading | {"coarsest_mm": 0.4})
    if name == "findings":
        from mammocad.models.detector.findings import compare_findings, film_findings

        return FeatureSet(film_findings, whole=True, reading=reading, finish=compare_findings)
    if name not in SETS:
        names = [*SETS, "density", "findings"]
        raise ValueError(f"`feature_set=` must be one of {names}, not {name!r}.")
    return SETS[name]


def _density(film: Film, pixels: Pixels) -> Any:
    from mammocad.models.density import density_features

    return density_features(pixels, film.decoded_size).to_dict()


def _weights() -> list[str]:
    return [file_hash(path) for path in sorted(bundled("data").glob("*/*.npz"))]


def _settle_rois(batch: Batch, whole: bool, needed: bool) -> None:
    """Drop the ROIs for a whole-film set, and never set one class's ROIs against whole images."""
    manifest = batch.manifest
    placed = manifest.filter(ROI_COLUMNS).notna().any(axis=1)
    if whole:
        batch.notes.extend(["This set measures whole images, and no ROI."] * bool(placed.any()))
        for film in batch.films:
            film.findings = [Finding(finding.row) for finding in film.findings]
        return
    labels = manifest.reindex(columns=["label"])["label"].dropna()
    alone = set(labels[~placed]) - set(labels[placed]) if (some := placed.any()) else set()
    for film in batch.films:
        bare = [finding for finding in film.findings if not placed[finding.row]]
        if bare == film.findings and needed:
            film.fault = "the mass set needs a manifest with x, y and a size, or a mask."
        elif bare == film.findings and all(finding.label in alone for finding in bare):
            film.fault = (
                "no row of its class has an ROI, and whole images would differ from the other "
                "classes' ROIs by size alone. Give it an ROI, or use a whole-film set."
            )
        elif bare and some and not needed:
            film.notes.add("have a row with no ROI or mask, which stands for the whole image")


def _gather(
    results: Iterable[tuple[Film, Any]], chosen: FeatureSet
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The features by manifest row, and how the images were read."""
    names: list[str] = []
    rows, numbers, films = [], array("d"), []
    corrections: set[str] = set()
    sources = set()
    for film, values in results:
        names = names or list(values)
        if values.keys() != set(names):
            raise ValueError(f"{film.image} has the features {list(values)}, and others {names}.")
        rows.append(film.findings[0].row)
        corrections.update(film.corrections)
        sources.add("DICOM" if film.header.shape else "picture")
        if chosen.finish:
            about = ("image", "patient", "exam", "side", "view")
            films.append({name: getattr(film, name) for name in about} | values)
        else:
            numbers.extend(values[name] for name in names)
    if chosen.finish:
        by_row = pd.DataFrame(films)
        once = by_row.drop_duplicates("image").reset_index(drop=True)
        features = chosen.finish(once).set_axis(once["image"]).loc[by_row["image"]].set_axis(rows)
    else:
        features = pd.DataFrame(np.reshape(numbers, (len(rows), len(names))), rows, names)
    if not names or feature_columns(features) != list(features):
        raise ValueError(f"Features need names other than {KEY_COLUMNS} and meta_*, not {names}.")
    return features.sort_index(), {"corrections": sorted(corrections), "sources": sorted(sources)}


def _identifying_columns(manifest: pd.DataFrame) -> pd.DataFrame:
    others = [name for name in manifest if name not in (*KEY_COLUMNS, *PATH_COLUMNS, "outline")]
    names = {
        name: name if str(name).startswith("meta_") and name[5:] not in others else f"meta_{name}"
        for name in others
    }
    table = manifest.reindex(columns=[*KEY_COLUMNS, *others]).rename(columns=names)
    for name in ("label", "patient"):
        if table[name].dtype == float and table[name].hasnans:
            table[name] = table[name].convert_dtypes()  # a gap must not turn 1 into 1.0
    return table
