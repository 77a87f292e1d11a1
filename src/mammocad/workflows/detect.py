"""From files of whole films to a table of marks, and pictures of them."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mammocad.arrays import Pixels
from mammocad.datasets.batch import map_films
from mammocad.datasets.films import Film, read_films
from mammocad.datasets.manifest import Source
from mammocad.imaging.standard import Spacing
from mammocad.io.detector_file import DetectorWeights, read_detector
from mammocad.io.output import check_output, whole_file
from mammocad.io.overlays import check_overlay_folder, overlay_name
from mammocad.io.results import save_table
from mammocad.models.detector.marks import DECIMALS, NOTICE, find_marks

if TYPE_CHECKING:  # it imports scikit-learn, which takes longer than searching a film
    from mammocad.models.detector import MassDetector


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
    batch = read_films(source, images, spacing)
    is_file = model is None or isinstance(model, str | Path)
    weights = read_detector(model) if is_file else model.weights()
    if output is not None:
        check_output(output, batch.inputs)
    if overlays is not None:
        check_overlay_folder(overlays, [film.path for film in batch.films], source)
    search = partial(_search, weights=weights, draw=overlays is not None)
    tables, label = [], "Detecting" if progress else None
    # The detector sets its own grey scale, so an undeclared bit depth cannot mislead it.
    for film, (marks, picture) in map_films(search, batch, bits=16, jobs=jobs, progress=label):
        tables.append(pd.DataFrame({"image": film.image, **marks}))
        if overlays is not None:
            with whole_file(Path(overlays, overlay_name(film.image))) as scratch:
                scratch.write_bytes(picture)
    table = pd.concat(tables, ignore_index=True)
    table = table.assign(film_score=table.groupby("image")["score"].transform("max"), notice=NOTICE)
    table.attrs = batch.attrs
    if output is not None:
        save_table(table, output)
    return table


def _search(
    film: Film, pixels: Pixels, weights: DetectorWeights, draw: bool
) -> tuple[pd.DataFrame, bytes]:
    marks = find_marks(weights, pixels, film.pixel_size).round(DECIMALS)
    if not draw:
        return marks, b""
    from mammocad.plots.detection import overlay_png

    return marks, overlay_png(pixels, film.pixel_size, marks, f"{film.image[-70:]}\n{NOTICE}")
