"""The image steps of Study 2, its 88 features, density and calcifications."""

import os
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import skfuzzy
from harness import Row
from skimage.exposure import equalize_adapthist

from mammocad import film_features, read_image
from mammocad.datasets.mias import film_folder
from mammocad.imaging.breast import breast_mask
from mammocad.imaging.enhance import clahe
from mammocad.imaging.fuzzy import fuzzy_cmeans
from mammocad.imaging.phantoms import breast_phantom
from mammocad.imaging.segment import segment_film
from mammocad.models.calcifications import find_calcifications
from mammocad.models.density import density_features, tissue_map


def one_film():
    if shared := os.environ.get("MAMMOCAD_SHARED"):
        folder = film_folder(Path(shared, "data/mias/all-mias.tar.gz"))
        return "film mdb100", read_image(folder / "mdb100.pgm")
    return "a phantom", breast_phantom(0).image


def fuzzy_row(work, image, mask):
    """The peer has no filter, so it is handed the filtered breast pixels for nothing."""
    pixels = fuzzy_cmeans(image, mask).filtered[mask][None].astype(float)
    return Row(
        work,
        lambda: fuzzy_cmeans(image, mask).centres,
        "scikit-fuzzy",
        # 0.005 is the tolerance of scikit-fuzzy's own examples.
        lambda: np.sort(skfuzzy.cmeans(pixels, 3, 2, 0.005, 1000, seed=0)[0].ravel()),
        lambda ours, theirs: np.allclose(ours, theirs, atol=0.05),
    )


def clahe_row(work, image):
    return Row(
        work,
        lambda: clahe(image, clip_limit=2.56),
        "scikit-image",
        lambda: equalize_adapthist(image, max(len(image) // 8, 32), clip_limit=0.01),
        lambda ours, theirs: np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.99,
    )


def features_row(work, image):
    peer = "one equalize_adapthist"
    return Row(work, lambda: film_features(image), peer, lambda: equalize_adapthist(image))


def rows():
    name, film = one_film()
    found = segment_film(film)
    enhanced, breast = found.enhanced, found.labels >= 0
    yield fuzzy_row(f"Fuzzy c-means, filter included, {name}", enhanced, breast)
    yield features_row(f"88 features of {name}", film)
    yield clahe_row(f"CLAHE, {name}", film)
    yield Row(f"Breast mask, {name}", lambda: breast_mask(film))

    crop = np.ascontiguousarray(found.enhanced[500:628, 100:228])
    yield fuzzy_row("Fuzzy c-means, 128 x 128", crop, np.ones(crop.shape, bool))
    yield clahe_row("CLAHE, 128 x 128", cv2.resize(film, (128, 128), interpolation=cv2.INTER_AREA))

    large = cv2.resize(film * np.uint16(257), (4000, 6000), interpolation=cv2.INTER_CUBIC)
    yield features_row(f"88 features, {name} enlarged to 4,000 x 6,000, 16 bit", large)
    yield Row("Breast mask, 4,000 x 6,000, 16 bit", lambda: breast_mask(large))
    yield Row("CLAHE, 4,000 x 6,000, 16 bit", lambda: clahe(large))
    yield Row("Fuzzy c-means, 4,000 x 6,000, 16 bit", lambda: fuzzy_cmeans(large))
    for work, function in [
        ("Calcifications", find_calcifications),
        ("Tissue map", tissue_map),
        ("Density features", density_features),
    ]:
        yield Row(f"{work}, {name}", partial(function, film, 0.2))
        yield Row(f"{work}, 4,000 x 6,000, 16 bit", partial(function, large, (0.0512, 0.0341)))
    yield Row("A phantom, 1,024 x 1,024", breast_phantom)
