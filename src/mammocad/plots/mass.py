"""Pictures of spots, their outlines and their lines."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from mammocad.features.mass.lines import SCALES_MM, find_lines, zone_distances
from mammocad.features.mass.outline import COS, SIN, Spot
from mammocad.imaging.sampling import directions
from mammocad.plots.style import ABNORMAL, NORMAL, SKY, axes

_VIEW, _HALF = 2.5, 100  # radii and pixels to each side


def plot_spot(spot: Spot, outline: bool = True, ax: Axes | None = None) -> Axes:
    """The tissue around a spot, with the given circle (dotted) and the outline that was found."""
    ax, reach = axes(ax, (3, 3)), _VIEW * spot.radius
    patch = spot.patch(reach / _HALF, _HALF)
    low, high = np.percentile(patch[40:-40, 40:-40], [2, 100])
    ax.imshow(patch, cmap="gray", vmin=low, vmax=high, extent=(-reach, reach, reach, -reach))
    if outline:
        ax.add_patch(Circle((0, 0), spot.radius, fill=False, color=SKY, linestyle=":"))
        distances = spot.outline[:, None] * spot.radius
        ax.fill(distances * COS, distances * SIN, fill=False, color=ABNORMAL)
    ax.set(xticks=[], yticks=[], xlabel=f"{2 * reach:.0f} mm")
    return ax


def plot_unrolled(spot: Spot, ax: Axes | None = None) -> Axes:
    """Brightness by angle and distance, in which the outline is a path from left to right."""
    ax = axes(ax, (4, 2.5))
    ax.imshow(spot.rays.T, cmap="gray", origin="lower", aspect="auto", extent=(0, 360, 0, 2))
    angles = (np.arange(len(spot.outline)) + 0.5) * 360 / len(spot.outline)
    ax.plot(angles, spot.outline, color=ABNORMAL)
    ax.set(xlabel="Angle (degrees)", ylabel="Distance (radii)", xticks=range(0, 361, 90))
    return ax


def plot_ridges(spot: Spot, ax: Axes | None = None) -> Axes:
    """Samples on fine bright lines: orange where the line is radial, blue where it circles."""
    ax = plot_spot(spot, outline=False, ax=ax)
    distances = zone_distances(spot)
    lines = find_lines(spot, distances, SCALES_MM["fine"])
    cos, sin = directions(len(distances))
    for sign, colour in ((-1, NORMAL), (1, ABNORMAL)):
        shown = (lines.ridge > 0.7) & (sign * lines.radial > 0.5)
        ax.scatter((distances * cos)[shown], (distances * sin)[shown], 3, colour, linewidths=0)
    return ax
