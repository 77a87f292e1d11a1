"""The tiny bright specks of a film, and the numbers that tell calcium from dust, grain and fibres.

All lengths here are in pixels of ``PIXEL_MM``, unless a name says otherwise.
"""

import cv2
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates

from mammocad.arrays import Pixels
from mammocad.imaging.grey import as_picture
from mammocad.imaging.sampling import blur, directions
from mammocad.imaging.standard import Spacing, StandardFilm, skin_distance, standard_film

PIXEL_MM = 0.2
COARSEST_MM = 0.25
RINGS = {"near": 2.0, "middle": 3.5, "far": 5.5}
_LEAST_CONTRAST = 2  # times the local noise
_MARGIN_MM = 2


def speck_table(
    image: ArrayLike, spacing: Spacing, film: StandardFilm | None = None
) -> pd.DataFrame:
    """Each local maximum of the breast that stands above the noise around it.

    ``film`` is ``standard_film(image, spacing)``, if that is at hand.

    Returns
    -------
    DataFrame
        ``x`` and ``y`` in the image's pixels, then the features of ``docs/calcifications.md``.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> image = breast_phantom(seed=0).image
    >>> image[600:602, 300:302] += 40
    >>> specks = speck_table(image, 0.2)
    >>> specks.loc[specks.contrast.idxmax(), ["x", "y"]].between([300, 600], [301, 601]).all()
    np.True_
    """
    picture = as_picture(image)
    film = film or standard_film(picture, spacing)
    pixel = np.broadcast_to(np.asarray(spacing, float), 2)
    if pixel.max() > COARSEST_MM:
        raise ValueError(
            f"Pixels of {pixel.max():.2g} mm are too coarse to show calcifications, which need "
            f"{COARSEST_MM} mm or finer. Use the image at its full resolution, or check `spacing=`."
        )
    pixels, (across, down) = _breast_pixels(picture, pixel, film)
    # The film's coarser maps, read at this picture's rows and columns.
    columns = np.rint((across - film.origin[0]) / film.step[0]).astype(int)
    rows = np.rint((down - film.origin[1]) / film.step[1]).astype(int)
    rows, columns = rows.clip(0, len(film.breast) - 1), columns.clip(0, film.breast.shape[1] - 1)
    depth = skin_distance(np.pad(film.breast, 1))[1:-1, 1:-1][rows][:, columns]
    inside = depth > _MARGIN_MM

    fine = blur(pixels, 0.6)
    contrast = fine - blur(pixels, 2.2)
    activity = np.abs(contrast)
    typical = max(activity[inside].mean(), 1e-6)
    # Averaged twice, the second time with the peaks cut off, so that a cluster hides itself less.
    noise = cv2.blur(np.minimum(activity, 2.5 * cv2.blur(activity, (31, 31))), (31, 31))
    noise += 0.2 * typical
    is_peak = contrast >= cv2.dilate(contrast, np.ones((5, 5), np.uint8))
    y, x = at = np.nonzero(is_peak & (contrast > _LEAST_CONTRAST * noise) & inside)

    heights = {
        "contrast": contrast[at],
        "sharpness": pixels[at] - fine[at],
        "grain": cv2.blur(np.abs(pixels - fine), (21, 21))[at],
        "clutter": cv2.blur(activity, (11, 11))[at],
    }
    for name, radius in RINGS.items():
        smooth = blur(pixels, 1.1) if name == "far" else fine
        drop = smooth[at][:, None] - _ring(smooth, x, y, radius)
        heights[f"{name}_mean"], heights[f"{name}_least"] = drop.mean(axis=1), drop.min(axis=1)
        # A fibre or a vessel runs on through both sides of the ring.
        heights[f"{name}_line"] = (drop[:, :8] + drop[:, 8:]).min(axis=1) / 2
        heights[f"{name}_spread"] = drop.std(axis=1)
    fat, dense = np.percentile(
        pixels[::3, ::3][depth[::3, ::3] >= min(5, depth.max() / 2)], [5, 99]
    )
    span = max(dense - fat, 1e-6)
    return pd.DataFrame(
        {
            "x": across[x],
            "y": down[y],
            **{name: np.arcsinh(height / noise[at] / 2) for name, height in heights.items()},
            "noise": np.log(noise[at] / typical),
            "strength": np.log(contrast[at] / span),
            "level": ((cv2.blur(pixels, (31, 31))[at] - fat) / span).clip(-0.5, 0.5),
            "depth": np.log(depth[at].clip(max=15)),
            "muscle": film.pectoral[rows[y], columns[x]].astype(float),
        }
    )


def _breast_pixels(
    picture: Pixels, pixel: Pixels, film: StandardFilm
) -> tuple[Pixels, list[Pixels]]:
    """The breast's box at ``PIXEL_MM``, and where its columns and rows lie in the picture."""
    height, width = film.breast.shape
    ends = np.rint(np.sort(film.original([0, width - 1], [0, height - 1]))).astype(int).clip(0)
    box: Pixels = picture[ends[1, 0] : ends[1, 1] + 1, ends[0, 0] : ends[0, 1] + 1].astype(
        np.float32
    )
    old = np.array(box.shape[::-1])
    new = np.rint(old * pixel / PIXEL_MM).astype(int)
    box = cv2.resize(box, np.minimum(new, old).tolist(), interpolation=cv2.INTER_AREA)
    box = cv2.resize(box, new.tolist(), interpolation=cv2.INTER_CUBIC)
    places = [ends[i, 0] + (np.arange(new[i]) + 0.5) * old[i] / new[i] - 0.5 for i in (0, 1)]
    return (box - box.min()) / (np.ptp(box) or 1), places


def _ring(pixels: Pixels, x: Pixels, y: Pixels, radius: float) -> Pixels:
    """Sixteen values round each point."""
    cos, sin = directions(16)
    places = [y[:, None] + radius * sin.T, x[:, None] + radius * cos.T]
    return map_coordinates(pixels, places, order=1, mode="nearest")
