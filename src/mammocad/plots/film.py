"""Pictures of Study 2's image steps and features."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from mammocad.imaging.segment import SegmentedFilm, segment_film
from mammocad.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, RED, axes

TISSUES = (BLUE, GREEN, ORANGE)  # darkest class first
_PALETTE = np.rint(255 * np.array([to_rgb(c) for c in ("black", *TISSUES)])).astype(np.uint8)


def plot_film(
    image: NDArray, title: str = "", outline: NDArray | None = None, ax: Axes | None = None
) -> Axes:
    """A picture on the grey scale 0 to 255, or in colour, with a mask's outline if one is given."""
    ax = axes(ax, (4, 4))
    smoothing = "nearest" if len(image) < 200 else "antialiased"  # toys show their pixels
    ax.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation=smoothing)
    if outline is not None:
        ax.contour(outline, [0.5], colors=RED, linewidths=1)
    ax.set_title(title, fontsize="medium")
    ax.set_axis_off()
    return ax


def plot_classes(labels: NDArray, title: str = "", ax: Axes | None = None) -> Axes:
    """Three classes in blue, green and orange from dark to bright; -1 is black."""
    return plot_film(_PALETTE[labels + 1], title, ax=ax)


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


def plot_level_curves(curves: dict[str, NDArray], ylabel: str, ax: Axes | None = None) -> Axes:
    """Up to three named functions of the grey level, such as histograms or mappings."""
    ax = axes(ax)
    for (name, curve), colour in zip(curves.items(), (GREY, BLUE, ORANGE), strict=False):
        ax.plot(curve, color=colour, label=name)
    ax.set(xlabel="grey level", ylabel=ylabel, xlim=(0, 255))
    ax.legend(frameon=False, fontsize="small")
    return ax


def plot_feature_correlations(features: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The rank correlation of every pair of film features, with the families marked off."""
    ax = axes(ax, (6.2, 4.8))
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


def plot_contact_sheet(
    images: Iterable[NDArray], names: Sequence[str], columns: int = 7, ax: Axes | None = None
) -> Axes:
    """Each film with its breast's outline, beside its three classes. Chest walls are on the left.

    ``images`` may be a generator: only thumbnails are kept. Dark greys are lightened to show skin.
    """
    height = 800 // columns
    tiles = [_thumbnails(segment_film(image), height) for image in images]
    width, rows = tiles[0].shape[1], -(-len(tiles) // columns)
    tiles += [np.zeros_like(tiles[0])] * (rows * columns - len(tiles))
    sheet = np.vstack([np.hstack(tiles[row * columns :][:columns]) for row in range(rows)])
    ax = plot_film(sheet, ax=axes(ax, (11, 11 * sheet.shape[0] / sheet.shape[1])))
    for place, name in enumerate(names):
        row, column = divmod(place, columns)
        corner = (column + 1) * width - 3, (row + 1) * height - 4
        ax.text(*corner, name, color="white", fontsize=7, ha="right", parse_math=False)
    return ax


def _thumbnails(found: SegmentedFilm, height: int) -> NDArray[np.uint8]:
    labels = np.full(found.film.shape, -1)
    labels[found.box] = found.labels
    # From the chest wall to a little past the nipple; every film is stretched to the same frame.
    frame = np.s_[:, found.box[1].start : found.box[1].stop + 80]
    size = (height * 2 // 3, height)
    film, mask, classes = (
        cv2.resize(part, size, interpolation=cv2.INTER_AREA)
        for part in (
            found.film[frame],
            found.mask[frame].view(np.uint8),
            _PALETTE[labels[frame] + 1],
        )
    )
    outlined = cv2.cvtColor((255 * (film / 255) ** 0.6).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    cv2.drawContours(outlined, contours, -1, [255 * part for part in to_rgb(RED)])
    return np.hstack([outlined, classes]).astype(np.uint8)
