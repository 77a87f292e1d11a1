"""A sweep's score against each parameter that varied."""

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from mammocad.plots.style import CLASSES


def sweep_figure(table: pd.DataFrame, parameters: list[str]) -> Figure | None:
    """One panel a parameter: a dot for each point, and a line through the means.

    The score is balanced accuracy, or else the summary's first column of decimals; with no such
    column there is no figure.
    """
    results = table.drop(columns=["point", "status", "error", *parameters])
    scores = list(results.select_dtypes("float"))
    if not scores:
        return None
    score = "balanced_accuracy" if "balanced_accuracy" in scores else scores[0]
    results = results.dropna(subset=score)
    settings = table.loc[results.index].map(str)
    keys = results.select_dtypes(exclude="number").map(str)
    keys = keys.loc[:, keys.nunique() > 1]
    series = keys.apply(", ".join, axis=1) if keys.shape[1] else pd.Series(score, keys.index)
    varied = [name for name in parameters if settings[name].nunique() > 1] or ["point"]
    count = series.nunique()
    palette = list(CLASSES[:count]) if count <= len(CLASSES) else "husl"

    with matplotlib.rc_context({"text.parse_math": False}):  # users' text stays text
        figure = Figure((3 + 3.5 * len(varied), 4), layout="constrained")
        panels = figure.subplots(1, len(varied), sharey=True, squeeze=False)[0]
        for ax, name in zip(panels, varied, strict=True):
            data = {"x": settings[name], "y": results[score], "hue": series, "palette": palette}
            sns.stripplot(**data, jitter=False, alpha=0.4, legend=False, ax=ax)
            sns.pointplot(**data, errorbar=None, linewidth=1.5, legend=ax is panels[-1], ax=ax)
            ax.set(xlabel=name, ylabel=score.replace("_", " "))
        panels[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        figure.draw_without_rendering()
    return figure
