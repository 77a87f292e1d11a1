import cv2
import numpy as np
import pytest
from scipy.ndimage import binary_fill_holes

from mammocad.imaging.breast import breast_mask, filled, has_skin_line, scanned_breast
from mammocad.imaging.phantoms import breast_phantom
from mammocad.models.density import density_features, tissue_map


def dice(one, other):
    return 2 * np.sum(one & other) / (one.sum() + other.sum())


def digital(reach):
    """A cranio-caudal view with dark fat, a bright skin and a mottled gland of this radius."""
    y, x = np.mgrid[:500, :400]
    rng, from_wall = np.random.default_rng(0), np.hypot(x, y - 250)
    gland = np.hypot(x - 200 + reach, (y - 250) / 1.3) < reach
    mottle, grain = (cv2.GaussianBlur(rng.normal(size=x.shape), (0, 0), s) * s for s in (3, 1))
    image = 45 + 8 * grain + cv2.GaussianBlur(gland * 1.0, (0, 0), 4) * (110 + 70 * mottle)
    breast = from_wall < 230
    return np.where(from_wall > 226, 120, image.clip(20, 255)) * breast, breast, gland


@pytest.mark.parametrize("seed", [0, 1])
def test_a_phantom_is_mapped(seed):
    phantom = breast_phantom(seed, 512, masses=0)
    tissues = tissue_map(phantom.image, phantom.spacing)
    assert dice(tissues > 0, phantom.breast) > 0.98
    assert dice(tissues == 3, phantom.pectoral) > 0.93
    assert phantom.image[tissues == 2].mean() > phantom.image[tissues == 1].mean() + 20


def test_the_gland_of_a_digital_view_is_found_and_no_muscle():
    found = []
    for reach in (45, 90):
        image, breast, gland = digital(reach)
        tissues, features = tissue_map(image, 0.4), density_features(image, 0.4)
        assert dice(tissues > 0, breast) > 0.98 and tissues.max() == 2
        assert dice(tissues == 2, gland) > 0.75
        assert features.breast_area_cm2 == pytest.approx(np.pi * 9.2**2 / 2, rel=0.04)
        assert features.percent_density == pytest.approx(100 * np.mean(tissues[breast] == 2), abs=2)
        found.append(features)
    assert found[0].density_rating < found[1].density_rating


def test_side_grey_scale_and_pixel_shape_hardly_matter():
    image = breast_phantom(0, 512).image
    expected = tissue_map(image, 0.4)
    copy = np.repeat(image[:, ::-1].astype(np.uint16) * 257, 2, axis=0)
    assert np.mean(tissue_map(copy, (0.4, 0.2))[::2, ::-1] == expected) > 0.99
    assert np.mean(tissue_map(255 - image, 0.4) == expected) > 0.99


@pytest.mark.parametrize(
    ("image", "spacing", "cause"),
    [
        (breast_phantom(0, 64).image, 3.2, "too coarse"),
        (breast_phantom(0, 256).image, 80, "spacing"),
        (np.zeros((300, 300), np.uint8), 0.5, "blank|breast"),
    ],
)
def test_unusable_images_are_refused(image, spacing, cause):
    with pytest.raises(ValueError, match=cause):
        tissue_map(image, spacing)


def test_the_mask_keeps_dark_fat_within_a_skin_line_and_leaves_films_alone():
    image, breast, _ = digital(60)
    assert has_skin_line(image) and dice(breast_mask(image), breast) > 0.99
    film = breast_phantom(0, 256).image
    assert not has_skin_line(film)
    np.testing.assert_array_equal(breast_mask(film), scanned_breast(film))


def test_holes_are_filled_as_scipy_fills_them():
    for mask in np.random.default_rng(0).random((50, 30, 20)) < 0.6:
        np.testing.assert_array_equal(filled(mask.T), binary_fill_holes(mask.T))
