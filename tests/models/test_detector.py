import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier

from mammocad import MassDetector, load_detector
from mammocad.evaluation.detection import fold_detectors
from mammocad.features.spots import candidate_table, masses_hit
from mammocad.features.spots.rings import ring_features
from mammocad.imaging.candidates import find_candidates
from mammocad.imaging.pectoral import pectoral_mask
from mammocad.imaging.phantoms import breast_phantom
from mammocad.imaging.standard import StandardFilm, standard_film
from mammocad.models import detector_networks
from mammocad.models.detector.marked_films import MarkedFilms
from mammocad.models.detector.marks import merge_marks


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
    spokes, circles, stripes = (ring_features(plain_film(p), spot).iloc[0] for p in patterns)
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
    marks = merge_marks(np.hstack([place, place]), np.log([3, 1, 0.25, 0.1]))
    # The large spot gives way to the first, and so cannot swallow the last two.
    expected = [[1, 0, 10 * 4**0.25, 0.75], [30, 0, 5, 0.2], [45, 0, 5, 1 / 11]]
    np.testing.assert_allclose(marks, expected)


def test_the_plain_arrays_score_as_the_networks_did(monkeypatch):
    fitted, fit = [], MLPClassifier.fit
    monkeypatch.setattr(MLPClassifier, "fit", lambda s, X, y: fitted.append(s) or fit(s, X, y))
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))
    is_mass = (table.a + table.b > 0).to_numpy()
    committee = detector_networks.train_committee(table, is_mass, 2, np.random.RandomState(0))
    X = ((table - table.mean()) / (table.std(ddof=0) + 1e-4)).to_numpy()
    odds = np.mean([np.diff(network.predict_log_proba(X))[:, 0] for network in fitted], axis=0)
    ours = detector_networks.log_odds(committee, table[["c", "a", "b"]])
    np.testing.assert_allclose(ours, odds - np.log(3), atol=1e-3)
    with pytest.raises(ValueError, match="needs the feature 'b'"):
        detector_networks.log_odds(committee, table[["a", "c"]])


def test_grey_scale_and_mirroring_do_not_move_the_marks(shipped, phantom):
    plain = shipped.detect(phantom.image, 0.2)
    assert masses_hit(plain, phantom.masses, 0.2)[0] == 0
    deep = shipped.detect(phantom.image.astype(np.uint16) * 13 + 700, 0.2)
    np.testing.assert_allclose(deep[:3], plain[:3], atol=0.02)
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
    np.testing.assert_allclose(from_table.drop(columns="image"), quick, rtol=1e-4)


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
        (np.eye(500), 200, "Check the spacing and its unit"),
        (np.eye(500), -0.2, "Check the spacing and its unit"),
        (np.eye(500), None, "spacing must be"),
    ],
)
def test_detect_names_what_is_wrong(shipped, image, spacing, message):
    with pytest.raises(ValueError, match=message):
        shipped.detect(image, spacing)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_odd_pictures_give_finite_marks_or_a_reason(shipped, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(55, 200, 2)
    rows, columns = np.indices(shape)
    image = [rng.random(shape), columns * 1.0, (rows == columns) * 1.0, (rows > 30) * 1.0][seed % 4]
    try:
        marks = shipped.detect(image, 0.4)
    except ValueError as error:
        assert "No breast" in str(error) or "no spot" in str(error)
    else:
        assert marks.score.between(0, 1).all() and (marks.radius > 0).all()
        assert marks.x.between(-0.5, shape[1]).all() and marks.y.between(-0.5, shape[0]).all()


def test_no_fold_trains_on_a_patient_that_it_tests():
    class Spy(MassDetector):
        def fit_candidates(self, table):
            self.seen_ = set(table.who)
            return self

    def marked_films(prefix):
        films = pd.DataFrame({"image": [f"f{i}" for i in range(24)], "masses": np.arange(24) % 2})
        films["patient"] = [f"{prefix}{i // 3}" for i in range(24)]
        return MarkedFilms(films, films.rename(columns={"patient": "who"}), {})

    data, extra, tested = marked_films("own"), marked_films("extra"), []
    for model, held_out in fold_detectors(Spy(), data, 4, extra):
        everyone = {*data.films.patient, *extra.films.patient}
        assert model.seen_ == everyone - set(held_out.who)
        tested += list(held_out.image)
    assert sorted(tested) == sorted(data.films.image)
