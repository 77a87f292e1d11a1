import cv2
import numpy as np
import pandas as pd
import pytest

from mammocad.imaging.phantoms import breast_phantom, with_specks
from mammocad.models.calcifications import (
    calcification_features,
    cluster_table,
    find_calcifications,
)


@pytest.fixture(scope="module")
def plain():
    return breast_phantom(seed=2, masses=0).image


@pytest.fixture(scope="module")
def planted(plain):
    return with_specks(plain, 0.2, x=320, y=600, seed=2)[0]


def test_a_planted_cluster_is_the_best_mark(plain, planted):
    marks = find_calcifications(planted, 0.2)
    assert np.hypot(marks.x[0] - 320, marks.y[0] - 600) < 15
    assert marks.score.is_monotonic_decreasing
    assert marks.score[0] > 0.9 > 0.5 > find_calcifications(plain, 0.2).score.max()
    assert calcification_features(marks).tolist() == [*marks.score[:2], marks.specks[0]]


@pytest.mark.parametrize(
    "spots", [[(600, 320, 3)], [(600, 320, 1), (606, 312, 1), (592, 325, 1), (610, 328, 1)]]
)
def test_a_lone_speck_or_dust_scores_well_below_a_fainter_cluster(plain, planted, spots):
    image = plain.astype(float)
    for y, x, side in spots:
        image[y : y + side, x : x + side] += 70
    cluster = find_calcifications(planted, 0.2).score[0]
    assert find_calcifications(image, 0.2).score[0] < cluster - 0.3


def test_marks_follow_a_mirrored_finer_and_deeper_copy(planted):
    copy = cv2.resize(planted[:, ::-1] * 200, None, fx=2, fy=3, interpolation=cv2.INTER_NEAREST)
    best = find_calcifications(planted, 0.2).iloc[0]
    moved = find_calcifications(copy.astype(np.uint16), (0.1, 0.2 / 3)).iloc[0]
    assert (moved.x / 2, moved.y / 3) == pytest.approx((1023 - best.x, best.y), abs=3)
    assert moved.radius / np.sqrt(6) == pytest.approx(best.radius, rel=0.25)


def test_coarse_pixels_are_refused(plain):
    with pytest.raises(ValueError, match="too coarse"):
        find_calcifications(plain[::2, ::2], 0.4)


def test_an_inverted_film_is_turned_and_a_crop_refused(planted):
    best, turned = (find_calcifications(image, 0.2).iloc[0] for image in (planted, 255 - planted))
    np.testing.assert_allclose(turned, best, rtol=0.01)
    with pytest.raises(ValueError, match="not a mammogram"):
        find_calcifications(planted[450:750, 200:450], 0.2)


def test_a_film_with_no_speck_has_no_mark():
    y, x = np.mgrid[:600, :500]
    marks = find_calcifications((np.hypot(x, y - 300) < 280) * (300.0 - x), 0.2)
    assert marks.empty and not calcification_features(marks).any()


def test_company_by_hand():
    specks = pd.DataFrame({"x": [0.0, 15.0], "y": 0.0})  # 3 mm apart, each as likely as not
    clusters = cluster_table(specks, np.zeros(2), 0.2)
    near = np.exp(-1 / 2)
    np.testing.assert_allclose(clusters.company, np.log(near / 2 + 0.02))
    np.testing.assert_allclose(clusters.x, np.array([near, 1]) * 15 / (1 + near))
