"""Pictures of SVMs, forward selection and rank aggregation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from mammocad.plots import style
from mammocad.selection.aggregation import beta_scores


def plot_margin(model: Any, X: NDArray[Any], y: ArrayLike, ax: Axes | None = None) -> Axes:
    """A two-feature ``KernelSVC``: its boundary, its margins, and its support vectors ringed."""
    ax = style.axes(ax, (4, 4))
    ax.scatter(X[:, 0], X[:, 1], s=12, c=np.take(style.CLASSES, np.asarray(y)), linewidths=0)
    grid = np.meshgrid(*np.linspace(X.min(axis=0) - 0.4, X.max(axis=0) + 0.4, 100).T)
    values = model.decision_function(np.reshape(grid, (2, -1)).T).reshape(grid[0].shape)
    colours = style.NORMAL, style.ABNORMAL
    ax.contourf(*grid, values, [-np.inf, 0, np.inf], colors=colours, alpha=0.12)
    ax.contour(*grid, values, [-1, 0, 1], colors=style.BLACK, linewidths=[0.5, 1.3, 0.5])
    across, up = X[model.support_].T
    ax.scatter(across, up, s=40, facecolors="none", edgecolors=style.GREY, linewidths=0.6)
    ax.set(xticks=[], yticks=[])
    return ax


def plot_race(losses: ArrayLike, ax: Axes | None = None) -> Axes:
    """Error as it adds up over the folds (candidates x folds), cut where it passes the winner's."""
    ax = style.axes(ax, (style.WIDTH, 3.6))
    totals = np.pad(np.cumsum(losses, axis=1), ((0, 0), (1, 0)))
    best = totals[totals[:, -1].argmin()]
    ax.plot(totals.T, color=style.GREY, linewidth=0.6, alpha=0.35)
    for total in totals:
        needed = total[: np.sum(total <= best[-1] + 1e-12) + 1]
        ax.plot(needed, color=style.BLACK, linewidth=0.7, marker=".", markevery=[len(needed) - 1])
    ax.plot([], color=style.BLACK, linewidth=0.7, label="fits that are needed")
    ax.plot([], color=style.GREY, linewidth=0.6, alpha=0.35, label="fits that can be skipped")
    ax.plot(best, color=style.OURS, linewidth=2.5, label="the winner")
    ax.axhline(best[-1], color=style.OURS, linestyle="--", linewidth=1)
    ax.set(xlabel="folds done", ylabel="error so far", xticks=range(len(best)))
    ax.legend(frameon=False)
    return ax


def plot_beta_score(ranks: ArrayLike, k: int, ax: Axes | None = None) -> Axes:
    """Where chance puts the k-th least rank, shaded up to where it was seen."""
    ax = style.axes(ax, (3, 2.5))
    ordered, scores = np.sort(ranks), beta_scores(ranks)
    density = stats.beta(k, len(ordered) - k + 1).pdf
    colour = style.RED if k - 1 == scores.argmin() else style.GREY
    everywhere, below = np.linspace(0, 1, 200), np.linspace(0, ordered[k - 1], 200)
    ax.plot(everywhere, density(everywhere), color=style.BLACK, linewidth=1)
    ax.fill_between(below, density(below), color=colour, alpha=0.5, linewidth=0)
    ax.axvline(ordered[k - 1], color=colour)
    ax.set(title=rf"$\beta_{{{k}}}$ = {scores[k - 1]:.2g}", xlabel=f"$r_{{({k})}}$", yticks=[])
    ax.set_ylim(bottom=0)
    return ax


def plot_lists(
    rankings: Mapping[str, Sequence[Any]], order: Sequence[Any], ax: Axes | None = None
) -> Axes:
    """Each kernel's rank for each feature of ``order``, darkest for the first."""
    ax = style.axes(ax, (style.WIDTH, 0.8 + 0.25 * len(order)))
    ranks = {name: pd.Series(range(1, len(one) + 1), one) for name, one in rankings.items()}
    table = pd.DataFrame(ranks, index=order)
    sns.heatmap(table, annot=True, cmap="Greens_r", cbar=False, yticklabels=True, lw=1, ax=ax)
    ax.tick_params(labeltop=True, labelbottom=False, length=0, rotation=0)
    return ax


def plot_error_curves(errors: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The table of ``subset_errors``: SVMs in their kernels' colours, the others in black."""
    ax = style.axes(ax, (style.WIDTH, 4.4))
    dashes = iter(["-", "--", ":", "-."])
    for name, curve in errors.items():
        colour = style.KERNELS.get(str(name).removeprefix("svm_"))
        line = "-" if colour else next(dashes)
        ax.plot(curve, line, color=colour or style.BLACK, linewidth=1.2, label=name)
    ax.set(xlabel="leading features of the fused ranking", ylabel="error")
    ax.locator_params(axis="x", integer=True)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax
