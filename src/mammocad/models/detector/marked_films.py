"""Films with their masses marked, measured for training and testing a detector."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from mammocad.arrays import Pixels
from mammocad.datasets.batch import map_films
from mammocad.datasets.films import Batch, Film, Finding, marked
from mammocad.datasets.geometry import BOX, IMAGE_SIZE, SPACING
from mammocad.datasets.table.identifiers import id_values, link_rows
from mammocad.datasets.vocabulary import EXAM, PATIENT, diagnoses
from mammocad.features.spots import (
    N_CANDIDATES,
    close_features,
    masses_hit,
    quick_features,
    training_targets,
)
from mammocad.imaging.candidates import find_candidates
from mammocad.imaging.roi import check_centre
from mammocad.imaging.sampling import blur
from mammocad.imaging.standard import Spacing, StandardFilm, skin_distance
from mammocad.imaging.variation import varied
from mammocad.models.detector.search import READING, standardised, upright

_DESCRIBED_IN_COPIES = 24  # of the strongest candidates; describing them is most of the work
_PEAK = ["peak_x", "peak_y", "peak_radius"]  # where a candidate lies in its standard film
_SAME_FILM = 0.8  # a correlation of detail that no two films of CBIS-DDSM or mini-MIAS reach


class MarkedFilms(NamedTuple):
    """A set of films, measured once for every model that is trained or tested on it."""

    films: pd.DataFrame  # image, patient (a number), exam, side, view, label, masses, reachable
    candidates: pd.DataFrame  # rows of training_table, with image
    truth: dict[str, tuple[pd.DataFrame, Spacing]]  # each image's masses and pixel size
    details: Pixels  # a row for each film, by which a copy of it is known
    batch: Batch | None = None  # to open the films again

    def rows(self, films: Any) -> pd.DataFrame:
        """The candidates of the films at these positions."""
        return self.candidates[self.candidates["image"].isin(self.films["image"].iloc[films])]


def training_table(
    film: StandardFilm, masses: pd.DataFrame, spacing: Spacing, variations: int = 0
) -> pd.DataFrame:
    """The candidates of a film (``copy`` 0) and of its altered copies, each with its ``target``.

    The costly ``mass_*`` columns are left to `descriptors`, for the ``describable`` rows.
    """
    tables = []
    for copy, altered in enumerate(_with_copies(film, variations)):
        peaks = find_candidates(altered, N_CANDIDATES)
        extra = peaks.iloc[:, :3].set_axis(_PEAK, axis=1).assign(copy=copy)
        extra["describable"] = (copy == 0) | (np.arange(len(peaks)) < _DESCRIBED_IN_COPIES)
        tables.append(pd.concat([quick_features(altered, peaks), extra], axis=1))
    table = pd.concat(tables, ignore_index=True)
    return table.join(pd.Series(training_targets(table, masses, spacing), name="target"))


def descriptors(film: StandardFilm, rows: pd.DataFrame) -> pd.DataFrame:
    """The ``mass_*`` columns of some rows of a film's `training_table`."""
    copies = list(_with_copies(film, rows["copy"].max()))
    return pd.concat(close_features(copies[n], part[_PEAK]) for n, part in rows.groupby("copy"))


def described(data: MarkedFilms, rows: pd.Index, **how: Any) -> MarkedFilms:
    """The set with the ``mass_*`` columns of these candidates. ``how`` goes to `map_films`."""
    assert data.batch is not None
    spots: dict[str, list[Finding]] = {}
    for row, image, copy, *peak in data.candidates.loc[
        rows, ["image", "copy", *_PEAK]
    ].itertuples():
        spots.setdefault(image, []).append(Finding(row, copy, "candidate", *peak))
    films = [replace(f, findings=spots[f.image]) for f in data.batch.films if f.image in spots]
    again = data.batch._replace(films=films, notes=[], failures=[])
    tables = [table for _, table in map_films(_describe, again, **READING, **how)]
    if again.failures:
        raise ValueError(f"A film changed during training. {again.failures[0]}")
    return data._replace(candidates=data.candidates.join(pd.concat(tables)))


def _with_copies(film: StandardFilm, variations: int) -> Iterator[StandardFilm]:
    random = np.random.default_rng(zlib.crc32(film.breast.tobytes()))
    yield film
    for copy in range(variations):
        yield varied(film, copy % 2 == 0, random)


def _describe(film: Film, pixels: Pixels) -> pd.DataFrame:
    spots = {one.row: (one.label, one.x, one.y, one.radius) for one in film.findings}
    rows = pd.DataFrame(spots.values(), list(spots), ["copy", *_PEAK])
    return descriptors(standardised(upright(film, pixels), film.decoded_size), rows)


def find_groups(batch: Batch, folds: int, group: str | None) -> tuple[pd.Series, set[Any]]:
    """A number for each row's patient, and all their ids. Refuses a set unfit for training."""
    placed = [(film, one) for film in batch.films for one in film.findings if one.kind == "mass"]
    if not placed:
        raise ValueError(
            f"No mass is marked on {batch.films[0].image} or the films with it. The manifest needs "
            "x, y and radius (or width and height), or a mask, for each mass."
        )
    rows = batch.manifest.reindex(columns=["label", "abnormality"])
    meaning = diagnoses(rows["label"].dropna())
    labels = rows.iloc[[one.row for _, one in placed]].query("abnormality.isna()")["label"].dropna()
    if labels.nunique() > 1 and (unclear := [one for one in labels.unique() if not meaning[one]]):
        raise ValueError(
            f"Is a spot labelled {str(unclear[0])!r} a mass or a control? Say which labels are "
            f"which with `labels=`, by merging each into mass or normal, as in mass={unclear[0]}."
        )
    skip = [*BOX, *SPACING, *IMAGE_SIZE, "path", "mask_path"]
    manifest = batch.manifest.dropna(axis=1, how="all")
    links = link_rows(manifest, batch.notes, skip, group if folds else "none", "label")
    batch.notes.extend(links.cautions if folds else [])
    films = pd.Series(pd.factorize(batch.manifest["path"])[0])
    groups = films if links.groups is None else links.groups.fillna(-1 - films)
    if (count := groups.iloc[[one.row for _, one in placed]].nunique()) < folds:
        raise ValueError(
            f"{folds} folds need {folds} patients with a mass, but there are {count}. "
            "Use fewer folds, or `folds=0` to train without scoring."
        )
    ids = id_values(manifest, links.columns)
    return groups, {*batch.manifest["path"], *((k, one) for k in (PATIENT, EXAM) for one in ids[k])}


def measure_films(batch: Batch, groups: pd.Series, variations: int = 0, **how: Any) -> MarkedFilms:
    """The candidates and the truth of each film. ``how`` goes to `map_films`."""
    films, results = zip(
        *map_films(partial(_measure, variations), batch, **READING, **how), strict=True
    )
    rows, tables, masses, details = zip(*results, strict=True)
    summary = pd.DataFrame(rows)
    truth = {f.image: (m, f.pixel_size) for f, m in zip(films, masses, strict=True)}
    # A film stays with its patient's others, and with any copy of itself.
    patient = pd.factorize(groups.iloc[[film.findings[0].row for film in films]])[0]
    together = _copies(np.array(details), np.array(details)).tolil()
    together[np.arange(len(films)), np.unique(patient, return_index=True)[1][patient]] = 1
    numbers = connected_components(together, directed=False)[1]
    summary.insert(1, "patient", numbers + 1)
    candidates = pd.concat(tables, ignore_index=True)
    return MarkedFilms(summary, candidates, truth, np.array(details), batch)


def check_no_copies(training: MarkedFilms, test: MarkedFilms) -> None:
    """Refuse test films that are training films under another name, or in another format."""
    twins = np.transpose(_copies(training.details, test.details).nonzero())
    if len(twins):
        names = test.films["image"][twins[0, 0]], training.films["image"][twins[0, 1]]
        raise ValueError(
            f"{len(set(twins[:, 0]))} test film(s) are copies of training films, as {names[0]} is "
            f"of {names[1]}. Remove them from one set."
        )


def _copies(known: Pixels, asked: Pixels) -> Any:
    return (
        NearestNeighbors(radius=np.sqrt(2 - 2 * _SAME_FILM))
        .fit(known)
        .radius_neighbors_graph(asked)
    )


def _measure(variations: int, film: Film, pixels: Pixels) -> tuple[Any, ...]:
    (label, masses), spacing = marked(film), film.pixel_size
    check_centre(np.broadcast_to(0, film.shape or pixels.shape), masses["x"], masses["y"])
    standard, decoded = standardised(upright(film, pixels), film.decoded_size), film.decoded
    assert decoded is not None  # the masses are in the file's pixels, and fewer may be decoded
    origin, step = decoded.to_file(*standard.origin), np.multiply(standard.step, decoded.scale)
    standard = standard._replace(origin=tuple(origin), step=tuple(step))
    table = training_table(standard, masses, spacing, variations)
    if label != "normal" and masses.empty:  # any spot might be the finding that has no place
        table["target"] = np.nan
    row: dict[str, Any] = {
        "image": film.image,
        "side": film.side,
        "view": film.view,
        "exam": film.exam,
    }
    reachable = set(masses_hit(table[table["copy"] == 0], masses, spacing)) - {-1}
    row |= {"label": label, "masses": len(masses), "reachable": len(reachable)}
    return (
        row,
        table.join(pd.Series(film.image, table.index, name="image")),
        masses,
        _detail(standard),
    )


def _detail(film: StandardFilm) -> Pixels:
    """The pattern of the tissue, as a unit vector that another size or format hardly changes."""
    small, depth = (
        cv2.resize(values, (24, 40), interpolation=cv2.INTER_AREA)
        for values in (film.pixels, skin_distance(film.breast))
    )
    detail = (small - blur(small, 1)) * (depth > depth.max() / 4)
    detail = np.tanh(detail / (np.abs(detail).mean() + 1e-9)).ravel()
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-9))
