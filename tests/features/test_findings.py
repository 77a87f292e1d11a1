import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mammocad import extract_features
from mammocad.datasets.stored import stored_table
from mammocad.features.distortion import distortion_map
from mammocad.imaging.phantoms import breast_phantom, with_specks
from mammocad.imaging.standard import StandardFilm
from mammocad.io.tables import feature_columns


def test_spokes_are_distortion_and_circles_and_stripes_are_not():
    y, x = np.mgrid[-80:80, -80:80] - 1.5
    everywhere, centres = np.ones(x.shape, bool), []
    for phase in (20 * np.arctan2(y, x), np.hypot(x, y), 0.6 * x + 0.8 * y):
        pixels = (0.8 + 0.1 * np.cos(phase)).astype(np.float32)
        film = StandardFilm(pixels, everywhere, ~everywhere, (0, 0), (1, 1))
        centres.append(distortion_map(film)[20, 20])
    spokes, circles, stripes = centres
    assert spokes > 0.1 > 0.02 > abs(stripes) and circles < -0.1


def test_each_planted_finding_raises_its_own_columns(tmp_path):
    plain = breast_phantom(seed=0, masses=0).image
    y, x = np.indices(plain.shape)
    dome = 90 * np.sqrt((1 - (np.hypot(x - 420, y - 720) / 45) ** 2).clip(0))
    films = {
        "mass.png": (plain + dome).clip(0, 255),
        "specks.png": with_specks(plain, 0.2, 320, 600, contrast=200)[0].clip(0, 255),
        "other.png": plain[:, ::-1],
    }
    for name, image in films.items():
        Image.fromarray(np.rint(image).astype(np.uint8)).save(tmp_path / name)
    rows = pd.DataFrame({"image": list(films), "patient": "P1", "side": list("LLR"), "view": "MLO"})
    table = extract_features(rows, "findings", images=tmp_path, spacing=0.2)
    mass, specks, _ = table.itertuples()
    assert mass.pair_mass > 0.5 > abs(specks.pair_mass)
    assert specks.pair_calcification > 1 > abs(mass.pair_calcification)
    assert mass.pair_asymmetry > specks.pair_asymmetry
    with pytest.raises(ValueError, match="too coarse"):
        extract_features(tmp_path / "other.png", "findings", spacing=0.35)


def test_the_stored_findings_are_current(mias_archive):
    stored = stored_table("mias_findings")[26:28]
    fresh = extract_features(stored[["image"]], "findings", images=mias_archive, spacing=0.2)
    names = feature_columns(stored)
    np.testing.assert_allclose(fresh[names], stored[names], atol=0.02)
