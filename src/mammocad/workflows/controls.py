"""Normal ROIs cut carelessly on purpose, to measure what matching them to the masses is worth."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt

from mammocad.datasets.mias import film_folder, roi_manifest
from mammocad.imaging.breast import breast_mask
from mammocad.io.images import read_image
from mammocad.workflows.features import extract_features

_ONE_RADIUS = 32  # the usual patch of 64 pixels
_STEP = 4  # centres are drawn from a grid of this many pixels


def careless_controls(images: str | Path, seed: int = 0) -> pd.DataFrame:
    """Haralick features of two ROIs at one random place in each matched control's breast.

    ``meta_kind`` is "any place" for the ROI with the mass's radius, and "one size" for the other.
    """
    rng, folder = np.random.default_rng(seed), film_folder(images)
    controls = roi_manifest(images).query("kind == 'matched'").copy()
    for row, name, radius in controls[["image", "radius"]].itertuples():
        breast = breast_mask(read_image(folder / name))[::_STEP, ::_STEP]
        depth = distance_transform_edt(np.pad(breast, 1))[1:-1, 1:-1] * _STEP
        # Deep enough for the corners of either ROI, or as deep as this breast allows.
        inside = depth >= min(np.sqrt(2) * max(radius, _ONE_RADIUS), depth.max())
        controls.loc[row, ["y", "x"]] = rng.choice(np.argwhere(inside)) * _STEP
    manifest = pd.concat(
        [controls.assign(kind="any place"), controls.assign(kind="one size", radius=_ONE_RADIUS)],
        ignore_index=True,
    )
    table = extract_features(manifest, "haralick", images=folder, progress=False)
    table.attrs = {}
    return table
