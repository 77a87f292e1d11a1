"""Study 2's 88 features of a whole film: our reconstruction, as the paper does not list them."""

import cv2
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mammocad.features.film.filters import GABOR_FEATURES, WAVELET_FEATURES, gabor, wavelet
from mammocad.features.film.regions import (
    HISTOGRAM_FEATURES,
    SHAPE_FEATURES,
    TEXTURE_FEATURES,
    histogram,
    shape,
    texture,
)
from mammocad.imaging.segment import segment_film

MARGIN = 16  # pixels along the outline, whose step would swamp any texture

# A name begins with its family.
FILM_FEATURES = (
    *HISTOGRAM_FEATURES,
    *SHAPE_FEATURES,
    *TEXTURE_FEATURES,
    *WAVELET_FEATURES,
    *GABOR_FEATURES,
)


def film_features(
    image: ArrayLike, *, clip_limit: float = 2.0, tiles: int = 8, fuzzifier: float = 2.0
) -> pd.Series:
    """Histogram, shape, texture, wavelet and Gabor features of a whole mammogram.

    They describe the enhanced breast and its brightest class, the region, at 1,024
    pixels on the film's longer side. A film and its mirror image give the same values, and all are
    finite. ``docs/film-features.md`` defines each.

    Parameters
    ----------
    image : 2-D array
        A whole mammogram with tissue bright: uint8, uint16, or floats from 0 to 1.
    clip_limit, tiles, fuzzifier
        See `mammocad.imaging.segment.segment_film`.

    Returns
    -------
    Series
        88 values, named as in ``FILM_FEATURES``.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> features = film_features(breast_phantom(seed=0, size=256).image)
    >>> len(features), features.index[0]
    (88, 'histogram_breast_mean')
    """
    found = segment_film(image, clip_limit=clip_limit, tiles=tiles, fuzzifier=fuzzifier)
    enhanced, breast, region = found.enhanced, found.labels >= 0, found.labels == 2
    square = np.ones((2 * MARGIN + 1, 2 * MARGIN + 1), np.uint8)
    interior = cv2.erode(breast.view(np.uint8), square, borderValue=0).view(bool)
    values = [
        *histogram(enhanced, breast),
        *histogram(enhanced, region),
        *shape(region, breast),
        *texture(enhanced, interior),
        *texture(enhanced, region & interior),
        *wavelet(enhanced, interior),
        *gabor(enhanced, breast, interior),
    ]
    return pd.Series(values, FILM_FEATURES, dtype=float)
