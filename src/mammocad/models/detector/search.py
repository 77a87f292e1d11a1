"""From a picture, or a film of a batch, to its marks. With no weights, they are calcifications."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mammocad.arrays import Pixels
from mammocad.datasets.films import Film
from mammocad.features.mass.descriptors import checked_spacing
from mammocad.imaging.breast import breast_mask, scanned_breast
from mammocad.imaging.check import one_breast
from mammocad.imaging.standard import Spacing, StandardFilm, standard_film
from mammocad.io.detector_file import FORMAT_VERSION, DetectorWeights
from mammocad.models.detector.marks import find_marks

# The detector sets its own grey scale, so an undeclared bit depth cannot mislead it.
READING: dict[str, Any] = {"bits": 16, "coarsest_mm": 0.2}
COARSEST_MM = 1.3  # beyond this the smallest masses are under five pixels wide

# Once glibc has freed a block this large, it keeps freed memory and stops asking for fresh pages.
np.empty(30 * 2**20, np.uint8)


def search_array(
    weights: DetectorWeights | None, image: ArrayLike, spacing: Spacing | None
) -> pd.DataFrame:
    """The marks on a picture of one breast, in its pixels."""
    sides = checked_spacing(spacing)
    return _search(weights, one_breast(image, sides)[0], sides)


def search_film(
    weights: DetectorWeights | None, film: Film, pixels: Pixels
) -> dict[str, list[float]]:
    """Work for `map_films`: the columns of a film's marks, in its file's pixels."""
    marks, decoded = _search(weights, upright(film, pixels), film.decoded_size), film.decoded
    assert decoded is not None
    columns = dict(zip(marks, marks.to_numpy().T, strict=True))
    columns["x"], columns["y"] = decoded.to_file(columns["x"], columns["y"])
    columns["radius"] = columns["radius"] * np.sqrt(np.prod(decoded.scale))
    return {str(name): values.tolist() for name, values in columns.items()}


def _search(weights: DetectorWeights | None, pixels: Pixels, spacing: Spacing) -> pd.DataFrame:
    if weights is not None:
        return find_marks(weights, standardised(pixels, spacing, weights.version))
    from mammocad.models.calcifications import find_calcifications

    return find_calcifications(pixels, spacing)


def standardised(pixels: Pixels, spacing: Spacing, version: int = FORMAT_VERSION) -> StandardFilm:
    """The standard form of one breast, outlined as detectors of this format ``version`` expect."""
    film = standard_film(pixels, spacing, scanned_breast if version == 1 else breast_mask)
    if np.max(spacing) > COARSEST_MM:
        raise ValueError(
            f"Pixels of {np.max(spacing):.2g} mm are too coarse for masses, which need "
            f"{COARSEST_MM} mm or finer. Use the original images, or check `spacing=`."
        )
    return film


def upright(film: Film, pixels: Pixels) -> Pixels:
    """The pixels of a film that is being worked on, tissue bright, if they show one breast."""
    pixels, inverted = one_breast(pixels, film.decoded_size)
    if inverted:
        film.notes.add("show tissue dark on white, and were inverted")
    return pixels
