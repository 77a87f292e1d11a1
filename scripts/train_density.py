"""Rebuild data/models/rating.npz and tissue.npz, and data/results/density_outlines.csv.

    python scripts/train_density.py CBIS/masses.csv mass_case_description_train_set.csv TISSUE

The rating is learnt from CBIS-DDSM's training films, and the map from the outlines in TISSUE.
No film of mini-MIAS or RSNA is read.
"""

import sys
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from networks import fit_networks, fit_pooled
from tqdm import tqdm

from mammocad import read_image, segment_film
from mammocad.features.tissue import PIXEL_MM, LocalMean, distance_within, pixel_table
from mammocad.imaging.sampling import blur
from mammocad.io.locations import bundled
from mammocad.io.results import save_result
from mammocad.models import density

TISSUE_SPACING, FOLDS = 0.22, 11


def as_digital(film, rng):
    """A film as a digital unit might show it: of even thickness, sharpened, with a bright skin."""
    pixels, breast, mean = film.pixels, film.breast, LocalMean(film.breast)
    smooth = mean(pixels, rng.uniform(5, 12))
    level = np.percentile(smooth[breast & ~film.muscle], rng.uniform(25, 55))
    pixels = pixels + np.maximum(level - smooth, 0) * rng.uniform(0.6, 1)
    # Multiscale processing: each band of detail has its own gain, and faint detail gains most.
    gain, power, rest, pixels = rng.uniform(0, 2), rng.uniform(0.55, 1), pixels, 0
    for mm, share in (1, 1), (2, 0.85), (4, 0.6), (8, 0.3), (25, 0):
        smooth = mean(rest, mm)
        detail, rest = rest - smooth, smooth
        typical = np.abs(detail[breast]).mean()
        detail = np.sign(detail) * typical * (np.abs(detail) / typical) ** power
        pixels = pixels + detail * np.exp(gain * share + rng.normal(0, 0.2))
    pixels = pixels + rest * rng.uniform(0.5, 1)
    depth = distance_within(breast)
    low, high = np.percentile(pixels[depth > min(10, depth.max() / 2)], [5, 99])
    skin = rng.uniform(0, 1.5) * np.exp(-((depth / rng.uniform(1, 3.5)) ** 2))
    pixels = (pixels - low) / (high - low) + skin
    pixels = np.where(breast, pixels, -rng.uniform(0.3, 3)).astype(np.float32)
    return disturbed(film._replace(pixels=pixels, digital=True), rng)


def disturbed(film, rng):
    """Another grey curve, more noise and, half of the time, coarser pixels."""
    bend = rng.uniform(-0.8, 1.2)
    pixels = np.where(
        film.pixels > 0, np.expm1(bend * film.pixels.clip(0, 1.3)) / bend, film.pixels
    )
    grain = np.abs(pixels - blur(pixels, 1.2))[distance_within(film.breast) > 5].mean()
    spacing = rng.uniform(0.8, 1.4) if rng.random() < 0.5 else film.spacing
    size = [round(side * min(PIXEL_MM / spacing, 1)) for side in pixels.shape[::-1]]
    small = cv2.resize(pixels, size)
    small += rng.uniform(0, 1.2 if film.digital else 0.5) * grain * rng.standard_normal(small.shape)
    pixels = cv2.resize(cv2.resize(small, None, fx=2, fy=2), pixels.shape[::-1], interpolation=3)
    return film._replace(pixels=pixels if spacing > PIXEL_MM else small, spacing=spacing)


def views(film, rng):
    """The pixel tables of a film and of three altered copies."""
    copies = film, disturbed(film, rng), as_digital(film, rng), as_digital(film, rng)
    return [pixel_table(copy) for copy in copies]


def rated_films(manifest, cases, rng):
    """Each training film's row, and 300 pixels from each of its views."""
    cases = pd.read_csv(cases)
    parts = cases.patient_id.str[2:], cases["left or right breast"], cases["image view"]
    ratings = cases.breast_density.groupby("images/" + parts[0].str.cat(parts[1:], "_") + ".jpg")
    films = pd.read_csv(manifest).drop_duplicates("image")
    films["rating"] = films.image.map(ratings.first())
    samples = []
    for row in tqdm(list(films.itertuples())):
        image = read_image(manifest.parent / row.image)
        film = density.prepare(image, (row.spacing_x_mm, row.spacing_y_mm)).coarse
        samples += [table.sample(300, random_state=rng) for table in views(film, rng)]
    return films, samples


def outlined_film(path, rng):
    """A film's preparation, its true map, its rated views, and which of their rows are dense."""
    prepared = density.prepare(read_image(path), TISSUE_SPACING)
    truth = (read_image(path.parents[1] / "outlines" / path.name).astype(int) + 1) // 64 - 1
    film = prepared.coarse
    rows, columns = np.nonzero(film.breast & ~film.muscle)
    x, y = np.rint(prepared.film.original(2 * columns + 0.5, 2 * rows + 0.5)).astype(int)
    tables = [density.rated(table) for table in views(film, rng)]
    agreement = {
        setting: compare(density.to_image(density.outlines(prepared, *setting), prepared), truth)
        for setting in product([0.04, 0.055, 0.07, 0.085, 0.1], [0, 0.4, 0.8, 1.2, 1.6])
    }
    fit = {setting: row["dice_breast"] + row["dice_muscle"] for setting, row in agreement.items()}
    return prepared, truth, tables, truth[y, x] == density.DENSE, fit


def fit_tissue(films, rng):
    tables, labels = [], []
    for _, _, copies, dense, _ in films:
        for table in copies:
            rows = rng.choice(len(table), 600)
            tables.append(table.iloc[rows])
            labels.append(dense[rows])
    model = fit_networks(pd.concat(tables), np.concatenate(labels), 16, alpha=1.0, rows_seen=3e5)
    skin_level, muscle_margin = pd.DataFrame([film[4] for film in films]).mean().idxmax()
    return model | {"skin_level": skin_level, "muscle_margin": muscle_margin}


def compare(found, truth):
    def dice(one, other):
        return 2 * np.sum(one & other) / max(one.sum() + other.sum(), 1)

    def percent(tissues):
        return 100 * np.sum(tissues == 2) / np.sum((tissues == 1) | (tissues == 2))

    return {
        "dice_breast": dice(found > 0, truth > 0),
        "dice_muscle": dice(found == 3, truth == 3),
        "dice_dense": dice(found == 2, truth == 2),
        "percent_density": percent(found),
        "percent_drawn": percent(truth),
    }


def study2_map(image):
    """The baseline: Study 2's brightest class is dense tissue, and there is no muscle."""
    found = segment_film(image)
    tissues = np.zeros(found.film.shape, np.uint8)
    tissues[found.box] = np.array([0, 1, 1, 2])[found.labels + 1]
    tissues, film = (
        cv2.resize(one, image.shape[::-1], interpolation=6) for one in (tissues, found.film)
    )
    mirrored = cv2.norm(film[:, ::-1], image) < cv2.norm(film, image)
    return tissues[:, ::-1] if mirrored else tissues


def train_rating(films, samples):
    model = fit_pooled(samples, films.rating.repeat(4).to_numpy())
    np.savez_compressed(bundled("data", "models", "rating.npz"), **model)


def train_tissue(folder, rng):
    paths, rows = sorted(folder.glob("images/*.png")), []
    films = [outlined_film(path, rng) for path in tqdm(paths)]
    for fold in tqdm(range(FOLDS)):  # a film is a patient
        model = fit_tissue([film for k, film in enumerate(films) if k % FOLDS != fold], rng)
        for path, (prepared, truth, tables, *_) in list(zip(paths, films, strict=True))[
            fold::FOLDS
        ]:
            ours = density.to_image(density.label_tissues(model, prepared, tables[0]), prepared)
            for method, found in [("tissue_map", ours), ("Study 2", study2_map(read_image(path)))]:
                rows.append({"image": path.stem, "method": method, **compare(found, truth)})
    np.savez_compressed(bundled("data", "models", "tissue.npz"), **fit_tissue(films, rng))
    save_result(
        pd.DataFrame(rows).sort_values(["method", "image"]).round(4),
        "density_outlines",
        bundled("data", "results"),
        description="How each of 44 DDSM films' tissue maps agrees with its published outlines.",
        command="python scripts/train_density.py masses.csv cases.csv TISSUE",
    )


if __name__ == "__main__":
    manifest, cases, folder = map(Path, sys.argv[1:])
    train_rating(*rated_films(manifest, cases, np.random.default_rng(0)))
    train_tissue(folder, np.random.default_rng(0))
