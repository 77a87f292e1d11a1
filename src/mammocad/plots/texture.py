"""Pictures of co-occurrence and of overlapping normal curves. ``axes`` holds one per panel."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from scipy.stats import norm

from mammocad.features.texture import cooccurrence
from mammocad.plots.style import ABNORMAL, BLACK, GREEN, GREY, NORMAL, PURPLE, RED
from mammocad.selection.overlap import gaussian_overlap

Curves = tuple[float, float, float, float]  # the mean and deviation of one, then of the other


def _panels(axes: Any, rows: int, columns: int, size: tuple[float, float]) -> Any:
    if axes is None:
        return plt.subplots(rows, columns, figsize=size, layout="constrained")[1]
    return np.asarray(axes)


def patches_and_matrices(patches: Mapping[str, NDArray[Any]], levels: int, axes: Any = None) -> Any:
    """Synthetic patches above their horizontal co-occurrence matrices."""
    axes = _panels(axes, 2, len(patches), (8, 5.2))
    for (above, below), (name, patch) in zip(axes.T, patches.items(), strict=True):
        above.imshow(patch, cmap="gray")
        above.set(title=f"{name} (synthetic)", xticks=[], yticks=[])
        below.imshow(cooccurrence(patch, levels, (0, levels - 1)), cmap="Blues", vmin=0)
        ticks = [0, levels - 1]
        below.set(xlabel="neighbour's level", ylabel="pixel's level", xticks=ticks, yticks=ticks)
    return axes


def counted_pairs(image: NDArray[Any], pair: tuple[int, int], axes: Any = None) -> Any:
    """A toy image and its horizontal matrix, with one pair of levels outlined in both."""
    axes = _panels(axes, 1, 2, (6.4, 3.2))
    counts = cooccurrence(image, image.max() + 1, (0, image.max()))
    for ax, values, colours in zip(axes, (image, counts), ("gray", "Blues"), strict=True):
        ax.imshow(values, cmap=colours, alpha=0.5)
        for (row, column), value in np.ndenumerate(values):
            ax.text(column, row, value, ha="center", va="center", size=13)

    def outline(ax: Any, row: int, column: int, width: int) -> None:
        corner = (column - 0.42, row - 0.42)
        ax.add_patch(Rectangle(corner, width - 0.16, 0.84, fill=False, color=RED, linewidth=2))

    for row, column in np.ndindex(image[:, 1:].shape):
        if sorted(image[row, column : column + 2]) == sorted(pair):
            outline(axes[0], row, column, 2)
    for row, column in (pair, pair[::-1]):
        outline(axes[1], row, column, 1)
    ticks = range(len(counts))
    axes[0].set(title="toy image", xticks=[], yticks=[])
    axes[1].set(title="counts at 0°", xlabel="$j$", ylabel="$i$", xticks=ticks, yticks=ticks)
    return axes


def shadows(distributions: Mapping[str, Sequence[NDArray[Any]]], axes: Any = None) -> Any:
    """The marginal, sum and difference distributions of up to three matrices."""
    axes = _panels(axes, 1, 3, (9, 2.8))
    titles = {"$p_x$": "$i$", "$p_{x+y}$": "$i + j$", "$p_{x-y}$": "$|i - j|$"}
    for panel, (ax, (title, label)) in enumerate(zip(axes, titles.items(), strict=True)):
        for (name, three), colour in zip(
            distributions.items(), (GREY, PURPLE, GREEN), strict=False
        ):
            ax.plot(three[panel], ".-", color=colour, label=name)
        ax.set(title=title, xlabel=label, ylim=(0, None if panel else 0.15))
    axes[0].set_ylabel("probability")
    axes[-1].legend(frameon=False)
    return axes


def _two_curves(ax: Any, name: str, curves: Curves) -> None:
    means, deviations = np.array(curves[::2]), np.array(curves[1::2])
    x = np.linspace(min(means - 3.5 * deviations), max(means + 3.5 * deviations), 300)
    heights = norm.pdf(x[:, None], means, deviations)
    ax.plot(x, heights[:, 0], color=NORMAL, label="normal")
    ax.plot(x, heights[:, 1], color=ABNORMAL, label="mass")
    ax.fill_between(x, heights.min(axis=1), color=BLACK, alpha=0.15, linewidth=0)
    ax.set(title=f"{name}\noverlap {gaussian_overlap(*curves):.2f}", yticks=[])
    ax.locator_params(axis="x", nbins=4)


def overlapping_curves(curves: Mapping[str, Curves], axes: Any = None) -> Any:
    """Pairs of normal curves, with the area that they share."""
    axes = _panels(axes, 1, len(curves), (9, 2.6))
    for ax, (name, pair) in zip(axes, curves.items(), strict=True):
        _two_curves(ax, name, pair)
    return axes


def fitted_curves(features: pd.DataFrame, is_mass: pd.Series, axes: Any = None) -> Any:
    """For each column, the two classes' fitted curves above their values."""
    classes = features[~is_mass], features[is_mass]
    a, b = ((part.mean(), part.std(ddof=0)) for part in classes)
    curves = {name: (a[0][name], a[1][name], b[0][name], b[1][name]) for name in features}
    axes = overlapping_curves(curves, axes)
    for ax, name in zip(axes, features, strict=True):
        step = -0.07 * ax.get_ylim()[1]
        for row, (part, colour) in enumerate(zip(classes, (NORMAL, ABNORMAL), strict=True), 1):
            ax.plot(part[name], np.full(len(part), row * step), "|", color=colour)
    axes[-1].legend(frameon=False)
    return axes
