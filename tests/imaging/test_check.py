import cv2
import numpy as np
import pandas as pd
import pytest

from mammocad import breast_phantom, read_image
from mammocad.imaging.check import one_breast, only_breast

LEFT, RIGHT = (breast_phantom(seed, size=256) for seed in (0, 1))


def chest():
    y, x = np.mgrid[-1:1:256j, -1:1:256j]
    lungs = np.hypot((abs(x) - 0.4) / 0.28, (y + 0.1) / 0.6) < 1
    body = abs(x) < np.minimum(0.85, 1.2 + y)
    return cv2.blur(body * (200.0 - 140 * lungs + 20 * y), (9, 9)).astype(np.uint8)


def from_the_wall(phantom):
    return phantom.image[:, np.flatnonzero(phantom.breast.any(axis=0))[0] :]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257), 1 / 255])
def test_a_breast_passes_and_an_inverted_one_is_turned_round(seed, scale):
    image = breast_phantom(seed, size=128).image
    for given, is_inverted in ((image, False), (255 - image, True)):
        pixels, inverted = one_breast(given * scale, 1.6)
        assert inverted == is_inverted
        np.testing.assert_allclose(pixels, image * scale, atol=1e-9)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.hstack([LEFT.image, RIGHT.image]), "two breasts"),
        (np.hstack([from_the_wall(LEFT)[:, ::-1], from_the_wall(LEFT)]), "two breasts"),
        (np.vstack([from_the_wall(LEFT)[40:-30]] * 2), "above the other"),
        (LEFT.breast * np.uint8(255), "as a mask has"),
        (cv2.imdecode(cv2.imencode(".jpg", LEFT.breast * np.uint8(255))[1], 0), "as a mask has"),
        (chest(), "chest"),
        (np.random.default_rng(0).random((256, 256)), "no tissue against"),
        (np.full((9, 9), 7), "blank"),
    ],
)
def test_other_pictures_are_refused(picture, cause):
    with pytest.raises(ValueError, match=cause):
        one_breast(picture)


@pytest.mark.parametrize("spacing", [0.2, 3.2, (0.8, 3.2)])
def test_an_impossible_size_is_refused(spacing):
    with pytest.raises(ValueError, match="not possible. Check `spacing=`"):
        one_breast(LEFT.image, spacing)


def test_only_the_breast_is_shown():
    named = cv2.putText(LEFT.image.copy(), "DOE, JANE", (170, 245), 0, 0.45, 255)
    shown = only_breast(named)
    assert not shown[230:, 170:].any()
    assert not shown[:45, 175:].any()  # the label
    assert (shown == named)[LEFT.breast].mean() > 0.98
    across = cv2.putText(LEFT.image.copy(), "DOE, JANE", (50, 190), 0, 0.45, 255)
    assert only_breast(across).max() < 250
    np.testing.assert_array_equal(only_breast(255 - named), shown)


@pytest.mark.parametrize("table", ["cbis/masses.csv", "rsna/density.csv"])
def test_real_mammograms_pass_either_way_round(shared, table):
    path = shared / "data" / table
    for row in pd.read_csv(path)[::12].itertuples():
        image, spacing = read_image(path.parent / row.image), (row.spacing_x_mm, row.spacing_y_mm)
        np.testing.assert_array_equal(one_breast(image, spacing)[0], one_breast(~image, spacing)[0])
