"""Figures of films, patients and ROIs."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from numpy.typing import NDArray

from mammocad.plots.style import ABNORMAL, BLACK, GREY, HONEST, NORMAL, PURPLE, SHORTCUT, axes


def pictures(
    images: Mapping[str, NDArray[Any]], title: str = "", ax: Sequence[Axes] | None = None
) -> Sequence[Axes]:
    """Pictures side by side, each on the full scale of its type, so that brightness compares."""
    if ax is None:
        size = (min(2.7 * len(images), 10), 3.1)
        figure, grid = plt.subplots(
            1, len(images), figsize=size, layout="constrained", squeeze=False
        )
        figure.suptitle(title)
        ax = list(grid[0])
    for panel, (name, image) in zip(ax, images.items(), strict=True):
        panel.imshow(image, cmap="gray", vmin=0, vmax=np.iinfo(image.dtype).max)
        panel.set_title(name, fontsize="medium")
        panel.set_axis_off()
    return ax


def two_origins(
    image: NDArray[Any], x: float, y: float, radius: float, title: str = "", ax: Axes | None = None
) -> Axes:
    """A mark at its true row, and where it lands if ``y`` is counted from the wrong edge."""
    ax = axes(ax, (7.5, 4.6))
    last = len(image) - 1
    ax.imshow(image, cmap="gray", vmin=0, vmax=np.iinfo(image.dtype).max)
    for row, colour, line, name in [
        (y, HONEST, "-", "converted"),
        (last - y, SHORTCUT, "--", "taken as a row"),
    ]:
        ax.add_patch(Circle((x, row), radius, fill=False, color=colour, ls=line, lw=2, label=name))
    ax.set(title=title, xlabel="x: column", ylabel="y in mammocad: row, from the top")
    flip = (lambda row: last - np.asarray(row),) * 2
    ax.secondary_yaxis("right", functions=flip).set_ylabel("y in Info.txt: from the bottom")
    ax.legend(title="The table's y,", loc="upper left", bbox_to_anchor=(1.18, 1), frameon=False)
    return ax


def partner_ranks(ranks: NDArray[Any], ax: Axes | None = None) -> Axes:
    """How high each film's partner stands among all the other films, by likeness."""
    ax = axes(ax, (6, 3.4))
    others = np.arange(1, len(ranks))
    share = np.searchsorted(np.sort(ranks), others, side="right") / len(ranks)
    ax.step(others, share, where="post", color=BLACK, label="mini-MIAS")
    ax.plot(others, others / len(others), color=GREY, ls="--", label="if the two were unrelated")
    ax.set(xscale="log", ylim=(0, 1), xlabel="the k most similar films")
    ax.set(ylabel="share that include\nthe same woman's other film")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.legend(frameon=False)
    return ax


def size_and_brightness(rois: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each ROI's ``radius`` against its ``brightness``, by ``kind``."""
    ax = axes(ax, (6, 3.8))
    looks = {"mass": (ABNORMAL, "o"), "matched": (NORMAL, "+"), "blob": (PURPLE, "x")}
    for kind, (colour, marker) in looks.items():
        rows = rois[rois["kind"] == kind]
        ax.scatter(rows["radius"], rows["brightness"], 26, colour, marker=marker, label=kind)
    ax.set(xlabel="radius (pixels)", ylabel="mean grey level", title="The mini-MIAS ROIs")
    ax.legend(frameon=False)
    return ax
