"""Pictures of spots, their outlines and lines, and of the scores they lead to."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from mammocad.features.mass.lines import SCALES_MM, find_lines, zone_distances
from mammocad.features.mass.outline import COS, SIN, Spot
from mammocad.imaging.sampling import directions
from mammocad.plots.evaluation import name_rows
from mammocad.plots.style import ABNORMAL, CLASSES, GREY, NORMAL, SKY, axes

_VIEW, _HALF = 2.5, 100  # radii and pixels to each side


def plot_spot(spot: Spot, title: str = "", outline: bool = True, ax: Axes | None = None) -> Axes:
    """The tissue around a spot, with the given circle (dotted) and the outline that was found."""
    ax, reach = axes(ax, (3, 3)), _VIEW * spot.radius
    patch = spot.patch(reach / _HALF, _HALF)
    low, high = np.percentile(patch[40:-40, 40:-40], [2, 100])
    ax.imshow(patch, cmap="gray", vmin=low, vmax=high, extent=(-reach, reach, reach, -reach))
    if outline:
        ax.add_patch(Circle((0, 0), spot.radius, fill=False, color=SKY, linestyle=":"))
        distances = spot.outline[:, None] * spot.radius
        ax.fill(distances * COS, distances * SIN, fill=False, color=ABNORMAL)
    ax.set_title(title, fontsize="medium", parse_math=False)
    ax.set(xticks=[], yticks=[], xlabel=f"{2 * reach:.0f} mm")
    return ax


def plot_gradients(spot: Spot, title: str = "", ax: Axes | None = None) -> Axes:
    """Arrows that point uphill, all of one length."""
    ax = plot_spot(spot, title, outline=False, ax=ax)
    step, half = spot.radius / 4, 8
    down, across = np.gradient(spot.patch(step, half))
    places, size = np.arange(-half, half + 1) * step, np.hypot(down, across) + 1e-9
    ax.quiver(places, places, across / size, down / size, angles="xy", pivot="mid", color=ABNORMAL)
    return ax


def plot_unrolled(spot: Spot, title: str = "", ax: Axes | None = None) -> Axes:
    """Brightness by angle and distance, in which the outline is a path from left to right."""
    ax = axes(ax, (4, 2.5))
    ax.imshow(spot.rays.T, cmap="gray", origin="lower", aspect="auto", extent=(0, 360, 0, 2))
    angles = (np.arange(len(spot.outline)) + 0.5) * 360 / len(spot.outline)
    ax.plot(angles, spot.outline, color=ABNORMAL)
    ax.set(xlabel="Angle (degrees)", ylabel="Distance (radii)", xticks=range(0, 361, 90))
    ax.set_title(title, fontsize="medium", parse_math=False)
    return ax


def plot_ridges(spot: Spot, title: str = "", ax: Axes | None = None) -> Axes:
    """Samples on fine bright lines: orange where the line is radial, blue where it circles."""
    ax = plot_spot(spot, title, outline=False, ax=ax)
    distances = zone_distances(spot)
    lines = find_lines(spot, distances, SCALES_MM["fine"])
    cos, sin = directions(len(distances))
    for sign, colour in ((-1, NORMAL), (1, ABNORMAL)):
        shown = (lines.ridge > 0.7) & (sign * lines.radial > 0.5)
        ax.scatter((distances * cos)[shown], (distances * sin)[shown], 3, colour, linewidths=0)
    return ax


def plot_intervals(scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """One task's rows of ``method``, ``value``, ``low`` and ``high``, beside chance."""
    ax = axes(ax, (6, 1.2 + 0.3 * len(scores)))
    rows = np.arange(len(scores))
    ax.hlines(rows, scores["low"], scores["high"], color=CLASSES[2], linewidth=2)
    ax.plot(scores["value"], rows, "o", color=CLASSES[2])
    ax.axvline(0.5, color=GREY, linestyle=":")
    name_rows(ax, scores["method"])
    ax.set(xlim=(0.25, 1), xlabel=f"{scores['measure'].iloc[0]}, 95% interval")
    ax.set_title(scores["task"].iloc[0], fontsize="medium")
    return ax


def plot_bars(
    names: Sequence[str], series: Mapping[str, ArrayLike], label: str, ax: Axes | None = None
) -> Axes:
    """A group of bars for each name, one for each series."""
    ax, height = axes(ax, (8, 1 + 0.4 * len(names))), 0.8 / len(series)
    for place, (name, values) in enumerate(series.items()):
        rows = np.arange(len(names)) - 0.4 + (place + 0.5) * height
        ax.barh(rows, values, height, color=CLASSES[2 + place], label=name)
    name_rows(ax, names)
    ax.set_xlabel(label)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
