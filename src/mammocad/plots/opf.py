"""Graphs, forests, densities and decision regions. Labels are class numbers, from 0."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from mammocad.plots.style import BLACK, CLASSES, GREY, RED, WIDTH, axes

Array = NDArray[Any]


def points(
    X: Array,
    y: Array,
    prototypes: ArrayLike = (),
    notes: Sequence[Any] = (),
    faded: ArrayLike = False,
    ax: Axes | None = None,
) -> Axes:
    """Rows in their class's colour, prototypes ringed, and a note beside each."""
    ax = axes(ax, (4.6, 3.6))
    size = 70 if len(X) < 30 else 7
    ax.scatter(
        X[:, 0], X[:, 1], s=size, c=np.where(faded, "#DDDDDD", np.take(CLASSES, y)), zorder=3
    )
    ringed = X[np.asarray(prototypes, int)]
    ax.scatter(
        ringed[:, 0], ringed[:, 1], s=2.6 * size, facecolors="none", edgecolors=BLACK, zorder=4
    )
    halo = [withStroke(linewidth=3, foreground="white")]
    for place, note in zip(X, notes, strict=False):
        ax.annotate(str(note), place, (8, -11), textcoords="offset points", path_effects=halo)
    ax.margins(0.15 if len(notes) else 0.05)
    ax.set(xticks=[], yticks=[], aspect="equal")
    return ax


def graph(X: Array, y: Array, arcs: ArrayLike, ax: Axes | None = None, **marks: Any) -> Axes:
    """``points`` joined by arcs. Given prototypes, arcs between two classes are red."""
    ax, ends = points(X, y, ax=ax, **marks), np.asarray(arcs)
    crossing = (y[ends[:, 0]] != y[ends[:, 1]]) & ("prototypes" in marks)
    width = 1.6 if len(ends) < 30 else 0.6
    ax.add_collection(LineCollection(list(X[ends]), colors=np.where(crossing, RED, GREY), lw=width))
    return ax


def forest(X: Array, y: Array, predecessors: Array, ax: Axes | None = None, **marks: Any) -> Axes:
    """``points`` with an arrow to each row from its conqueror."""
    ax, conquered = points(X, y, ax=ax, **marks), np.flatnonzero(predecessors >= 0)
    for row in conquered:
        start, colour = X[predecessors[row]], CLASSES[y[row]]
        if len(X) < 30:
            arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 5, "shrinkB": 5}
            ax.annotate("", X[row], start, arrowprops=arrow, zorder=2)
        else:
            ax.plot(*np.transpose([start, X[row]]), color=colour, lw=0.8)
    return ax


def new_row(place: ArrayLike, conqueror: ArrayLike, label: int, ax: Axes) -> Axes:
    """Add a new row as a star, with a dashed line to the training row that takes it."""
    ax.plot(*np.transpose([place, conqueror]), "--", color=CLASSES[label])
    across, up = np.asarray(place)
    ax.scatter(across, up, s=260, c=CLASSES[label], marker="*", edgecolors=BLACK, zorder=5)
    return ax


def regions(model: Any, X: Array, y: Array, ax: Axes | None = None) -> Axes:
    """The plane in the colour that a fitted model predicts, under its rows."""
    ax = points(X, y, ax=ax)
    box = (*ax.get_xlim(), *ax.get_ylim())
    across, up = np.meshgrid(np.linspace(*box[:2], 160), np.linspace(*box[2:], 160))
    predicted = model.predict(np.column_stack([across.ravel(), up.ravel()])).reshape(up.shape)
    colours = ListedColormap(list(CLASSES))
    ax.imshow(predicted, colours, vmin=0, vmax=colours.N, alpha=0.3, origin="lower", extent=box)
    return ax


def landscape(
    x: Array, y: Array, densities: Array, predecessors: Array | None = None, ax: Axes | None = None
) -> Axes:
    """Numbered rows of one feature, raised to their densities, with their forest if given."""
    ax, X = axes(ax, (WIDTH, 3)), np.column_stack([x, densities])
    ax.vlines(x, 0, densities, GREY, lw=0.5)
    if predecessors is None:
        points(X, y, ax=ax)
    else:
        roots = np.flatnonzero(predecessors < 0)
        forest(X, y, predecessors, ax, prototypes=roots)
    for row, place in enumerate(X):
        ax.annotate(str(row), place, (0, 10), textcoords="offset points", ha="center")
    ax.margins(y=0.14)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(aspect="auto", yticks=[1, 500, 1000], xlabel="feature", ylabel="density")
    return ax
