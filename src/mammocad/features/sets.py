"""The feature sets of ``mammocad features``. A new one is a function and a line in ``SETS``."""

import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mammocad.arrays import Pixels
from mammocad.datasets.films import Film, Finding
from mammocad.imaging.roi import check_centre, cut_roi, is_square, square_pixels
from mammocad.io.levels import narrowest


class FeatureSet(NamedTuple):
    """How a set is measured. Each function imports its method, to keep the others quick."""

    measure: Callable[..., Any]  # of (film, pixels); it returns features by name
    whole: bool  # once for the whole film, and not in a list with those of each row
    reading: Mapping[str, Any] = {}  # how few pixels will do, as for `load_image`
    finish: Callable[[pd.DataFrame], pd.DataFrame] | None = None  # to compare films with each other


def measure_rows(
    film: Film, pixels: Pixels, chosen: FeatureSet, bits: int | None, **options: Any
) -> list[Any]:
    """Features for each of a film's rows, or in their place the reason why it has none."""
    pixels = narrowest(pixels)
    if pixels.dtype == np.uint16 and not bits and (pixels.max() < 2**14 or np.ptp(pixels) < 2**11):
        film.notes.add("use few of the declared grey levels. If the depth is less, give `bits=`")
    if chosen.whole:
        return [dict(chosen.measure(film, _breast(film, pixels)))] * len(film.findings)
    return list(chosen.measure(film, pixels, **options))


def _breast(film: Film, pixels: Pixels) -> Pixels:
    from mammocad.imaging.check import one_breast

    pixels, inverted = one_breast(pixels, film.spacing and film.decoded_size)
    if inverted:
        film.notes.add("show tissue dark on white, and were inverted")
        film.corrections += ("inverted",)
    return pixels


def _film(film: Film, pixels: Pixels) -> Any:
    from mammocad.features.film import film_features
    from mammocad.imaging.breast import has_skin_line

    pixels = square_pixels(pixels, film.spacing and film.decoded_size)
    film.corrections += ("skin",) * has_skin_line(pixels)
    return film_features(pixels).to_dict()


def _haralick(film: Film, pixels: Pixels, levels: int) -> list[Any]:
    from mammocad.features.texture import haralick

    def measure(finding: Finding) -> Any:
        roi, mask = _cut(film, pixels, finding)
        declared = (0, np.iinfo(pixels.dtype).max)
        return haralick(roi, levels, declared, mask, maximal_correlation=True).to_dict()

    if not is_square(film.spacing):
        film.notes.add("have pixels that are not square. Haralick offsets count pixels")
    return _each(measure, film.findings)


def _mass(film: Film, pixels: Pixels) -> list[Any]:
    from mammocad.features.mass import mass_feature_table

    with suppress(ValueError):  # a crop round the mass will do too
        pixels = _breast(film, pixels)

    def measure(findings: list[Finding]) -> Any:
        x, y, radius = np.transpose([circle(film, finding) for finding in findings])
        check_centre(np.broadcast_to(0, film.shape or pixels.shape), x, y)
        x, y = film.decoded.from_file(x, y) if film.decoded else (x, y)
        table = mass_feature_table(pixels, x, y, spacing=film.decoded_size, radius_mm=radius)
        return table.to_dict("records")

    try:
        return list(measure(film.findings))  # together, they share the work on the film
    except (ValueError, OSError):
        return _each(lambda finding: measure([finding])[0], film.findings)


SETS = {
    "haralick": FeatureSet(_haralick, whole=False),
    "film": FeatureSet(_film, whole=True, reading={"longest": 1024}),
    "mass": FeatureSet(_mass, whole=False, reading={"coarsest_mm": 0.15}),
}


def own_set(function: Callable[..., Any]) -> FeatureSet:
    """A set made of a user's function of an ROI's pixels, and perhaps of its mask and spacing."""
    return FeatureSet(partial(_own, function), whole=False)


def circle(film: Film, finding: Finding) -> tuple[float, float, float]:
    """A mass's centre in the file's pixels, and its radius in millimetres."""
    across, down = film.pixel_size
    finding = film.placed(finding)
    if not finding.has_box:
        raise ValueError("the mass set needs a manifest with x, y and a size, or a mask.")
    box = roi_box(film, finding)
    return finding.x, finding.y, math.sqrt(box["width"] * box["height"] * (across * down)) / 2


def roi_box(film: Film, finding: Finding) -> dict[str, float]:
    """Centre and size in pixels. A radius means a box that is square in millimetres."""
    film.check(finding)
    width, height = finding.width, finding.height
    if not math.isnan(finding.radius):
        across, down = (1, 1) if is_square(film.spacing) else film.pixel_size
        stretch = math.sqrt(down / across)
        width, height = 2 * finding.radius * stretch, 2 * finding.radius / stretch
    return {"x": finding.x, "y": finding.y, "width": width, "height": height}


def _cut(film: Film, pixels: Pixels, finding: Finding) -> tuple[Pixels, Any]:
    """The pixels and the mask in a finding's box; all of them if it has none."""
    mask = film.mask(finding)
    if not finding.has_box:
        return pixels, mask
    box = roi_box(film, finding)
    return cut_roi(pixels, **box), None if mask is None else cut_roi(mask, **box)


def _own(function: Callable[..., Any], film: Film, pixels: Pixels) -> list[Any]:
    wanted = inspect.signature(function).parameters

    def measure(finding: Finding) -> dict[str, float]:
        roi, mask = _cut(film, pixels, finding)
        extras: dict[str, Any] = {"spacing": film.pixel_size} if "spacing" in wanted else {}
        if "mask" in wanted:
            extras["mask"] = np.ones(roi.shape, bool) if mask is None else mask
        elif mask is not None:
            raise ValueError("it has a mask, so your function needs a parameter named mask.")
        found = function(roi.copy(), **extras)
        if not hasattr(found, "keys"):
            raise TypeError(f"your function must return numbers by name, not {type(found)}.")
        return {str(name): float(value) for name, value in dict(found).items()}

    return _each(measure, film.findings)


def _each(measure: Callable[[Finding], Any], findings: list[Finding]) -> list[Any]:
    values = []
    for finding in findings:
        try:
            values.append(measure(finding))
        except Exception as error:  # one odd ROI does not cost the others
            values.append(error.with_traceback(None))
    return values
