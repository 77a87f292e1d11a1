import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from mammocad import MassDetector, load_detector
from mammocad.evaluation.detection import planned_fits
from mammocad.features.spots import candidate_table, masses_hit
from mammocad.features.spots.rings import ring_features
from mammocad.imaging.candidates import find_candidates
from mammocad.imaging.nipple import find_nipple
from mammocad.imaging.pectoral import pectoral_mask
from mammocad.imaging.phantoms import breast_phantom
from mammocad.imaging.standard import StandardFilm, standard_film
from mammocad.imaging.variation import varied
from mammocad.models import detector_networks
from mammocad.models.detector.marked_films import MarkedFilms
from mammocad.models.detector.marks import MARK_COLUMNS, film_marks, merge_marks


@pytest.fixture(scope="module")
def shipped():
    return load_detector()


@pytest.fixture(scope="module")
def phantom():
    return breast_phantom(seed=0, size=1024)


def plain_film(pixels):
    everywhere = np.ones(pixels.shape, bool)
    return StandardFilm(pixels.astype(np.float32), everywhere, ~everywhere, (0, 0), (1, 1))


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_pectoral_mask_covers_the_phantoms_muscle(seed):
    phantom = breast_phantom(seed, size=512)
    film = standard_film(phantom.image, phantom.spacing)
    rows, columns = np.indices(film.pixels.shape)
    x, y = (np.rint(values).astype(int) for values in film.original(columns, rows))
    truth = phantom.pectoral[y, x]
    assert 2 * (truth & film.pectoral).sum() / (truth.sum() + film.pectoral.sum()) > 0.9


def test_no_muscle_is_invented():
    noise = np.random.default_rng(0).random((300, 200))
    assert not pectoral_mask(noise, np.ones(noise.shape, bool), 0.8).any()


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_standard_film_leads_back_to_the_original_pixel(phantom, mirrored):
    x, y = int(phantom.masses.x[0]), int(phantom.masses.y[0])
    image = phantom.image.astype(float)
    image[y - 3 : y + 4, x - 3 : x + 4] = 600
    image, x = (image[:, ::-1], 1023 - x) if mirrored else (image, x)
    film = standard_film(image, (0.2, 0.27))
    bright = np.maximum(film.pixels - film.pixels.max() / 2, 0)
    rows, columns = np.indices(bright.shape)
    centre = film.original(np.average(columns, weights=bright), np.average(rows, weights=bright))
    assert centre == pytest.approx((x, y), abs=0.3)


@pytest.mark.parametrize("radius", [4, 8, 16])
def test_the_best_candidate_is_a_planted_disc(radius):
    y, x = np.mgrid[:300, :300]
    disc = np.hypot(x - 140, y - 171) < radius / 0.4
    pixels = cv2.GaussianBlur(disc * 0.2, (0, 0), radius / 2)
    pixels += np.random.default_rng(0).normal(0, 0.02, disc.shape)
    best = find_candidates(plain_film(pixels)).iloc[0]
    assert np.hypot(best.x - 140, best.y - 171) * 0.4 < radius / 4
    assert radius / 1.5 < best.radius < radius * 1.5


def test_rings_tell_spokes_from_circles_and_from_stripes():
    y, x = np.mgrid[-80:81, -80:81]
    spot = pd.DataFrame({"x": [80], "y": [80], "radius": [8]})
    patterns = np.cos(24 * np.arctan2(y, x)), np.cos(np.hypot(x, y)), np.cos(0.6 * x + 0.8 * y)
    spokes, circles, stripes = (
        pd.DataFrame(ring_features(plain_film(p), spot)).iloc[0] for p in patterns
    )
    assert spokes.fine_radial_lines_halo > 0.2 > -0.2 > circles.fine_radial_lines_halo
    assert abs(stripes.fine_radial_lines_halo) < 0.05
    assert stripes.fine_parallel_lines_halo > 0.2 > 0.05 > spokes.fine_parallel_lines_halo


def test_a_circle_is_round_in_millimetres_and_a_box_has_corners():
    spots = pd.DataFrame({"x": [119, 100, 100, 109], "y": [100, 104, 106, 109]})
    circle = pd.DataFrame({"x": [100], "y": [100], "radius": [10]})
    assert masses_hit(spots, circle, (0.1, 0.4)).tolist() == [0, 0, -1, -1]
    box = pd.DataFrame({"x": [100], "y": [100], "width": [20], "height": [20]})
    assert masses_hit(spots, box, (0.1, 0.4)).tolist() == [-1, 0, 0, 0]


def test_merging_by_hand():
    place = np.array([[0, 0, 10], [4, 0, 40], [30, 0, 5], [45, 0, 5]], float)
    marks = merge_marks(place[:, [0, 1, 2, 0, 1, 2, 0, 1]], np.log([3, 1, 0.25, 0.1]))
    # The large spot gives way to the first, and so cannot swallow the last two.
    expected = [[1, 0, 10 * 4**0.25, 3], [30, 0, 5, 0.25], [45, 0, 5, 0.1]]
    np.testing.assert_allclose(np.c_[marks[:, :3], np.exp(marks[:, -1])], expected)


def test_a_mark_is_lowered_by_better_ones_and_the_best_is_not(shipped):
    place = np.array([[0, 0, 5] * 2 + [0, 0], [50, 0, 5] * 2 + [0, 0]], float)
    odds = np.log([3, 1])
    scores = film_marks(shipped.weights()._replace(version=2), place, odds, odds)[:, 3]
    assert scores == pytest.approx([0.75, 1 / (1 + 4**1.3)])


def test_the_networks_gradients_are_those_of_scikit_learns_loss():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 3)), rng.integers(2, size=30)
    weights = [rng.normal(size=shape) for shape in ((3, 8), (2, 4), 8, 2)]

    def loss():
        hidden, output, hidden_biases, biases = weights
        units = np.split(np.maximum(X @ hidden + hidden_biases, 0), 2, axis=1)
        chances = [1 / (1 + np.exp(-units[n] @ output[n] - biases[n])) for n in range(2)]
        return sum(log_loss(y, p) for p in chances) + 0.05 * ((hidden**2).sum() + (output**2).sum())

    slopes, here = detector_networks.loss_slopes(weights, X, y, decay=0.1), loss()
    for part, slope in zip(weights, slopes, strict=True):
        for index in np.ndindex(part.shape):
            part[index] += 1e-6
            assert (loss() - here) / 1e-6 == pytest.approx(slope[index], abs=1e-4)
            part[index] -= 1e-6


def test_a_committee_learns_known_log_odds():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(5000, 3)), columns=list("abc"))
    truth = 2 * table.a.abs() - table.b - 3
    is_mass = (rng.logistic(size=5000) < truth).to_numpy()
    committee = detector_networks.train_committee(table, is_mass, 2, 1e-3, np.random.RandomState(0))
    ours = detector_networks.log_odds(committee, table[["c", "a", "b"]])
    assert np.abs(ours - truth).mean() < 0.3
    with pytest.raises(ValueError, match="needs the feature 'b'"):
        detector_networks.log_odds(committee, table[["a", "c"]])


def test_the_model_does_not_depend_on_the_threads_of_blas():
    rng = np.random.default_rng(0)
    names = [f"ring_{n}" for n in range(200)] + ["mass_a"]
    table = pd.DataFrame(rng.normal(size=(960, 201)), columns=names)
    table = table.assign(image=np.arange(960) // 48, target=(table.ring_0 > 1) * 1.0)
    models = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            models.append(MassDetector(n_networks=1).fit_candidates(table).committee_)
    np.testing.assert_equal(*models)


@pytest.mark.parametrize("tilt", [0, 0.4])
def test_the_nipple_ends_the_axis_that_is_square_to_the_chest_wall(tilt):
    y, x = np.mgrid[:400, :200]
    breast, muscle = np.hypot(x - 50, y - 220) < 140, x < tilt * (150 - y)
    nipple = find_nipple(StandardFilm(breast * 1.0, breast | muscle, muscle, (0, 0), (1, 1)))
    tip = 50 + 220j + 140 * np.exp(1j * np.arctan(tilt))
    assert abs(nipple.x + 1j * nipple.y - tip) * 0.4 < 6
    assert nipple.offsets(50, 220).real == pytest.approx(140 * 0.4, abs=1)


@pytest.mark.parametrize("seed", range(4))
def test_an_altered_copy_keeps_its_mass_where_it_was(phantom, seed):
    copy = varied(standard_film(phantom.image, 0.2), seed % 2, np.random.default_rng(seed))
    best = find_candidates(copy).head(3)
    x, y = copy.original(best.x, best.y)
    assert (
        np.hypot(x - phantom.masses.x[0], y - phantom.masses.y[0]).min()
        < phantom.masses.radius[0] / 2
    )


def test_grey_scale_and_mirroring_do_not_move_the_marks(shipped, phantom):
    plain = shipped.detect(phantom.image, 0.2)
    assert masses_hit(plain, phantom.masses, 0.2)[0] == 0
    deep = shipped.detect(phantom.image.astype(np.uint16) * 13 + 700, 0.2)
    np.testing.assert_allclose(deep[:3], plain[:3], atol=0.02)
    np.testing.assert_allclose(shipped.detect(255 - phantom.image, 0.2), plain)
    mirrored = shipped.detect(phantom.image[:, ::-1], 0.2)
    np.testing.assert_allclose(mirrored.assign(x=1023 - mirrored.x)[:3], plain[:3], atol=0.02)


def test_marks_are_in_the_images_own_pixels(shipped, phantom):
    plain = shipped.detect(phantom.image, 0.2).iloc[0]
    squeezed = cv2.resize(phantom.image, (2048, 640), interpolation=cv2.INTER_AREA)
    mark = shipped.detect(squeezed, (0.1, 0.32)).iloc[0]
    assert (mark.x / 2, mark.y * 1.6) == pytest.approx((plain.x, plain.y), abs=4)
    assert mark.radius * np.sqrt(0.1 * 0.32) == pytest.approx(plain.radius * 0.2, rel=0.15)


def test_the_quick_path_and_the_table_give_the_same_marks(shipped, phantom):
    from_table = shipped.mark_candidates(candidate_table(phantom.image, 0.2).assign(image="a"))
    quick = shipped.detect(phantom.image, 0.2)
    np.testing.assert_allclose(from_table[MARK_COLUMNS], quick, rtol=1e-4)


def test_fit_learns_what_it_is_shown():
    films = [breast_phantom(seed, size=256, masses=2 * (seed > 0)) for seed in range(5)]
    *training, unseen = films
    detector = clone(MassDetector(n_networks=2, max_marks=4))
    with pytest.raises(NotFittedError):
        detector.detect(unseen.image, 0.8)
    detector.fit((f.image for f in training), [None] + [f.masses for f in training[1:]], 0.8)
    marks = detector.detect(unseen.image, 0.8)
    assert len(marks) == 4
    assert masses_hit(marks, unseen.masses, 0.8)[0] >= 0


@pytest.mark.parametrize(
    ("masses", "message"),
    [
        ([None], "on and off the marked masses"),
        ([None, None], "1 images and 2 tables"),
        ([{"x": [100], "y": [100]}], "Film 0.*radius or a width"),
        ([{"x": [900], "y": [100], "radius": [5]}], "outside the image"),
    ],
)
def test_fit_names_what_is_wrong(masses, message):
    with pytest.raises(ValueError, match=message):
        MassDetector().fit([breast_phantom(size=256).image], masses, 0.8)


@pytest.mark.parametrize(
    ("image", "spacing", "message"),
    [
        (np.zeros((500, 500)), 0.2, "blank"),
        (np.full((500, 500), np.nan), 0.2, "NaN"),
        (np.zeros((500, 500, 3)), 0.2, "2-D"),
        (np.eye(500), 200, "spacing must be"),
        (np.eye(500), -0.2, "spacing must be"),
        (np.eye(500), None, "spacing must be"),
        (np.random.default_rng(0).random((500, 500)), 0.4, "not a mammogram"),
        (breast_phantom(size=128).image, 1.6, "too coarse"),
        (breast_phantom(size=256).image, 0.2, "not possible"),
    ],
)
def test_detect_names_what_is_wrong(shipped, image, spacing, message):
    with pytest.raises(ValueError, match=message):
        shipped.detect(image, spacing)


def test_no_fit_trains_on_a_patient_that_it_tests():
    films = pd.DataFrame({"masses": np.arange(24) % 2, "patient": np.arange(24) // 3})
    sets = {name: MarkedFilms(films, None, {}, None) for name in "AB"}
    tested = {}
    for run, training, test in planned_fits(sets, 4, seed=0):
        seen = films.patient.iloc[training.get(run[1], [])]
        assert not set(seen) & set(films.patient.iloc[test])
        tested.setdefault(run, []).extend(films.index[test])
    assert ["".join(run) for run in tested] == ["AB", "BA", "AA", "BB", "bothB"]
    assert all(sorted(rows) == list(range(24)) for rows in tested.values())
