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
from mammocad.plots.style import BLACK, BLUE, GREEN, GREY, HONEST, ORANGE, PURPLE, RED, SKY, axes

_LINES = [
    (colour, dashes)
    for dashes in ("-", "--", "-.")
    for colour in (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, BLACK)
]


def plot_scores(
    result: Evaluation, measure: str = "balanced_accuracy", ax: Axes | None = None
) -> Axes:
    """Each method's score and 95% interval, beside the majority class."""
    table = result.scores.set_index("method")
    baseline = table.loc[BASELINE, checked_measure(measure)]
    table = table.drop(BASELINE)
    ax = axes(ax, (6, 1.2 + 0.35 * len(table)))
    rows = np.arange(len(table))
    ax.hlines(rows, table[f"{measure}_low"], table[f"{measure}_high"], color=HONEST, linewidth=2)
    ax.plot(table[measure], rows, "o", color=HONEST)
    ax.axvline(baseline, color=GREY, linestyle=":")
    name_rows(ax, table.index)
    ax.set_xlabel(f"{measure_title(measure)}, 95% interval (dotted: majority class)")
    return ax


def plot_splits(
    result: Evaluation, measure: str = "balanced_accuracy", ax: Axes | None = None
) -> Axes:
    """Each method's score on each split, and their mean."""
    by_method = dict(list(result.splits.groupby("method", sort=False)[checked_measure(measure)]))
    baseline = by_method.pop(BASELINE).mean()
    ax = axes(ax, (6, 1.2 + 0.45 * len(by_method)))
    for row, scores in enumerate(by_method.values()):
        offsets = np.linspace(-0.25, 0.25, len(scores))
        ax.plot(scores, row + offsets, "o", color=HONEST, alpha=0.5, markersize=4)
        ax.vlines(scores.mean(), row - 0.35, row + 0.35, color=BLACK)
    ax.axvline(baseline, color=GREY, linestyle=":")
    name_rows(ax, by_method)
    ax.set_xlabel(f"{measure_title(measure)} of each split (dotted: majority class)")
    return ax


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
    for text in ax.legend(lines, names, loc="lower right", fontsize="small").get_texts():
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
    ax = axes(ax, (min(3 + 0.5 * n, 9),) * 2)
    ax.imshow(shares, cmap="Greens", vmin=0, vmax=1)
    if n <= 15:  # beyond that the numbers no longer fit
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
    ax = axes(ax, (6, 1.2 + 0.25 * len(table)))
    ax.barh(range(len(table)), table.share, color=HONEST)
    name_rows(ax, table.feature)
    ax.set(xlim=(0, 1), xlabel="Share of splits that chose it")
    ax.set_title(method, parse_math=False)
    return ax


def plot_permutations(test: Permutations, ax: Axes | None = None) -> Axes:
    """The real score among those with swapped labels."""
    ax = axes(ax, (6, 3))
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


def _short(name: Any, limit: int = 48) -> str:
    text = str(name)
    return text if len(text) <= limit else f"{text[: limit - 12]}…{text[-11:]}"


def _predictions(result: Evaluation, method: str) -> pd.DataFrame:
    if method not in (known := result.scores.method.tolist()):
        raise ValueError(f"{method!r} is not among the methods {known}.")
    return result.predictions[result.predictions.method == method]


def _score_of(predictions: pd.DataFrame, label: Any) -> pd.Series:
    return predictions["score" if "score" in predictions else f"score_{label}"]
