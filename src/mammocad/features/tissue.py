"""What each pixel of a breast looks like, in numbers that a scanner's grey scale hardly changes."""

from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from mammocad.arrays import Pixels
from mammocad.imaging import standard
from mammocad.imaging.breast import filled
from mammocad.imaging.grey import largest_piece
from mammocad.imaging.sampling import blur

PIXEL_MM = 2 * standard.PIXEL_MM
_RIM = 0.35  # on film, what is dimmer than this share of typical tissue is too thin to measure


class Breast(NamedTuple):
    """A standard film at ``PIXEL_MM``."""

    pixels: Pixels
    breast: Pixels
    muscle: Pixels
    digital: bool
    spacing: float  # of the image that it was made from


def halved(film: standard.StandardFilm, digital: bool, spacing: float) -> Breast:
    """The film at half its resolution, less any odd row or column."""
    height, width = (side // 2 for side in film.breast.shape)
    pixels, breast, muscle = (
        cv2.resize(
            part[: 2 * height, : 2 * width].astype(np.float32),
            (width, height),
            interpolation=cv2.INTER_AREA,
        )
        for part in (film.pixels, film.breast, film.pectoral)
    )
    return Breast(pixels, breast > 0.5, muscle > 0.5, digital, spacing)


def distance_within(mask: Pixels) -> Pixels:
    """The mm to the nearest pixel outside the mask, at most 100. The picture's edge is not one."""
    return np.minimum(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5), 125) * PIXEL_MM


class LocalMean:
    """Gaussian means over the pixels of a mask alone, so that no background leaks in."""

    def __init__(self, mask: Pixels) -> None:
        self.mask, self.totals = mask.astype(np.float32), dict[float, Pixels]()

    def __call__(self, values: Pixels, mm: float) -> Pixels:
        if mm not in self.totals:
            self.totals[mm] = _wide_blur(self.mask, mm / PIXEL_MM) + 1e-4
        return _wide_blur(values * self.mask, mm / PIXEL_MM) / self.totals[mm]


def pixel_table(film: Breast) -> pd.DataFrame:
    """A row for each pixel of ``film.breast & ~film.muscle``, in reading order.

    ``docs/density.md`` explains the columns. Those that begin with ``whole_`` describe the breast,
    and are the same in every row.
    """
    tissue, body = film.breast & ~film.muscle, film.breast
    background = np.median(film.pixels[~body]) if not body.all() else -1
    if not film.digital:
        height = blur(film.pixels, 1.2) - background
        thick = body & (height >= min(_RIM * np.median(height[tissue]), height[tissue].max()))
        body = filled(largest_piece(thick))
    depth, from_muscle = distance_within(body), distance_within(~film.muscle)
    inner = tissue & (depth > 2) & (from_muscle > 2)
    inner[:6] = inner[:, :2] = False  # where a film's own edges show
    if inner.sum() < 100:
        raise ValueError("No breast was found. Is this a whole mammogram, with tissue bright?")
    core, mean = inner & (depth >= min(10, depth[inner].max() / 2)), LocalMean(inner)

    low, high = np.percentile(mean(film.pixels, 1)[core], [10, 98]).tolist()
    span = high - low + 1e-3
    grey = ((film.pixels - low) / span).clip(-2, 2)
    levels: dict[float, Pixels] = {mm: mean(grey, mm) for mm in (1, 2, 4, 8, 16)}
    columns = _brightness(levels, depth, inner, core)
    columns |= _texture({0.5: np.where(inner, grey, levels[1]), **levels}, mean, core)
    columns |= _place(film, depth, from_muscle, np.maximum(columns["excess"], 0) ** 2 * core)
    # A digital mammogram's background is set to black, so it is no reference.
    contrast = 0 if film.digital else np.log(span / max(high - background, span)) + 0.7
    muscle = np.clip(np.median(grey[film.muscle]), 0, 3) if film.muscle.sum() > 50 else 1
    columns |= {"whole_contrast": contrast, "whole_muscle": muscle, "whole_digital": film.digital}
    columns["whole_spacing"] = max(film.spacing, 0.5)  # finer pixels make no difference here
    rows = {name: value[tissue] if np.ndim(value) else value for name, value in columns.items()}
    return pd.DataFrame(rows, dtype=np.float32)


def _brightness(levels: dict[float, Pixels], depth: Pixels, inner: Pixels, core: Pixels) -> dict:
    # The breast thins towards the skin, so fat is the darker tissue at each depth.
    shells, grey = np.minimum(depth[inner] // 2, 9), levels[1][inner]
    fat_at = {
        2 * shell + 1: np.percentile(grey[shells == shell], 15) for shell in np.unique(shells)
    }
    fat = np.interp(depth, list(fat_at), list(fat_at.values())).astype(np.float32)
    most = max(np.percentile((levels[2] - fat)[core], 95), 0) + 1e-3
    deciles = np.percentile(levels[2][core], np.arange(0, 101, 10))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
    return {f"grey_{mm}": level for mm, level in levels.items()} | {
        "fat": fat,
        "excess": (levels[2] - fat) / most,
        "rank": np.interp(levels[2], deciles, np.linspace(0, 1, 11)),
        "closed": cv2.morphologyEx(np.where(inner, levels[1], -2), cv2.MORPH_CLOSE, disc),
        "opened": cv2.morphologyEx(np.where(inner, levels[1], 2), cv2.MORPH_OPEN, disc),
        "whole_excess": np.log(most),
        "whole_median": deciles[5],
    }


def _texture(levels: dict[float, Pixels], mean: LocalMean, core: Pixels) -> dict:
    """Fat shows a few thin bright strands, so its detail is skewed; gland is mottled throughout."""
    columns: dict[str, Pixels | float] = {}
    bright = core & (levels[4] >= np.percentile(levels[4][core], 65))
    for name, mm in {"fine": 0.5, "medium": 1, "coarse": 2}.items():
        detail = levels[mm] - levels[2 * mm]
        size = np.abs(detail)
        typical = size[core].mean() + 1e-5
        z = (detail[bright] - detail[bright].mean()) / (detail[bright].std() + 1e-6)
        columns |= {
            name: np.arcsinh(detail / typical / 2),
            f"{name}_energy_4": np.log(mean(size, 4) / typical + 0.1),
            f"{name}_energy_8": np.log(mean(size, 8) / typical + 0.1),
            f"{name}_skew": mean(detail * size, 4) / (mean(size**2, 4) + 0.1 * typical**2),
            f"whole_{name}_energy": np.log(typical),
            f"whole_{name}_skew": np.arcsinh(np.mean(z**3)),
            f"whole_{name}_evenness": np.abs(z).mean(),
        }
    across, down = cv2.Sobel(levels[1], -1, 1, 0), cv2.Sobel(levels[1], -1, 0, 1)
    aligned = np.hypot(mean(across**2 - down**2, 4), mean(2 * across * down, 4))
    return columns | {"coherence": aligned / (mean(across**2 + down**2, 4) + 1e-6)}


def _place(film: Breast, depth: Pixels, from_muscle: Pixels, gland: Pixels) -> dict:
    tissue = film.breast & ~film.muscle
    y, x = np.asarray(np.indices(tissue.shape), np.float32)
    size = np.sqrt(tissue.sum())
    wall = np.minimum(x * PIXEL_MM + 3, from_muscle if film.muscle.any() else np.inf)
    below = (y - y[tissue].mean()) / size

    def distance_to(weights: Pixels) -> Pixels:
        centre_x, centre_y = (np.average(axis, weights=weights + 1e-9) for axis in (x, y))
        return np.hypot(x - centre_x, y - centre_y) / size

    return {
        "depth": np.sqrt(depth),
        "from_wall": wall / wall[tissue].max(),
        "towards_skin": wall / (wall + depth + 1e-3),
        "from_nipple": distance_to(tissue & (wall >= 0.95 * wall[tissue].max())),
        "from_gland": distance_to(gland),
        "from_middle": np.abs(below),
        "below_middle": below * film.muscle.any(),  # only an oblique view has an up and a down
        "whole_size": np.log(size),
    }


def _wide_blur(values: Pixels, sigma: float) -> Pixels:
    """A wide blur loses nothing by being made on a smaller copy."""
    step, (height, width) = int(sigma / 2), values.shape
    if sigma <= 4:
        return blur(values, sigma)
    size = max(width // step, 1), max(height // step, 1)
    small = cv2.resize(values, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(blur(small, sigma / step), (width, height))
