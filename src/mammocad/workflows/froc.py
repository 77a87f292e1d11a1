"""From any detector's marks and the truth to a FROC curve, its scores and a report."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from mammocad.datasets.films import Film, marked, read_films
from mammocad.datasets.geometry import BOX
from mammocad.datasets.manifest import Source, read_manifest
from mammocad.datasets.table.columns import listed
from mammocad.datasets.table.rows import Table
from mammocad.datasets.vocabulary import id_keys
from mammocad.evaluation.froc import detection_scores, froc_curve
from mammocad.evaluation.hits import hit_tolerance, judge_marks
from mammocad.evaluation.measures import check_choice
from mammocad.imaging.standard import Spacing
from mammocad.io.output import output_folder
from mammocad.io.results import save_result
from mammocad.io.tables import name_key
from mammocad.reports import froc_text
from mammocad.reports.froc_text import Rules

RATES = (0.25, 0.5, 1, 2, 4)
OUTPUTS = ["report.html", "methods.txt", "froc.svg", "froc.pdf"]
OUTPUTS += (f"{name}.{kind}" for name in ("scores", "table", "curve") for kind in ("csv", "json"))
_KINDS = {"masses": "mass", "calcifications": "calcification"}
_SCORE_NAMES = ("score", "confidence", "conf", "probability", "prob")


def froc(
    marks: Table,
    truth: Source,
    output: str | Path | None = None,
    *,
    against: Table | None = None,
    images: str | Path | None = None,
    spacing: Spacing | None = None,
    patient_pattern: str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, Sequence[str]] | None = None,
    find: str = "masses",
    hit: str = "centre",
    tolerance: float | None = None,
    repeats: str = "ignored",
    false_on: str = "all",
    rates: float | Sequence[float] = RATES,
    seed: int = 0,
    figures: str = "svg",
) -> pd.DataFrame:
    """Score a detector's marks: lesions found against false marks, with intervals by patient.

    Parameters
    ----------
    marks : path or DataFrame
        ``image``, ``score``, and each mark's centre ``x`` and ``y`` in pixels, or its box as in a
        manifest. `detect` writes such a table. A film that it does not name has no marks.
    truth, images, spacing, patient_pattern, columns, labels
        As for `detect`: every film that was searched, with its lesions. No image is opened.
    output : folder, optional
        Gets ``report.html``, ``scores.csv``, ``table.csv``, ``methods.txt`` and the curve.
    against : path or DataFrame, optional
        Another detector's marks on the same films, for a paired comparison.
    find : "masses" or "calcifications"
        The lesions to be found.
    hit, tolerance
        A mark finds a lesion if its ``"centre"`` lies inside it; if their boxes ``"overlap"`` by an
        intersection over union of ``tolerance`` (0.2); or if their centres lie within a
        ``"distance"`` of ``tolerance`` mm (10).
    repeats : "ignored" or "false"
        What becomes of further marks on a lesion that is already found.
    false_on : "all", "normal" or "lesion"
        The films on which false marks are counted. Films that have only other findings never count.
    rates : float or sequence of float
        The false marks a film at which the sensitivity is read.
    seed : int
        Seeds the resampling of patients.
    figures : "svg" or "pdf"
        The format of the figures' files.

    Returns
    -------
    DataFrame
        ``measure``, ``value``, ``low`` and ``high``. A comparison adds the measures again, ending
        in ``_against`` and in ``_difference``, the latter with a ``p_value``. ``attrs`` holds the
        ``summary``, ``notes`` and ``cautions``.

    Examples
    --------
    >>> truth = pd.DataFrame({"image": ["a", "b"], "x": [50, None], "y": [50, None]})
    >>> marks = pd.DataFrame({"image": ["a", "b"], "x": 52, "y": 48, "score": [0.6, 0.9]})
    >>> froc(marks, truth.assign(radius=[9, None]), rates=[0.25, 0.5])[["measure", "value"]]
                   measure  value
    0  sensitivity_at_0.25    0.0
    1   sensitivity_at_0.5    1.0
    2             auc_mass    0.0
    """
    check_choice("find", find, _KINDS)
    check_choice("figures", figures, ("svg", "pdf"))
    rules = Rules(find, hit, hit_tolerance(hit, tolerance), repeats, false_on, seed)
    batch = read_films(truth, images, spacing, patient_pattern, columns=columns, labels=labels)
    films, lesions = _truth(batch.films, _KINDS[find])
    given = [marks] if against is None else [marks, against]
    inputs = [*batch.inputs, *(path for path in given if not isinstance(path, pd.DataFrame))]
    saving = nullcontext() if output is None else output_folder(output, "froc", OUTPUTS, inputs)
    with saving as folder:
        found = [_read_marks(table, batch.films, batch.notes) for table in given]
        found = [judge_marks(table, lesions, hit, tolerance, repeats) for table in found]
        scores = _scores(found, films, sorted(np.ravel(rates).tolist()), rules)
        cautions = froc_text.cautions(found, films, rules)
        if folder is not None:
            names = ["Detector"] if against is None else ["First detector", "Second detector"]
            curves = {n: froc_curve(t, films, false_on) for n, t in zip(names, found, strict=True)}
            froc_text.write_report(
                scores, curves, films, rules, cautions, folder / f"froc.{figures}"
            )
            save_result(scores, "scores", folder, rules=rules._asdict())
            save_result(pd.concat(curves, names=["detector"]).droplevel(1), "curve", folder)
    # The manifest's notes may name images, and so patients: they are in no file.
    summary = froc_text.summary(scores, films, rules)
    scores.attrs = {"summary": summary, "notes": batch.notes, "cautions": cautions}
    return scores


def _truth(
    films: list[Film], kind: str
) -> tuple[pd.DataFrame, Mapping[str, tuple[pd.DataFrame, Spacing | None]]]:
    rows, lesions = [], {}
    for film in films:
        try:
            if film.fault:
                raise ValueError(film.fault)
            label, places = marked(film, kind)
        except ValueError as error:
            raise ValueError(f"In the truth for {film.image}, {error}") from None
        lesions[film.image] = places, film.spacing
        rows.append((film.image, film.patient, "mass" if label == kind else label, len(places)))
    table = pd.DataFrame(rows, columns=["image", "patient", "label", "masses"])
    if not table["masses"].any():
        raise ValueError(
            f"The truth gives no {kind} a place. It needs x, y and a size, or a mask, for each. "
            "Are the marks and the truth the wrong way round?"
        )
    patients = id_keys(table["patient"]).fillna("film " + table["image"])
    return table.assign(patient=patients), lesions


def _read_marks(source: Table, films: list[Film], notes: list[str]) -> pd.DataFrame:
    """The marks, under the truth's names for their images."""
    name = "the marks" if isinstance(source, pd.DataFrame) else Path(source).name
    table = read_manifest(source, rows="films")
    notes += table.attrs["notes"]
    table.attrs, columns = {}, {name_key(column): column for column in table}
    score = next((columns[key] for key in _SCORE_NAMES if key in columns), None)
    if score is None or "x" not in table:
        raise ValueError(
            f"In {name}, each mark needs image, x, y and score, but the columns are "
            f"{listed(list(table.columns.drop('path')))}. The marks come first, then the truth."
        )
    marks = table.reindex(columns=BOX).assign(score=pd.to_numeric(table[score], errors="coerce"))
    blank = table[["x", "y", score]].isna().all(axis=1)  # a film that was searched in vain
    if (wrong := ~np.isfinite(marks[["x", "y", "score"]]).all(axis=1) & ~blank).any():
        raise ValueError(f"In {name}, row {wrong.argmax() + 1} needs numbers for x, y and {score}.")
    if marks[["x", "y"]].max().max() <= 1:
        raise ValueError(
            f"In {name}, x and y look like fractions of the image. Give them in pixels."
        )
    images = table["image"].astype(str)
    return marks.assign(image=images.map(_films_named(images.unique().tolist(), films, name)))[
        ~blank
    ]


def _films_named(names: list[str], films: list[Film], source: str) -> dict[str, str]:
    """A name means the one film whose path it ends, or whose own name ends it."""

    def parts(path: str) -> tuple[str, ...]:
        return Path(re.sub(r"\.[a-z]\w{1,4}$", "", path.casefold().replace("\\", "/"))).parts

    def endings(path: str) -> list[tuple[str, ...]]:
        whole = parts(path)
        return [whole[start:] for start in range(len(whole))]

    found = {film.image: film.image for film in films}
    if not (others := [name for name in names if name not in found]):
        return found
    by_ending, by_name = defaultdict(list), defaultdict(list)
    for film in films:
        by_name[parts(film.image)].append(film.image)
        for ending in endings(film.path):
            by_ending[ending].append(film.image)
    taken = set(names)
    for name in others:
        fits = {*by_ending[parts(name)], *(f for end in endings(name) for f in by_name[end])}
        if len(fits) != 1 or fits <= taken:
            raise ValueError(
                f"In {source}, {name!r} {'is ambiguous among' if fits else 'is not among'} the "
                f"truth's films, which have names like {films[0].image!r}. The truth must list "
                "every film that was searched, normal ones too, under the same name."
            )
        found[name] = fits.pop()
        taken.add(found[name])
    return found


def _scores(
    found: list[pd.DataFrame], films: pd.DataFrame, rates: Sequence[float], rules: Rules
) -> pd.DataFrame:
    runs = {"": (found[0], None)}
    if len(found) == 2:
        runs |= {"_against": (found[1], None), "_difference": (found[0], found[1])}
    tables = []
    for ending, (marks, other) in runs.items():
        table = detection_scores(
            marks, films, rates, random_state=rules.seed, false_on=rules.false_on, minus=other
        )
        names = table["measure"].replace("auc_mass", f"auc_{_KINDS[rules.find]}")
        tables.append(table.assign(measure=names + ending))
    return pd.concat(tables, ignore_index=True)
