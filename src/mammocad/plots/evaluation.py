"""Pictures of an `Evaluation`. Users' labels and names are drawn as text, never as formulas."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.metrics import roc_curve

from mammocad.evaluation import BASELINE, Evaluation, selection_frequency
from mammocad.evaluation.measures import checked_measure
from mammocad.evaluation.permutation import Permutations
from mammocad.plots.style import BLACK, CLASSES, GREY, HONEST, WIDTH, axes

_LINES = [(colour, dashes) for dashes in ("-", "--", "-.") for colour in CLASSES]


def plot_intervals(
    table: pd.DataFrame,
    label: str = "",
    chance: float | None = 0.5,
    colour: Any = HONEST,
    ax: Axes | None = None,
) -> Axes:
    """A dot at each row's ``value`` and a line from its ``low`` to its ``high``, if it has them.

    The index names the rows. ``colour`` is one colour, or one for each row.
    """
    ax, rows = axes(ax, (WIDTH, 1 + 0.3 * len(table))), np.arange(len(table))
    if "low" in table:
        ax.hlines(rows, table["low"], table["high"], color=colour, linewidth=2)
    ax.scatter(table["value"], rows, color=colour, zorder=2)
    return _finish(ax, table.index, label, chance)


def plot_dots(
    table: pd.DataFrame,
    label: str = "",
    chance: float | None = 0.5,
    colour: Any = HONEST,
    offset: float = 0,
    ax: Axes | None = None,
) -> Axes:
    """A row of dots for each column, with a bar at its mean. ``offset`` makes room for a second."""
    ax = axes(ax, (WIDTH, 1 + 0.45 * table.shape[1]))
    rows, half = np.arange(table.shape[1]) + offset, abs(offset) or 0.35
    heights = rows + np.linspace(-0.7, 0.7, len(table))[:, None] * half
    ax.scatter(table, heights, 14, colour, alpha=0.6)
    ax.vlines(table.mean(), rows - half, rows + half, color=BLACK)
    return _finish(ax, table.columns, label, chance)


def plot_scores(
    result: Evaluation,
    measure: str = "balanced_accuracy",
    ax: Axes | None = None,
    chosen: str | None = None,
) -> Axes:
    """Each method's score and 95% interval beside the majority class, a ``chosen`` one in black."""
    columns = {
        checked_measure(measure): "value",
        f"{measure}_low": "low",
        f"{measure}_high": "high",
    }
    table = result.scores.set_index("method").rename(columns=columns)
    chance, table = table["value"][BASELINE], table.drop(BASELINE)
    colours = [BLACK if name == chosen else HONEST for name in table.index]
    table = table.rename({chosen: f"{chosen} (chosen)"})
    label = f"{measure_title(measure)}, 95% interval\n(dotted: majority class)"
    return plot_intervals(table, label, chance, colours, ax)


def plot_splits(
    result: Evaluation, measure: str = "balanced_accuracy", ax: Axes | None = None
) -> Axes:
    """Each method's score on each split, and their mean."""
    table = result.splits.pivot(index="split", columns="method", values=checked_measure(measure))
    table = table[result.scores.method]
    label = f"{measure_title(measure)} of each split\n(dotted: majority class)"
    return plot_dots(table.drop(columns=BASELINE), label, table[BASELINE].mean(), ax=ax)


def plot_roc(
    result: Evaluation, methods: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """ROC curves averaged over splits and, if no class is the positive one, over classes."""
    ax = axes(ax, (5, 5))
    methods = methods or [name for name in result.scores.method if name != BASELINE]
    labels = result.classes if result.positive is None else [result.positive]
    auc, grid = result.scores.set_index("method").auc, np.linspace(0, 1, 201)
    lines = []
    for method, (colour, dashes) in zip(methods, cycle(_LINES)):
        curves = [
            np.interp(grid, *roc_curve(part.label == label, _score_of(part, label))[:2])
            for _, part in _predictions(result, method).groupby("split")
            for label in labels
        ]
        curve = np.r_[0, np.mean(curves, axis=0)]
        lines += ax.plot(np.r_[0, grid], curve, color=colour, linestyle=dashes)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    names = [f"{method} (AUC {auc[method]:.2f})" for method in methods]
    for text in ax.legend(lines, names, loc="lower right").get_texts():
        text.set_parse_math(False)
    ax.set(xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    return ax


def plot_confusion(result: Evaluation, method: str | None = None, ax: Axes | None = None) -> Axes:
    """Where each class's held-out rows went, by default for the first method."""
    method = method or result.scores.method[0]
    rows, n = _predictions(result, method), len(result.classes)
    counts = pd.crosstab(rows.label, rows.prediction)
    counts = counts.reindex(index=result.classes, columns=result.classes, fill_value=0).to_numpy()
    shares = counts / counts.sum(axis=1, keepdims=True)
    ax = axes(ax, (min(3 + 0.5 * n, WIDTH),) * 2)
    ax.imshow(shares, cmap="Greens", vmin=0, vmax=1)
    if n <= 10:  # beyond that the numbers no longer fit
        for (row, column), share in np.ndenumerate(shares):
            colour = "white" if share > 0.6 else BLACK
            ax.text(column, row, f"{share:.0%}", ha="center", va="center", color=colour)
    names = [_short(label) for label in result.classes]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 24 else {}
    ax.set_xticks(range(n), names, parse_math=False, **slant)
    name_rows(ax, names)
    ax.set(xlabel="Predicted", ylabel="True")
    ax.set_title(method, parse_math=False)
    return ax


def plot_selection(
    result: Evaluation, method: str | None = None, top: int = 15, ax: Axes | None = None
) -> Axes:
    """The features that most splits chose, by default for the first method that selects."""
    selecting = result.selections.method.unique().tolist()
    method = method or next(iter(selecting), "")
    if method not in selecting:
        raise ValueError(f"Choose a method that selects features; those here are {selecting}.")
    table = selection_frequency(result)
    table = table[table.method == method].head(top)
    ax = axes(ax, (WIDTH, 1.2 + 0.25 * len(table)))
    ax.barh(range(len(table)), table.share, color=HONEST)
    name_rows(ax, table.feature)
    ax.set(xlim=(0, 1), xlabel="Share of splits that chose it")
    ax.set_title(method, parse_math=False)
    return ax


def plot_permutations(test: Permutations, ax: Axes | None = None) -> Axes:
    """The real score among those with swapped labels."""
    ax = axes(ax, (WIDTH, 3))
    ax.hist(test.null, bins=15, color=GREY, label="Labels swapped between patients")
    ax.axvline(test.score, color=HONEST, linewidth=2, label=f"Real labels, p = {test.p_value:.2g}")
    ax.set(xlabel=measure_title(test.measure), ylabel="Permutations")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def name_rows(ax: Axes, names: Iterable[Any]) -> None:
    """Name the rows 0, 1, ... of a chart, from the top."""
    texts = [_short(name) for name in names]
    ax.set_yticks(range(len(texts)), texts, parse_math=False)
    ax.set_ylim(len(texts) - 0.5, -0.5)


def measure_title(measure: str) -> str:
    """A measure's name as an axis shows it."""
    return "AUC" if measure == "auc" else measure.replace("_", " ").capitalize()


def _finish(ax: Axes, names: Iterable[Any], label: str, chance: float | None) -> Axes:
    if chance is not None:
        ax.axvline(chance, color=GREY, linestyle=":")
    name_rows(ax, names)
    ax.set_xlabel(label)
    return ax


def _short(name: Any, limit: int = 48) -> str:
    text = str(name)
    return text if len(text) <= limit else f"{text[: limit - 12]}…{text[-11:]}"


def _predictions(result: Evaluation, method: str) -> pd.DataFrame:
    if method not in (known := result.scores.method.tolist()):
        raise ValueError(f"{method!r} is not among the methods {known}.")
    return result.predictions[result.predictions.method == method]


def _score_of(predictions: pd.DataFrame, label: Any) -> pd.Series:
    return predictions["score" if "score" in predictions else f"score_{label}"]
