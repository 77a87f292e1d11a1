"""Pictures of Study 2's image steps and features."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from mammocad.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, RED, WIDTH, axes

TISSUES = (BLUE, GREEN, ORANGE)  # darkest class first
_PALETTE = np.rint(255 * np.array([to_rgb(c) for c in ("black", *TISSUES)])).astype(np.uint8)


def plot_film(image: NDArray, outline: NDArray | None = None, ax: Axes | None = None) -> Axes:
    """A picture on the grey scale 0 to 255, or in colour, with a mask's outline if one is given."""
    ax = axes(ax, (4, 4))
    smoothing = "nearest" if len(image) < 200 else "antialiased"  # toys show their pixels
    ax.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation=smoothing)
    if outline is not None:
        ax.contour(outline, [0.5], colors=RED, linewidths=1)
    ax.set_axis_off()
    return ax


def plot_classes(labels: NDArray, ax: Axes | None = None) -> Axes:
    """Three classes in blue, green and orange from dark to bright; -1 is black."""
    return plot_film(_PALETTE[labels + 1], ax=ax)


def plot_memberships(
    pixels: NDArray, centres: NDArray, memberships: NDArray, ax: Axes | None = None
) -> Axes:
    """Each grey level's membership of three classes, over the histogram of ``pixels``."""
    ax = axes(ax)
    counts = np.bincount(pixels.ravel(), minlength=256)
    ax.stairs(counts / counts.max(), np.arange(257) - 0.5, fill=True, color=GREY, alpha=0.35)
    for centre, curve, colour in zip(centres, memberships.T, TISSUES, strict=True):
        ax.plot(curve, color=colour)
        ax.axvline(centre, color=colour, linestyle=":")
    ax.set(xlabel="grey level", ylabel="membership", xlim=(0, 255), ylim=(0, 1.03))
    return ax


def plot_feature_correlations(features: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The rank correlation of every pair of film features, with the families marked off."""
    ax = axes(ax, (WIDTH, 4.6))
    shown = ax.imshow(features.corr("spearman"), cmap="RdBu_r", vmin=-1, vmax=1)
    ax.figure.colorbar(shown, ax=ax, label="rank correlation", shrink=0.7)
    sizes = pd.Series([name.split("_")[0] for name in features]).value_counts(sort=False)
    ends = sizes.cumsum() - 0.5
    ax.set_xticks(ends - sizes / 2, sizes.index)
    ax.set_yticks(ends - sizes / 2, sizes.index)
    for end in ends.iloc[:-1]:
        ax.axhline(end, color=BLACK, linewidth=0.6)
        ax.axvline(end, color=BLACK, linewidth=0.6)
    return ax
