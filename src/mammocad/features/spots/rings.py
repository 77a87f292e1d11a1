"""Quick measurements of many spots of one film, ring by ring. docs/detection.md lists them."""

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mammocad.arrays import Pixels
from mammocad.imaging.candidates import shrink, slopes
from mammocad.imaging.sampling import blur
from mammocad.imaging.standard import PIXEL_MM, StandardFilm

ZONES = ("core", "body", "rim", "halo", "near", "far")  # each 0.4 radii wide
_RINGS_PER_ZONE, _RAYS, _SECTORS = 4, 48, 8
_RINGS = ((np.arange(len(ZONES) * _RINGS_PER_ZONE) + 0.5) / 10).astype(np.float32)
_TURN = np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS).astype(np.complex64)
_TINY = 1e-4

Columns = dict[str, NDArray[np.floating]]


def ring_features(film: StandardFilm, spots: pd.DataFrame) -> Columns:
    """Brightness, slopes, lines and edges in six concentric zones around each spot.

    Parameters
    ----------
    film : StandardFilm
    spots : DataFrame
        ``x`` and ``y`` in the film's pixels and ``radius`` in mm, as ``find_candidates`` gives.

    Examples
    --------
    >>> y, x = np.mgrid[-60:61, -60:61]
    >>> spot = np.exp(-(x**2 + y**2) / 300).astype(np.float32)
    >>> film = StandardFilm(spot, spot > -1, spot < -1, origin=(0, 0), step=(1, 1))
    >>> columns = ring_features(film, pd.DataFrame({"x": [60], "y": [60], "radius": [6]}))
    >>> bool(columns["inflow_rim"][0] > 0.5)
    True
    """
    x, y, radius = (spots[name].to_numpy(np.float32) for name in ("x", "y", "radius"))
    offsets = (radius / PIXEL_MM)[:, None, None] * _RINGS[:, None] * _TURN
    points = (x + 1j * y)[:, None, None] + offsets  # spot x ring x ray
    brightness = np.empty(points.shape, np.float32)
    coarseness = np.clip(np.round(np.log2(radius / 10 / PIXEL_MM)), 0, None)
    for level in np.unique(coarseness):
        smooth = blur(shrink(film.pixels, PIXEL_MM * 2 ** float(level)), 0.7)
        brightness[coarseness == level] = _sample(smooth, points[coarseness == level], film)
    return _brightness(brightness) | _edges(brightness) | _fine_structure(film, points)


def _sample(image: Pixels, points: NDArray[np.complex64], film: StandardFilm) -> Pixels:
    """``image``, a map of the film at any resolution, at points given in the film's pixels."""
    scale_y, scale_x = np.divide(image.shape[:2], film.pixels.shape).tolist()
    flat = points.reshape(len(points), -1)
    x, y = (flat.real + 0.5) * scale_x - 0.5, (flat.imag + 0.5) * scale_y - 0.5
    values = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(values).reshape(points.shape + image.shape[2:])


def _zones(values: NDArray[np.generic]) -> NDArray[np.floating]:
    """From spot x ring x ray to spot x zone x ray."""
    return values.reshape(len(values), len(ZONES), _RINGS_PER_ZONE, -1).mean(axis=2)


def _named(name: str, values: NDArray[np.floating], first: int = 0) -> Columns:
    return {f"{name}_{ZONES[zone]}": values[:, zone] for zone in range(first, values.shape[1])}


def _sectors(values: NDArray[np.floating]) -> NDArray[np.floating]:
    """Means over neighbouring rays, lowest first."""
    return np.sort(values.reshape(*values.shape[:-1], _SECTORS, -1).mean(axis=-1), axis=-1)


def _brightness(brightness: Pixels) -> Columns:
    zones = _zones(brightness)
    level = zones.mean(axis=2)
    tilt, stretch = (np.abs(zones @ _TURN**k) / _RAYS for k in (1, 2))
    spread = zones.var(axis=2)
    rough = np.sqrt(np.maximum(spread - 2 * tilt**2 - 2 * stretch**2, 0))
    unit = np.sqrt(level[:, :5].var(axis=1) + (spread - 2 * tilt**2)[:, :5].mean(axis=1) + 1e-6)
    unit = unit[:, None]
    outward = np.gradient(brightness, axis=1) * 10
    around = (np.roll(brightness, -1, 2) - np.roll(brightness, 1, 2)) * (_RAYS / 4 / np.pi)
    steepness = np.sqrt(outward**2 + (around / _RINGS[:, None]) ** 2)
    inflow = _zones(-outward / (steepness + 0.2 * unit[..., None]))
    inner = zones[:, :2].mean(axis=(1, 2))[:, None, None]
    return {
        "brightness_inside": inner[:, 0, 0],
        "brightness_outside": level[:, 3:].mean(axis=1),
        "contrast": np.arcsinh(20 * (inner[:, 0, 0] - level[:, 3])),
        "variation": np.log(unit[:, 0]),
        **_named("step", (level[:, :-1] - level[:, 1:]) / unit),
        **_named("tilt", np.log(tilt / unit + 0.1)),
        **_named("stretch", np.sqrt(stretch / unit)),
        **_named("roughness", np.log(rough / unit + 0.02)),
        **_named("inflow", inflow.mean(axis=2)),
        **_named("least_inflow", _sectors(inflow)[:, :4, :2].mean(axis=2)),
        **_named("brighter", _zones(brightness > inner).mean(axis=2), first=2),
    }


def _edges(brightness: Pixels) -> Columns:
    """Along each ray, the steepest fall between half a radius and 1.7 radii."""
    smooth = (np.roll(brightness, 1, 2) + brightness + np.roll(brightness, -1, 2)) / 3
    fall = smooth[:, 4:16] - smooth[:, 6:18]
    steepest, where = fall.max(axis=1), _RINGS[5:17][fall.argmax(axis=1)]
    unit = np.abs(fall).mean(axis=(1, 2)) + _TINY
    drop = _sectors(smooth[:, :6].mean(axis=1) - smooth[:, 11:17].mean(axis=1)) / unit[:, None]
    strength = _sectors(steepest) / unit[:, None]
    return {
        "edge_steepness": np.log(np.maximum(steepest.mean(axis=1), 0) + 0.003),
        "edge_weakest": strength[:, :2].mean(axis=1),
        "edge_typical": strength[:, 2:6].mean(axis=1),
        "edge_strongest": strength[:, 6:].mean(axis=1),
        "edge_radius": where.mean(axis=1),
        "edge_scatter": where.std(axis=1),
        "edge_jumps": np.abs(where - np.roll(where, 1, 1)).mean(axis=1),
        "drop_least": drop[:, 0],
        "drop_low": drop[:, 1:3].mean(axis=1),
        "drop_high": drop[:, 5:].mean(axis=1),
    }


def _fine_structure(film: StandardFilm, points: NDArray[np.complex64]) -> Columns:
    """Slopes and bright lines of a fixed width, whatever the spot's size."""
    columns: Columns = {}
    for name, pixel_mm in (("fine", PIXEL_MM), ("broad", 2.5 * PIXEL_MM)):
        inside = shrink(film.breast, pixel_mm) > 0.5
        along_x, along_y = slopes(blur(shrink(film.pixels, pixel_mm), 0.9))
        (xx, xy), (_, yy) = slopes(along_x), slopes(along_y)
        cos, sin = xx - yy, 2 * xy  # a line's angle counts double
        steepness, strength = cv2.magnitude(along_x, along_y), cv2.magnitude(cos, sin)
        typical_slope, typical_line = (
            np.median(values[inside][::7]) + 1e-6 for values in (steepness, strength)
        )
        slope = inside / (steepness + typical_slope / 2)
        line = (inside & (xx + yy < 0)) / (strength + typical_line / 2)
        maps = cv2.merge([along_x * slope, along_y * slope, cos * line, sin * line])
        sampled = _sample(maps, points, film).view(np.complex64)
        zone_slope, zone_line = _zones(sampled[..., 0]), _zones(sampled[..., 1])
        texture = _zones(_sample(blur(strength, 1), points, film)).mean(axis=2) / typical_line
        radial = (zone_line * _TURN.conj() ** 2).real
        outer = _sectors(radial[:, 2:].mean(axis=1))
        columns |= _named(f"{name}_texture", np.log(texture + 0.1))
        columns |= _named(f"{name}_radial_lines", radial.mean(axis=2), first=1)
        columns |= _named(f"{name}_parallel_lines", np.abs(zone_line.mean(axis=2)))
        columns[f"{name}_radial_lines_least"] = outer[:, :3].mean(axis=1)
        columns[f"{name}_radial_lines_most"] = outer[:, -3:].mean(axis=1)
        if name == "fine":
            facing = zone_slope * _TURN.conj()
            columns |= _named("fine_inflow", -facing.real.mean(axis=2))
    return columns
