"""From files of whole films to a table of marks, and pictures of them."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
import pandas as pd

from mammocad.arrays import Pixels
from mammocad.datasets.batch import map_films
from mammocad.datasets.films import read_films
from mammocad.datasets.manifest import Source
from mammocad.imaging.standard import Spacing
from mammocad.io.detector_file import read_detector
from mammocad.io.output import check_output
from mammocad.io.results import save_table
from mammocad.models.detector.marks import DECIMALS, MARK_COLUMNS, NOTICE
from mammocad.models.detector.pairs import WHO, compare_films
from mammocad.models.detector.search import READING, search_array, search_film
from mammocad.reports.overlays import check_overlay_folder, write_overlays

if TYPE_CHECKING:  # it imports scikit-learn, which takes longer than searching a film
    from mammocad.models.detector import MassDetector


def detect(
    source: Source | Pixels,
    *,
    output: str | Path | None = None,
    images: str | Path | None = None,
    spacing: Spacing | None = None,
    find: str = "masses",
    model: "str | Path | MassDetector | None" = None,
    alone: bool = False,
    overlays: str | Path | None = None,
    patient_pattern: str | None = None,
    columns: Mapping[str, str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Mark masses or clusters of calcifications in whole films. For research, not for diagnosis.

    Finished films are cached, so a second run searches only what is missing or changed.

    Parameters
    ----------
    source, images, columns
        As for `read_manifest`; an image that has several rows is searched once. ``source`` may
        also be one film as a 2-D array.
    output : path, optional
        A CSV file to write.
    spacing : float or (float, float), optional
        The pixel size in mm, where the manifest gives none. It overrides a DICOM's.
    find : {"masses", "calcifications"}
    model : path or MassDetector, optional
        A detector of masses; by default the shipped one.
    alone : bool
        Judge each film by itself. Otherwise a mass's score also weighs the patient's other view
        and other breast, where ``source`` holds them and says which they are.
    overlays : path, optional
        A folder for a picture of each breast with its marks.
    patient_pattern, jobs, scheduler, progress
        As for `extract_features`.

    Returns
    -------
    DataFrame
        ``image``, then ``x``, ``y`` and ``radius`` in that image's pixels, ``score``, the film's
        ``film_score`` and a ``notice``. `describe_marks` measures such marks. A film that cannot be
        used is left out, with a warning, and its cause is in ``attrs["failures"]``.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.fromarray(breast_phantom(size=512).image).save(f"{folder}/phantom.png")
    ...     detect(folder, spacing=0.4).columns.tolist()
    ['image', 'x', 'y', 'radius', 'score', 'film_score', 'notice']
    """
    if find not in ("masses", "calcifications") or (find != "masses" and model is not None):
        raise ValueError("`find=` must be masses or calcifications, and `model=` is for masses.")
    if not (isinstance(model, str | Path | None) or hasattr(model, "screen_")):
        raise ValueError("`model=` must be a detector.npz or a trained MassDetector.")
    if isinstance(source, list | tuple) and any(isinstance(one, np.ndarray) for one in source):
        raise ValueError("detect takes one array at a time. Call it for each, or give it files.")
    weights = None
    if find == "masses":
        weights = read_detector(model) if isinstance(model, str | Path | None) else model.weights()
    if isinstance(source, np.ndarray) and source.dtype.kind not in "OU":
        if overlays is not None:
            raise ValueError("`overlays=` needs files. Draw on an array with plots.detection.")
        return _table(search_array(weights, source, spacing).assign(image="array"), {}, output)

    batch = read_films(source, images, spacing, patient_pattern, columns=columns, rows="films")
    if output is not None:
        check_output(output, batch.inputs)
    if overlays is not None:
        check_overlay_folder(overlays, [film.path for film in batch.films], source)
    how = {"jobs": jobs, "scheduler": scheduler, **READING}
    label, search = "Detecting" if progress else None, partial(search_film, weights)
    searched, found = [], []
    for film, marks in map_films(search, batch, cache=joblib.hash(weights), progress=label, **how):
        searched.append(film)
        found.append(np.column_stack(list(marks.values())))
    table = pd.DataFrame(np.vstack(found), columns=list(marks))
    table["image"] = np.repeat([film.image for film in searched], [len(part) for part in found])
    if weights is not None and weights.version > 1 and not alone:
        who = [{name: getattr(film, name) for name in WHO} for film in searched]
        table = compare_films(table, pd.DataFrame(who))
        if paired := table["image"][table[["other_view", "other_breast"]].any(axis=1)].nunique():
            batch.notes.append(f"{paired} film(s) were judged beside another view or breast.")
    if overlays is not None:
        write_overlays(searched, table, Path(overlays), progress=label and "Drawing", **how)
    return _table(table, batch.attrs, output)


def _table(marks: pd.DataFrame, attrs: Any, output: str | Path | None) -> pd.DataFrame:
    table = marks[["image", *MARK_COLUMNS]].round(DECIMALS)
    table = table.assign(film_score=table.groupby("image")["score"].transform("max"), notice=NOTICE)
    table.attrs = attrs
    if output is not None:
        save_table(table, output)
    return table
