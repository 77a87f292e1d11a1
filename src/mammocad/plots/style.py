"""One colour per thing, everywhere (Okabe and Ito's colour-blind safe palette)."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#8C8C8C", "#222222"

NORMAL, ABNORMAL = BLUE, ORANGE
CLASSES = (NORMAL, ABNORMAL, GREEN, PURPLE, SKY, RED, GREY)
PUBLISHED, SHORTCUT, HONEST = GREY, RED, GREEN
OURS, PEER = GREEN, GREY
KERNELS = {"linear": BLUE, "rbf": ORANGE, "quadratic": GREEN, "polynomial": PURPLE, "mlp": SKY}


def axes(ax: Axes | None, size: tuple[float, float] = (6, 4)) -> Axes:
    """The given axes, or those of a new figure."""
    return ax if ax is not None else plt.subplots(figsize=size, layout="constrained")[1]
