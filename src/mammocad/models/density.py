"""Breast density: a map of the tissues, and a rating like a radiologist's."""

from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from mammocad.arrays import Pixels
from mammocad.features.tissue import Breast, halved, pixel_table
from mammocad.imaging.breast import filled, has_skin_line
from mammocad.imaging.check import one_breast
from mammocad.imaging.grey import as_picture, largest_piece
from mammocad.imaging.pectoral import pectoral_mask
from mammocad.imaging.sampling import blur
from mammocad.imaging.standard import PIXEL_MM, Spacing, StandardFilm, skin_distance, standard_film
from mammocad.io.shipped import shipped_arrays
from mammocad.models.detector_networks import log_odds

BACKGROUND, FAT, DENSE, MUSCLE = range(4)
COARSEST_MM = 1.5
_SKIN_MM = 4


class Prepared(NamedTuple):
    """All that is measured before any model is applied."""

    film: StandardFilm
    height: Pixels  # smoothed: 0 for the background, 1 for the brightest tissue
    coarse: Breast
    shape: tuple[int, ...]


def tissue_map(image: ArrayLike, spacing: Spacing) -> NDArray[np.uint8]:
    """Divide a mammogram into background (0), fat (1), dense tissue (2) and pectoral muscle (3).

    Parameters
    ----------
    image : 2-D array
        A whole mammogram, scanned or digital, upright, on any grey scale.
    spacing : float or (float, float)
        The size of a pixel in mm, or its width and height. Over 1.5 mm is refused.

    Returns
    -------
    ndarray of uint8
        Of the image's shape. ``docs/density.md`` gives the method and its accuracy.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> phantom = breast_phantom(seed=0, size=512)
    >>> tissues = tissue_map(phantom.image, phantom.spacing)
    >>> tissues.shape, np.unique(tissues).tolist()
    ((512, 512), [0, 1, 2, 3])
    """
    prepared = prepare(image, spacing)
    tissues = label_tissues(shipped_arrays("tissue"), prepared, rated(pixel_table(prepared.coarse)))
    return to_image(tissues, prepared)


def density_features(image: ArrayLike, spacing: Spacing) -> pd.Series:
    """Percent density, areas, an estimate of the BI-RADS rating, and the texture behind it.

    The parameters are those of `tissue_map`. ``docs/density.md`` defines each feature.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> density_features(breast_phantom(seed=0, size=512).image, 0.4).index[:4].tolist()
    ['percent_density', 'dense_area_cm2', 'breast_area_cm2', 'density_rating']
    """
    prepared = prepare(image, spacing)
    table = rated(pixel_table(prepared.coarse))
    tissues = label_tissues(shipped_arrays("tissue"), prepared, table)
    _, fat, dense, _ = np.bincount(tissues.ravel(), minlength=4) * PIXEL_MM**2 / 100
    values = {
        "percent_density": 100 * dense / (fat + dense),
        "dense_area_cm2": dense,
        "breast_area_cm2": fat + dense,
        "density_rating": table["rating"][0],
    }
    texture = table.filter(regex="^whole_(fine|medium|coarse|excess|median)").iloc[0]
    values |= {name.replace("whole", "tissue"): value for name, value in texture.items()}
    return pd.Series(values, dtype=float)


def prepare(image: ArrayLike, spacing: Spacing) -> Prepared:
    """Check the image, bring it to the standard form, and find the muscle."""
    picture, _ = one_breast(as_picture(image), spacing)
    film = standard_film(picture, spacing)
    if (pixel := float(np.max(spacing))) > COARSEST_MM:
        raise ValueError(
            f"Pixels of {pixel:.2g} mm are too coarse to show the texture of tissue, which needs "
            f"{COARSEST_MM} mm or finer. Use a larger copy of the image, or check `spacing=`."
        )
    outside = film.pixels[~film.breast]
    height = film.pixels - (np.median(outside) if outside.size else film.pixels.min())
    height /= max(np.percentile(height[film.breast], 98), 1e-6)
    # In the logarithm, the muscle's edge is as clear in the dim armpit as lower down.
    film = film._replace(
        pectoral=pectoral_mask(np.log(height.clip(0) + 0.2), film.breast, PIXEL_MM)
    )
    coarse = halved(film, has_skin_line(picture), pixel)
    return Prepared(film, blur(height, 2.5), coarse, picture.shape)


def rated(table: pd.DataFrame) -> pd.DataFrame:
    """A `pixel_table` with the film's ``rating``: the mean of a network's answer for its pixels."""
    return table.assign(rating=log_odds(shipped_arrays("rating"), table).mean())


def label_tissues(model: dict[str, Any], prepared: Prepared, table: pd.DataFrame) -> Pixels:
    """The tissue of each pixel of the standard film."""
    film, coarse = prepared.film, prepared.coarse
    chance = np.zeros(coarse.pixels.shape, np.float32)
    chance[coarse.breast & ~coarse.muscle] = expit(log_odds(model, table))
    chance = blur(chance, 2)
    # Of the regions made of the likeliest pixels, take that with the highest expected Dice.
    ranked = np.sort(chance, axis=None)[::-1]
    least = ranked[(ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())).argmax()]
    dense = cv2.resize(chance, film.breast.shape[::-1]) > max(least, 0.1)
    tissues = outlines(prepared, model["skin_level"], model["muscle_margin"])
    if coarse.digital:  # its bright skin is no gland
        dense &= skin_distance(film.breast) > _SKIN_MM
    tissues[dense & (tissues == FAT)] = DENSE
    return tissues


def outlines(prepared: Prepared, skin_level: float, muscle_margin: float) -> Pixels:
    """Background, fat and muscle, moved to where readers draw them.

    On film they leave out what is dimmer than ``skin_level``, and they draw the muscle
    ``muscle_margin`` mm beyond its steepest edge.
    """
    breast = prepared.film.breast
    if not prepared.coarse.digital:
        breast = filled(largest_piece(breast & (prepared.height > skin_level)))
    from_muscle = cv2.distanceTransform((~prepared.film.pectoral).view(np.uint8), cv2.DIST_L2, 5)
    return np.where(from_muscle <= muscle_margin / PIXEL_MM, MUSCLE, FAT).astype(np.uint8) * breast


def to_image(tissues: Pixels, prepared: Prepared) -> NDArray[np.uint8]:
    """From the standard film's pixels back to the image's."""
    # The standard film lacks three columns at the chest wall; all round it lies background.
    padded = np.pad(np.pad(tissues, ((0, 0), (3, 0)), "edge"), 1)
    film = prepared.film
    rows = np.rint((np.arange(prepared.shape[0]) - film.origin[1]) / film.step[1]).astype(int) + 1
    columns = np.rint((np.arange(prepared.shape[1]) - film.origin[0]) / film.step[0]).astype(int)
    return padded.take(columns + 4, axis=1, mode="clip").take(rows, axis=0, mode="clip")
