"""A picture of one case for review: the breast alone, with no name or label that was burnt in."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from mammocad.arrays import Pixels
from mammocad.datasets.films import Film, Finding
from mammocad.features.mass import mass_outline
from mammocad.imaging.check import only_breast
from mammocad.imaging.roi import cut_roi
from mammocad.plots.style import ORANGE

_RADII = 2.5  # shown to each side of an ROI's centre
_MOST_PIXELS = 800


class Case(NamedTuple):
    """The pixels around a finding, its outline as a mask, and a pixel's height over its width."""

    pixels: Pixels
    mask: Pixels | None
    aspect: float


def cut_cases(film: Film, pixels: Pixels) -> list[Case]:
    """Each finding with its own mask or else the outline that we find; with no ROI, the breast."""
    breast = only_breast(pixels)
    return [_cut(film, pixels, breast, film.placed(finding)) for finding in film.findings]


def _cut(film: Film, pixels: Pixels, breast: Pixels, finding: Finding) -> Case:
    mask, (across, down) = film.mask(finding), film.spacing or (1, 1)
    if finding.has_box:
        x, y = finding.x, finding.y
        radius = np.nan_to_num(finding.radius, nan=math.sqrt(finding.width * finding.height) / 2)
        if mask is None:  # with no pixel size, any usual one gives much the same outline
            mask = mass_outline(pixels, x, y, spacing=film.spacing or 0.2, radius_px=float(radius))
        side = 2 * _RADII * radius * math.sqrt(across * down)
        box = {"width": side / across, "height": side / down}
        breast, mask = (cut_roi(picture, x, y, **box) for picture in (breast, mask))
    step = 1 + max(breast.shape) // _MOST_PIXELS
    mask = None if mask is None else mask[::step, ::step].copy()
    return Case(breast[::step, ::step].copy(), mask, down / across)


def case_figure(case: Case) -> Figure:
    """A case as it is, and beside it with its outline if it has one."""
    figure = Figure(figsize=(5, 2.5), layout="constrained")
    lit = case.pixels[case.pixels > case.pixels.min()]
    low, high = np.percentile(lit if lit.size else case.pixels, [1, 100])
    for ax in figure.subplots(1, 1 + (case.mask is not None), squeeze=False).flat:
        ax.imshow(case.pixels, cmap="gray", aspect=case.aspect, vmin=low, vmax=high)
        ax.set_axis_off()
    if case.mask is not None:
        ax.contour(case.mask, [0.5], colors=ORANGE, linewidths=1)
    return figure
