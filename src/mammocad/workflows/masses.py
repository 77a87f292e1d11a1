"""The tables of mass descriptors: stored in ``data``, or computed from any manifest."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mammocad.arrays import Pixels
from mammocad.datasets import mias
from mammocad.datasets.batch import map_films
from mammocad.datasets.films import Batch, Film, read_films
from mammocad.datasets.manifest import SPACING
from mammocad.datasets.stored import stored_table
from mammocad.imaging.decoys import jittered, place_decoys
from mammocad.workflows.tables import measure_table, require_all, write_tables

VARIANTS = ("mass", "mass_jittered", "mass_controls", "haralick")


def mass_table(name: str, variant: str = "mass", source: str | Path | None = None) -> pd.DataFrame:
    """A stored table of ROIs or, given ``source``, the same computed by `measure_masses`.

    Its ``attrs["source"]`` says which, in a sentence to print.

    Parameters
    ----------
    name : {"mias", "cbis"}
    variant : str
        As for `measure_masses`. mini-MIAS has its controls in the ``mass`` table.
    source : path, optional
        mini-MIAS, or a manifest.

    Examples
    --------
    >>> mass_table("cbis")["label"].value_counts().to_dict()
    {'benign': 669, 'malignant': 629}
    """
    if source is None:
        return stored_table(f"{name}_{variant}")
    return measure_masses(source, variant, progress=False)


def measure_masses(
    source: str | Path | pd.DataFrame,
    variant: str = "mass",
    *,
    images: str | Path | None = None,
    spacing: float | tuple[float, float] | None = None,
    bits: int | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """One table for a manifest of masses, or for the 174 ROIs of mini-MIAS.

    Parameters
    ----------
    source, images, spacing, bits, jobs, progress
        As for `extract_features`, except that a row that cannot be measured is an error.
    variant : {"mass", "mass_jittered", "mass_controls", "haralick"}
        The descriptors of each ROI; of each ROI moved and resized by `jittered`; of two controls
        for each ROI, from `place_decoys`; or Study 1's features of each ROI.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> spot = pd.DataFrame({"image": ["flat.png"], "x": 30, "y": 30, "radius": 20})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("L", (64, 64), 100).save(f"{folder}/flat.png")
    ...     measure_masses(spot, images=folder, spacing=0.2)["radius_mm"].tolist()
    [4.0]
    """
    if variant not in VARIANTS:
        raise ValueError(f"`variant=` must be one of {VARIANTS}, not {variant!r}.")
    if _is_mias(source):
        keys, findings = ["image", "x", "y"], mias.load_mias(source).dropna(subset="x")
        severity = findings[[*keys, "severity"]].astype({"x": int, "y": int})
        source, images = mias.roi_manifest(source).merge(severity, "left", keys), source
    how: dict[str, Any] = {"bits": bits, "jobs": jobs}
    if variant in ("mass_jittered", "mass_controls"):
        batch = read_films(source, images, spacing)
        source = _derived(batch, variant, **how, progress="Placing" if progress else None)
        images = batch.manifest.attrs["root"]
    how |= {"images": images, "spacing": spacing, "progress": progress}
    return measure_table(source, variant.partition("_")[0], 5, **how)


def rebuild_mass_tables(
    source: str | Path, name: str, folder: str | Path, **options: Any
) -> list[Path]:
    """Write ``<name>_<variant>.csv`` for each variant; ``options`` go to `measure_masses`.

    mini-MIAS has its own controls and Haralick table, so it gets the first two only.
    """
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"The name starts each file name: use letters and digits, not {name!r}.")
    files = {f"{name}_{variant}": variant for variant in VARIANTS[: 2 if _is_mias(source) else 4]}
    return write_tables(partial(measure_masses, source, **options), files, folder, source)


def _is_mias(source: Any) -> bool:
    return isinstance(source, str | Path) and mias.is_mias(Path(source))


def _derived(batch: Batch, variant: str, **how: Any) -> pd.DataFrame:
    """A manifest of jittered ROIs, in the same order, or of controls."""
    rng, parts = np.random.default_rng(0), []
    kept = batch.manifest.drop(columns=["width", "height", "mask"], errors="ignore")
    if variant == "mass_jittered":
        for film, circles in map_films(_circles, batch, **how):
            moved, (height, width) = jittered(circles, rng), film.shape or (0, 0)
            parts.append(moved.assign(x=moved.x.clip(0, width - 1), y=moved.y.clip(0, height - 1)))
    else:
        seeds = {film.path: int(rng.integers(2**32)) for film in batch.films}
        parts = [part for _, part in map_films(partial(_controls, seeds), batch, **how)]
        kept = kept.rename(columns={"label": "beside"}).assign(label="normal")
    require_all(batch.failures)
    places = pd.concat(parts).sort_index(kind="stable")
    if places.empty:
        raise ValueError("No image has room for a control beside its masses. Give whole films.")
    places = places.astype({"x": float, "y": float}).round({"x": 1, "y": 1, "radius": 2})
    return kept.loc[places.index].assign(**places).reset_index(drop=True)


def _circles(film: Film, pixels: Pixels) -> pd.DataFrame:
    """The film's rows, with every box or mask turned into a circle."""
    found = [film.placed(finding) for finding in film.findings]
    if not all(finding.has_box for finding in found):
        raise ValueError("each row needs x, y and a size, or a mask.")
    rows = pd.DataFrame(found).set_index("row")
    radius = rows["radius"].fillna(np.sqrt(rows["width"] * rows["height"]) / 2)
    return rows[["x", "y"]].assign(
        radius=radius, **dict(zip(SPACING, film.pixel_size, strict=True))
    )


def _controls(seeds: dict[str, int], film: Film, pixels: Pixels) -> pd.DataFrame:
    circles = _circles(film, pixels)
    masses = circles[["x", "y", "radius"]] * [1, 1, np.sqrt(np.prod(film.pixel_size))]
    found = place_decoys(pixels, masses, film.pixel_size, seeds[film.path])
    places = {name: found[name].to_numpy() for name in ("kind", "x", "y")}
    return circles.iloc[found["mass"].tolist()].assign(**places)
