import numpy as np
import pytest
from skimage.exposure import equalize_adapthist

from mammocad.imaging.enhance import clahe
from mammocad.imaging.grey import as_8bit
from mammocad.imaging.phantoms import breast_phantom


def faint_noise(shape):
    return np.random.default_rng(0).integers(120, 136, shape, dtype=np.uint8)


def test_one_tile_with_no_limit_is_histogram_equalisation():
    image = faint_noise((64, 48))
    below = np.bincount(image.ravel(), minlength=256).cumsum() / image.size
    assert np.abs(clahe(image, np.inf, tiles=1) - 255 * below[image]).max() <= 0.501


def test_it_is_close_to_scikit_images():
    image = breast_phantom(0, size=512).image
    theirs = equalize_adapthist(image, clip_limit=0.01)
    assert np.corrcoef(clahe(image, 2.56).ravel(), theirs.ravel())[0, 1] > 0.995


@pytest.mark.parametrize("shape", [(263, 257), (256, 301), (97, 515)])
def test_no_border_strips_where_the_tiles_do_not_divide_the_size(shape):
    image = faint_noise(shape)
    lift = clahe(image).astype(float) - clahe(image, tiles=1)
    for axis in (0, 1):
        assert np.ptp(lift.mean(axis)) < 4


@pytest.mark.parametrize("shape", [(5, 7), (20, 20), (33, 70), (1, 300), (263, 257)])
def test_the_clip_limit_acts_at_any_size(shape):
    image = faint_noise(shape)
    gains = [clahe(image, limit).std() / image.std() for limit in (1, 2, 4, 8)]
    assert gains == pytest.approx([2, 3, 5, 8.5], rel=0.2)


def test_a_flat_image_stays_flat():
    assert np.ptp(clahe(np.full((301, 263), 90, np.uint8))) == 0


@pytest.mark.parametrize("options", [{"clip_limit": 0.01}, {"clip_limit": np.nan}, {"tiles": 0}])
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        clahe(faint_noise((8, 8)), **options)


def test_grey_levels_are_scaled_over_the_types_range():
    levels = np.arange(256, dtype=np.uint8)[None]
    wide = levels * np.uint16(257)
    for image in (wide, wide.astype(">u2"), levels / 255, (levels / 255).astype(np.float32)):
        assert np.array_equal(as_8bit(image), levels)
    assert np.array_equal(as_8bit(wide[:, :9]), levels[:, :9])
    assert as_8bit(np.uint16([[37_000, 37_300]])).tolist() == [[144, 145]]


@pytest.mark.parametrize(
    ("image", "cause"),
    [(np.uint16([[0, 4095]]), "bits="), ([[0.0, 255.0]], "from 0 to 1"), ([[0, 9]], "int64")],
)
def test_an_unknown_grey_scale_is_not_guessed(image, cause):
    with pytest.raises(ValueError, match=cause):
        clahe(image)
