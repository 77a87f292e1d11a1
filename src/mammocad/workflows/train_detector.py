"""From a manifest of marked films to a detector, and to its scores on unseen patients."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from mammocad.datasets import mias
from mammocad.datasets.films import Film, list_films, marked_masses, open_film
from mammocad.datasets.manifest import Source
from mammocad.evaluation.detection import MarkedFilms, feature_worth, fold_detectors, judged
from mammocad.evaluation.froc import detection_scores
from mammocad.features.spots import candidate_table, check_masses, masses_hit, training_targets
from mammocad.imaging.standard import Spacing
from mammocad.io.output import check_output
from mammocad.io.results import save_result
from mammocad.jobs import run_tasks
from mammocad.models.detector import MassDetector
from mammocad.workflows.detect import DECIMALS, NOTICE, input_paths, report_failures

TABLES = ("detection_scores", "detection_marks", "detection_films", "detection_features")
RATES = (0.25, 0.5, 1, 2, 4)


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
        raise ValueError("--folds must be 0 or at least 2, and the two --names must differ.")
    listed = [list_films(source, images, spacing)]
    listed += [] if test is None else [list_films(test, None, spacing)]
    for name in TABLES:
        check_output(Path(output, f"{name}.csv"), input_paths(source, test))
    _check_before_measuring([films for films, _ in listed], folds)
    notes, failures, sets = [note for _, some in listed for note in some], [], {}
    for name, (films, _) in zip(names, listed, strict=False):
        sets[name], failed = measure_films(films, jobs, f"Measuring {name}" if progress else None)
        failures += failed
        notes += _describe(name, sets[name].films)
    _check_patients_differ([set(s.films["patient"]) - set(s.truth) for s in sets.values()])

    detector = MassDetector(random_state=seed).fit_candidates(sets[names[0]].candidates)
    # The model is saved first, lest a failing fold cost it; older tables would not describe it.
    for stale in (Path(output, f"{n}.{kind}") for n in TABLES for kind in ("csv", "json")):
        stale.unlink(missing_ok=True)
    detector.save(Path(output, "detector.npz"))
    tables = _evaluate(detector, sets, folds, progress)
    record = {"command": _command(source, test, names, spacing, folds, seed), "seed": seed}
    for name, table in zip(TABLES, tables, strict=True):
        if len(table):
            save_result(table, name, output, notice=NOTICE, **record)
    tables[0].attrs = {"notes": notes, "failures": failures}
    return tables[0]


def measure_films(
    films: list[Film], jobs: int = 1, progress: str | None = None
) -> tuple[MarkedFilms, list[str]]:
    """The candidates and the truth of each film, and the causes of those that were left out."""
    results = list(run_tasks(_measure, films, jobs=jobs, progress=progress, total=len(films)))
    failures = [result for result in results if isinstance(result, str)]
    report_failures(failures, len(films))
    rows, tables, truths = zip(*(r for r in results if not isinstance(r, str)), strict=True)
    summary = pd.DataFrame(rows)
    truth = dict(zip(summary["image"], truths, strict=True))
    return MarkedFilms(summary, pd.concat(tables, ignore_index=True), truth), failures


def _measure(film: Film) -> Any:
    patient = _listed_patient(film)
    try:
        (pixels, _, pseudonym), spacing = open_film(film, identify=patient is None)
    except (ValueError, OSError) as error:
        return str(error)
    try:
        label, masses = marked_masses(film, pixels.shape)
        check_masses(masses, pixels.shape)
        table = candidate_table(pixels, spacing)
        target = training_targets(table, masses, spacing)
    except (ValueError, OSError) as error:
        return f"{film.path}: {error}"
    if label != "normal" and masses.empty:  # any spot might be the finding that has no place
        target = np.full(len(table), np.nan)
    row: dict[str, Any] = {
        "image": film.image,
        "patient": patient or pseudonym or film.image,
        "label": label,
    }
    row |= {"masses": len(masses)}
    row |= {"reachable": len(set(masses_hit(table, masses, spacing)) - {-1})}
    extra = pd.DataFrame({"image": film.image, "target": target})
    return row, table.join(extra), (masses, spacing)


def _listed_patient(film: Film) -> str | None:
    given = film.rows.get("patient", pd.Series()).dropna()
    patient = given.iloc[0] if len(given) else mias.patient_of(film.image)
    return None if patient is None else str(patient).removesuffix(".0")


def _check_before_measuring(sets: list[list[Film]], folds: int) -> None:
    for films in sets:
        marked = [f for f in films if f.rows.filter(["x", "mask"]).notna().any(axis=None)]
        if not marked:
            raise ValueError(
                f"No mass is marked on {films[0].image} or the films with it. The manifest needs "
                "x, y and radius (or width and height), or a mask, for each mass."
            )
        if (count := len({_listed_patient(film) or film.path for film in marked})) < folds:
            raise ValueError(
                f"{folds} folds need {folds} patients with a mass, but there are {count}. "
                "Use fewer folds, or --folds 0 to train without scoring."
            )
    _check_patients_differ([[film.path for film in films] for films in sets])
    _check_patients_differ([[_listed_patient(f) or f.path for f in films] for films in sets])


def _check_patients_differ(sets: list[Any]) -> None:
    if len(sets) == 2 and (both := set(sets[0]) & set(sets[1])):
        raise ValueError(
            f"The training and test sets share {len(both)} patient(s) or file(s), such as "
            f"{min(both)}. Remove them from one set or, if they are different people, rename them."
        )


def _describe(name: str, films: pd.DataFrame) -> list[str]:
    counts = films["label"].value_counts()
    notes = [
        f"{name}: {films['patient'].nunique()} patients, {films['masses'].sum()} masses in "
        f"{counts.get('mass', 0)} films, {counts.get('normal', 0)} normal films, and "
        f"{counts.get('other', 0)} with other findings, which are not trained on."
    ]
    if films["patient"].is_unique:
        notes.append(
            f"{name}: every film was taken as another patient's. If that is wrong the scores are "
            "too high; give a patient column."
        )
    return notes


def _evaluate(
    detector: MassDetector, sets: dict[str, MarkedFilms], folds: int, progress: bool
) -> list[pd.DataFrame]:
    """The four ``TABLES``. ``detector`` is trained on the first set."""
    first, *others = sets
    runs: dict[tuple[str, str], Iterable[tuple[MassDetector, pd.DataFrame]]] = {}
    worth = []
    for second in others:
        reverse = MassDetector(**detector.get_params()).fit_candidates(sets[second].candidates)
        runs[first, second] = [(detector, sets[second].candidates)]
        runs[second, first] = [(reverse, sets[first].candidates)]
    if folds:
        runs |= {(name, name): fold_detectors(detector, sets[name], folds) for name in sets}
        runs |= {("both", n): fold_detectors(detector, sets[n], folds, sets[first]) for n in others}
    scores, marks = [], []
    for run, parts in tqdm(runs.items(), "Scoring", disable=None if progress else True):
        found, keys, data = [], {"trained_on": run[0], "tested_on": run[1]}, sets[run[1]]
        for model, held_out in parts:
            found.append(model.mark_candidates(held_out))
            worth += [feature_worth(model, held_out)] if run == (first, first) else []
        # Rounded first, so that the stored marks give exactly the stored scores.
        table = pd.concat(found, ignore_index=True).round(DECIMALS)
        table = judged(table, data.truth)
        summary = detection_scores(table, data.films, RATES, random_state=detector.random_state)
        scores.append(pd.DataFrame(keys | dict(summary.round(4))))
        marks.append(pd.DataFrame(keys | dict(table)))
    films = [pd.DataFrame({"set": name, **data.films}) for name, data in sets.items()]
    worth = worth and [pd.concat(worth).groupby(["feature", "family"], as_index=False).mean()]
    tables = (scores, marks, films, [table.round(4) for table in worth])
    return [pd.concat(parts, ignore_index=True) if parts else pd.DataFrame() for parts in tables]


def _command(source: Source, test: Source | None, names: tuple[str, str], *options: object) -> str:
    """The equivalent command line, with file names only: folders say nothing of the result."""
    words = ["mammocad", "train-detector", *(Path(path).name for path in input_paths(source))]
    words += [word for path in input_paths(test) for word in ("--test", Path(path).name)]
    for name, value in zip(("--spacing", "--folds", "--seed"), options, strict=True):
        words += [] if value is None else [name, str(value)]
    return shlex.join([*words, "--names", *names, "-o", "DIR"])
