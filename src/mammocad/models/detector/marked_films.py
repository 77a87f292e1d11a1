"""Films with their masses marked, measured for training and testing a detector."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mammocad.arrays import Pixels
from mammocad.datasets.batch import map_films
from mammocad.datasets.films import Batch, Film, marked
from mammocad.features.spots import candidate_table, masses_hit, training_targets
from mammocad.imaging.roi import check_centre
from mammocad.imaging.standard import Spacing


class MarkedFilms(NamedTuple):
    """A set of films, measured once for every model that is trained or tested on it."""

    films: pd.DataFrame  # image, patient, label, masses, reachable
    candidates: pd.DataFrame  # rows of candidate_table, with image and target
    truth: dict[str, tuple[pd.DataFrame, Spacing]]  # each image's masses and pixel size


def measure_films(batch: Batch, name: str, jobs: int = 1, progress: bool = False) -> MarkedFilms:
    """The candidates and the truth of each film. A summary goes into the batch's notes."""
    rows, tables, truth = [], [], {}
    label = f"Measuring {name}" if progress else None
    for film, (row, table, masses) in map_films(
        _measure, batch, bits=16, jobs=jobs, progress=label
    ):
        rows.append({"image": film.image, "patient": film.patient or film.image, **row})
        tables.append(table)
        truth[film.image] = masses, film.pixel_size
    films = pd.DataFrame(rows)
    counts = films["label"].value_counts()
    batch.notes.append(
        f"{name}: {films['patient'].nunique()} patients, {films['masses'].sum()} masses in "
        f"{counts.get('mass', 0)} films, {counts.get('normal', 0)} normal films, and "
        f"{counts.get('other', 0)} with other findings, which are not trained on."
    )
    if films["patient"].is_unique:
        batch.notes.append(
            f"{name}: every film was taken as another patient's. If that is wrong the scores are "
            "too high; give a patient column."
        )
    return MarkedFilms(films, pd.concat(tables, ignore_index=True), truth)


def _measure(film: Film, pixels: Pixels) -> tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]:
    (label, masses), spacing = marked(film), film.pixel_size
    check_centre(pixels, masses["x"], masses["y"])
    table = candidate_table(pixels, spacing)
    target = training_targets(table, masses, spacing)
    if label != "normal" and masses.empty:  # any spot might be the finding that has no place
        target = np.full(len(table), np.nan)
    reachable = len(set(masses_hit(table, masses, spacing)) - {-1})
    row = {"label": label, "masses": len(masses), "reachable": reachable}
    return row, table.join(pd.DataFrame({"image": film.image, "target": target})), masses


def check_marked(films: list[Film], folds: int) -> None:
    """Refuse a set with too few patients who have a mass."""
    with_mass = [film for film in films if any(one.kind == "mass" for one in film.findings)]
    if not with_mass:
        raise ValueError(
            f"No mass is marked on {films[0].image} or the films with it. The manifest needs "
            "x, y and radius (or width and height), or a mask, for each mass."
        )
    if (count := len({film.patient or film.path for film in with_mass})) < folds:
        raise ValueError(
            f"{folds} folds need {folds} patients with a mass, but there are {count}. "
            "Use fewer folds, or `folds=0` to train without scoring."
        )


def check_apart(training: list[Film], test: list[Film] | None = None) -> None:
    """Refuse a test set that shares a patient or a file with the training set."""
    known = {key for film in training for key in (film.path, film.patient) if key}
    if shared := [film for film in test or [] if known & {film.path, film.patient}]:
        raise ValueError(
            f"The training and test sets share the patient or the file of {len(shared)} film(s), "
            f"such as {shared[0].image}. Remove them from one set or, if they are different "
            "people, rename them."
        )
