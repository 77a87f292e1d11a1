"""Measuring the ROIs of one image. It runs in a worker, which needs none of the client's files."""

import hashlib
import math
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mammocad.imaging.roi import check_centre, cut_roi, is_square, square_pixels
from mammocad.io.images import load_image, read_mask
from mammocad.io.levels import narrowest

FEATURE_SETS = ("haralick", "film", "mass")
_LIBRARIES = ("numpy", "scipy", "numba", "pillow", "pydicom")

Roi = dict[str, Any]  # a manifest row's geometry and mask_path, without its empty cells
Spacing = tuple[float, float]


class Task(NamedTuple):
    """One image and some of its rows in the manifest."""

    rows: list[int]
    path: str
    rois: list[Roi]
    files: dict[str, bytes]
    settings: dict[str, Any]
    key: str


def measure(task: Task) -> dict[str, Any]:
    """Features for each ROI, or in its place the reason why it has none; all plain JSON values."""
    settings = task.settings
    result: dict[str, Any] = {"rows": task.rows, "key": task.key, "code": code_hash()}
    try:
        image = load_image(
            task.path,
            settings["bits"],
            settings["window"],
            identify=settings["identify"],
            patient_pattern=settings["patient_pattern"],
            content=task.files[task.path],
        )
    except ValueError as error:
        return result | {"values": [str(error)] * len(task.rois)}

    pixels, notes = narrowest(image.pixels), set()
    if pixels.dtype == np.uint16 and settings["bits"] is None:
        darkest, brightest = pixels.min(), pixels.max()
        if brightest < 2**14 or brightest - darkest < 2**11:
            notes.add("use few of the declared grey levels. If the depth is less, give --bits")
    values: list[Any] = []
    spots: dict[Spacing, dict[int, tuple[float, float, float]]] = {}
    for index, roi in enumerate(task.rois):
        try:
            spacing = _spacing(roi, settings["spacing"], image.spacing)
            if settings["set"] == "film":
                values.append(_film(pixels, spacing))
                continue
            mask = _mask(roi, task.files, pixels.shape)
            if settings["set"] == "haralick":
                values.append(_haralick(pixels, mask, roi, spacing, settings["levels"]))
                if not is_square(spacing):
                    notes.add("have pixels that are not square. Haralick offsets count pixels")
            elif spacing is None:
                raise ValueError(
                    "its pixel size is unknown. Give --spacing MM, or the columns spacing_x_mm "
                    "and spacing_y_mm."
                )
            else:
                spots.setdefault(spacing, {})[index] = _spot(pixels, mask, roi, spacing)
                values.append(None)
        except Exception as error:  # whatever one odd image raises, the batch goes on
            values.append(f"{task.path}: {error}")
    for spacing, batch in spots.items():
        for index, value in zip(batch, _masses(pixels, list(batch.values()), spacing), strict=True):
            values[index] = f"{task.path}: {value}" if isinstance(value, str) else value
    return result | {"values": values, "patient": image.patient, "notes": sorted(notes)}


@cache
def code_hash() -> str:
    """A hash of the source files and library versions that decide a feature's value."""
    import cv2

    package = Path(__file__).parents[1]
    digest = hashlib.sha256(repr([cv2.__version__, *map(version, _LIBRARIES)]).encode())
    readers = [package / "io" / f"{name}.py" for name in ("images", "dicom", "levels")]
    methods = [*package.glob("imaging/**/*.py"), *package.glob("features/**/*.py")]
    for path in [Path(__file__), package / "compiled.py", *readers, *sorted(methods)]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _spacing(roi: Roi, option: float | None, header: Spacing | None) -> Spacing | None:
    if "spacing_x_mm" in roi and "spacing_y_mm" in roi:
        return roi["spacing_x_mm"], roi["spacing_y_mm"]
    if "spacing_x_mm" in roi or "spacing_y_mm" in roi:
        raise ValueError("the row has only one of spacing_x_mm and spacing_y_mm.")
    return (option, option) if option else header


def _mask(roi: Roi, files: dict[str, bytes], shape: tuple[int, ...]) -> NDArray[np.bool_] | None:
    if "mask_path" not in roi:
        return None
    path = roi["mask_path"]
    mask = read_mask(path, files[path])
    if mask.shape != shape:
        raise ValueError(f"its shape is {shape}, but that of the mask {path} is {mask.shape}.")
    if not mask.any():
        raise ValueError(f"the mask {path} is empty.")
    return mask


def _box(roi: Roi, spacing: Spacing | None) -> dict[str, float] | None:
    """Centre and size in pixels. A radius means a box that is square in millimetres."""
    if not roi.keys() & {"x", "y", "radius"}:
        return None
    if not (roi.keys() >= {"x", "y", "radius"} or roi.keys() >= {"x", "y", "width", "height"}):
        raise ValueError("an ROI needs x, y, and either radius or width and height.")
    if "width" in roi and "height" in roi and "radius" not in roi:
        return {name: roi[name] for name in ("x", "y", "width", "height")}
    stretch = 1 if spacing is None or is_square(spacing) else math.sqrt(spacing[1] / spacing[0])
    side = 2 * roi["radius"]
    return {"x": roi["x"], "y": roi["y"], "width": side * stretch, "height": side / stretch}


def _haralick(
    pixels: NDArray[Any], mask: Any, roi: Roi, spacing: Spacing | None, levels: int
) -> dict[str, float]:
    from mammocad.features.texture import haralick

    if box := _box(roi, spacing):
        pixels, mask = cut_roi(pixels, **box), None if mask is None else cut_roi(mask, **box)
    declared = (0, np.iinfo(pixels.dtype).max)
    return dict(haralick(pixels, levels, declared, mask, maximal_correlation=True).to_dict())


def _film(pixels: NDArray[Any], spacing: Spacing | None) -> dict[str, float]:
    from mammocad.features.film import film_features

    return dict(film_features(square_pixels(pixels, spacing)).to_dict())


def _spot(
    pixels: NDArray[Any], mask: Any, roi: Roi, spacing: Spacing
) -> tuple[float, float, float]:
    """A mass's centre in pixels, and its radius in millimetres."""
    pixel_area = spacing[0] * spacing[1]
    if box := _box(roi, spacing):
        check_centre(pixels, box["x"], box["y"])
        return box["x"], box["y"], math.sqrt(box["width"] * box["height"] * pixel_area) / 2
    if mask is None:
        raise ValueError("--set mass needs a manifest that gives x, y and a size, or a mask.")
    rows, columns = np.nonzero(mask)
    return columns.mean(), rows.mean(), math.sqrt(len(rows) * pixel_area / math.pi)


def _masses(
    pixels: NDArray[Any], spots: list[tuple[float, float, float]], spacing: Spacing
) -> list[Any]:
    from mammocad.features.mass import mass_feature_table

    x, y, radius = np.transpose(spots)
    try:
        table = mass_feature_table(pixels, x, y, radius, spacing)
    except Exception as error:
        if len(spots) == 1:
            return [str(error)]
        return [_masses(pixels, [spot], spacing)[0] for spot in spots]  # keep the good ones
    return [dict(zip(table.columns, row, strict=True)) for row in table.to_numpy().tolist()]
