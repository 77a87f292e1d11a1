"""The whole films that a manifest names, each once, and the masses marked on them."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mammocad.datasets import mias
from mammocad.datasets.manifest import Source, read_manifest
from mammocad.imaging.standard import Spacing
from mammocad.io.images import LoadedImage, load_image, read_mask

_NORMAL_LABELS = ("normal", "norm", "control", "healthy", "negative", "none", "no mass", "non-mass")
_GEOMETRY = ["x", "y", "radius", "width", "height"]
_SPACING = ["spacing_x_mm", "spacing_y_mm"]


class Film(NamedTuple):
    """One image, its rows in the manifest, and the pixel size to use if they give none."""

    image: str
    path: str
    rows: pd.DataFrame
    spacing: Spacing | None


def list_films(
    source: Source, images: str | Path | None = None, spacing: Spacing | None = None
) -> tuple[list[Film], list[str]]:
    """Each image of ``read_manifest(source, images)`` once, in order, and notes for the user."""
    if spacing is not None and not all(0 < side < math.inf for side in np.ravel(spacing)):
        raise ValueError(f"--spacing must be a positive size in mm, not {spacing}.")
    manifest = read_manifest(source, images)
    notes = manifest.attrs.pop("notes")
    if spacing is not None and manifest.filter(_SPACING).notna().any(axis=None):
        notes.append("Where the manifest gives a pixel size, --spacing is not used.")
    by_file = manifest.groupby("path", sort=False)
    films = [Film(str(rows["image"].iloc[0]), str(path), rows, spacing) for path, rows in by_file]
    # Two manifests, each in its own folder, may use one name for different files.
    shared = pd.Series([film.image for film in films]).duplicated(keep=False)
    films = [f._replace(image=f.path) if s else f for f, s in zip(films, shared, strict=True)]
    return films, notes


def open_film(film: Film, identify: bool = False) -> tuple[LoadedImage, Spacing]:
    """The image, and its pixel size: the manifest's, else the option's, else the header's."""
    # The detector sets its own grey scale, so an undeclared bit depth cannot mislead it.
    loaded = load_image(film.path, bits=16, identify=identify)
    sizes = film.rows.reindex(columns=_SPACING).dropna(how="all").to_numpy(float)
    if not np.allclose(sizes, sizes[:1], rtol=0.01):
        raise ValueError(f"{film.path}: its rows need both {_SPACING}, and the same in each row.")
    spacing = (float(sizes[0, 0]), float(sizes[0, 1])) if len(sizes) else film.spacing
    spacing = loaded.spacing if spacing is None else spacing
    if spacing is None:
        raise ValueError(
            f"{film.path}: its pixel size is unknown. Give --spacing MM (spacing= in Python; 0.2 "
            "for mini-MIAS), or a manifest with the columns spacing_x_mm and spacing_y_mm."
        )
    return loaded, spacing


def marked_masses(film: Film, shape: tuple[int, ...] | None = None) -> tuple[str, pd.DataFrame]:
    """The film's label, ``mass``, ``normal`` or ``other``, and those masses that have a place.

    A row with a place or a mask is a mass unless its label says normal. A row with neither is a
    normal film if its label says so or is empty, and otherwise some other finding. In mini-MIAS
    only the kinds CIRC, SPIC and MISC are masses. Masks must have the film's ``shape``.
    """
    rows = film.rows.reindex(columns=[*_GEOMETRY, "label", "abnormality", "mask_path"])
    label = rows["label"].astype("string").str.strip().str.lower()
    says_normal = label.isin(_NORMAL_LABELS)
    masked = rows["mask_path"].notna() & rows["x"].isna() & ~says_normal
    for row in rows.index[masked]:
        rows.loc[row, _GEOMETRY] = _mask_box(rows.loc[row, "mask_path"], shape)
    placed = rows[_GEOMETRY].notna().any(axis=1)
    is_normal = says_normal | (~placed & (label.isna() | label.isin(["0", "0.0", "false"])))
    is_mias = rows["abnormality"].isin([*mias.MASS_KINDS, "CALC", "ARCH", "ASYM"])
    is_mass = rows["abnormality"].isin(mias.MASS_KINDS) | (~is_mias & placed & ~is_normal)
    kind = "mass" if is_mass.any() else "normal" if is_normal.all() else "other"
    return kind, rows.loc[is_mass & placed, _GEOMETRY].reset_index(drop=True)


def _mask_box(path: str, shape: tuple[int, ...] | None) -> list[float]:
    mask = read_mask(path)
    if shape not in (None, mask.shape):
        raise ValueError(f"Its shape is {shape}, but that of the mask {path} is {mask.shape}.")
    if not mask.any():
        raise ValueError(f"The mask {path} is empty.")
    (left, right), (top, bottom) = (np.flatnonzero(mask.any(axis=a))[[0, -1]] for a in (0, 1))
    return [(left + right) / 2, (top + bottom) / 2, np.nan, right - left + 1, bottom - top + 1]
