"""Doing one piece of work on every film of a batch: workers, cache, progress and failures."""

import hashlib
import json
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mammocad.arrays import Pixels
from mammocad.datasets.films import Batch, Film
from mammocad.io.images import check_bits, image_bytes, load_image
from mammocad.io.locations import cache_folder
from mammocad.io.output import whole_file
from mammocad.io.results import code_hash
from mammocad.jobs import run_tasks

Outcome = dict[str, Any]  # of one film: its "error", or its "value" and what opening it showed
_ROWS_A_TASK, _MASKS_A_TASK = 200, 4  # bound a task's memory, and the work that a kill loses


class LeftOut(UserWarning):
    """Some films or rows could not be used."""


class _Job(NamedTuple):
    work: Callable[[Film, Pixels], Any]
    reading: dict[str, Any]
    by_row: bool
    cache: object
    folder: Path


def map_films(
    work: Callable[[Film, Pixels], Any],
    batch: Batch,
    *,
    by_row: bool = False,
    cache: object = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: str | None = None,
    **reading: Any,
) -> Iterator[tuple[Film, Any]]:
    """Yield each film with ``work(film, pixels)``, in order.

    A film on which reading or ``work`` raises is skipped, and the cause goes into
    ``batch.failures``. At the end there is one warning of these, or an error if nothing was left.

    Parameters
    ----------
    by_row : bool
        ``work`` returns a list with a value or an exception for each of the film's findings, and
        each such finding is yielded with its value, or fails alone.
    cache : object, optional
        Whatever decides the result, beside the film and our code. With it, results are kept as
        JSON, so that a second run does only what is missing or changed.
    jobs, scheduler, progress
        As for `run_tasks`.
    **reading
        As for `load_image`: ``bits``, ``window``, and how few pixels will do.
    """
    check_bits(reading.get("bits"))
    job = _Job(work, reading, by_row, cache, cache_folder("films"))
    films = [part for film in batch.films for part in _parts(film)] if by_row else batch.films
    # Remote workers see neither our files nor our cache.
    tasks = (_fetch(film, job) for film in films) if scheduler else films
    how: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "progress": progress}
    outcomes = run_tasks(partial(_run, job=job), tasks, total=len(films), **how)
    failures: dict[int, str] = {}
    noted: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for outcome, film in zip(outcomes, films, strict=True):
        # A worker with other code must not fill our cache, and a full disk must not cost the run.
        if key := outcome.pop("code", None) == _code() and outcome["key"]:
            with suppress(OSError), whole_file(job.folder / f"{key}.json") as scratch:
                scratch.write_text(json.dumps(outcome), encoding="utf-8")
        if "error" not in outcome:
            film = replace(film, digest=outcome["digest"], shape=tuple(outcome["shape"]))
            film.corrections = tuple(outcome["corrections"])
        for note in (*film.notes, *outcome.get("notes", [])):
            noted[note][film.image] = None
        for index, finding in enumerate(film.findings if by_row else film.findings[:1]):
            if cause := outcome.get("error") or outcome["row_errors"].get(index):
                cause = f"{film.image}: {cause.removeprefix(f'{film.path}: ')}"
                if by_row and (mask := finding.mask_path):  # paths stay as the input gave them
                    cause = cause.replace(mask, str(batch.manifest["mask"][finding.row]))
                failures[finding.row] = f"row {finding.row + 1}, {cause}" if by_row else cause
            elif by_row:
                yield replace(film, findings=[finding]), outcome["value"][index]
            else:
                yield film, outcome["value"]
    for note, names in sorted(noted.items()):
        batch.notes.append(f"{len(names)} image(s), such as {next(iter(names))}, {note}.")
    batch.failures.extend(causes := [failures[row] for row in sorted(failures)])
    total = sum(len(film.findings) for film in films) if by_row else len(films)
    _report(causes, total, "rows" if by_row else "films")


def _code() -> str:
    return code_hash("io", "datasets", "imaging", "features", "models")


def _parts(film: Film) -> list[Film]:
    size = _MASKS_A_TASK if any(finding.mask_path for finding in film.findings) else _ROWS_A_TASK
    starts = range(0, len(film.findings), size)
    return [replace(film, findings=film.findings[start : start + size]) for start in starts]


def _fetch(film: Film, job: _Job) -> tuple[Film, str] | Outcome:
    """The film with its files' content and its key in the cache, unless the outcome is known.

    The key is made from the very bytes that are measured, so a file that changes during the run
    cannot put a wrong entry in the cache.
    """
    if film.fault:
        return {"error": film.fault}
    try:
        files = {film.path: image_bytes(film.path)}
        if "coarsest_mm" in job.reading and film.header.window:
            _ = film.pixel_size  # fail before decoding
    except (OSError, ValueError) as error:
        return {"error": str(error)}
    findings = film.findings if job.by_row else []
    for mask in filter(None, (finding.mask_path for finding in findings)):
        with suppress(OSError, ValueError):  # the row fails when it asks for its mask
            files[mask] = image_bytes(mask)
    digests = {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
    film = replace(film, files=files, digest=digests[film.path], notes=set())
    if job.cache is None:
        return film, ""
    # A row's number, its label and its files' names do not change what is measured.
    rois = [(*one[2:-1], digests.get(one.mask_path or "", one.mask_path)) for one in findings]
    about = film.digest, film.spacing, film.side, film.view, film.stated_shape, rois
    key = hashlib.sha256(repr([_code(), job.cache, job.reading, about]).encode()).hexdigest()
    try:
        return dict(json.loads((job.folder / f"{key}.json").read_bytes()))
    except (OSError, ValueError):
        return film, key


def _run(task: Film | tuple[Film, str] | Outcome, job: _Job) -> Outcome:
    fetched = _fetch(task, job) if isinstance(task, Film) else task
    if isinstance(fetched, dict):
        return fetched
    film, key = fetched
    try:
        content = film.files[film.path]
        film.decoded = load_image(film.path, content=content, spacing=film.spacing, **job.reading)
        film.shape = film.decoded.shape
        value = job.work(film, film.decoded.pixels)
    except Exception as error:  # whatever one odd image raises, the batch goes on
        return {"error": str(error) or repr(error)}
    values = value if job.by_row else []
    errors = {i: str(v) or repr(v) for i, v in enumerate(values) if isinstance(v, Exception)}
    return {
        "value": [None if i in errors else v for i, v in enumerate(values)] or value,
        "row_errors": errors,
        "notes": sorted(film.notes),
        "key": "" if errors else key,
        "code": _code(),
        "digest": film.digest,
        "shape": film.shape,
        "corrections": sorted({*film.decoded.applied, *film.corrections}),
    }


def _report(failures: list[str], total: int, unit: str) -> None:
    more = [f"... and {len(failures) - 10} more."] if len(failures) > 10 else []
    lines = "\n".join(failures[:10] + more)
    if len(failures) == total:
        hint = " If the images are elsewhere, give `images=`." * ("no such file" in failures[0])
        raise ValueError(f"None of the {unit} could be used.{hint}\n{lines}")
    if failures:
        warnings.warn(f"{len(failures)} of {total} {unit} left out.\n{lines}", LeftOut, 4)
