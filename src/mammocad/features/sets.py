"""The feature sets of ``mammocad features``. A new one is a function and a line in ``SETS``."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mammocad.arrays import Pixels
from mammocad.datasets.films import Film, Finding
from mammocad.imaging.roi import check_centre, cut_roi, is_square, square_pixels
from mammocad.io.levels import narrowest

Features = dict[str, float]


class FeatureSet(NamedTuple):
    """How a set is measured. Each function imports its method, to keep the others quick."""

    measure: Callable[..., Any]  # of (film, pixels)
    whole: bool  # it returns the features of the whole film, not a list with those of each row


def measure_rows(
    film: Film, pixels: Pixels, chosen: FeatureSet, bits: int | None, **options: Any
) -> list[Features | Exception]:
    """Features for each of a film's rows, or in their place the reason why it has none."""
    pixels = narrowest(pixels)
    if pixels.dtype == np.uint16 and bits is None:
        darkest, brightest = pixels.min(), pixels.max()
        if brightest < 2**14 or brightest - darkest < 2**11:
            film.notes.add(
                "use few of the declared grey levels. If the depth is less, give `bits=`"
            )
    if chosen.whole:
        return [dict(chosen.measure(film, pixels))] * len(film.findings)
    return list(chosen.measure(film, pixels, **options))


def _film(film: Film, pixels: Pixels) -> Any:
    from mammocad.features.film import film_features

    return film_features(square_pixels(pixels, film.spacing)).to_dict()


def _haralick(film: Film, pixels: Pixels, levels: int) -> list[Any]:
    from mammocad.features.texture import haralick

    def measure(finding: Finding) -> Any:
        roi, mask = cut(film, pixels, finding)
        declared = (0, np.iinfo(pixels.dtype).max)
        return haralick(roi, levels, declared, mask, maximal_correlation=True).to_dict()

    if not is_square(film.spacing):
        film.notes.add("have pixels that are not square. Haralick offsets count pixels")
    return _each(measure, film.findings)


def _mass(film: Film, pixels: Pixels) -> list[Any]:
    from mammocad.features.mass import mass_feature_table

    def measure(findings: list[Finding]) -> Any:
        x, y, radius = np.transpose([_circle(film, pixels, finding) for finding in findings])
        return mass_feature_table(pixels, x, y, radius, film.pixel_size).to_dict("records")

    try:
        return list(measure(film.findings))  # together, they share the work on the film
    except (ValueError, OSError):
        return _each(lambda finding: measure([finding])[0], film.findings)


SETS = {
    "haralick": FeatureSet(_haralick, whole=False),
    "film": FeatureSet(_film, whole=True),
    "mass": FeatureSet(_mass, whole=False),
}


def cut(film: Film, pixels: Pixels, finding: Finding) -> tuple[Pixels, Any]:
    """The pixels and the mask in a finding's box; all of them if it has none."""
    mask = film.mask(finding)
    if not finding.has_box:
        return pixels, mask
    box = _box(film, finding)
    return cut_roi(pixels, **box), None if mask is None else cut_roi(mask, **box)


def _box(film: Film, finding: Finding) -> dict[str, float]:
    """Centre and size in pixels. A radius means a box that is square in millimetres."""
    width, height = finding.width, finding.height
    if not math.isnan(finding.radius):
        across, down = (1, 1) if is_square(film.spacing) else film.pixel_size
        stretch = math.sqrt(down / across)
        width, height = 2 * finding.radius * stretch, 2 * finding.radius / stretch
    return {"x": finding.x, "y": finding.y, "width": width, "height": height}


def _circle(film: Film, pixels: Pixels, finding: Finding) -> tuple[float, float, float]:
    """A mass's centre in pixels, and its radius in millimetres."""
    across, down = film.pixel_size
    finding = film.placed(finding)
    if not finding.has_box:
        raise ValueError("the mass set needs a manifest with x, y and a size, or a mask.")
    check_centre(pixels, finding.x, finding.y)
    box = _box(film, finding)
    return finding.x, finding.y, math.sqrt(box["width"] * box["height"] * (across * down)) / 2


def _each(measure: Callable[[Finding], Any], findings: list[Finding]) -> list[Any]:
    values = []
    for finding in findings:
        try:
            values.append(measure(finding))
        except Exception as error:  # one odd ROI does not cost the others
            values.append(error)
    return values
