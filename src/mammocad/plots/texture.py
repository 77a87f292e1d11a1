"""Pictures of co-occurrence and of overlapping normal curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from scipy.stats import norm

from mammocad.plots.style import ABNORMAL, BLACK, NORMAL, RED, axes


def plot_numbers(
    values: NDArray[Any], outlined: Sequence[tuple[int, int, int]], colours: str, ax: Axes
) -> Axes:
    """A small array with its numbers, and a box round each (row, column, width)."""
    sns.heatmap(values, annot=True, cmap=colours, cbar=False, square=True, ax=ax)
    for row, column, width in outlined:
        corner = (column + 0.08, row + 0.08)
        ax.add_patch(Rectangle(corner, width - 0.16, 0.84, fill=False, color=RED, linewidth=2))
    return ax


def plot_overlap(curves: Sequence[float], ax: Axes | None = None) -> Axes:
    """Two normal curves, given as (mean, deviation, mean, deviation), and the area they share."""
    ax, means, deviations = axes(ax), np.array(curves[::2]), np.array(curves[1::2])
    x = np.linspace(min(means - 3.5 * deviations), max(means + 3.5 * deviations), 300)
    heights = norm.pdf(x[:, None], means, deviations)
    ax.plot(x, heights[:, 0], color=NORMAL, label="normal")
    ax.plot(x, heights[:, 1], color=ABNORMAL, label="mass")
    ax.fill_between(x, heights.min(axis=1), color=BLACK, alpha=0.15, linewidth=0)
    ax.set_yticks([])
    return ax
