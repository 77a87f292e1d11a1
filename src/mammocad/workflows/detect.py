"""From files of whole films to a table of marks, and pictures of them."""

import hashlib
import io
import re
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mammocad.datasets.films import Film, list_films, open_film
from mammocad.datasets.manifest import Source
from mammocad.imaging.standard import Spacing
from mammocad.io.detector_file import DetectorWeights, read_detector
from mammocad.io.locations import bundled
from mammocad.io.output import check_output, whole_file, write_table
from mammocad.jobs import run_tasks
from mammocad.models.detector.marks import find_marks

if TYPE_CHECKING:  # it imports scikit-learn, which takes longer than searching a film
    from mammocad.models.detector import MassDetector

NOTICE = "For research, not for diagnosis."
DECIMALS = {"x": 1, "y": 1, "radius": 1, "score": 6}
SHOWN_SCORE = 0.1  # an overlay shows the best mark, and any others that reach this


class FilmsLeftOut(UserWarning):
    """Some films could not be used."""


def load_detector(path: str | Path | None = None) -> "MassDetector":
    """A detector that ``train_detector`` saved; by default the one trained on CBIS-DDSM.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> phantom = breast_phantom(seed=3, size=512)
    >>> best = load_detector().detect(phantom.image, phantom.spacing).iloc[0]
    >>> mass = phantom.masses.iloc[0]
    >>> bool((best.x - mass.x) ** 2 + (best.y - mass.y) ** 2 < mass.radius**2)
    True
    """
    from mammocad.models.detector import MassDetector

    weights = _weights(path)
    detector = MassDetector(shortlist=weights.shortlist, max_marks=weights.max_marks)
    detector.screen_, detector.committee_ = weights.screen, weights.committee
    return detector


def detect(
    source: Source,
    *,
    output: str | Path | None = None,
    images: str | Path | None = None,
    spacing: Spacing | None = None,
    model: "str | Path | MassDetector | None" = None,
    overlays: str | Path | None = None,
    jobs: int = 1,
    progress: bool = True,
) -> pd.DataFrame:
    """Mark masses in whole films. For research, not for diagnosis.

    Parameters
    ----------
    source, images
        As for `read_manifest`. An image that has several rows is searched once.
    output : path, optional
        A CSV file to write.
    spacing : float or (float, float), optional
        The pixel size in mm, where the manifest gives none. It overrides a DICOM's.
    model : path or MassDetector, optional
        By default the shipped detector.
    overlays : path, optional
        A folder for a picture of each film with its marks.
    jobs : int
        Worker processes.
    progress : bool
        Show a progress bar on a terminal.

    Returns
    -------
    DataFrame
        ``image``, then ``x``, ``y`` and ``radius`` in that image's pixels, ``score``, the film's
        ``film_score`` and a ``notice``. A film that cannot be used is left out, with a warning,
        and its cause is in ``attrs["failures"]``.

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
    films, notes = list_films(source, images, spacing)
    _check_outputs(films, output, overlays, source, images, model)
    search = partial(_search, weights=_weights(model), draw=overlays is not None)
    label = "Detecting" if progress else None
    results = run_tasks(search, films, jobs=jobs, progress=label, total=len(films))
    tables, failures = [], []
    for film, result in zip(films, results, strict=True):
        if isinstance(result, str):
            failures.append(result)
            continue
        marks, picture, remarks = result
        notes += remarks
        tables.append(marks)
        if overlays is not None:
            with whole_file(Path(overlays, overlay_name(film.image))) as scratch:
                scratch.write_bytes(picture)
    report_failures(failures, len(films))
    table = pd.concat(tables, ignore_index=True)
    table.attrs = {"notes": notes, "failures": failures}
    if output is not None:
        write_table(table, output)
    return table


def overlay_name(image: str) -> str:
    """A file name for an image's overlay, which no other image shares."""
    if re.fullmatch(r"[\w.-]{1,100}", image):
        return f"{image}.marks.png"
    readable = re.sub(r"[^\w.-]+", "_", image)[-60:].lstrip("_.")
    return f"{readable}.{hashlib.sha256(image.encode()).hexdigest()[:8]}.marks.png"


def report_failures(failures: list[str], n_films: int) -> None:
    """Warn of the films that were left out, or raise ``ValueError`` if all were."""
    more = [f"... and {len(failures) - 10} more."] if len(failures) > 10 else []
    lines = "\n".join(failures[:10] + more)
    if len(failures) == n_films:
        raise ValueError(lines if n_films == 1 else f"No film could be used.\n{lines}")
    if failures:
        warnings.warn(f"{len(failures)} of {n_films} films left out.\n{lines}", FilmsLeftOut, 3)


def input_paths(*given: object) -> list[str | Path]:
    """The paths among arguments that are paths, lists of paths, or anything else."""
    items = [item for one in given for item in (one if isinstance(one, list | tuple) else [one])]
    return [item for item in items if isinstance(item, str | Path)]


def _weights(model: "str | Path | MassDetector | None") -> DetectorWeights:
    if model is None:
        return read_detector(bundled("data", "results", "detector.npz"))
    return read_detector(model) if isinstance(model, str | Path) else model.weights()


def _check_outputs(
    films: list[Film], output: str | Path | None, overlays: str | Path | None, *given: object
) -> None:
    inputs = input_paths([film.path for film in films], *given)
    if output is not None:
        check_output(output, inputs)
        if Path(output).suffix.lower() in (".png", ".jpg", ".jpeg", ".pgm", ".tif", ".dcm"):
            raise ValueError(f"{output}: the output is a CSV file. For pictures use --overlays.")
    if overlays is not None:
        folder = Path(overlays).resolve()
        # There they would overwrite films, or pass for films in the next run.
        if any(Path(film.path).resolve().parent == folder for film in films) or any(
            Path(path).is_dir() and folder.is_relative_to(Path(path).resolve())
            for path in input_paths(given[0])
        ):
            raise ValueError(f"--overlays {overlays} is among the input images. Choose another.")
        check_output(folder / overlay_name(films[0].image), [])


def _search(film: Film, weights: DetectorWeights, draw: bool) -> Any:
    """A film's marks, picture and notes, or the reason why it has none."""
    try:
        (pixels, stated, _), spacing = open_film(film)
    except (ValueError, OSError) as error:
        return str(error)
    try:
        marks = find_marks(weights, pixels, spacing).round(DECIMALS)
    except ValueError as error:
        return f"{film.path}: {error}"
    picture = _overlay(pixels, spacing, marks, film.image) if draw else b""
    marks.insert(0, "image", film.image)
    differs = stated is not None and not np.allclose(stated, spacing, rtol=0.05)
    notes = [f"{film.image} states pixels of {stated} mm, but {spacing} was used."] * differs
    return marks.assign(film_score=marks["score"].max(), notice=NOTICE), picture, notes


def _overlay(pixels: NDArray[Any], spacing: Spacing, marks: pd.DataFrame, name: str) -> bytes:
    from matplotlib.figure import Figure

    from mammocad.plots.detection import plot_marks

    figure, stream = Figure(figsize=(7, 8)), io.BytesIO()
    shown = marks[marks["score"] >= min(SHOWN_SCORE, marks["score"].max())]
    title = f"{name[-70:]}\n{NOTICE}"
    plot_marks(pixels, spacing, shown, title=title, ax=figure.add_axes((0.01, 0.01, 0.98, 0.92)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(stream, format="png", dpi=110, pil_kwargs={"compress_level": 1})
    return stream.getvalue()
