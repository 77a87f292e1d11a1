"""A contact sheet: small pictures of films, with their ROIs as mammocad understands them."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure

from mammocad.arrays import Floats, Pixels
from mammocad.datasets.films import Film
from mammocad.features.sets import roi_box
from mammocad.imaging.check import only_breast
from mammocad.imaging.grey import resized
from mammocad.plots.style import ABNORMAL, NORMAL


class Thumbnail(NamedTuple):
    """A small picture, and the closed lines round its ROIs in the file's pixels, by kind."""

    pixels: Pixels
    lines: list[tuple[str, Floats]]


def thumbnail(film: Film, pixels: Pixels) -> Thumbnail:
    """A film's breast alone, so that no burnt-in name shows, with its boxes and masks."""
    lines = []
    for finding in film.findings:
        if finding.has_box:
            x, y, width, height = roi_box(film, finding).values()
            corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [width / 2, height / 2]
            lines.append((finding.kind, corners + [x, y]))
        if (mask := film.mask(finding)) is not None:
            edges = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
            lines += [(finding.kind, edge[:, 0]) for edge in edges]
    return Thumbnail(only_breast(resized(pixels, 512)), lines)


def contact_sheet(films: list[tuple[Film, Thumbnail]], columns: int = 6) -> Figure:
    """Each film over its first row's number, its side, view and labels. No name or id shows."""
    columns = min(columns, len(films))
    rows = math.ceil(len(films) / columns)
    figure = Figure(figsize=(2.6 * columns, 3.3 * rows), layout="constrained")
    for place, (film, (pixels, lines)) in enumerate(films, start=1):
        ax: Any = figure.add_subplot(rows, columns, place)
        (height, width), (across, down) = film.shape or pixels.shape, film.spacing or (1, 1)
        extent = (-0.5, width - 0.5, height - 0.5, -0.5)
        ax.imshow(pixels, cmap="gray", extent=extent, aspect=down / across)
        for kind, line in lines:
            ax.fill(*line.T, fill=False, lw=1.2, color=NORMAL if kind == "normal" else ABNORMAL)
        labels = dict.fromkeys(str(one.label) for one in film.findings if one.label is not None)
        where = " ".join(filter(None, (f"row {film.findings[0].row + 1}", film.side, film.view)))
        ax.set_title(f"{where}\n{', '.join(labels)[:32]}", fontsize=10, parse_math=False)
        ax.set_axis_off()
    return figure
