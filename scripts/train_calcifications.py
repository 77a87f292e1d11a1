"""Rebuild data/models/specks.npz from clusters planted in CBIS-DDSM's training films.

    python scripts/train_calcifications.py CBIS/masses.csv

No real calcification is labelled, and no film of mini-MIAS is read.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from networks import fit_networks
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from mammocad import read_image
from mammocad.features.specks import PIXEL_MM, speck_table
from mammocad.imaging.phantoms import with_specks
from mammocad.imaging.standard import skin_distance, standard_film
from mammocad.io.locations import bundled
from mammocad.models.calcifications import cluster_table
from mammocad.models.detector_networks import log_odds

CLUSTERS = 6  # tried on each film; those that fall beside another are left out
KEPT = 0.1  # of the specks that were not planted


def add_dust(image, span, rng):
    """Dust lies on the screen or the film, so it is sharper than anything in the breast."""
    for _ in range(rng.integers(10, 160)):
        y, x = rng.integers(np.array(image.shape) - 3)
        down, across = (
            np.diff(((np.arange(-1, 3) - rng.random()) / rng.uniform(0.3, 1.2) + 0.5).clip(0, 1))
            for _ in "yx"
        )
        image[y : y + 3, x : x + 3] += np.outer(down, across) * span * rng.lognormal(-2.1, 0.6)


def plant(folder, mass, rng):
    """One film's specks before and after planting, the clusters, and which specks were planted."""
    # Averaged to square pixels and taken for PIXEL_MM, the coarse copies are as sharp as a film.
    image = read_image(folder / mass.image).astype(np.float32)
    squeeze = min(mass.spacing_x_mm / mass.spacing_y_mm, 1)
    image = cv2.resize(image, None, fx=squeeze, fy=1, interpolation=cv2.INTER_AREA)
    film = standard_film(image, PIXEL_MM)
    rows, columns = np.nonzero(skin_distance(np.pad(film.breast, 1))[1:-1, 1:-1] > 5)
    places = np.column_stack(film.original(columns, rows))
    span = np.ptp(np.percentile(image[tuple(places.astype(int).T[::-1])], [5, 99]))
    image += rng.uniform(0.003, 0.018) * span * rng.standard_normal(image.shape, np.float32)
    add_dust(image, span, rng)

    # Lesions arise in the gland: in bright tissue, off the muscle, and about where masses do.
    chance = cv2.GaussianBlur(film.pixels, (0, 0), 5)[rows, columns].clip(0.03, 1).astype(float)
    chance *= np.where(film.pectoral[rows, columns], 0.03, 1)
    chance *= np.exp(-cdist(places, [[mass.x * squeeze, mass.y]])[:, 0] / 150)
    planted, clusters, specks = image, [], []
    for x, y in rng.choice(places, CLUSTERS, p=chance / chance.sum()):
        if all(np.hypot(x - other[0], y - other[1]) > 80 for other in clusters):
            radius = np.exp(rng.uniform(np.log(1.5), np.log(8)))
            count, contrast = 3 + rng.poisson(1.5 * radius), span * rng.uniform(0.4, 1.1)
            planted, new = with_specks(planted, PIXEL_MM, x, y, radius, count, contrast, rng)
            clusters.append((x, y, radius / PIXEL_MM + 3))
            specks.append(new)
    before, after = (speck_table(one.round(), PIXEL_MM, film) for one in (image, planted))
    is_planted = cdist(after[["x", "y"]], np.vstack(specks)).min(axis=1) < 1.5
    return before, after, np.array(clusters), is_planted


def train(films, rng):
    """The networks that judge a speck, and then the two weights that judge a cluster."""
    specks = pd.concat([after for _, after, _, _ in films]).drop(columns=["x", "y"])
    is_planted = np.concatenate([film[3] for film in films])
    kept = is_planted | (rng.random(len(specks)) < KEPT)
    model = fit_networks(specks[kept], is_planted[kept], units=32, alpha=0.03, rows_seen=2e6)
    model["bias"] += np.log(KEPT)

    false, true = [], []
    for before, after, clusters, _ in films:
        false.append(cluster_table(before, log_odds(model, before), PIXEL_MM))
        found = cluster_table(after, log_odds(model, after), PIXEL_MM)
        true.append(found[(cdist(found[["x", "y"]], clusters[:, :2]) < clusters[:, 2]).any(axis=1)])
    table = pd.concat(false + true)[["own", "company"]]
    judge = LogisticRegression().fit(table, np.arange(len(table)) >= sum(map(len, false)))
    return model | {"cluster": judge.coef_[0], "offset": judge.intercept_[0]}


if __name__ == "__main__":
    manifest, rng = Path(sys.argv[1]), np.random.default_rng(0)
    masses = pd.read_csv(manifest).drop_duplicates("image")
    films = [plant(manifest.parent, mass, rng) for mass in tqdm(list(masses.itertuples()))]
    model = train(films, np.random.default_rng(0))
    np.savez_compressed(bundled("data", "models", "specks.npz"), **model)
