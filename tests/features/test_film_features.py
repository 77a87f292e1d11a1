import re
from collections import Counter
from fnmatch import fnmatch

import cv2
import numpy as np
import pandas as pd
import pytest
import pywt
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from mahotas.features import haralick
from scipy import fft, ndimage, signal, stats
from skimage import filters, measure

from mammocad import film_features
from mammocad.features.film import FILM_FEATURES
from mammocad.features.film.filters import gabor_response, haar_details
from mammocad.imaging.phantoms import breast_phantom
from mammocad.imaging.segment import segment_film
from mammocad.io.locations import bundled

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def image():
    return breast_phantom(seed=3, masses=2).image


@pytest.fixture(scope="module")
def features(image):
    return film_features(image)


@pytest.fixture(scope="module")
def found(image):
    return segment_film(image)


@pytest.fixture(scope="module")
def interior(found):
    return ndimage.minimum_filter(found.labels >= 0, 33, mode="constant")


def family(features, prefix):
    return features[features.index.str.startswith(prefix)].to_numpy()


def test_88_names_in_five_families(features):
    assert tuple(features.index) == FILM_FEATURES
    families = Counter(name.split("_")[0] for name in set(FILM_FEATURES))
    assert families == {"histogram": 16, "shape": 16, "texture": 20, "wavelet": 16, "gabor": 20}


def test_a_mirror_image_and_other_containers_give_identical_values(image, features):
    for same in (image[:, ::-1], image * np.uint16(257), image / 255, np.asfortranarray(image)):
        pd.testing.assert_series_equal(film_features(same), features, check_exact=True)


def test_the_label_has_no_effect(image, features):
    relabelled = image.copy()
    corner = relabelled[40:200, :400]
    corner[corner > 200] = 200
    assert (relabelled != image).sum() > 5000
    assert film_features(relabelled).to_numpy() == pytest.approx(features.to_numpy(), rel=0.02)


def test_a_4000_by_6000_image_is_described_like_a_small_copy(image):
    small = image[:, 300:983]
    large = cv2.resize(small * np.uint16(257), (4000, 6000), interpolation=cv2.INTER_CUBIC)
    ours, expected = film_features(large), film_features(small)
    assert ours.equals(film_features(large[:, ::-1]))
    for prefix in ("histogram_breast", "gabor_16", "shape_region_area"):
        assert family(ours, prefix) == pytest.approx(family(expected, prefix), rel=0.05, abs=0.05)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_flat_image_has_the_documented_values(level):
    flat = film_features(np.full((64, 64), level, np.uint8))
    grey = flat["histogram_breast_mean"]
    assert grey == pytest.approx(level, abs=3.5)
    relative = {"g": grey, "g − 0.4": grey - 0.4, "g + 0.4": grey + 0.4}
    page = bundled("docs", "film-features.md").read_text(encoding="utf-8")
    documented = re.findall(r"^\| `(\w+_\S+)` \|.*\| ([^|]+) \|$", page, re.MULTILINE)
    for name, value in flat.items():
        (text,) = [text for row, text in documented if fnmatch(name, re.sub("[A-Z]", "*", row))]
        assert value == pytest.approx(relative.get(text) or float(text.replace("g", "0")), abs=1e-3)


@settings(max_examples=10)
@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=30)))
def test_any_picture_has_finite_features_that_ignore_mirroring(picture):
    values = film_features(picture)
    assert np.isfinite(values).all()
    assert values.equals(film_features(picture[:, ::-1]))


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (3000, 2)])
def test_slivers_have_finite_features(shape):
    sliver = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    assert np.isfinite(film_features(sliver)).all()


@pytest.mark.parametrize(("part", "darkest"), [("breast", 0), ("region", 2)])
def test_histogram_features_match_scipy(features, found, part, darkest):
    pixels = found.enhanced[found.labels >= darkest].astype(float)
    counts = np.unique_counts(pixels).counts
    ours = family(features, f"histogram_{part}")
    moments = [pixels.mean(), pixels.std(), stats.skew(pixels), stats.kurtosis(pixels)]
    assert ours[:6] == pytest.approx(
        [*moments, stats.entropy(counts, base=2), counts.max() / counts.sum()]
    )
    assert ours[6:] == pytest.approx(np.percentile(pixels, [10, 90]), abs=0.5)


def test_shape_features_match_scikit_image(features, found):
    region, breast = found.labels == 2, found.labels >= 0
    pieces = measure.regionprops(measure.label(region))
    largest = max(pieces, key=lambda piece: piece.area)
    y, x = np.nonzero(region)
    expected = {
        "region_area": region.sum() / breast.sum(),
        "region_pieces": np.log2(len(pieces)),
        "region_holes": np.log2(1 + len(pieces) - measure.euler_number(region)),
        "region_boundary": 1 - ndimage.binary_erosion(region).sum() / region.sum(),
        "region_depth": (x.mean() + 0.5) / region.shape[1],
        "region_height": (y.mean() + 0.5) / region.shape[0],
        "region_spread": np.sqrt((x.var() + y.var()) / breast.sum()),
        "largest_share": largest.area / region.sum(),
        "largest_extent": largest.extent,
        "largest_eccentricity": largest.eccentricity,
        "largest_hu1": largest.moments_hu[0],
        "largest_hu3": largest.moments_hu[2] ** 0.5,
        "largest_hu4": largest.moments_hu[3] ** 0.5,
    }
    assert {name: features[f"shape_{name}"] for name in expected} == pytest.approx(expected)
    assert features["shape_largest_solidity"] == pytest.approx(largest.solidity, rel=0.01)


def test_a_bright_disc_is_round():
    disc = cv2.circle(np.full((1024, 1024), 150, np.uint8), (500, 500), 200, 200, cv2.FILLED)
    values = film_features(disc, tiles=1)
    assert values["shape_largest_circularity"] == pytest.approx(0.9, abs=0.02)  # 8 directions only
    assert values["shape_largest_radial_variation"] < 0.01
    assert values["shape_largest_hu1"] == pytest.approx(1 / (2 * np.pi), rel=1e-3)


@pytest.mark.parametrize(("part", "darkest", "distance"), [("breast", 0, 1), ("region", 2, 8)])
def test_texture_features_match_mahotas(features, found, interior, part, darkest, distance):
    inside = (found.enhanced.astype(int) + 1) * (interior & (found.labels >= darkest))
    expected = haralick(inside, ignore_zeros=True, distance=distance).mean(axis=0)
    ours = features.filter(regex=f"texture_{part}.*d{distance}")
    assert ours.to_numpy() == pytest.approx(expected[[0, 1, 2, 4, 11]])


def test_haar_details_match_pywavelets():
    noise = np.random.default_rng(0).integers(0, 256, (32, 48), dtype=np.uint8)
    expected = pywt.wavedec2(noise.astype(float), "haar", level=4)[:0:-1]
    for ours, theirs in zip(haar_details(noise, noise >= 0, 4), expected, strict=True):
        assert ours == pytest.approx(np.reshape(theirs, (3, -1)), abs=1e-9)


def test_wavelet_features_match_pywavelets(features, found, interior):
    masked = np.where(interior, found.enhanced, np.nan)  # NaN spreads to every block it touches
    levels = pywt.wavedec2(masked, "haar", level=5)[:0:-1]
    energy = [np.nanmean(np.square(bands), axis=(1, 2)) for bands in levels]
    for level in range(4):
        total = energy[level].sum()
        sparsity = 1 - np.nanmean(np.abs(levels[level])) / np.sqrt(total / 3)
        expected = [np.log2(energy[level + 1].sum() / total), *energy[level][::2] / total, sparsity]
        assert family(features, f"wavelet_{level + 1}") == pytest.approx(expected)


@pytest.mark.parametrize(("wavelength", "angle"), [(4, 0), (4, 135), (8, 45), (16, 90), (32, 45)])
def test_gabor_response_matches_scikit_images_kernel(wavelength, angle):
    noise = np.pad(np.random.default_rng(0).normal(size=(96, 128)), (0, 96))
    # scikit-image turns clockwise as a picture is shown.
    kernel = filters.gabor_kernel(1 / wavelength, -np.radians(angle), n_stds=6)
    step = wavelength // 2
    expected = np.abs(signal.fftconvolve(noise, kernel, "same"))[:96:step, :128:step]
    ours = gabor_response(fft.fft2(noise), wavelength, angle)[: 96 // step, : 128 // step]
    assert np.abs(ours - expected).max() < 0.005 * expected.max()


def test_stripes_excite_their_own_gabor_filter_and_wavelet_band():
    y, x = np.mgrid[:1024, :1024]
    level_stripes = film_features((180 + 20 * np.sin(2 * np.pi * y / 16)).astype(np.uint8))
    upright_stripes = film_features((180 + 20 * np.sin(2 * np.pi * x / 8)).astype(np.uint8))
    assert level_stripes.filter(regex=r"gabor_\d+_\d").idxmax() == "gabor_16_90"
    assert upright_stripes.filter(regex=r"gabor_\d+_\d").idxmax() == "gabor_8_0"
    assert (
        level_stripes["wavelet_3_horizontal"]
        > 0.99
        > 0.01
        > upright_stripes["wavelet_2_horizontal"]
    )


def test_on_the_real_films_no_feature_copies_another():
    table = pd.read_csv(bundled("data", "mias_films.csv"))[list(FILM_FEATURES)]
    assert np.isfinite(table).all(axis=None)
    for method in ("pearson", "spearman"):
        assert np.abs(np.triu(table.corr(method), 1)).max() < 0.99
    assert np.linalg.matrix_rank((table - table.mean()) / table.std(), tol=1e-2) == 88
