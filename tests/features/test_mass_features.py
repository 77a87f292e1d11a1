import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, rotate, zoom

from mammocad import mass_feature_table, mass_features
from mammocad.features.mass import MASS_FEATURES, describe_marks, mass_outline
from mammocad.features.mass.kernels import best_round_path
from mammocad.features.mass.outline import COS, SIN, unroll
from mammocad.imaging.phantoms import breast_phantom
from mammocad.imaging.sampling import Pyramid
from mammocad.io.locations import bundled
from mammocad.workflows.masses import mass_table

CENTRE, MM = 256, 0.2
DOWN, ACROSS = (np.indices((513, 513)) - CENTRE) * MM
DISTANCE, ANGLE = np.hypot(ACROSS, DOWN), np.arctan2(DOWN, ACROSS)


def describe(image, radius=8, spacing=MM):
    return mass_features(
        image, image.shape[1] // 2, image.shape[0] // 2, None, spacing, radius_mm=radius
    )


def disc(distance=DISTANCE, edge=0.3):
    return 0.5 - 0.5 * np.tanh((distance - 7) / edge)


def tissue(seed=0):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=DISTANCE.shape), 3)
    return 0.03 * noise / noise.std()


@pytest.fixture(scope="module")
def spread():
    return mass_table("cbis")[list(MASS_FEATURES)].std()


@pytest.fixture(scope="module", params=["round", "spiculated"])
def mass(request):
    """A phantom's mass at the centre of a square, and its radius in mm."""
    phantom = breast_phantom(0, masses=2)
    x, y, radius = phantom.masses.set_index("shape").loc[request.param]
    padded = np.pad(phantom.image.astype(float), CENTRE, "reflect")
    return padded[int(y) : int(y) + 513, int(x) : int(x) + 513], radius * MM


@pytest.mark.parametrize(("gain", "offset"), [(1, 1000), (257, 0), (1e-12, 0), (3, -1e9)])
def test_brightness_and_contrast_change_nothing(mass, gain, offset):
    image, radius = mass
    assert np.allclose(describe(gain * image + offset, radius), describe(image, radius), atol=2e-3)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.int64, np.float32])
def test_type_of_pixels_changes_nothing(mass, dtype):
    image, radius = mass
    stored = (image * 255 - 32768 if dtype == np.int16 else image).astype(dtype)
    assert np.allclose(describe(stored, radius), describe(image, radius), atol=2e-3)


@pytest.mark.parametrize("move", [np.fliplr, np.flipud, np.transpose, np.rot90])
def test_mirrors_and_quarter_turns_change_nothing(mass, move):
    image, radius = mass
    assert np.allclose(describe(move(image), radius), describe(image, radius), atol=2e-3)


@pytest.mark.parametrize("degrees", [17, 45])
def test_other_turns_change_little(mass, spread, degrees):
    image, radius = mass
    turned = rotate(image, degrees, reshape=False, mode="mirror")
    change = abs(describe(turned, radius) - describe(image, radius)) / spread
    assert change.median() < 0.05
    assert change.max() < 0.6


@pytest.mark.parametrize("shape", [(1025, 1025), (513, 1025), (769, 513), (385, 385)])
def test_pixel_size_and_shape_change_little(mass, spread, shape):
    image, radius = gaussian_filter(mass[0], 1.2), mass[1]  # no detail that a grid cannot hold
    spacing = tuple(MM * 512 / (side - 1) for side in shape[::-1])
    resampled = zoom(image, np.divide(shape, 513))
    change = abs(describe(resampled, radius, spacing) - describe(image, radius)) / spread
    assert change.median() < 0.06
    assert change.max() < 0.8


def test_ignoring_the_shape_of_pixels_would_show():
    squeezed = (disc() + tissue())[::2]
    assert describe(squeezed, spacing=(MM, 2 * MM))["shape_elongation"] < 0.02
    assert describe(squeezed, spacing=MM)["shape_elongation"] > 0.1


def test_past_its_edge_the_image_is_mirrored(mass):
    image, radius = mass
    cut = image[:, CENTRE - 16 :]
    mirrored = np.pad(cut, [(0, 0), (CENTRE - 16, 0)], "reflect")
    at_edge = mass_features(cut, 16, CENTRE, radius, MM)
    assert np.allclose(at_edge, describe(mirrored, radius), atol=2e-3)


@pytest.mark.parametrize("level", [0, 37, 255])
def test_flat_region_is_all_zero(level):
    image = np.full((513, 513), level, np.uint8)
    image[0, 0] = 100
    assert describe(image).tolist() == [8] + [0] * 49


def test_dome_converges_and_bowl_diverges():
    dome = np.exp(-((DISTANCE / 12) ** 2))
    hill, bowl = describe(dome), describe(-dome)
    for ring in ("inner", "rim", "near", "far", "best_ring", "weak_side", "opposite"):
        assert hill[f"convergence_{ring}"] == pytest.approx(1, abs=0.01)
        assert bowl[f"convergence_{ring}"] == pytest.approx(-1, abs=0.01)
    assert hill["profile_radial_share"] == pytest.approx(1, abs=0.01)
    assert (hill["profile_rank"], bowl["profile_rank"]) == (1, 0)


def test_a_sloping_background_is_taken_off():
    sloped = describe(np.exp(-((DISTANCE / 12) ** 2)) + 0.2 * ACROSS)
    assert sloped["convergence_rim"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("radius", [6.5, 8, 10])
def test_outline_finds_an_ellipse_whatever_the_given_radius(radius):
    image = disc(np.hypot(ACROSS / 1.15, DOWN / 0.85)) + tissue()
    spot = unroll(Pyramid(image, (MM, MM)), CENTRE, CENTRE, radius)
    truth = 7 / np.hypot(COS / 1.15, SIN / 0.85).ravel()
    assert np.abs(spot.outline * radius - truth).max() < 0.07 * radius  # about a sample
    # r = r0 (1 + e cos 2t) has a second harmonic of e / 2; the charge for jumps trims it.
    assert describe(image, radius)["shape_elongation"] == pytest.approx(0.075, abs=0.015)


def test_lobes_and_soft_edges_show_where_they_should():
    plain = describe(disc() + tissue())
    lobed = describe(disc(DISTANCE / (1 + 0.12 * np.cos(3 * ANGLE))) + tissue())
    assert lobed["shape_lobulation"] == pytest.approx(0.06, abs=0.01)
    assert plain["shape_lobulation"] < 0.01
    assert plain["margin_sharpness"] > describe(disc(edge=2) + tissue())["margin_sharpness"] + 0.2


@pytest.mark.parametrize(
    ("lines", "radial", "parallel"),
    [(np.cos(30 * ANGLE), 1, 0), (np.cos(3 * DISTANCE), -1, 0), (np.cos(3 * ACROSS), 0, 1)],
    ids=["rays", "rings", "stripes"],
)
def test_line_directions(lines, radial, parallel):
    found = describe(disc(edge=2) + 0.1 * lines)
    assert found["spiculation_ridges_far"] == pytest.approx(radial, abs=0.1)
    assert found["texture_parallel_inside"] == pytest.approx(parallel, abs=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_path_is_the_best_closed_one(seed):
    merit = np.random.default_rng(seed).normal(size=(8, 4))
    merit[seed, seed % 4] += 5  # a clear edge somewhere, which makes the path forget its start

    def totals(paths):
        jumps = paths - np.roll(paths, 1, axis=1)
        charges = np.where(abs(jumps) <= 2, 0.3 * jumps**2, np.inf)
        return (merit[np.arange(8), paths] - charges).sum(axis=1)

    every_path = np.array(list(itertools.product(range(4), repeat=8)))
    assert totals(best_round_path(merit, 0.3)[None]) == pytest.approx(totals(every_path).max())


def test_table_is_one_spot_after_another(mass):
    spots = [(256, 256, 8), (0, 512, 3), (100.5, 300.2, 30)]
    table = mass_feature_table(mass[0], *np.transpose(spots), MM)
    singly = pd.DataFrame([mass_features(mass[0], *spot, MM) for spot in spots])
    pd.testing.assert_frame_equal(table, singly)
    assert mass_feature_table(mass[0], [], [], [], MM).shape == (0, len(MASS_FEATURES))


@given(
    shape=st.tuples(st.integers(1, 150), st.integers(1, 150)),
    place=st.tuples(st.floats(0, 1), st.floats(0, 1)),
    radius=st.floats(0.5, 200),
    spacing=st.tuples(st.floats(0.05, 2), st.floats(0.05, 2)),
    lit=st.sampled_from([0.001, 0.5, 0.999]),
)
@pytest.mark.filterwarnings("ignore:A radius of")
def test_every_value_is_finite_and_moderate(shape, place, radius, spacing, lit):
    image = (np.random.default_rng(0).random(shape) < lit).astype(np.uint8)
    y, x = np.multiply(place, np.subtract(shape, 1))
    assert (mass_features(image, x, y, radius, spacing).drop("radius_mm").abs() < 30).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": np.zeros((9, 9, 3))}, "2-D"),
        ({"image": np.full((9, 9), np.nan)}, "NaN"),
        ({"x": 9}, "outside the image"),
        ({"y": np.nan}, "outside the image"),
        ({"x": [1, 2]}, "mass_feature_table"),
        ({"radius": 0}, "radius of 0 mm"),
        ({"radius": 1e6}, "pixel spacing"),
        ({"spacing": None}, "spacing must be"),
        ({"spacing": 200}, "spacing must be"),
        ({"spacing": (0.2, 0.2, 0.2)}, "spacing must be"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    good = {"image": np.zeros((9, 9)), "x": 4, "y": 4, "radius": 1, "spacing": MM}
    with pytest.raises(ValueError, match=message):
        mass_features(**good | change)


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="differ in length"):
        mass_feature_table(np.zeros((9, 9)), [1, 2], [1, 2, 3], 1, MM)


def test_every_feature_is_documented():
    page = bundled("docs", "mass-features.md").read_text(encoding="utf-8")
    assert set(MASS_FEATURES) <= set(re.findall(r"`(\w+)`", page))


@pytest.mark.parametrize("spacing", [(0.2, 0.2), (0.15, 0.3)])
def test_the_outline_is_a_mask_of_a_planted_shape_in_the_images_pixels(spacing):
    down, across = (np.indices((300, 400)) - np.reshape([120, 250], (2, 1, 1))) * 1.0
    offset = across * spacing[0] + 1j * down * spacing[1]
    egg = np.abs(offset) < 7 + 1.5 * np.cos(np.angle(offset) - 1) + np.cos(3 * np.angle(offset))
    mask = mass_outline(gaussian_filter(egg * 1.0, 1), 250, 120, radius_mm=8, spacing=spacing)
    assert mask.shape == egg.shape and (mask & egg).sum() / (mask | egg).sum() > 0.93


def test_the_outline_of_a_flat_corner_is_the_clipped_circle():
    mask = mass_outline(np.zeros((50, 60)), 0, 49, radius_px=10.5, spacing=0.2)
    assert (mask == (np.hypot(*np.mgrid[-49:1, :60]) < 10.5)).all()


@pytest.mark.filterwarnings("error")
def test_marks_lead_to_descriptors_in_their_own_unit():
    image, marks = disc() + tissue(), pd.DataFrame({"x": CENTRE, "y": CENTRE, "radius": 40}, [7])
    pd.testing.assert_series_equal(
        describe_marks(image, marks, MM).loc[7], describe(image, 8), check_names=False
    )
    with pytest.warns(UserWarning, match="read as mm, but marks and manifests give pixels"):
        mass_features(image, *marks.loc[7], MM)
    with pytest.raises(ValueError, match="radius once"):
        mass_features(image, CENTRE, CENTRE, 8, MM, radius_px=40)
