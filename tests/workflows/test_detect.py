import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image, ImageDraw
from typer.testing import CliRunner

from mammocad import detect, load_detector, read_image, read_table
from mammocad.cli import app
from mammocad.datasets.films import marked, read_films
from mammocad.evaluation.detection import RATES
from mammocad.evaluation.froc import detection_scores
from mammocad.evaluation.hits import judge_marks
from mammocad.features.spots import masses_hit
from mammocad.imaging.phantoms import breast_phantom, with_specks
from mammocad.io.locations import bundled
from mammocad.io.results import load_result
from mammocad.reports.overlays import overlay_name


@pytest.fixture
def films(tmp_path):
    folder = tmp_path / "films"
    folder.mkdir()
    for seed, name in enumerate(["a.png", "=1+1 $x^$.png"]):
        Image.fromarray(breast_phantom(seed, size=256).image).save(folder / name)
    return folder


def test_the_command_keeps_good_films_and_names_bad_ones(films, tmp_path):
    (films / "cut.png").write_bytes((films / "a.png").read_bytes()[:500])
    Image.new("L", (256, 256)).save(films / "blank.png")
    output, pictures = tmp_path / "marks.csv", tmp_path / "pictures"
    words = ["detect", films, "--spacing", "0.8", "-o", output, "--overlays", pictures]
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == 1
    assert "cut.png: the file is truncated" in result.output
    assert "blank.png: The image is blank" in result.output
    assert "not for diagnosis" in result.output and "not for diagnosis" in output.read_text()
    assert "\n=1+1" not in output.read_text()
    marks = read_table(output)
    assert set(marks.image) == {"a.png", "=1+1 $x^$.png"}
    assert (marks.film_score == marks.groupby("image").score.transform("max")).all()
    assert {path.name for path in pictures.iterdir()} == set(map(overlay_name, marks.image))
    assert [Image.open(path).format for path in pictures.iterdir()] == ["PNG", "PNG"]


def test_an_unknown_pixel_size_is_asked_for(films, tmp_path):
    with pytest.raises(ValueError, match="a.png: its pixel size is unknown. Give `spacing=`"):
        detect(films / "a.png", output=tmp_path / "marks.csv")
    assert not (tmp_path / "marks.csv").exists()


def test_an_image_is_searched_once_however_often_it_is_listed(films):
    rows = pd.DataFrame({"image": ["a.png", "./a.png"], "spacing_x_mm": 0.8, "spacing_y_mm": 0.8})
    pd.testing.assert_frame_equal(detect(rows, images=films), detect(rows[:1], images=films))
    with pytest.raises(ValueError, match="the same in each row"):
        detect(rows.assign(spacing_y_mm=[0.8, 0.4]), images=films)


def test_a_dicom_brings_its_pixel_size_and_keeps_its_patient_out(tmp_path):
    phantom = breast_phantom(3, size=512)
    header = pydicom.Dataset()
    header.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    stored = 4095 - np.repeat(phantom.image, 2, axis=0).astype(np.uint16) * 16
    header.set_pixel_data(stored, "MONOCHROME1", 12)
    header.PixelSpacing, header.PatientName, header.PatientID = [0.2, 0.4], "Doe^Jane", "X9981"
    header.save_as(tmp_path / "film.dcm", enforce_file_format=True)
    best = detect(tmp_path / "film.dcm", output=tmp_path / "marks.csv").head(1)
    assert masses_hit(best.assign(y=best.y / 2), phantom.masses, 0.4).tolist() == [0]
    assert not any(word in (tmp_path / "marks.csv").read_text() for word in ("Doe", "X9981"))
    (note,) = detect(tmp_path / "film.dcm", spacing=0.3).attrs["notes"]
    assert "state pixels of (0.4, 0.2) mm, but (0.3, 0.3) was used" in note


def test_inputs_are_never_overwritten(films, tmp_path):
    manifest = tmp_path / "list.csv"
    manifest.write_text("image\nfilms/a.png\n")
    with pytest.raises(ValueError, match="also an input"):
        detect(manifest, spacing=0.8, output=manifest)
    for folder in (films, films / "pictures"):
        with pytest.raises(ValueError, match="among the input images"):
            detect(films, spacing=0.8, overlays=folder)
    names = [overlay_name(name) for name in ("a/b.png", "a_b.png", "../a/b.png", "a b.png")]
    assert len(set(names)) == 4 and not any("/" in name for name in names)


def test_an_array_and_an_inverted_file_give_the_marks_of_the_plain_file(films):
    image = read_image(films / "a.png")
    Image.fromarray(255 - image).save(films / "negative.png")
    plain, turned = (detect(films / name, spacing=0.8) for name in ("a.png", "negative.png"))
    for marks in (detect(image, spacing=0.8), turned):
        pd.testing.assert_frame_equal(marks.iloc[:, 1:], plain.iloc[:, 1:])
    assert "were inverted" in turned.attrs["notes"][0]


def test_a_patients_films_are_compared_unless_asked_not_to(films):
    Image.open(films / "a.png").transpose(Image.FLIP_LEFT_RIGHT).save(films / "twin.png")
    rows = pd.DataFrame({"image": ["a.png", "twin.png"], "patient": "P1"})

    def best(alone=False, **columns):
        return detect(rows.assign(**columns), images=films, spacing=0.8, alone=alone).score[0]

    breasts = {"side": ["left", "right"], "view": "MLO"}
    assert best(**breasts) < best() < best(side="L", view=["CC", "MLO"])
    assert best(alone=True, **breasts) == best()


def test_calcifications_are_found_and_coarse_pixels_refused(films, tmp_path):
    image, _ = with_specks(breast_phantom(seed=0, masses=0).image, 0.2, 320, 600, contrast=200)
    Image.fromarray(np.rint(image.clip(0, 255) * 257).astype(np.uint16)).save(
        tmp_path / "specks.png"
    )
    best = detect(tmp_path / "specks.png", spacing=0.2, find="calcifications").iloc[0]
    assert np.hypot(best.x - 320, best.y - 600) < 15
    with pytest.raises(ValueError, match="too coarse"):
        detect(films / "a.png", spacing=0.8, find="calcifications")


def test_an_overlay_shows_nothing_that_is_written_beside_the_breast(tmp_path):
    phantom, pictures = breast_phantom(0, size=512), []
    for number, name in enumerate(["DOE JANE", "ROE MARY"]):
        (folder := tmp_path / str(number)).mkdir()
        film = Image.fromarray(phantom.image)
        x = 10 if phantom.breast[:, 256:].sum() > phantom.breast[:, :256].sum() else 400
        ImageDraw.Draw(film).text((x + 40, 450), name, fill=200)
        film.save(folder / "a.png")
        detect(folder, spacing=0.4, overlays=tmp_path / f"out{number}")
        pictures.append(np.array(Image.open(tmp_path / f"out{number}/a.png.marks.png"), int))
    assert np.abs(pictures[0] - pictures[1])[-250:].max() < 10


def test_a_saved_detector_gives_the_same_marks(films, tmp_path):
    assert bundled("data", "results", "detector.npz").stat().st_size < 3_000_000
    detector = load_detector().set_params(shortlist=7, max_marks=3)
    detector.save(tmp_path / "mine")
    marks = detect(films, spacing=0.8, model=tmp_path / "mine")
    assert len(marks) == 6
    pd.testing.assert_frame_equal(marks, detect(films, spacing=0.8, model=detector))


def test_a_detector_of_format_1_gives_the_marks_that_it_gave():
    stored = Path(__file__).parents[1] / "stored"
    detector = load_detector(stored / "format1_detector.npz")
    marks = detector.detect(read_image(stored / "format1_detector_phantom.png"), 204.8 / 384)
    np.testing.assert_allclose(marks, pd.read_csv(stored / "format1_detector_marks.csv"), atol=2e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format 3.*Upgrade"),
        ({"screen.mean": np.zeros(1)}, "damaged"),
        ({"committee.bias": np.nan}, "damaged"),
        ({"screen.features": np.array([Path("needs pickle")])}, "damaged"),
    ],
)
def test_a_detector_file_that_is_not_sound_is_refused(change, message, tmp_path):
    with np.load(bundled("data", "results", "detector.npz")) as shipped:
        np.savez(tmp_path / "changed.npz", **(dict(shipped) | change))
    with pytest.raises(ValueError, match=message):
        load_detector(tmp_path / "changed.npz")


def test_detecting_does_not_wait_for_scikit_learn_or_matplotlib():
    code = (
        "import sys, mammocad.workflows.detect; print({'sklearn', 'matplotlib'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_stored_scores_follow_from_the_stored_marks():
    marks, films, scores = (load_result(f"detection_{n}") for n in ("marks", "films", "scores"))
    for (trained_on, tested_on), stored in scores.groupby(["trained_on", "tested_on"]):
        run = marks[(marks.trained_on == trained_on) & (marks.tested_on == tested_on)]
        again = detection_scores(run, films[films["set"] == tested_on], RATES, n_resamples=10)
        np.testing.assert_allclose(again.value, stored.value, atol=1e-4)


def test_the_stored_marks_and_model_are_current(mias_archive):
    names = ["mdb005.pgm", "mdb006.pgm", "mdb027.pgm", "mdb028.pgm"]
    films = {film.image: film for film in read_films(mias_archive).films}
    truth = {name: (marked(films[name])[1], 0.2) for name in names}
    listed = pd.DataFrame({"image": names})
    fresh = judge_marks(detect(listed, images=mias_archive, spacing=0.2), truth)
    stored = load_result("detection_marks").query("trained_on == 'CBIS-DDSM' and image in @names")
    fresh, stored = (table.groupby("image").head(3) for table in (fresh, stored))
    np.testing.assert_allclose(fresh[["x", "y", "radius"]], stored[["x", "y", "radius"]], atol=1)
    np.testing.assert_allclose(fresh[["score", "mass"]], stored[["score", "mass"]], atol=0.01)

    labelled = [marked(film) for film in films.values()]
    assert sum(len(masses) for _, masses in labelled) == 58
    assert sum(label == "normal" for label, _ in labelled) == 207
