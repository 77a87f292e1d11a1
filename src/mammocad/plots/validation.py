"""Figures of a `Validation`, sized for a column of a paper."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from mammocad.evaluation.cohort import UNITS, Validation, estimate
from mammocad.evaluation.intervals import calibration_bins
from mammocad.plots.evaluation import plot_intervals
from mammocad.plots.style import BLACK, BLUE, GREY, HONEST, ORANGE, PURPLE, axes

_SQUARE = (4.8, 4.8)
_LINES = {"rows": (HONEST, "-"), "breasts": (BLUE, "--"), "patients": (PURPLE, "-.")}
_ROWS_A_BIN = 30


def plot_validation_roc(result: Validation, ax: Axes | None = None) -> Axes:
    """The ROC curve of each unit and of any second score, and the threshold with its intervals."""
    ax, scores = axes(ax, _SQUARE), result.scores.set_index(["subset", "measure"])
    curves = [(u.capitalize(), u, "score", "auc", *_LINES[u]) for u in UNITS if u in result.subsets]
    if "against" in result.subsets["rows"]:
        curves.append(("Comparator, rows", "rows", "against", "auc_against", ORANGE, ":"))
    for name, unit, column, measure, colour, dashes in curves:
        if (rows := result.subsets[unit])["truth"].nunique() == 2:
            label = f"{name}: {estimate(scores.loc[unit, measure])}"
            ax.plot(*roc_curve(rows["truth"], rows[column])[:2], c=colour, ls=dashes, label=label)
    if result.threshold is not None:
        up, across = scores.loc["rows", "sensitivity"], 1 - scores.loc["rows", "specificity"]
        ax.plot([across.low, across.high], [up.value] * 2, color=BLACK, linewidth=1)
        ax.plot([across.value] * 2, [up.low, up.high], color=BLACK, linewidth=1)
        ax.plot(across.value, up.value, "o", color=BLACK, label="Rows at the threshold")
    ax.legend(loc="lower right", title="AUC (95% interval)", alignment="left")
    return _unit_square(ax, "1 - specificity", "Sensitivity")


def plot_calibration(result: Validation, ax: Axes | None = None) -> Axes:
    """The share of positive rows against their probability, above the spread of probabilities."""
    ax, rows = axes(ax, _SQUARE), result.subsets["rows"]
    n_bins = int(np.clip(len(rows) // _ROWS_A_BIN, 3, 10))
    bins = calibration_bins(rows["truth"], rows["probability"], rows["patient"], n_bins)
    counts, edges = np.histogram(rows["probability"], 40, (0, 1))
    ax.stairs(0.1 * counts / counts.max(), edges, fill=True, color=GREY, alpha=0.4)
    ax.vlines(bins["probability"], bins["low"], bins["high"], color=HONEST)
    ax.plot(bins["probability"], bins["value"], "o-", color=HONEST)
    return _unit_square(ax, "Predicted probability", "Share of rows that are positive")


def plot_subsets(result: Validation, ax: Axes | None = None) -> Axes:
    """The AUC of each subset that has both classes, with its 95% interval."""
    table = result.scores.query("measure == 'auc'").set_index("subset").dropna(subset="value")
    return plot_intervals(table, "AUC, 95% interval", ax=ax)


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure that was drawn before as SVG or PDF. A rerun gives the same file."""
    figure.set_layout_engine("none")
    with matplotlib.rc_context({"svg.hashsalt": "mammocad", "pdf.fonttype": 42}):
        figure.savefig(path, metadata={"Date" if path.suffix == ".svg" else "CreationDate": None})


def _unit_square(ax: Axes, across: str, up: str) -> Axes:
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1, zorder=0)
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xlabel=across, ylabel=up, aspect="equal")
    return ax
