"""From images to a table of features, resumably."""

import hashlib
import json
import math
import re
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from mammocad.datasets import mias
from mammocad.datasets.manifest import GEOMETRY, PATH_COLUMNS, Source, is_whole_mias, read_manifest
from mammocad.datasets.patients import find_patients, settle_unknown_patients
from mammocad.features.sets import FEATURE_SETS, Task, code_hash, measure
from mammocad.io.images import check_bits, image_bytes
from mammocad.io.locations import cache_folder
from mammocad.io.output import check_output, whole_file, write_table
from mammocad.io.results import versions
from mammocad.io.tables import FORMAT_VERSION, KEY_COLUMNS, file_hash, record_path
from mammocad.jobs import run_tasks

_ROIS_A_TASK, _MASKS_A_TASK = 200, 4  # bound a task's memory, and the work that a kill loses


class RowsLeftOut(UserWarning):
    """Some images or ROIs could not be measured."""


def extract_features(
    source: Source,
    feature_set: str = "haralick",
    *,
    images: str | Path | None = None,
    output: str | Path | None = None,
    bits: int | None = None,
    window: bool = False,
    spacing: float | None = None,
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
    spacing : float, optional
        Millimetres a pixel, for rows where the manifest gives none. It overrides a DICOM's.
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
    settings = {"set": feature_set, "bits": bits, "window": window, "spacing": spacing}
    settings |= {"levels": levels, "patient_pattern": patient_pattern}
    _check_settings(settings)
    manifest = _manifest(source, images, feature_set)
    notes = manifest.attrs.pop("notes") + _notes_on_rois(manifest, feature_set)
    if output is not None:
        given = _paths(source) + _paths(images or [])
        tables = [mias.find_mias_table(path) or path for path in given if is_whole_mias(path)]
        check_output(output, [*given, *tables, *manifest.filter(PATH_COLUMNS).stack().dropna()])

    identify = "patient" not in manifest or bool(manifest["patient"].isna().any())
    cache = cache_folder("features")
    with tqdm(total=len(manifest), unit="row", disable=None if progress else True) as bar:
        gathered = _Gathered(len(manifest), bar)
        tasks = _missing_tasks(manifest, settings | {"identify": identify}, cache, gathered)
        for result in run_tasks(measure, tasks, jobs=jobs, scheduler=scheduler, ordered=False):
            _remember(result, cache)
            gathered.add(result)

    table = _identifying_columns(manifest)
    table["patient"] = find_patients(table, gathered.patients, patient_pattern)
    if patient_pattern:
        for row, image in table["image"][table["patient"].isna()].items():
            cause = f"{image}: --patient-pattern {patient_pattern} finds no patient."
            gathered.failures.setdefault(row, cause)
    failures = [f"row {row + 1}, {cause}" for row, cause in sorted(gathered.failures.items())]
    if len(failures) == len(manifest):
        hint = " If the images are elsewhere, give --images." * ("no such file" in failures[0])
        raise ValueError(f"Nothing could be measured.{hint}\n{_first_lines(failures)}")
    table = pd.concat([table, pd.DataFrame(gathered.values, columns=gathered.names)], axis=1)
    table = table.drop(index=list(gathered.failures)).reset_index(drop=True)
    for note, rows in sorted(gathered.notes.items()):
        notes.append(f"{len(rows)} row(s), such as {manifest['image'][min(rows)]}, {note}.")
    table["patient"] = settle_unknown_patients(table, notes)
    table.attrs = {"notes": notes, "failures": failures}
    if output is not None:
        _save(table, Path(output), settings)
    if failures:
        message = f"{len(failures)} of {len(manifest)} rows left out.\n{_first_lines(failures)}"
        warnings.warn(message, RowsLeftOut, stacklevel=2)
    return table


class _Gathered:
    """Results by manifest row, in whatever order they come."""

    def __init__(self, rows: int, bar: tqdm) -> None:
        self.names: list[str] = []
        self.values = np.empty((rows, 0))
        self.patients: list[str | None] = [None] * rows
        self.failures: dict[int, str] = {}
        self.notes: defaultdict[str, list[int]] = defaultdict(list)
        self.bar = bar
        self.lock = threading.Lock()  # joblib draws tasks, and so cached results, on its own thread

    def add(self, result: dict[str, Any]) -> None:
        with self.lock:
            for row, value in zip(result["rows"], result["values"], strict=True):
                if isinstance(value, str):
                    self.failures[row] = value
                    continue
                if not self.names:
                    self.names = list(value)
                    self.values = np.full((len(self.values), len(value)), np.nan)
                self.values[row] = [value[name] for name in self.names]
                self.patients[row] = result["patient"]
                for note in result["notes"]:
                    self.notes[note].append(row)
            self.bar.update(len(result["rows"]))


def _check_settings(settings: dict[str, Any]) -> None:
    if settings["set"] not in FEATURE_SETS:
        raise ValueError(f"--set must be one of {FEATURE_SETS}, not {settings['set']!r}.")
    check_bits(settings["bits"])
    if settings["spacing"] is not None and not 0 < settings["spacing"] < math.inf:
        raise ValueError(f"--spacing must be a positive size in mm, not {settings['spacing']}.")
    if not 2 <= settings["levels"] <= 4096:
        raise ValueError(f"--levels must be from 2 to 4096, not {settings['levels']}.")
    try:
        re.compile(settings["patient_pattern"] or "")
    except re.error as error:
        raise ValueError(f"--patient-pattern is not a regular expression: {error}.") from None


def _paths(source: Source) -> list[Path]:
    if isinstance(source, pd.DataFrame):
        return []
    return [Path(source)] if isinstance(source, str | Path) else [Path(path) for path in source]


def _manifest(source: Source, images: str | Path | None, feature_set: str) -> pd.DataFrame:
    paths = _paths(source)
    if len(paths) != 1 or not is_whole_mias(paths[0]):
        return read_manifest(source, images)
    if feature_set == "film":
        return read_manifest(mias.film_manifest(paths[0]), images or paths[0])
    manifest = read_manifest(mias.roi_manifest(paths[0]), images or paths[0])
    manifest.attrs["notes"].append("This is mini-MIAS: the rows are its masses and our controls.")
    return manifest


def _missing_tasks(
    manifest: pd.DataFrame, settings: dict[str, Any], cache: Path, gathered: _Gathered
) -> Iterator[Task]:
    """Yield the work that the cache lacks, and hand everything else straight to ``gathered``.

    A task carries the very bytes that its key was made from, so a file that changes during the
    run cannot put a wrong entry in the cache.
    """
    used = GEOMETRY[-2:] if settings["set"] == "film" else (*GEOMETRY, "mask_path")
    columns = {name: manifest[name].to_numpy(object) for name in used if name in manifest}
    size = _MASKS_A_TASK if "mask_path" in columns else _ROIS_A_TASK
    for path, all_rows in manifest.groupby("path", sort=False).indices.items():
        for start in range(0, len(all_rows), size):
            files: dict[str, bytes] = {}
            rows, rois = [], []
            for row in all_rows[start : start + size].tolist():
                roi = {name: cells[row] for name, cells in columns.items() if pd.notna(cells[row])}
                try:
                    for name in (path, roi.get("mask_path", path)):
                        if name not in files:
                            files[name] = image_bytes(name)
                except (OSError, ValueError) as error:
                    gathered.add({"rows": [row], "values": [str(error)]})
                    continue
                rows.append(row)
                rois.append(roi)
            if not rows:
                continue
            hashes = [hashlib.sha256(content).hexdigest() for content in files.values()]
            key = hashlib.sha256(repr([code_hash(), settings, rois, hashes]).encode()).hexdigest()
            try:
                gathered.add(json.loads((cache / f"{key}.json").read_bytes()) | {"rows": rows})
            except (OSError, ValueError):
                yield Task(rows, path, rois, files, settings, key)


def _remember(result: dict[str, Any], cache: Path) -> None:
    """Cache a task without failures, unless a worker with other code computed it."""
    if result["code"] == code_hash() and not any(isinstance(v, str) for v in result["values"]):
        # A full cache disk must not cost the run.
        with suppress(OSError), whole_file(cache / f"{result['key']}.json") as scratch:
            scratch.write_text(json.dumps(result), encoding="utf-8")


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


def _notes_on_rois(manifest: pd.DataFrame, feature_set: str) -> list[str]:
    marked = manifest.filter(["x", "mask"]).notna().any(axis=1)
    if feature_set == "film" and marked.any():
        return ["The film set measures whole images; ROIs and masks were not used."]
    if feature_set == "haralick" and marked.any() and not marked.all():
        return [
            f"{(~marked).sum()} row(s) have no ROI or mask and were measured whole. If they are "
            "one class, size alone will give that class away."
        ]
    return []


def _first_lines(failures: list[str]) -> str:
    more = [f"... and {len(failures) - 10} more."] if len(failures) > 10 else []
    return "\n".join(failures[:10] + more)


def _save(table: pd.DataFrame, output: Path, settings: dict[str, Any]) -> None:
    write_table(table, output)
    record = {
        "format_version": FORMAT_VERSION,
        "table_sha256": file_hash(output),
        "settings": {name: value for name, value in settings.items() if name != "patient_pattern"},
        "versions": versions(),
        **table.attrs,
    }
    with whole_file(record_path(output)) as scratch:
        scratch.write_text(json.dumps(record, indent=1, default=str) + "\n", encoding="utf-8")
