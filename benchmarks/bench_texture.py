"""Haralick features beside mahotas and flash-radiomics, and the overlap filter beside an F-test."""

import os
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import mahotas.features
import numpy as np
from harness import Row
from scipy.ndimage import gaussian_filter
from sklearn.feature_selection import SelectKBest

from mammocad import GaussianOverlapSelector, haralick, read_image
from mammocad.datasets.mias import film_folder
from mammocad.imaging.phantoms import breast_phantom


def tissue(side, levels):
    """Smooth noise that spans all the levels."""
    smooth = gaussian_filter(np.random.default_rng(side).normal(size=(side, side)), 2)
    grey = np.interp(smooth, (smooth.min(), smooth.max()), (0, levels - 1))
    return grey.astype(np.uint8 if levels <= 256 else np.uint16)


def haralick_row(work, image, levels):
    return Row(
        f"13 Haralick features, {work}",
        partial(haralick, image, levels, (0, levels - 1)),
        "mahotas",
        partial(mahotas.features.haralick, image, return_mean=True, use_x_minus_y_variance=True),
        partial(np.allclose, rtol=1e-8, atol=1e-8),
    )


def flash_row(side):
    """Its co-occurrence class alone, for its extractor also writes a file for every ROI."""
    from flash_radiomics import RadiomicsGLCM

    image = tissue(side, 256)
    same = {
        "contrast": "Contrast",
        "angular_second_moment": "JointEnergy",
        "entropy": "JointEntropy",
    }
    others = "Correlation SumSquares Idm SumAverage SumEntropy DifferenceVariance DifferenceEntropy"

    def peer():
        glcm = RadiomicsGLCM(image, np.ones_like(image), binWidth=1, backend="cpu")
        for name in [*same.values(), *others.split(), "Imc1", "Imc2", "ClusterTendency"]:
            glcm.enableFeatureByName(name)
        return glcm.execute()

    return Row(
        f"13 Haralick features, {side} x {side}, 8 bit, beside a radiomics library",
        partial(haralick, image),
        "flash-radiomics",
        peer,
        lambda ours, its: np.allclose(ours[list(same)], [its[n] for n in same.values()], rtol=1e-4),
    )


def rows():
    if find_spec("flash_radiomics"):  # optional; it also needs SimpleITK, h5py, pykwalify, trimesh
        yield from map(flash_row, (32, 128))
    yield haralick_row("128 x 128, 8 bit", tissue(128, 256), 256)
    yield haralick_row("128 x 128, 12 bit", tissue(128, 4096), 4096)
    if shared := os.environ.get("MAMMOCAD_SHARED"):
        films = film_folder(Path(shared, "data/mias/all-mias.tar.gz"))
        yield haralick_row("a whole film", read_image(films / "mdb115.pgm"), 256)
    else:
        yield haralick_row("a whole phantom", breast_phantom(0).image, 256)
    yield haralick_row("16 x 16, 8 bit", tissue(16, 256), 256)
    yield haralick_row("3,200 x 3,200, 8 bit", tissue(3200, 256), 256)
    for shape in [(116, 14), (3220, 880)]:
        X, y = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 2
        yield Row(
            f"Gaussian overlap, {shape[0]:,} x {shape[1]}",
            partial(GaussianOverlapSelector().fit, X, y),
            "SelectKBest (another filter)",
            partial(SelectKBest(k=6).fit, X, y),
        )
