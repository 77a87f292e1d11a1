"""Pictures that set our reruns of the two studies beside the papers."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from mammocad.plots.evaluation import measure_title, name_rows
from mammocad.plots.style import (
    BLACK,
    GREY,
    HONEST,
    KERNELS,
    PUBLISHED,
    SHORTCUT,
    axes,
)


def plot_flow(stages: Sequence[Sequence[str]], ax: Axes | None = None) -> Axes:
    """A flow chart from left to right; the boxes of one stage stand above each other."""
    tallest = max(map(len, stages))
    ax = axes(ax, (1.75 * len(stages), 0.6 + 0.5 * tallest))
    frame = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": GREY}
    boxes = [
        [
            ax.text(x, (len(stage) - 1) / 2 - y, text, ha="center", va="center", bbox=frame, size=9)
            for y, text in enumerate(stage)
        ]
        for x, stage in enumerate(stages)
    ]
    for before, after in pairwise(boxes):
        for a, b in product(before, after):
            (left, top), (right, bottom) = a.get_position(), b.get_position()
            ends = (left + 0.36, top), (right - 0.36, bottom)
            ax.add_patch(FancyArrowPatch(*ends, arrowstyle="->", mutation_scale=10, color=GREY))
    ax.set(xlim=(-0.5, len(stages) - 0.5), ylim=(-tallest / 2, tallest / 2))
    ax.set_axis_off()
    return ax


def plot_beside(published: pd.DataFrame, ours: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each hold-out's accuracy in percent, for each method (a column of both tables)."""
    ax = axes(ax, (7, 3.2))
    sides = ("Published", published, PUBLISHED, -0.18), ("Our rerun", ours, SHORTCUT, 0.18)
    for label, table, colour, offset in sides:
        rows = np.arange(table.shape[1]) + offset
        heights = rows + np.linspace(-0.1, 0.1, len(table))[:, None]
        ax.scatter(table[published.columns], heights, 14, colour, alpha=0.7, label=label)
        ax.vlines(table[published.columns].mean(), rows - 0.16, rows + 0.16, color=BLACK)
    ax.axvline(50, color=GREY, linestyle=":")
    name_rows(ax, published.columns)
    ax.set_xlabel("Accuracy of each hold-out, % (bar: mean; dotted: chance)")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def plot_errors_beside(
    errors: pd.DataFrame, published: pd.DataFrame, majority_error: float, ax: Axes | None = None
) -> Axes:
    """Error against subset size for each classifier, above the minima that Study 2 reports."""
    ax = axes(ax, (8, 4.6))
    others = iter(("-", "--", "-.", ":"))
    for name, curve in errors.items():
        colour = KERNELS.get(str(name).removeprefix("svm_"))
        dashes = "-" if colour else next(others)
        ax.plot(curve, color=colour or BLACK, linestyle=dashes, linewidth=1.1, label=name)
    ax.axhline(majority_error, color=GREY, linewidth=5, alpha=0.4, label='always "normal"')
    ax.plot(published.size_from, published.error, "D", color=PUBLISHED, label="published minima")
    ax.set(xlabel="Features taken from the fused list", ylabel="Hold-out error", ylim=(0, None))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
    return ax


def plot_ladder(ladder: pd.DataFrame, title: str = "", ax: Axes | None = None) -> Axes:
    """The ``score`` after each ``step``, and its change; the last has ``low`` and ``high``."""
    ax = axes(ax, (8, 1.2 + 0.42 * len(ladder)))
    scores, rows = ladder.score.to_numpy(), np.arange(len(ladder))
    colours = [SHORTCUT] * (len(ladder) - 1) + [HONEST]
    ax.plot(scores, rows, color=GREY, linewidth=1, zorder=1)
    ax.scatter(scores, rows, color=colours, zorder=2)
    ax.hlines(rows[-1], ladder.low.iloc[-1], ladder.high.iloc[-1], color=HONEST, linewidth=2)
    for row, score in enumerate(scores):
        change = f" ({score - scores[row - 1]:+.3f})" if row else ""
        ax.text(1.02, row, f"{score:.3f}{change}", transform=ax.get_yaxis_transform(), va="center")
    ax.axvline(0.5, color=GREY, linestyle=":")
    name_rows(ax, ladder.step)
    ax.set(xlim=(0.35, 1), title=title, xlabel="Score (dotted: chance, for balanced accuracy)")
    return ax


def plot_rivals(
    rivals: pd.DataFrame, column: str = "stability", title: str = "", ax: Axes | None = None
) -> Axes:
    """One ``column`` for each ``method`` of making a feature list, with its interval if any."""
    ax = axes(ax, (4, 3))
    colours = [KERNELS.get(name.removesuffix(" alone"), BLACK) for name in rivals.method]
    rows = np.arange(len(rivals))
    if f"{column}_low" in rivals:
        ax.hlines(rows, rivals[f"{column}_low"], rivals[f"{column}_high"], color=colours)
    else:
        ax.hlines(rows, 0, rivals[column], color=colours, linewidth=0.6)
    ax.scatter(rivals[column], rows, color=colours)
    name_rows(ax, rivals.method)
    ax.set(xlabel=measure_title(column), title=title)
    return ax
