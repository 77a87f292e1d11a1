"""One colour per thing, everywhere (Okabe and Ito's colour-blind safe palette)."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#8C8C8C", "#222222"

NORMAL, ABNORMAL = BLUE, ORANGE
LABELS = {"normal": NORMAL, "abnormal": ABNORMAL, "mass": ABNORMAL}
CLASSES = (NORMAL, ABNORMAL, GREEN, PURPLE, SKY, RED, GREY)
PUBLISHED, SHORTCUT, HONEST = GREY, RED, GREEN
OURS, PEER = GREEN, GREY
KERNELS = {"linear": BLUE, "rbf": ORANGE, "quadratic": GREEN, "polynomial": PURPLE, "mlp": SKY}

WIDTH = 6  # inches: at this width, 10-point text can still be read on a phone


def axes(ax: Axes | None, size: tuple[float, float] = (WIDTH, 4)) -> Axes:
    """The given axes, or those of a new figure."""
    return ax if ax is not None else plt.subplots(figsize=size, layout="constrained")[1]


def panels(
    titles: Iterable[str] | int, columns: int = 3, height: float | None = None, **options: Any
) -> list[Axes]:
    """A new figure's axes, one for each title, in rows of at most ``columns``.

    The figure is narrow enough to read on a phone. Each row is ``height`` inches high, or about
    square. ``options``, such as ``sharey=True``, go to ``plt.subplots``.

    Examples
    --------
    >>> [ax.get_title() for ax in panels(["before", "after"])]
    ['before', 'after']
    """
    names = [""] * titles if isinstance(titles, int) else list(titles)
    columns = min(columns, len(names))
    rows = -(-len(names) // columns)
    size = WIDTH, rows * (height or WIDTH / max(columns, 2) + 0.2)
    _, grid = plt.subplots(
        rows, columns, figsize=size, layout="constrained", squeeze=False, **options
    )
    for ax, name in zip(grid.flat, names, strict=False):
        ax.set_title(name, fontsize="medium", parse_math=not name)  # a user's "$" is no formula
    for spare in grid.flat[len(names) :]:
        spare.remove()
    return list(grid.flat[: len(names)])
