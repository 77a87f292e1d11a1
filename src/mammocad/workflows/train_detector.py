"""From a manifest of marked films to a detector, and to its scores on unseen patients."""

from pathlib import Path

import pandas as pd

from mammocad.datasets.films import read_films
from mammocad.datasets.manifest import Source
from mammocad.evaluation.detection import TABLES, held_out_tables
from mammocad.imaging.standard import Spacing
from mammocad.io.output import output_folder
from mammocad.io.results import save_result
from mammocad.models.detector import MassDetector
from mammocad.models.detector.marked_films import check_apart, check_marked, measure_films
from mammocad.models.detector.marks import NOTICE

_FILES = ["detector.npz", *(f"{name}.{kind}" for name in TABLES for kind in ("csv", "json"))]


def train_detector(
    source: Source,
    output: str | Path,
    *,
    images: str | Path | None = None,
    test: Source | None = None,
    names: tuple[str, str] = ("training set", "test set"),
    spacing: Spacing | None = None,
    folds: int = 4,
    seed: int = 0,
    jobs: int = 1,
    progress: bool = True,
) -> pd.DataFrame:
    """Train a detector on marked films, and score it on patients that it has not seen.

    Parameters
    ----------
    source, images
        As for `read_manifest`: a row for each mass, and one with no place for each normal film.
    output : path
        The folder for ``detector.npz``, trained on all of ``source``, and for ``TABLES``.
    test : path or DataFrame, optional
        Marked films of other patients. Each set is then also scored by a detector trained on the
        other, and ``test`` by cross-validation, with and without ``source`` added to training.
    names : (str, str)
        What the tables call the two sets.
    spacing : float or (float, float), optional
        The pixel size in mm, where a manifest gives none.
    folds : int
        Folds of patients; 0 trains without cross-validation.
    seed, jobs, progress
        The seed of folds and weights; worker processes; whether a terminal shows progress.

    Returns
    -------
    DataFrame
        ``trained_on``, ``tested_on``, ``measure``, ``value``, ``low``, ``high``; ``attrs`` has
        ``notes``, and ``failures`` for films that were left out.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> phantom = breast_phantom(size=256, masses=3)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.fromarray(phantom.image).save(f"{folder}/phantom.png")
    ...     masses = phantom.masses.assign(image="phantom.png")
    ...     _ = train_detector(masses, folder, images=folder, spacing=0.8, folds=0)
    ...     Path(folder, "detector.npz").is_file()
    True
    """
    if folds < 0 or folds == 1 or names[0] == names[1]:
        raise ValueError("`folds=` must be 0 or at least 2, and the two `names=` must differ.")
    batches = [read_films(source, images, spacing)]
    batches += [] if test is None else [read_films(test, None, spacing)]
    for batch in batches:
        check_marked(batch.films, folds)
    inputs = [path for batch in batches for path in batch.inputs]
    with output_folder(output, "train-detector", _FILES, inputs) as scratch:
        check_apart(*(batch.films for batch in batches))
        sets = {
            name: measure_films(batch, name, jobs, progress)
            for name, batch in zip(names, batches, strict=False)
        }
        detector = MassDetector(random_state=seed).fit_candidates(sets[names[0]].candidates)
        detector.save(scratch / "detector.npz")
        tables = held_out_tables(detector, sets, folds, progress)
        settings = {"notice": NOTICE, "spacing": spacing, "folds": folds, "seed": seed}
        for name, table in tables.items():
            if len(table):
                save_result(table, name, scratch, description=TABLES[name], **settings)
    scores = tables["detection_scores"]
    scores.attrs["notes"] = [note for batch in batches for note in batch.notes]
    scores.attrs["failures"] = [cause for batch in batches for cause in batch.failures]
    return scores
