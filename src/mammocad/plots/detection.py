"""Marks on films, and FROC curves."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from mammocad.arrays import Pixels
from mammocad.imaging.standard import PIXEL_MM, Spacing, StandardFilm
from mammocad.plots.style import CLASSES, GREEN, GREY, ORANGE, PURPLE, SKY, axes

MARK, TRUTH = ORANGE, SKY
_SHOWN_PIXELS = 1200


def plot_marks(
    image: Pixels,
    spacing: Spacing,
    marks: pd.DataFrame | None = None,
    masses: pd.DataFrame | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """A film in its true proportions, with ``marks`` as solid and ``masses`` as dashed circles.

    Both tables have ``x``, ``y`` and ``radius`` in the image's pixels; a ``score`` is written.

    Examples
    --------
    >>> marks = pd.DataFrame({"x": [30], "y": [40], "radius": [9], "score": [0.8]})
    >>> len(plot_marks(np.eye(100), 0.5, marks).patches)
    1
    """
    ax = axes(ax, (5, 5))
    across, down = np.broadcast_to(spacing, 2)
    stretch, (height, width) = np.sqrt(down / across), image.shape
    skip = -(-max(height, width) // _SHOWN_PIXELS)
    extent = (-0.5, width - 0.5, height - 0.5, -0.5)
    ax.imshow(image[::skip, ::skip], cmap="gray", extent=extent, aspect=down / across)
    for table, colour, line in ((masses, TRUTH, "--"), (marks, MARK, "-")):
        for spot in [] if table is None else table.to_dict("records"):
            x, y, radius = spot["x"], spot["y"], spot["radius"]
            size = 2 * radius * stretch, 2 * radius / stretch
            ax.add_patch(Ellipse((x, y), *size, fill=False, color=colour, ls=line, lw=1.4))
            if "score" in spot:
                box = {"facecolor": "black", "alpha": 0.6, "pad": 1, "linewidth": 0}
                label = ax.text(x, y - 1.1 * size[1] / 2, f"{spot['score']:.2f}", bbox=box)
                label.set(color=colour, fontsize=10, ha="center", va="bottom", clip_on=True)
    ax.set(xlim=extent[:2], ylim=extent[2:])
    ax.set_title(title, fontsize=10, parse_math=False)
    ax.set_axis_off()
    return ax


def plot_standard_film(
    film: StandardFilm,
    candidates: pd.DataFrame | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """A standard film with the outlines of breast and muscle, and candidates of ``radius`` mm.

    Examples
    --------
    >>> film = StandardFilm(np.eye(9), np.eye(9) > 0, np.eye(9) < 0, (0, 0), (1, 1))
    >>> plot_standard_film(film, title="A film").get_title()
    'A film'
    """
    if candidates is not None:
        candidates = candidates.assign(radius=candidates["radius"] / PIXEL_MM)
    ax = plot_marks(film.pixels, PIXEL_MM, candidates, title=title, ax=ax)
    for mask, colour in ((film.breast, GREEN), (film.pectoral, PURPLE)):
        ax.contour(mask, [0.5], colors=colour, linewidths=1.2)
    return ax


def plot_froc(curves: Mapping[str, pd.DataFrame], title: str = "", ax: Axes | None = None) -> Axes:
    """Named results of ``froc_curve``, from 0.05 to 5 false marks a film.

    Examples
    --------
    >>> curve = pd.DataFrame({"false_marks": [0, 1, 4], "sensitivity": [0.2, 0.7, 0.9]})
    >>> plot_froc({"ours": curve}).get_xscale()
    'log'
    """
    ax = axes(ax)
    for index, (name, curve) in enumerate(curves.items()):
        rate, colour = curve["false_marks"].clip(lower=0.01), CLASSES[index % len(CLASSES)]
        ax.step(rate, curve["sensitivity"], where="post", color=colour, label=name)
    ax.set(xscale="log", xlim=(0.05, 5), ylim=(0, 1), title=title)
    ax.set(xlabel="False marks per film", ylabel="Share of masses found")
    ticks = [0.1, 0.25, 0.5, 1, 2, 4]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.minorticks_off()
    ax.grid(color=GREY, alpha=0.25)
    ax.legend(loc="lower right")
    return ax


def plot_arrows(
    image: Pixels, along_x: Pixels, along_y: Pixels, title: str = "", ax: Axes | None = None
) -> Axes:
    """A small image under the arrows of a vector field, scaled so that the longest just fit.

    Examples
    --------
    >>> len(plot_arrows(np.eye(20), *np.gradient(np.eye(20))).collections)
    1
    """
    ax = plot_marks(image, 1.0, title=title, ax=ax)
    rows, columns = np.indices(image.shape)[:, 2::5, 2::5]
    arrows = along_x[rows, columns], along_y[rows, columns]
    scale = np.hypot(*arrows).max() / 5
    ax.quiver(columns, rows, *arrows, color=MARK, angles="xy", scale_units="xy", scale=scale)
    return ax
