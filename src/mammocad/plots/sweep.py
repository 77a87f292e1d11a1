"""A sweep's score against each parameter that varied."""

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from mammocad.plots.style import CLASSES


def sweep_figure(table: pd.DataFrame, parameters: list[str]) -> Figure | None:
    """One panel a parameter: a dot for each point, and a line through the means.

    The score is balanced accuracy, or else the summary's first column of decimals; with no such
    column there is no figure. The summary's last text column gives the colours, and any others
    the rows of panels.
    """
    results = table.drop(columns=["point", "status", "error", *parameters])
    scores = list(results.select_dtypes("float"))
    if not scores:
        return None
    score = "balanced_accuracy" if "balanced_accuracy" in scores else scores[0]
    results = results.dropna(subset=score)
    settings = table.loc[results.index].map(str)
    varied = [name for name in parameters if settings[name].nunique() > 1] or ["point"]
    keys = results.select_dtypes(exclude="number").map(str)
    keys = keys.loc[:, keys.nunique() > 1]
    series = keys.iloc[:, -1] if keys.shape[1] else pd.Series(score, keys.index)
    titles = pd.Series([", ".join(row) for row in keys.iloc[:, :-1].to_numpy()], keys.index)
    colours = sns.color_palette(
        CLASSES if series.nunique() <= len(CLASSES) else "husl", series.nunique()
    )
    palette = dict(zip(series.unique(), colours, strict=True))

    with matplotlib.rc_context({"text.parse_math": False}):  # users' text stays text
        figure = Figure((3 + 3.5 * len(varied), 1 + 2.6 * titles.nunique()), layout="constrained")
        rows = figure.subplots(titles.nunique(), len(varied), sharey=True, squeeze=False)
        for panels, (title, scores_here) in zip(
            rows, results[score].groupby(titles, sort=False), strict=True
        ):
            here = scores_here.index
            for ax, name in zip(panels, varied, strict=True):
                data = {"x": settings[name][here], "y": scores_here, "hue": series[here]}
                sns.stripplot(**data, palette=palette, jitter=False, alpha=0.4, legend=False, ax=ax)
                sns.pointplot(
                    **data,
                    palette=palette,
                    errorbar=None,
                    linewidth=1.5,
                    legend=ax is panels[-1],
                    ax=ax,
                )
                ax.set(xlabel=name, ylabel=score.replace("_", " "), title=title)
            panels[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        figure.draw_without_rendering()
    return figure
