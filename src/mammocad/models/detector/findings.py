"""The ``findings`` set: a film's best marks of each kind, and how it differs from its partner.

It stands among the models because two of its three finders are trained, both on CBIS-DDSM.
"""

from functools import cache
from typing import Any

import cv2
import numpy as np
import pandas as pd
from scipy.special import logit

from mammocad.arrays import Pixels
from mammocad.datasets.films import Film
from mammocad.features.distortion import distortion_map
from mammocad.imaging.nipple import find_nipple
from mammocad.imaging.sampling import blur
from mammocad.imaging.standard import PIXEL_MM, StandardFilm
from mammocad.io.detector_file import read_detector
from mammocad.models.calcifications import find_calcifications
from mammocad.models.detector.marks import find_marks
from mammocad.models.detector.pairs import WHO, partners
from mammocad.models.detector.search import standardised

_COMPARED = {"mass": "mass_best", "calcification": "calcification_best", "distortion": "distortion"}
_CELLS, _NO_MARK = 14, -10.0
_shipped = cache(read_detector)


def film_findings(film: Film, pixels: Pixels) -> dict[str, Any]:
    """What one film shows by itself, and a coarse map of its ``tissue`` for `compare_findings`."""
    standard = standardised(pixels, film.decoded_size)
    clusters = find_calcifications(pixels, film.decoded_size, standard)
    masses = find_marks(_shipped(), standard)
    mass, calcification = (
        np.r_[odds, _NO_MARK, _NO_MARK].clip(_NO_MARK, -_NO_MARK).tolist()
        for odds in (masses["odds"], logit(clusters["score"]))
    )
    return {
        "mass_best": mass[0],
        "mass_second": mass[1],
        "mass_radius_mm": float(masses["radius_mm"][0]),
        "calcification_best": calcification[0],
        "calcification_second": calcification[1],
        "calcification_specks": float(clusters["specks"][:1].sum()),
        "distortion": float(distortion_map(standard).max()),
        "tissue": tissue_fan(standard).round(3).tolist(),
    }


def compare_findings(films: pd.DataFrame) -> pd.DataFrame:
    """The set's columns, from a row for each film with ``WHO`` and `film_findings`.

    The ``pair_*`` columns are how far a film exceeds the other breast, and are empty without one.
    """
    own, tissue = films[list(_COMPARED.values())].to_numpy(float), films["tissue"].tolist()
    pair = np.full((len(films), len(_COMPARED) + 2), np.nan)
    for one, _, others in partners(films):
        if others:
            excess = [[*own[one] - own[i], *_asymmetry(tissue[one], tissue[i])] for i in others]
            pair[one] = np.mean(excess, axis=0)
    names = [f"pair_{name}" for name in (*_COMPARED, "density", "asymmetry")]
    return films.drop(columns=[*WHO, "tissue"]).join(pd.DataFrame(pair, films.index, names))


def tissue_fan(film: StandardFilm) -> Pixels:
    """Brightness on a fan from the nipple, which two breasts share; NaN outside the tissue."""
    nipple, inside = find_nipple(film), (film.breast & ~film.pectoral).astype(np.float32)
    reach = np.linspace(0.15, 1.2, _CELLS)[:, None] * nipple.length / PIXEL_MM
    bearing = np.exp(1j * (nipple.angle + np.linspace(-1.2, 1.2, _CELLS)))
    points = nipple.x + 1j * nipple.y - reach * bearing
    x, y = np.array([points.real, points.imag], np.float32)
    smooth = (blur(part, 4 / PIXEL_MM) for part in (film.pixels * inside, inside))
    total, share = (cv2.remap(part, x, y, cv2.INTER_LINEAR) for part in smooth)
    return np.where(share > 0.9, total / share.clip(0.9), np.nan).astype(float)


def _asymmetry(own: Any, other: Any) -> tuple[float, float]:
    """The mean excess in brightness, and the most by which a cell beats all near its twin."""
    own, other = np.array(own), np.array(other)
    if not (shared := np.isfinite(own + other)).any():
        return 0.0, 0.0
    nearby = cv2.dilate(np.nan_to_num(other, nan=-9), np.ones((3, 3), np.uint8))
    return float((own - other)[shared].mean()), float((own - nearby)[shared].max())
