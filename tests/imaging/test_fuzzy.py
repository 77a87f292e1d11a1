import numpy as np
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from mammocad.imaging.fuzzy import fuzzy_cmeans
from mammocad.imaging.phantoms import breast_phantom

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def phantom():
    return breast_phantom(seed=0, size=96)


def naive_filter(image, mask, radius, spatial_scale, grey_scale):
    pixels = np.argwhere(mask)
    levels, result = image[mask].astype(float), np.zeros(image.shape)
    for pixel, level in zip(pixels, levels, strict=True):
        distance = np.abs(pixels - pixel).max(axis=1)
        near = (distance > 0) & (distance <= radius)
        squares = (levels[near] - level) ** 2
        if squares.any():
            grey = squares / (grey_scale * squares.mean())
            level = np.average(levels[near], weights=np.exp(-distance[near] / spatial_scale - grey))
        result[tuple(pixel)] = level
    return result


@given(
    seed=st.integers(0, 99),
    radius=st.integers(0, 3),
    spatial_scale=st.sampled_from([0.5, 3.0]),
    grey_scale=st.sampled_from([0.5, 6.0, 100.0]),
    share=st.sampled_from([0.2, 0.8, 1.0]),
)
def test_the_filter_is_the_naive_one(seed, radius, spatial_scale, grey_scale, share):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, rng.choice([3, 256]), (7, 41), dtype=np.uint8)
    mask = rng.random(image.shape) < share
    settings = {"radius": radius, "spatial_scale": spatial_scale, "grey_scale": grey_scale}
    filtered = fuzzy_cmeans(image, mask, **settings).filtered
    assert np.abs(filtered - naive_filter(image, mask, **settings)).max() < 0.502


@pytest.mark.parametrize(("n_classes", "fuzzifier"), [(3, 2.0), (2, 1.3), (4, 3.0)])
def test_clustering_the_histogram_is_scikit_fuzzy_on_the_pixels(phantom, n_classes, fuzzifier):
    ours = fuzzy_cmeans(phantom.image, phantom.breast, n_classes, fuzzifier=fuzzifier)
    pixels = ours.filtered[phantom.breast]
    centres, memberships, *_ = skfuzzy.cmeans(pixels[None], n_classes, fuzzifier, 1e-8, 999, seed=0)
    order = centres.ravel().argsort()
    assert ours.centres == pytest.approx(centres.ravel()[order], abs=1e-3)
    assert ours.memberships[pixels] == pytest.approx(memberships[order].T, abs=1e-3)
    assert np.array_equal(ours.labels[phantom.breast], memberships[order].argmax(axis=0))


def test_the_filter_removes_specks_that_plain_clustering_keeps():
    truth = np.repeat([0, 1, 2], 30) * np.ones((60, 1), int)
    noisy = 60 + 60 * truth + np.random.default_rng(0).normal(0, 20, truth.shape)
    image = noisy.clip(0, 255).astype(np.uint8)
    assert (fuzzy_cmeans(image).labels != truth).mean() < 0.01
    assert (fuzzy_cmeans(image, radius=0).labels != truth).mean() > 0.05


@pytest.mark.parametrize(
    "options",
    [
        *({"fuzzifier": value} for value in (1, 0.5, np.nan, np.inf)),
        *({"n_classes": value} for value in (0, 2.5, 1000)),
        *({"radius": value} for value in (-1, 1.5, 1000)),
        {"grey_scale": 0},
        {"spatial_scale": 0},
    ],
)
def test_bad_settings_are_named(phantom, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fuzzy_cmeans(phantom.image, **options)


@pytest.mark.parametrize("fuzzifier", [1 + 1e-15, 1.0001])
def test_a_fuzzifier_just_above_1_is_k_means(phantom, fuzzifier):
    found = fuzzy_cmeans(phantom.image, phantom.breast, fuzzifier=fuzzifier)
    means = [found.filtered[found.labels == label].mean() for label in range(3)]
    assert found.centres == pytest.approx(means, abs=1e-3)
    assert np.isfinite(found.memberships).all()


def test_pixels_exactly_on_the_centres():
    image = np.uint8([[0, 0, 100, 100, 255]])
    found = fuzzy_cmeans(image, radius=0)
    assert found.centres == pytest.approx([0, 100, 255])
    assert found.memberships[[0, 100, 255]] == pytest.approx(np.eye(3))


@pytest.mark.parametrize("level", [0, 77, 255])
def test_a_flat_image_is_all_the_brightest_class(level):
    found = fuzzy_cmeans(np.full((5, 5), level, np.uint8))
    assert (found.labels == 2).all()
    assert found.centres == pytest.approx([level] * 3)
    assert found.memberships[level].sum() == pytest.approx(1)


def test_another_seed_gives_the_same_classes_and_spares_the_global_generator(phantom):
    before = np.random.get_bit_generator().state["state"]
    expected = fuzzy_cmeans(phantom.image, phantom.breast).labels
    for seed in range(8):
        found = fuzzy_cmeans(phantom.image, phantom.breast, random_state=seed)
        assert np.array_equal(found.labels, expected)
    np.testing.assert_equal(np.random.get_bit_generator().state["state"], before)


def test_only_pixels_inside_the_mask_count(phantom):
    expected = fuzzy_cmeans(phantom.image, phantom.breast)
    changed = np.where(phantom.breast, phantom.image, 255)
    for ours, theirs in zip(fuzzy_cmeans(changed, phantom.breast * 255), expected, strict=True):
        assert np.array_equal(ours, theirs)
    assert np.array_equal(expected.labels >= 0, phantom.breast)


def test_a_mask_of_another_size_or_an_empty_one(phantom):
    with pytest.raises(ValueError, match=r"\(3, 4\).*\(96, 96\)"):
        fuzzy_cmeans(phantom.image, np.ones((3, 4)))
    with pytest.raises(ValueError, match="empty"):
        fuzzy_cmeans(phantom.image, np.zeros((96, 96)))


@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12)),
    st.integers(1, 5),
    st.floats(1.001, 100),
)
def test_classes_rise_with_grey_level_and_the_last_is_used(image, n_classes, fuzzifier):
    found = fuzzy_cmeans(image, n_classes=n_classes, fuzzifier=fuzzifier)
    in_order = found.labels.ravel()[found.filtered.argsort(axis=None)]
    assert (np.diff(in_order) >= 0).all()
    assert in_order[-1] == n_classes - 1
    assert found.memberships.sum(axis=1) == pytest.approx(np.ones(256))
