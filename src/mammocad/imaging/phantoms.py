"""Synthetic mammograms, for pictures and tests. No accuracy is ever reported on them."""

from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

FILM_SIDE_MM = 204.8  # mini-MIAS: 1,024 pixels of 0.2 mm
MOST_MASSES = 8

Picture = NDArray[np.float32]


class Phantom(NamedTuple):
    """A synthetic film and the truth about it."""

    image: NDArray[np.uint8]
    breast: NDArray[np.bool_]
    masses: pd.DataFrame
    pectoral: NDArray[np.bool_]
    spacing: float


def breast_phantom(seed: int = 0, size: int = 1024, masses: int = 1) -> Phantom:
    """Draw a synthetic oblique view: breast, pectoral muscle, masses, a label and tape.

    Parameters
    ----------
    seed : int
        Decides everything. The chest wall is on the left for even seeds and on the right for odd
        ones. The tissue does not depend on ``masses``.
    size : int
        Pixels a side, 64 to 8,192. The film is always 204.8 mm wide: 0.2 mm a pixel at 1,024.
    masses : int
        How many masses to add, at most 8. They do not overlap; round and spiculated ones alternate.

    Returns
    -------
    Phantom
        ``image`` (uint8), the true ``breast`` (muscle included) and ``pectoral`` masks, ``spacing``
        in mm, and ``masses``: ``x``, ``y`` and ``radius`` in pixels, from the top left, and
        ``shape``.

    Examples
    --------
    >>> phantom = breast_phantom(seed=0, size=256, masses=2)
    >>> phantom.image.shape, phantom.spacing, list(phantom.masses["shape"])
    ((256, 256), 0.8, ['round', 'spiculated'])
    """
    if not 64 <= size <= 8192:
        raise ValueError(f"size must be from 64 to 8192 pixels, not {size}")
    if not 0 <= masses <= MOST_MASSES:
        raise ValueError(f"masses must be from 0 to {MOST_MASSES}, not {masses}")
    rng = np.random.default_rng(seed)
    wall = int(size * rng.uniform(0.08, 0.16))  # the film is padded to a square, as in mini-MIAS
    # Positions in film widths: y from the top, x from the chest wall.
    y = np.arange(size, dtype=np.float32)[:, None] / size
    x = (np.arange(size, dtype=np.float32)[None, :] - wall) / size

    reach = _reach(x, y, rng)
    thickness = np.sqrt(np.clip((1 - reach) / 0.22, 0, 1))
    muscle = 1 - x / rng.uniform(0.15, 0.22) - y / rng.uniform(0.35, 0.5)
    gland = np.clip((0.82 - reach) / 0.3, 0, 1) * np.clip(-muscle * 2, 0, 1)
    gland *= np.clip(0.55 + 0.3 * _texture(size, 1.5, rng), 0, 1)
    strands = np.exp(-((3 * _texture(size, 1.7, rng)) ** 2))
    tissue = 112 + rng.uniform(45, 85) * gland + 7 * strands + 5 * _texture(size, 1.1, rng)
    tissue += np.clip(muscle * 25, 0, 1) * (45 + 35 * muscle)
    breast = (reach < 1) & (x >= 0)
    film = breast * (12 + thickness * (tissue - 12))
    film += (x >= 0) * (x < 0.8) * (2 + rng.standard_normal(film.shape, np.float32))
    _add_label_and_tape(film, wall, rng)

    table = _add_masses(film, (reach < 0.72) & (muscle < -0.3) & (x > 0.07), masses, seed, rng)
    image, pectoral = np.clip(film.round(), 0, 255).astype(np.uint8), breast & (muscle > 0)
    if seed % 2:
        image, breast, pectoral = (part[:, ::-1].copy() for part in (image, breast, pectoral))
        table["x"] = size - 1 - table["x"]
    return Phantom(image, breast, table, pectoral, FILM_SIDE_MM / size)


def with_specks(
    image: NDArray,
    spacing: float,
    x: float,
    y: float,
    radius: float = 3.0,
    count: int = 8,
    contrast: float = 120.0,
    seed: int | np.random.Generator = 0,
) -> tuple[Picture, NDArray]:
    """A copy of a film with a synthetic cluster of calcifications, and each speck's (x, y).

    ``count`` specks fall within ``radius`` mm of the pixel (x, y). Each is an ellipsoid about
    0.35 mm across, seen in projection and blurred as a screen would blur it. A millimetre of
    calcium adds about ``contrast`` grey levels.
    """
    rng, film = np.random.default_rng(seed), image.astype(np.float32)
    blur, half = rng.uniform(0.08, 0.14) / spacing, int(np.ceil(1.2 / spacing))
    turn, reach = rng.uniform(0, 2 * np.pi, count), radius * np.sqrt(rng.random(count)) / spacing
    places = np.column_stack([x + reach * np.cos(turn), y + reach * np.sin(turn)])
    places = places[
        ((places > half) & (places < np.array(film.shape[::-1]) - half - 1)).all(axis=1)
    ]
    side = 2 * half + 1
    fine = (np.arange(4 * side) + 0.5) / 4 - side / 2  # drawn four times as fine as the pixels
    for place in places:
        column, row = np.rint(place).astype(int)
        offset = (fine + column - place[0]) + 1j * (fine + row - place[1])[:, None]
        offset *= spacing * np.exp(1j * rng.uniform(0, np.pi))
        width, stretch = np.clip(rng.lognormal(np.log(0.35), 0.35), 0.15, 1), rng.uniform(1, 2)
        chord = np.sqrt(
            (width**2 - 4 * (offset.real**2 / stretch + offset.imag**2 * stretch)).clip(0)
        )
        speck = (
            cv2.GaussianBlur(chord, (0, 0), 4 * blur).reshape(side, 4, side, 4).mean(axis=(1, 3))
        )
        speck *= contrast * rng.uniform(0.6, 1.4)
        film[row - half : row + half + 1, column - half : column + half + 1] += speck
    return film, places


def _reach(x: NDArray, y: NDArray, rng: np.random.Generator) -> NDArray:
    """0 deep in the breast and 1 on the skin: a smooth union of the breast and the armpit."""
    depth, middle, height = rng.uniform((0.42, 0.54, 0.34), (0.52, 0.6, 0.38)).tolist()
    breast = (x / depth) ** 2 + ((y - middle - 0.1 * x) / height) ** 2
    armpit = (x / 0.29) ** 2 + ((y - 0.1) / 0.6) ** 2
    return ((breast + 0.01) ** -3 + (armpit + 0.01) ** -3) ** (-1 / 6)


def _texture(size: int, slope: float, rng: np.random.Generator) -> Picture:
    """Noise of unit variance whose amplitude falls as a power of frequency, as tissue's does."""
    side = 384
    frequency = side * np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    spectrum = np.fft.rfft2(rng.standard_normal((side, side))) / (frequency + 5) ** slope
    noise = np.fft.irfft2(spectrum).astype(np.float32)
    noise = (noise - noise.mean()) / noise.std()
    method = cv2.INTER_CUBIC if size > side else cv2.INTER_AREA
    return np.asarray(cv2.resize(noise, (size, size), interpolation=method), np.float32)


def _add_label_and_tape(film: Picture, wall: int, rng: np.random.Generator) -> None:
    size = len(film)
    label = np.full((64, 220), 235, np.uint8)
    cv2.putText(label, "SYNTHETIC", (14, 44), cv2.FONT_HERSHEY_SIMPLEX, 1.1, 30, 3, cv2.LINE_AA)
    top, left = int(size * rng.uniform(0.05, 0.1)), wall + int(size * 0.54)
    height, width = int(size * 0.07), int(size * 0.24)
    film[top : top + height, left : left + width] = cv2.resize(
        label, (width, height), interpolation=cv2.INTER_AREA
    )
    # The tape runs along the top edge and touches the breast.
    film[int(size * 0.012) : int(size * 0.028) + 1, wall : wall + int(size * 0.7)] += 35


def _add_masses(
    film: Picture, allowed: NDArray[np.bool_], count: int, seed: int, rng: np.random.Generator
) -> pd.DataFrame:
    size = len(film)
    rows, columns = np.nonzero(allowed)
    found = []
    for number in range(count):
        radius = rng.uniform(5, 10) * size / FILM_SIDE_MM
        spot = rng.integers(len(rows))
        y, x = int(rows[spot]), int(columns[spot])
        shape = ("round", "spiculated")[(seed // 2 + number) % 2]
        half = int(3 * radius)
        window = np.s_[max(y - half, 0) : min(y + half + 1, size), max(x - half, 0) : x + half + 1]
        down, across = np.ogrid[window]
        film[window] += rng.uniform(38, 52) * _mass(across - x, down - y, radius, shape, rng)
        found.append((x, y, radius, shape))
        apart = np.hypot(rows - y, columns - x) > 0.1 * size
        rows, columns = rows[apart], columns[apart]
    table = pd.DataFrame(found, columns=["x", "y", "radius", "shape"])
    return table.astype({"x": int, "y": int, "radius": float})


def _mass(x: NDArray, y: NDArray, radius: float, shape: str, rng: np.random.Generator) -> NDArray:
    """A lobed ball seen in projection, 1 at its centre, with rays if it is spiculated."""
    angle, distance = np.arctan2(y, x), np.hypot(x, y) / radius
    lobes = sum(0.04 * np.cos(k * angle + rng.uniform(0, 2 * np.pi)) for k in (2, 3, 5))
    ball = np.clip(1 - (distance / (1 + lobes)) ** 4, 0, 1)
    if shape == "round":
        return ball
    rays = np.zeros_like(ball)
    for direction in (np.arange(14) + rng.uniform(0, 0.8, 14)) * 2 * np.pi / 14:
        along, beside = distance * np.cos(angle - direction), distance * np.sin(angle - direction)
        fade = np.clip(1 - along / rng.uniform(1.8, 2.9), 0, 1) * (along > 0)
        rays = np.maximum(rays, fade * np.exp(-((beside / 0.06) ** 2)))
    return ball + (1 - ball) * 0.8 * rays
