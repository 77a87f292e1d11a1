import mahotas.features
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from mammocad import haralick
from mammocad.features.texture import DIRECTIONS, cooccurrence


def tissue(shape, levels=256, seed=0):
    smooth = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return np.interp(smooth, (smooth.min(), smooth.max()), (3, levels - 1)).astype(np.uint16)


def mahotas_means(image, **options):
    return mahotas.features.haralick(image, use_x_minus_y_variance=True, **options).mean(axis=0)


@pytest.mark.parametrize(
    ("shape", "levels", "distance"),
    [((128, 128), 256, 1), ((9, 14), 256, 2), ((700, 650), 16, 3), ((60, 50), 1024, 1)],
)
def test_matches_mahotas(shape, levels, distance):
    image = tissue(shape, levels)
    image[:, : shape[1] // 3] = 3  # long runs, as in a film's background
    ours = haralick(image, levels, (0, levels - 1), distance=distance)
    np.testing.assert_allclose(ours, mahotas_means(image, distance=distance), rtol=1e-8, atol=1e-8)


def test_the_top_of_4096_levels_matches_mahotas():
    image = tissue((60, 50), 1024)  # mahotas needs over a gigabyte for higher values
    expected = mahotas_means(image)
    expected[5] += 2 * 3072  # of the 13, only the sum average follows brightness
    np.testing.assert_allclose(haralick(image + 3072, 4096, (0, 4095)), expected, rtol=1e-8)


def test_the_matrices_of_the_1973_papers_example():
    image = [[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]]
    expected = {
        0: [[4, 2, 1, 0], [2, 4, 0, 0], [1, 0, 6, 1], [0, 0, 1, 2]],
        45: [[4, 1, 0, 0], [1, 2, 2, 0], [0, 2, 4, 1], [0, 0, 1, 0]],
        90: [[6, 0, 2, 0], [0, 4, 2, 0], [2, 2, 2, 2], [0, 0, 2, 0]],
        135: [[2, 1, 3, 0], [1, 2, 1, 0], [3, 1, 0, 2], [0, 0, 2, 0]],
    }
    for angle, matrix in expected.items():
        assert cooccurrence(image, 4, (0, 3), angle=angle).tolist() == matrix


@given(
    st.integers(0, 999),
    st.tuples(st.integers(1, 12), st.integers(1, 90)),
    st.sampled_from([2, 7, 300]),
    st.integers(1, 3),
    st.sampled_from(list(DIRECTIONS)),
)
def test_masked_counts_match_a_plain_loop(seed, shape, levels, distance, angle):
    rng = np.random.default_rng(seed)
    image, mask = rng.integers(levels, size=shape), rng.random(shape) < 0.8
    mask[0, 0] = True
    down, right = distance * np.array(DIRECTIONS[angle])
    inside = set(zip(*np.nonzero(mask), strict=True))
    expected = np.zeros((levels, levels), int)
    for row, column in inside:
        if (row + down, column + right) in inside:
            expected[image[row, column], image[row + down, column + right]] += 1
    ours = cooccurrence(image, levels, (0, levels - 1), mask, distance, angle)
    np.testing.assert_array_equal(ours, expected + expected.T)


@pytest.mark.parametrize("levels", [8, 600])
def test_maximal_correlation_follows_the_definition(levels):
    image, roots = tissue((60, 60), levels), []
    for angle in DIRECTIONS:
        p = cooccurrence(image, levels, (0, levels - 1), angle=angle)
        p = p[p.any(axis=0)][:, p.any(axis=0)] / p.sum()
        q = (p / p.sum(axis=1)[:, None]) @ (p / p.sum(axis=0)).T
        roots.append(np.sqrt(np.sort(np.linalg.eigvals(q).real)[-2]))
    ours = haralick(image, levels, (0, levels - 1), maximal_correlation=True)
    assert len(ours) == 14
    assert ours["maximal_correlation"] == pytest.approx(np.mean(roots), abs=1e-8)


@pytest.mark.parametrize("level", [0, 100, 255])
def test_a_flat_roi_has_the_documented_values(level):
    flat = haralick(np.full((30, 30), level, np.uint8), maximal_correlation=True)
    np.testing.assert_allclose(flat, [1, 0, 1, 0, 1, 2 * level] + [0] * 8, atol=1e-12)


def test_only_pixels_inside_the_mask_count_and_zero_is_data():
    image = tissue((40, 40)) / 255
    image[12:15, 12:15] = 0
    mask = np.zeros(image.shape, np.uint8)
    mask[10:30, 5:25] = 255
    expected = mahotas_means((image[10:30, 5:25] * 255).round().astype(np.uint8))
    np.testing.assert_allclose(haralick(np.where(mask, image, np.nan), mask=mask), expected)


@pytest.mark.parametrize("levels", [16, 256, 4096])
def test_the_type_does_not_change_the_features(levels):
    image = tissue((300, 300))
    expected = haralick(image.astype(np.uint8), levels)
    for same in (image * 257, image / 255, np.asfortranarray(image * 257).astype(">u2")):
        np.testing.assert_array_equal(haralick(same, levels), expected)


def test_values_near_37000_are_quantised_and_not_cast():
    image = 36_000 + tissue((40, 40), 2000)
    np.testing.assert_allclose(haralick(image), mahotas_means((image >> 8).astype(np.uint8)))


def test_diagonals_have_their_direction_and_distance():
    rising = (
        np.add.outer(np.arange(12), np.arange(12)) % 5
    )  # constant from lower left to upper right

    def matrix(angle, distance=1):
        return cooccurrence(rising, 5, (0, 4), angle=angle, distance=distance)

    assert np.trace(matrix(45)) == matrix(45).sum()
    assert np.trace(matrix(135)) == 0
    assert matrix(135)[0, 2] > 0 == matrix(135, distance=2)[0, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mask": np.ones((3, 4))}, r"\(3, 4\).*\(8, 8\)"),
        ({"mask": np.zeros((8, 8))}, "no pair"),
        ({"mask": np.outer(np.arange(8) % 2, np.arange(8) % 2)}, "no pair"),
        ({"distance": 8}, "no pair"),
        ({"distance": 0}, "distance"),
        ({"levels": 65536}, "levels"),
        ({"value_range": (5, 5)}, "low < high"),
        ({"image": np.full((8, 8), 200.0)}, "value_range"),
        ({"image": np.ones((8, 8), np.int64)}, "value_range"),
        ({"image": np.full((8, 8), np.nan)}, "NaN"),
        ({"image": np.zeros((8, 8, 3))}, "2-D"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        haralick(**{"image": np.zeros((8, 8), np.uint8), **options})


def test_12_bit_values_in_a_16_bit_array_are_noticed():
    with pytest.warns(UserWarning, match="12 bit"):
        haralick(tissue((20, 20), 4096))
