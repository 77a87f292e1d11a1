"""Pictures of a detector's marks, which show the breast and nothing else of a film."""

import hashlib
import io
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mammocad.arrays import Pixels
from mammocad.datasets.batch import map_films
from mammocad.datasets.films import Batch, Film, Finding
from mammocad.imaging.check import only_breast
from mammocad.io.output import check_output, whole_file
from mammocad.models.detector.marks import MARK_COLUMNS, NOTICE

_SHOWN_SCORE = 0.1  # an overlay shows the best mark, and any others that reach this


def overlay_name(image: str) -> str:
    """A file name for an image's overlay, which no other image shares."""
    if re.fullmatch(r"[\w.-]{1,100}", image):
        return f"{image}.marks.png"
    readable = re.sub(r"[^\w.-]+", "_", image)[-60:].lstrip("_.")
    return f"{readable}.{hashlib.sha256(image.encode()).hexdigest()[:8]}.marks.png"


def check_overlay_folder(folder: str | Path, films: Iterable[str | Path], source: object) -> None:
    """Refuse a folder in which overlays would pass for films in the next run."""
    place = Path(folder).resolve()
    given = source if isinstance(source, list | tuple) else [source]
    searched = [Path(path).resolve() for path in given if isinstance(path, str | Path)]
    if any(map(place.is_relative_to, searched)) or any(
        Path(film).resolve().parent == place for film in films
    ):
        raise ValueError(f"`overlays={folder}` is among the input images. Choose another folder.")
    check_output(place / ".marks.png", kind=".png")


def write_overlays(films: list[Film], marks: pd.DataFrame, folder: Path, **how: Any) -> None:
    """Read the films again and draw their marks, which travel to the workers as findings."""
    of: dict[str, list[Finding]] = {film.image: [] for film in films}
    for row, (image, x, y, radius, score) in enumerate(marks[["image", *MARK_COLUMNS]].to_numpy()):
        of[image].append(Finding(row, score, "mass", x, y, radius))
    films = [replace(film, findings=of[film.image] or [Finding(0, 0)]) for film in films]
    for film, picture in map_films(_overlay, Batch(marks, films, [], [], []), **how):
        with whole_file(folder / overlay_name(film.image)) as scratch:
            scratch.write_bytes(picture)


def _overlay(film: Film, pixels: Pixels) -> bytes:
    from matplotlib.figure import Figure

    from mammocad.plots.detection import plot_marks

    assert film.decoded is not None
    marks = pd.DataFrame(film.findings).rename(columns={"label": "score"}).dropna(subset="x")
    marks["x"], marks["y"] = film.decoded.from_file(marks["x"], marks["y"])
    marks["radius"] /= np.sqrt(np.prod(film.decoded.scale))
    shown = marks[marks["score"] >= min(_SHOWN_SCORE, marks["score"].max())]
    figure, stream = Figure(figsize=(7, 8)), io.BytesIO()
    title, ax = f"{film.image[-70:]}\n{NOTICE}", figure.add_axes((0.01, 0.01, 0.98, 0.92))
    plot_marks(only_breast(pixels), film.decoded_size, shown, title=title, ax=ax)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(stream, format="png", dpi=110, pil_kwargs={"compress_level": 1})
    return stream.getvalue()
