"""Pictures of a method's steps, and of the steps from one protocol to another."""

from collections.abc import Sequence
from itertools import pairwise, product
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mammocad.plots.evaluation import plot_intervals
from mammocad.plots.style import GREY, HONEST, SHORTCUT, WIDTH, axes


def plot_flow(stages: Sequence[Sequence[str]], ax: Axes | None = None) -> Axes:
    """A flow chart from top to bottom; the boxes of one stage stand side by side."""
    ax = axes(ax, (WIDTH, 0.7 * len(stages)))
    frame = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": GREY}
    across = [(np.arange(len(stage)) + 0.5) / len(stage) for stage in stages]
    for row, stage in enumerate(stages):
        for x, text in zip(across[row], stage, strict=True):
            ax.text(x, row, text, ha="center", va="center", bbox=frame)
    for row, pair in enumerate(pairwise(across)):
        for start, end in product(*pair):
            arrow = {"arrowstyle": "->", "color": GREY}
            ax.annotate("", (end, row + 0.8), (start, row + 0.2), arrowprops=arrow)
    ax.set(xlim=(0, 1), ylim=(len(stages) - 0.6, -0.4))
    ax.set_axis_off()
    return ax


def plot_ladder(ladder: pd.DataFrame, title: str = "", ax: Axes | None = None) -> Axes:
    """The ``score`` after each ``step``, from the top, and the last one's ``low`` to ``high``."""
    ax = axes(ax, (WIDTH, 0.9 + 0.5 * len(ladder)))
    table = ladder.rename(columns={"score": "value"}).set_axis(ladder.step)
    table.loc[table.index[:-1], ["low", "high"]] = np.nan  # a shortcut's interval misleads
    plot_intervals(table, "score", colour=[SHORTCUT] * (len(ladder) - 1) + [HONEST], ax=ax)
    ax.plot(ladder.score, range(len(ladder)), color=GREY, linewidth=1, zorder=1)
    for row, score in enumerate(ladder.score):
        ax.text(1.02, row, f"{score:.2f}", transform=ax.get_yaxis_transform(), va="center")
    ax.set(xlim=(0.35, 0.85), title=title)
    ax.set_yticklabels([fill(step, 26) for step in ladder.step])
    return ax
