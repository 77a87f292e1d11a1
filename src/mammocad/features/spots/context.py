"""Where a spot lies in its breast, and how it compares with the film's other spots."""

import cv2
import numpy as np
import pandas as pd

from mammocad.features.spots.rings import Columns
from mammocad.imaging.nipple import Nipple
from mammocad.imaging.standard import PIXEL_MM, StandardFilm, skin_distance

_FAMILIES = {
    "size": ("log_radius",),
    "convergence": ("convergence", "convergence_larger", "convergence_smaller"),
    "brightness": ("brightness_rank",),
    "the whole film": ("crowding", "film_convergence", "film_density", "film_tilt", "film_length"),
    "nipple": (
        *("on_nipple", "near_nipple", "nipple_clearance"),
        *("axis_depth", "axis_offset", "axis_bearing"),
    ),
    "position": (
        *("skin_distance", "chest_distance", "pectoral_distance", "nipple_distance"),
        *("skin_clearance", "border_clearance", "depth", "height", "enclosure", "on_muscle"),
    ),
}
CONTEXT_FAMILIES = {name: family for family, names in _FAMILIES.items() for name in names}
_TURN = np.exp(2j * np.pi * np.arange(16) / 16)


def context_features(film: StandardFilm, candidates: pd.DataFrame, nipple: Nipple) -> Columns:
    """Position and standing of each candidate. docs/detection.md lists the columns."""
    x, y, radius, strength = candidates.to_numpy().T
    height, width = film.breast.shape
    at = tuple(np.clip(np.rint(v).astype(int), 0, n - 1) for v, n in ((y, height), (x, width)))
    skin = skin_distance(film.breast)[at]
    muscle = film.pectoral.astype(np.uint8)
    outside, inside = (cv2.distanceTransform(m, cv2.DIST_L2, 3)[at] for m in (1 - muscle, muscle))
    nipple_y = np.flatnonzero(film.breast[:, -5:].any(axis=1)).mean()
    tissue = np.sort(film.pixels[film.breast & ~film.pectoral][::11])
    apart = np.hypot(x - x[:, None], y - y[:, None]) * PIXEL_MM
    others = ~np.eye(len(x), dtype=bool)
    nested = apart < np.maximum(radius, radius[:, None])
    offset = nipple.offsets(x, y)
    around = (x + 1j * y)[:, None] + 1.8 * radius[:, None] / PIXEL_MM * _TURN
    across, down = np.array([around.real.clip(0), around.imag], np.float32)
    return {
        "log_radius": np.log(radius),
        "convergence": strength,
        "convergence_larger": _best(strength, nested & (radius > radius[:, None])),
        "convergence_smaller": _best(strength, nested & (radius < radius[:, None])),
        "crowding": np.sqrt((strength * others * np.exp(-((apart / 25) ** 2))).sum(axis=1)),
        "film_convergence": np.full(len(x), np.median(strength[:20])),
        "skin_distance": np.log1p(skin),
        "skin_clearance": np.minimum(skin / radius, 3),
        "chest_distance": np.log1p(np.maximum(x, 0) * PIXEL_MM),
        "border_clearance": np.minimum(np.min([x, y, height - 1 - y], 0) * PIXEL_MM / radius, 3),
        "pectoral_distance": np.tanh((outside - inside) * PIXEL_MM / 15),
        "nipple_distance": np.log1p(np.hypot(width - x, nipple_y - y) * PIXEL_MM),
        "depth": 1 - x / width,
        "height": np.clip((nipple_y - y) * PIXEL_MM / 100, -1.5, 1.5),
        "brightness_rank": np.searchsorted(tissue, film.pixels[at]) / max(len(tissue), 1),
        "film_density": np.full(len(x), np.mean(film.pixels[film.breast] > 0.5)),
        "on_nipple": np.exp(-((np.abs(offset) / 12) ** 2)),
        "near_nipple": np.exp(-np.abs(offset) / 25),
        "nipple_clearance": np.minimum(np.abs(offset) / radius, 6),
        "axis_depth": offset.real / nipple.length,
        "axis_offset": np.abs(offset.imag) / nipple.length,
        "axis_bearing": np.arctan2(offset.imag, offset.real.clip(1)),
        "enclosure": cv2.remap(film.breast.view(np.uint8), across, down, cv2.INTER_NEAREST).mean(
            axis=1
        ),
        "on_muscle": muscle[at],
        "film_tilt": np.full(len(x), nipple.angle),
        "film_length": np.full(len(x), np.log(nipple.length)),
    }


def _best(strength: np.ndarray, among: np.ndarray) -> np.ndarray:
    return np.asarray((strength * among).max(axis=1))
