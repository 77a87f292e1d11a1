"""The tables of mass descriptors: stored in ``data``, or computed from any manifest."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from mammocad.datasets import mias
from mammocad.datasets.manifest import PATH_COLUMNS, is_whole_mias, read_manifest
from mammocad.io.images import load_image, read_mask
from mammocad.io.locations import bundled
from mammocad.io.output import check_output, write_table
from mammocad.io.tables import feature_columns, read_table

VARIANTS = ("mass", "mass_jittered", "mass_controls", "haralick")
JITTER = 0.2
_DIGITS = 5  # stored and computed tables keep the same digits, and so give the same results
_SETS = {"mias": "mini-MIAS", "cbis": "CBIS-DDSM"}
_SPACING = ["spacing_x_mm", "spacing_y_mm"]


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
    file = f"{name}_{variant}.csv"
    if name not in _SETS or not bundled("data", file).is_file():
        raise ValueError(f"There is no table {file}. Sets are {list(_SETS)}, variants {VARIANTS}.")
    if source is None:
        table = read_table(bundled("data", file))
        origin = f"the stored table data/{file}, computed from the real {_SETS[name]} films"
    else:
        table, origin = measure_masses(source, variant, progress=False), "your images"
    table.attrs = {"source": f"Source: {origin}."}
    return table


def measure_masses(
    source: str | Path | pd.DataFrame,
    variant: str = "mass",
    *,
    images: str | Path | None = None,
    spacing: float | None = None,
    bits: int | None = None,
    jobs: int = 1,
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
    from mammocad.workflows.features import extract_features

    if variant not in VARIANTS:
        raise ValueError(f"variant must be one of {VARIANTS}, not {variant!r}.")
    manifest, root = _listed(source, images)
    if variant in ("mass_jittered", "mass_controls"):
        manifest = _derived(read_manifest(manifest, root), variant, spacing, bits, progress)
    settings: dict[str, Any] = {"spacing": spacing, "bits": bits, "jobs": jobs}
    table = extract_features(
        manifest, variant.partition("_")[0], images=root, progress=progress, **settings
    )
    if failures := table.attrs["failures"]:
        raise ValueError(f"{len(failures)} ROI(s) could not be measured, such as {failures[0]}")
    features = feature_columns(table)
    table[features] = table[features].map(lambda value: float(f"{value:.{_DIGITS}g}"))
    return table


def rebuild_mass_tables(
    source: str | Path, name: str, folder: str | Path, **options: Any
) -> list[Path]:
    """Write ``<name>_<variant>.csv`` for each variant; ``options`` go to `measure_masses`.

    mini-MIAS has its own controls and Haralick table, so it gets the first two only.
    """
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"The name starts each file name: use letters and digits, not {name!r}.")
    variants = VARIANTS[:2] if is_whole_mias(Path(source)) else VARIANTS
    paths = [Path(folder, f"{name}_{variant}.csv") for variant in variants]
    for path in paths:
        check_output(path, [source])
    tables = [measure_masses(source, variant, **options) for variant in variants]
    for table, path in zip(tables, paths, strict=True):
        write_table(table, path)
    return paths


def jittered(circles: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Centres moved anywhere within a fifth of the radius, and radii changed by up to a fifth.

    ``circles`` has ``x``, ``y`` and ``radius`` in pixels, and the two spacing columns.

    Examples
    --------
    >>> circle = {"x": [50], "y": 50, "radius": 10, "spacing_x_mm": 0.2, "spacing_y_mm": 0.2}
    >>> moved = jittered(pd.DataFrame(circle), np.random.default_rng(0))
    >>> moved[["x", "y", "radius"]].round(1).to_numpy().tolist()
    [[49.3, 49.2, 8.2]]
    """
    turn, area, size = rng.random((len(circles), 3)).T
    shift = JITTER * circles["radius"] * np.sqrt(area)
    stretch = np.sqrt(circles["spacing_y_mm"] / circles["spacing_x_mm"])
    return circles.assign(
        x=circles["x"] + shift * np.cos(2 * np.pi * turn) * stretch,
        y=circles["y"] + shift * np.sin(2 * np.pi * turn) / stretch,
        radius=circles["radius"] * (1 + JITTER * (2 * size - 1)),
    )


def _listed(
    source: str | Path | pd.DataFrame, images: str | Path | None
) -> tuple[str | Path | pd.DataFrame, str | Path | None]:
    """The manifest, and the folder that its paths start from."""
    if isinstance(source, pd.DataFrame):
        return source, images
    if not is_whole_mias(Path(source)):
        return source, images or Path(source).parent
    keys = ["image", "x", "y"]
    severity = mias.load_mias(source).dropna(subset="x").astype({"x": int, "y": int})
    manifest = mias.roi_manifest(source).merge(severity[[*keys, "severity"]], "left", keys)
    return manifest, mias.film_folder(source)


def _derived(
    manifest: pd.DataFrame, variant: str, spacing: float | None, bits: int | None, progress: bool
) -> pd.DataFrame:
    """A manifest of jittered ROIs, in the same order, or of controls."""
    from mammocad.imaging.decoys import place_decoys

    rng, parts = np.random.default_rng(0), []
    for pixels, circles in _circles(manifest, spacing, bits, progress):
        if variant == "mass_jittered":
            moved, (height, width) = jittered(circles, rng), pixels.shape
            parts.append(moved.assign(x=moved.x.clip(0, width - 1), y=moved.y.clip(0, height - 1)))
            continue
        across, down = circles[_SPACING].iloc[0]
        masses = np.c_[circles[["x", "y"]], circles["radius"] * np.sqrt(across * down)]
        found = place_decoys(pixels, masses, (across, down), int(rng.integers(2**32)))
        beside = circles.iloc[found["mass"].tolist()].rename(columns={"label": "beside"})
        places = {name: found[name].to_numpy() for name in ("kind", "x", "y")}
        parts.append(beside.assign(label="normal", **places))
    derived = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
    if derived.empty:
        raise ValueError("No image has room for a control beside its masses. Give whole films.")
    return derived.astype({"x": float, "y": float}).round({"x": 1, "y": 1, "radius": 2})


def _circles(
    manifest: pd.DataFrame, spacing: float | None, bits: int | None, progress: bool
) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    """Each image, and its rows with every box or mask turned into a circle with a pixel size."""
    others = ["width", "height", "mask", *PATH_COLUMNS]
    given = manifest.reindex(
        columns=manifest.columns.union(["x", "y", "radius", *_SPACING, *others], sort=False)
    )
    given["radius"] = given["radius"].fillna(np.sqrt(given["width"] * given["height"]) / 2)
    given = given.astype(dict.fromkeys(["x", "y", "radius", *_SPACING], float))
    films = given.groupby("path", sort=False)
    for path, rows in tqdm(films, unit="image", disable=None if progress else True):
        image = load_image(str(path), bits, identify=False)
        for row, mask in rows.loc[rows["x"].isna(), "mask_path"].dropna().items():
            ys, xs = np.nonzero(read_mask(mask))
            rows.loc[row, ["x", "y", "radius"]] = xs.mean(), ys.mean(), np.sqrt(len(xs) / np.pi)
        if sides := (spacing, spacing) if spacing else image.spacing:
            rows = rows.fillna(dict(zip(_SPACING, sides, strict=True)))
        if rows[["x", "y", "radius", *_SPACING]].isna().to_numpy().any():
            raise ValueError(
                f"{path}: each row needs x, y and a size, or a mask; and a pixel size, from "
                "--spacing MM or the columns spacing_x_mm and spacing_y_mm."
            )
        yield image.pixels, rows.drop(columns=others)
