import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mammocad import detect, train_detector
from mammocad.datasets.batch import LeftOut
from mammocad.datasets.films import read_films
from mammocad.imaging.phantoms import breast_phantom
from mammocad.io.results import load_result
from mammocad.models import detector_networks
from mammocad.models.detector.marked_films import find_groups, measure_films


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    monkeypatch.setattr(detector_networks, "_LEAST_STEPS", 40)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """Six phantoms with three masses each, then two with none."""
    folder, parts = tmp_path_factory.mktemp("films"), []
    for seed in range(8):
        phantom = breast_phantom(seed, size=256, masses=3 * (seed < 6))
        Image.fromarray(phantom.image).save(folder / f"{seed}.png")
        masses = phantom.masses[["x", "y", "radius"]] if seed < 6 else pd.DataFrame(index=[0])
        parts.append(masses.assign(image=str(folder / f"{seed}.png"), patient=f"P{seed}"))
    return pd.concat(parts, ignore_index=True).assign(spacing_x_mm=0.8, spacing_y_mm=0.8)


def test_training_on_one_manifest_and_testing_on_another(rows, tmp_path):
    first = pd.concat([rows[:12], rows[:1].assign(image="gone.png", patient="P9")])
    with pytest.raises(ValueError, match="6 folds need 6 patients"):
        train_detector(first, tmp_path, folds=6)
    with pytest.warns(LeftOut, match="gone.png"):
        scores = train_detector(
            first, tmp_path, test=rows[12:], names=("A", "B"), folds=2, variations=1
        )
    assert set(scores.trained_on + scores.tested_on) == {"AA", "AB", "BA", "BB", "bothB"}
    assert load_result("detection_films", tmp_path).masses.tolist() == [3] * 6 + [0] * 2
    marks = detect(rows[12:13], model=tmp_path / "detector.npz")
    stored = load_result("detection_marks", tmp_path).query("trained_on == 'A' != tested_on")
    np.testing.assert_allclose(marks.score, stored.score[: len(marks)], atol=1e-4)
    assert stored.mass.iloc[0] >= 0


def test_a_test_set_may_hold_no_patient_and_no_copy_of_a_training_film(rows, tmp_path):
    with pytest.raises(ValueError, match="training and test sets share"):
        train_detector(rows[:3], tmp_path, test=rows[3:6].assign(patient="p 00"), folds=0)
    Image.open(rows.image[0]).resize((320, 320)).save(tmp_path / "copy.jpg")
    copy = rows[:1].assign(image=str(tmp_path / "copy.jpg"), patient="Q")
    copy[["spacing_x_mm", "spacing_y_mm"]] = 0.64
    with pytest.raises(ValueError, match="copies of training films, as .*copy.jpg is of .*0.png"):
        train_detector(rows[:3], tmp_path / "out", test=copy, folds=0)
    assert not (tmp_path / "out").exists()


def test_films_that_share_any_id_or_their_pixels_share_a_fold(rows, tmp_path):
    Image.open(rows.image[0]).save(tmp_path / "copy.tif")
    films = rows.iloc[[0, 3, 6, 9]].drop(columns="patient").assign(MRN=["71", "82", "082", "93"])
    batch = read_films(
        pd.concat([films, films[:1].assign(image=str(tmp_path / "copy.tif"), MRN="64")])
    )
    measured = measure_films(batch, find_groups(batch, 2, None)[0])
    assert measured.films.patient.tolist() == [1, 2, 2, 3, 1]


@pytest.mark.parametrize("words", [(1, 0), ("yes", "no"), ("pos", "neg"), ("mass", "non_mass")])
def test_controls_are_not_trained_as_masses(rows, words):
    batch = read_films(rows.iloc[[0, 3]].assign(label=words))
    measured = measure_films(batch, find_groups(batch, 0, None)[0])
    assert measured.films.label.tolist() == ["mass", "normal"]
    assert (measured.rows([1]).target == 0).all()


def test_labels_that_do_not_say_which_is_the_mass_are_asked_about(rows, tmp_path):
    unclear = rows.iloc[[0, 3]].assign(label=["A", "B"])
    with pytest.raises(ValueError, match="labelled 'A' a mass or a control.*`labels=`"):
        train_detector(unclear, tmp_path, folds=0)
    train_detector(unclear, tmp_path, folds=0, labels={"mass": ["A"], "normal": ["B"]})
    assert load_result("detection_films", tmp_path).label.tolist() == ["mass", "normal"]


def test_an_interrupted_training_stops_and_writes_nothing(rows, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(detector_networks, "loss_slopes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train_detector(rows[:6], tmp_path / "out", folds=2)
    assert not (tmp_path / "out").exists()


def test_the_stored_films_are_current(shared):
    batch = read_films(shared / "data/cbis/masses.csv")
    fresh = measure_films(
        batch._replace(films=batch.films[:3]), find_groups(batch, 4, None)[0]
    ).films
    stored = load_result("detection_films")[:3].drop(columns="set")
    pd.testing.assert_frame_equal(fresh.drop(columns="exam"), stored, check_dtype=False)
