"""Mass descriptors. No library computes them, so the yardstick is one step of the usual way."""

from functools import partial

import numpy as np
from harness import Row
from skimage.filters import sato

from mammocad import mass_feature_table, mass_features
from mammocad.imaging.decoys import place_decoys
from mammocad.imaging.phantoms import breast_phantom


def spots(phantom, count):
    rng = np.random.default_rng(count)
    y, x = rng.choice(np.argwhere(phantom.breast), count).T
    return x, y, rng.uniform(3, 12, count)


def rows():
    phantom = breast_phantom(5)
    x, y = phantom.masses.loc[0, ["x", "y"]]
    roi = np.pad(phantom.image, 90, "reflect")[y : y + 181, x : x + 181]
    yield Row(
        "50 mass descriptors, one 8 mm spot of a phantom",
        partial(mass_features, phantom.image, x, y, 8, phantom.spacing),
        "scikit-image's ridge filter alone, 3 scales, on its ROI",
        partial(sato, roi, sigmas=[1.5, 3, 6], black_ridges=False),
    )
    for count in (60, 600):
        yield Row(
            f"50 mass descriptors, {count} spots of a phantom",
            partial(mass_feature_table, phantom.image, *spots(phantom, count), phantom.spacing),
        )
    for size in (1024, 4900):
        film = breast_phantom(5, size)
        mass, sides = (*film.masses.loc[0, ["x", "y"]], 8), (film.spacing, film.spacing)
        where = f"a phantom of {size:,} x {size:,}"
        if size > 1024:
            yield Row(
                f"50 mass descriptors, one spot of {where}",
                partial(mass_features, film.image, *mass, sides),
            )
        yield Row(f"Control spots, {where}", partial(place_decoys, film.image, [mass], sides))
