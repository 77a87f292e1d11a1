"""Pictures of SVMs, forward selection and rank aggregation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, ScalarFormatter
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from mammocad.plots import style
from mammocad.selection.aggregation import beta_scores


def plot_pair(table: pd.DataFrame, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """The first two columns of ``table``, coloured by classes 0 and 1."""
    ax = style.axes(ax, (4, 4))
    for label, name in enumerate(("normal", "abnormal")):
        points = table.to_numpy()[np.asarray(y) == label]
        ax.scatter(
            points[:, 0], points[:, 1], s=12, color=style.CLASSES[label], linewidths=0, label=name
        )
    ax.set(xlabel=table.columns[0], ylabel=table.columns[1])
    return ax


def plot_margin(model: Any, X: NDArray[Any], y: ArrayLike, ax: Axes | None = None) -> Axes:
    """A two-feature ``KernelSVC``: its boundary, its margins, and its support vectors ringed."""
    ax = plot_pair(pd.DataFrame(X), y, ax)
    grid = np.meshgrid(*np.linspace(X.min(axis=0) - 0.4, X.max(axis=0) + 0.4, 100).T)
    values = model.decision_function(np.reshape(grid, (2, -1)).T).reshape(grid[0].shape)
    colours = style.NORMAL, style.ABNORMAL
    ax.contourf(*grid, values, [-np.inf, 0, np.inf], colors=colours, alpha=0.12)
    ax.contour(*grid, values, [-1, 0, 1], colors=style.BLACK, linewidths=[0.5, 1.3, 0.5])
    across, up = X[model.support_].T
    ax.scatter(across, up, s=40, facecolors="none", edgecolors=style.GREY, linewidths=0.6)
    ax.set(title=model.kernel, xlabel="", ylabel="", xticks=[], yticks=[])
    return ax


def plot_search(scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Every candidate's score (steps x columns, NaN once chosen), each step's best ringed."""
    ax = style.axes(ax, (6.5, 3.5))
    for name, colour in zip(scores, style.CLASSES[2:] + style.CLASSES[:2], strict=False):
        ax.plot(scores.index, scores[name], "o-", color=colour, label=name)
    ring: dict[str, Any] = {"markersize": 13, "fillstyle": "none", "color": style.BLACK}
    ax.plot(scores.index, scores.max(axis=1), "o", label="chosen", **ring)
    ax.set(xlabel="step", ylabel="balanced accuracy if added", xticks=scores.index)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax


def plot_race(losses: ArrayLike, ax: Axes | None = None) -> Axes:
    """Error as it adds up over the folds (candidates x folds), cut where it passes the winner's."""
    ax = style.axes(ax, (6.5, 3.8))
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


def plot_times(seconds: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Time against rows on logarithmic axes: ours in the first column, the peer's in the second."""
    ax = style.axes(ax, (6, 3.6))
    for name, colour in zip(seconds, (style.OURS, style.PEER), strict=True):
        ax.loglog(seconds[name].dropna(), "o-", color=colour, label=name)
    ax.set(xlabel="rows", ylabel="CPU seconds", xticks=seconds.index)
    ax.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    ax.legend(frameon=False)
    return ax


def plot_lists(
    rankings: Mapping[str, Sequence[Any]], order: Sequence[Any], ax: Axes | None = None
) -> Axes:
    """Each kernel's rank for each feature, with the features in ``order``."""
    ax = style.axes(ax, (10, 3))
    place = {item: k for k, item in enumerate(order)}
    for row, (kernel, ranking) in enumerate(rankings.items()):
        for rank, item in enumerate(ranking, 1):
            ax.plot(place[item], row, "s", markersize=15, color=style.KERNELS[kernel], alpha=0.55)
            ax.text(place[item], row, str(rank), ha="center", va="center", fontsize=9)
    ax.set_yticks(range(len(rankings)), list(rankings))
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if isinstance(order[0], str) else {}
    ax.set_xticks(range(len(order)), list(map(str, order)), parse_math=False, **slant)
    ax.set(ylim=(len(rankings) - 0.4, -0.6), xlim=(-0.7, len(order) - 0.3))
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


def plot_error_curves(errors: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The table of ``subset_errors``: SVMs in their kernels' colours, the others in black."""
    ax = style.axes(ax, (7.5, 4))
    dashes = iter(["-", "--", ":", "-."])
    for name, curve in errors.items():
        colour = style.KERNELS.get(str(name).removeprefix("svm_"))
        line = "-" if colour else next(dashes)
        ax.plot(curve, line, color=colour or style.BLACK, linewidth=1.2, label=name)
    ax.set(xlabel="leading features of the fused ranking", ylabel="error")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax
