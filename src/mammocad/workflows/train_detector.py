"""From a manifest of marked films to a detector, and to its scores on unseen patients."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.datasets.films import read_films
from mammocad.datasets.manifest import Source
from mammocad.evaluation.detection import TABLES, held_out_tables
from mammocad.imaging.standard import Spacing
from mammocad.io.output import output_folder
from mammocad.io.results import save_result
from mammocad.models.detector import MassDetector
from mammocad.models.detector.marked_films import check_no_copies, find_groups, measure_films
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
    variations: int = 0,
    seed: int = 0,
    group: str | None = None,
    patient_pattern: str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Train a detector on marked films, and score it on patients that it has not seen.

    Parameters
    ----------
    source, images, columns, labels
        As for `read_manifest`: a row for each mass, and one with no place for each normal film.
    output : path
        The folder for ``detector.npz``, trained on all of ``source``, and for its tables. They
        are written together at the end, so a run that is stopped leaves the folder as it was.
    test : path or DataFrame, optional
        Marked films of other patients. Each set is then also scored by a detector trained on the
        other, and ``test`` by cross-validation, with and without ``source`` added to training.
    names : (str, str)
        What the tables call the two sets.
    spacing : float or (float, float), optional
        The pixel size in mm, where a manifest gives none.
    folds : int
        Folds of patients; 0 trains without cross-validation.
    variations : int
        Altered copies of each film of ``source`` to learn from too, as for `MassDetector`.
    seed : int
        Draws the folds and the first weights.
    group : str, optional
        The column of patients, where the manifest leaves that in doubt.
    patient_pattern, jobs, progress
        As for `extract_features`.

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
    if folds < 0 or folds == 1 or variations < 0 or len({*names, "both"}) < 3:
        raise ValueError(
            "`folds=` must be 0 or at least 2, `variations=` at least 0, and the two `names=` "
            "must differ from each other and from 'both'."
        )
    given = [(source, images)] + [(test, None)] * (test is not None)
    listing: dict[str, Any] = {"columns": columns, "labels": labels}
    batches = [read_films(one, at, spacing, patient_pattern, **listing) for one, at in given]
    groups, ids = zip(*(find_groups(batch, folds, group) for batch in batches), strict=True)
    if test is not None and (shared := ids[0] & ids[1]):
        raise ValueError(
            f"The training and test sets share {len(shared)} patient(s), exam(s) or file(s). "
            "Remove them from one set or, if they are different people, rename them."
        )
    inputs = [path for batch in batches for path in batch.inputs]
    with output_folder(output, "train-detector", _FILES, inputs) as scratch:
        sets = {}
        for name, batch, patients, copies in zip(
            names, batches, groups, (variations, 0), strict=False
        ):
            label = f"Measuring {name}" if progress else None
            sets[name] = measure_films(batch, patients, copies, jobs=jobs, progress=label)
            batch.notes.append(_summary(name, sets[name].films))
        if test is not None:
            check_no_copies(*sets.values())
        template = MassDetector(variations=variations, random_state=seed)
        detector, tables = held_out_tables(template, sets, folds, jobs, progress)
        detector.save(scratch / "detector.npz")
        settings = {"spacing": spacing, "folds": folds, "variations": variations, "seed": seed}
        for name, table in tables.items():
            save_result(table, name, scratch, description=TABLES[name], notice=NOTICE, **settings)
    scores = tables.get("detection_scores", pd.DataFrame())
    scores.attrs["notes"] = [note for batch in batches for note in batch.notes]
    scores.attrs["failures"] = [cause for batch in batches for cause in batch.failures]
    return scores


def _summary(name: str, films: pd.DataFrame) -> str:
    counts = films["label"].value_counts()
    return (
        f"{name}: {films['patient'].nunique()} patients, {films['masses'].sum()} masses in "
        f"{counts.get('mass', 0)} films, {counts.get('normal', 0)} normal films, and "
        f"{counts.get('other', 0)} with other findings, which are not trained on."
    )
