import json
import os
import subprocess
import sys

import mahotas
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from PIL import Image

from mammocad import extract_features, film_features, haralick, read_manifest, read_table
from mammocad.datasets import batch
from mammocad.datasets.batch import LeftOut
from mammocad.features.mass import mass_features
from mammocad.imaging.phantoms import breast_phantom
from mammocad.io.tables import feature_columns
from mammocad.models.density import tissue_map
from mammocad.workflows import features

PICTURES = np.random.default_rng(0).integers(0, 40, (3, 32, 48), dtype=np.uint8)
MANIFEST = """image,patient,label,x,y,radius,site
b.png,007,=1+1,10,12,5,north
a.png,007,mild,20,2,6,north
b.png,010,mild,30,20,8,south
c.png,120,=1+1,24,16,9,south
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setenv("MAMMOCAD_CACHE", str(tmp_path / ".cache"))
    for name, pixels in zip("abc", PICTURES, strict=True):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    (tmp_path / "rois.csv").write_text(MANIFEST)
    return tmp_path / "rois.csv"


@pytest.fixture
def measured(monkeypatch):
    """The names of the images that were really measured."""
    names, measure = [], features.measure_rows

    def spy(film, *arguments, **options):
        names.append(os.path.basename(film.path))
        return measure(film, *arguments, **options)

    monkeypatch.setattr(features, "measure_rows", spy)
    return names


def values(table):
    return table[feature_columns(table)].to_numpy()


def test_rows_columns_and_values(study):
    table = extract_features(study, output=study.with_name("out.csv"))
    assert " ".join(table.columns[:7]) == "image label patient meta_x meta_y meta_radius meta_site"
    assert table["patient"].tolist() == ["007", "007", "010", "120"]
    assert table["label"].tolist() == ["=1+1", "mild", "mild", "=1+1"]
    a, b, c = PICTURES
    rois = [b[7:18, 5:16], a[:9, 14:27], b[12:29, 22:39], c[7:26, 15:34]]
    expected = [
        mahotas.features.haralick(roi, return_mean=True, use_x_minus_y_variance=True)
        for roi in rois
    ]
    np.testing.assert_allclose(values(table)[:, :13], expected, rtol=1e-8)
    saved = read_table(study.with_name("out.csv"))
    assert_frame_equal(saved, table, check_exact=True)
    assert saved.attrs["record"]["format_version"] == 1
    assert saved.attrs["record"]["settings"]["levels"] == 256


def test_a_manifest_as_a_windows_spreadsheet_saves_it(study):
    (study.parent / "Médias").mkdir()
    (study.parent / "a.png").rename(study.parent / "Médias/a.png")
    text = "ROIs\r\nFile Name;Patient ID;X;Y;Radius\r\nmédias\\A.PNG;007;20,5;2;6\r\nb;8;1;2;3"
    study.write_bytes(text.encode("cp1252"))
    manifest = read_manifest(study)
    assert manifest["path"].tolist() == [str(study.parent / n) for n in ("Médias/a.png", "b.png")]
    assert manifest.iloc[0, :5].tolist() == ["médias\\A.PNG", "007", 20.5, 2, 6]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("picture,label\na.png,x", "needs a column 'image'"),
        ("image,label\na.png,x\n,y", "row 2 names no image"),
        ("image,x,radius\na.png,1,2", "also needs 'y'"),
        ("image,x0,y0,radius\na.png,1,2,3", "also needs 'x'"),
        ("image,x,y,radius\na.png,1,2,3\na.png,1,2,3 mm", "row 2 has '3 mm' in column 'radius'"),
        ("image,x,y,radius\na.png,1,2,0", "needs a positive number"),
        ("image,x,X,y\na.png,1,2,3", "more than one column 'x'"),
        ("image,x,y,radius\nmdb001.pgm,535,425,197", "upside down"),
    ],
)
def test_bad_manifests(study, text, message):
    study.write_text(text)
    with pytest.raises(ValueError, match=f"rois.csv.*{message}"):
        read_manifest(study)


def test_sub_folders_are_classes(tmp_path):
    for name in ("benign/x/1.png", "malignant/1.PNG", "malignant/._1.png", "malignant/notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "benign/x/loop").symlink_to(tmp_path / "benign/x")
    manifest = read_manifest(tmp_path)
    assert manifest["image"].tolist() == ["benign/x/1.png", "malignant/1.PNG"]
    assert manifest["label"].tolist() == ["benign", "malignant"]
    assert "notes.txt" in manifest.attrs["notes"][0]
    both = read_manifest([tmp_path / "benign/x", tmp_path / "malignant"])
    assert both["label"].tolist() == ["x", "malignant"]


def test_masks(study):
    folder, inside = study.parent, np.zeros((32, 48), bool)
    inside[5:20, 8:30] = True
    Image.fromarray(np.where(inside, PICTURES[0], 200)).save(folder / "changed.png")
    masks = {"m": inside, "small": inside[1:], "dot": np.pad([[True]], ((0, 31), (0, 47)))}
    for name, mask in masks.items():
        Image.fromarray(mask * np.uint8(255)).save(folder / f"{name}.png")
    study.write_text("image,mask\na,m\nchanged,m\na,small\na,dot\na,absent.png")
    with pytest.warns(LeftOut, match="3 of 5"):
        table = extract_features(study)
    expected = haralick(PICTURES[0, 5:20, 8:30], maximal_correlation=True)
    np.testing.assert_allclose(values(table), [expected, expected])
    wrong_size, no_pair, absent = table.attrs["failures"]
    assert "(32, 48)" in wrong_size and "(31, 48)" in wrong_size
    assert no_pair.startswith("row 4, a: ") and "no pair" in no_pair
    assert "absent.png" in absent


def test_a_radius_is_square_in_millimetres(study):
    study.write_text("image,x,y,radius,spacing_x_mm,spacing_y_mm\na.png,24,16,8,0.1,0.4")
    table = extract_features(study)
    np.testing.assert_allclose(values(table)[0, :13], haralick(PICTURES[0, 12:21, 8:41]))
    assert "not square" in table.attrs["notes"][0]


def test_film_and_mass_sets_allow_for_pixels_that_are_not_square(tmp_path):
    film = breast_phantom(0, size=256).image
    tall = film.repeat(2, axis=0)
    Image.fromarray(tall).save(tmp_path / "a.png")
    box = {"x": 60, "y": 250, "width": 20, "height": 40, "spacing_x_mm": 0.8, "spacing_y_mm": 0.4}
    manifest = pd.DataFrame([{"image": "a.png", **box}])
    table = extract_features(manifest, "film", images=tmp_path)
    np.testing.assert_array_equal(values(table)[0], film_features(film))
    table = extract_features(manifest, "mass", images=tmp_path)
    np.testing.assert_allclose(
        values(table)[0], mass_features(tall, 60, 250, spacing=(0.8, 0.4), radius_mm=8)
    )


@pytest.mark.parametrize("feature_set", ["film", "mass"])
def test_an_inverted_film_is_turned_round(tmp_path, feature_set):
    film = breast_phantom(0, size=256).image
    for name, pixels in {"a.png": film, "b.png": ~film}.items():
        Image.fromarray(pixels).save(tmp_path / name)
    manifest = pd.DataFrame({"image": ["a.png", "b.png"], "x": 60, "y": 125, "radius": 10})
    table = extract_features(manifest, feature_set, images=tmp_path, spacing=0.8)
    np.testing.assert_array_equal(*values(table))
    assert table.attrs["record"]["settings"]["corrections"] == ["inverted"]


def test_the_density_set_gives_the_breasts_area(tmp_path):
    Image.fromarray(breast_phantom(0, size=256).image).save(tmp_path / "a.png")
    table = extract_features(tmp_path, "density", spacing=0.8)
    tissues = tissue_map(breast_phantom(0, size=256).image, 0.8)
    area = np.isin(tissues, [1, 2]).sum() * 0.08**2
    assert table["breast_area_cm2"][0] == pytest.approx(area, rel=0.03)


def test_the_findings_set_compares_a_film_with_the_other_breast(tmp_path):
    for name, masses in {"a": 1, "b": 0}.items():
        Image.fromarray(breast_phantom(3, masses=masses).image).save(tmp_path / f"{name}.png")
    rows = {"image": ["a", "b", "a"], "patient": "P1", "side": ["L", "R", "L"], "view": "MLO"}
    table = extract_features(pd.DataFrame(rows), "findings", images=tmp_path, spacing=0.2)
    excess = table["mass_best"][0] - table["mass_best"][1]
    assert excess > 0
    np.testing.assert_allclose(table["pair_mass"], [excess, -excess, excess])
    lone = extract_features(tmp_path / "a.png", "findings", spacing=0.2)
    assert lone["mass_best"][0] == table["mass_best"][0] and lone["pair_mass"].isna().all()


def test_a_whole_film_set_refuses_what_is_no_breast(study):
    with pytest.raises(ValueError, match="None of the rows"):
        extract_features(study, "film")


def test_the_mass_set_takes_a_mask_and_asks_for_what_it_lacks(study):
    Image.fromarray(np.pad(np.ones((9, 11), bool), ((10, 13), (20, 17)))).save(
        study.parent / "m.png"
    )
    study.write_text("image,mask\na.png,m.png")
    with pytest.raises(ValueError, match="spacing="):
        extract_features(study, "mass")
    expected = mass_features(PICTURES[0], 25, 14, np.sqrt(99 / np.pi) * 0.5, 0.5)
    np.testing.assert_allclose(values(extract_features(study, "mass", spacing=0.5))[0], expected)
    study.write_text("image,mask\na.png,m.png\na.png,absent.png")
    with pytest.warns(LeftOut, match="1 of 2 rows"):
        extract_features(study, "mass", spacing=0.5)
    with pytest.raises(ValueError, match="needs a manifest"):
        extract_features(study.parent / "a.png", "mass", spacing=0.5)


def test_whole_images_never_stand_against_another_classes_rois(study):
    study.write_text("image,label,x,y,radius\na.png,mass,9,9,4\nb.png,normal,,,\nc.png,mass,,,")
    with pytest.warns(LeftOut, match="row 2, b.png: no row of its class has an ROI"):
        table = extract_features(study)
    np.testing.assert_allclose(values(table)[1, :13], haralick(PICTURES[2]))
    assert "stands for the whole image" in table.attrs["notes"][0]


def test_a_function_of_the_users_gets_each_roi_with_its_mask_and_pixel_size(study):
    def brightness(pixels, mask, spacing):
        found = {"mean": pixels[mask].mean(), "area": mask.sum() * spacing[0] * spacing[1]}
        pixels[:] = 0  # the next ROI of this image must not see it
        return found

    Image.fromarray(np.indices((32, 48))[0] < 10).save(study.parent / "m.png")
    study.write_text("image,mask,x,y,width,height,Age\na.png,m.png,,,,,61\na.png,,9,8,4,2,61")
    table = extract_features(study, brightness, spacing=(0.5, 2), output=study.with_name("t.csv"))
    expected = [[PICTURES[0, :10].mean(), 480], [PICTURES[0, 7:10, 7:12].mean(), 15]]
    np.testing.assert_allclose(values(table), expected)
    assert table["meta_Age"].tolist() == [61, 61]
    assert table.attrs["record"]["settings"]["set"] == "function brightness"
    with pytest.warns(LeftOut, match="needs a parameter named mask"):
        extract_features(study, lambda pixels: {"top": pixels.max()})
    for wrong, message in [
        (lambda pixels, mask: 1.0, "by name"),
        (lambda pixels, mask: {"label": 1}, "names other than"),
        (lambda pixels, mask: {f"n{mask.sum()}": 1}, "and others"),
    ]:
        with pytest.raises(ValueError, match=message):
            extract_features(study, wrong)


def test_the_record_holds_no_absolute_path(study):
    study.write_text("image,mask\na.png,\ngone.png,\nb.png,lost.png\nc.png,rois.csv")
    with pytest.warns(LeftOut, match="3 of 4"):
        extract_features(study, output=study.with_name("t.csv"))
    record = study.with_name("t.csv.json").read_text()
    assert "lost.png" in record and study.parent.name not in record
    assert json.loads(record)["settings"]["sources"] == ["picture"]


def test_patient_pattern_on_names_and_columns(study):
    study.write_text("image,patient\na.png,P1_CC\nb.png,P1_MLO\nc.png,other")
    with pytest.warns(LeftOut, match="c.png: `patient_pattern"):
        assert extract_features(study, patient_pattern=r"P\d")["patient"].tolist() == ["P1", "P1"]
    table = extract_features(study.parent, patient_pattern=r"(\w)\.png")
    assert table["patient"].tolist() == ["a", "b", "c"]


def test_rois_of_one_image_stay_together_without_a_patient_column(study):
    table = extract_features(read_table(study).drop(columns="patient"), images=study.parent)
    assert table["patient"].tolist() == ["b.png", "a.png", "b.png", "c.png"]
    assert extract_features(study.parent)["patient"].isna().all()


def test_patient_pattern_joins_views_whose_ids_differ(shared):
    files = sorted((shared / "data/dicom").glob("Mass-*.dcm"))
    assert "its own patient id" in extract_features(files).attrs["notes"][-1]
    patients = extract_features(files, patient_pattern=r"P_\d+")["patient"]
    assert patients[0] == patients[1] != patients[2]
    assert "00694" not in patients[0]


def test_an_interrupted_run_resumes_and_writes_nothing(study, measured, monkeypatch):
    measure, output = features.measure_rows, study.with_name("out.csv")

    def interrupt_at_c(film, *arguments, **options):
        if film.path.endswith("c.png"):
            raise KeyboardInterrupt
        return measure(film, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(features, "measure_rows", interrupt_at_c)
        extract_features(study, output=output)
    assert not output.exists()
    resumed = extract_features(study, output=output)
    assert sorted(measured) == ["a.png", "b.png", "c.png"]
    monkeypatch.setenv("MAMMOCAD_CACHE", str(study.parent / ".other"))
    assert_frame_equal(resumed, extract_features(study), check_exact=True)


def test_nothing_changed_is_served_from_the_cache(study, measured, monkeypatch):
    def rerun(**settings):
        measured.clear()
        extract_features(study, **settings)
        return "".join(sorted(name[0] for name in measured))

    assert (rerun(), rerun()) == ("abc", "")
    file = study.parent / "a.png"
    before = file.stat()
    Image.fromarray(PICTURES[0] + 1).save(file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rerun() == "a"
    study.write_text(MANIFEST.replace("16,9", "16,7").replace("mild", "relabelled"))
    assert rerun() == "c"
    assert "relabelled" in set(extract_features(study)["label"])
    assert rerun(levels=64) == rerun(bits=12) == rerun(window=True) == rerun(spacing=1) == "abc"

    for entry in (study.parent / ".cache/films").iterdir():
        entry.write_bytes(entry.read_bytes()[:50])
    assert (rerun(), rerun()) == ("abc", "")
    monkeypatch.setattr(batch, "code_hash", lambda *folders: "edited")
    assert (rerun(), rerun()) == ("abc", "")


def test_a_changed_mask_is_measured_again(study):
    study.write_text("image,mask\na.png,m.png")
    for rows in (10, 20):
        Image.fromarray(np.indices((32, 48))[0] < rows).save(study.parent / "m.png")
        np.testing.assert_allclose(
            values(extract_features(study))[0, :13], haralick(PICTURES[0, :rows])
        )


def test_workers_give_the_same_table(study, dask_cluster, monkeypatch):
    alone = extract_features(study)
    for name, how in {"jobs": 2, "scheduler": dask_cluster.scheduler_address}.items():
        monkeypatch.setenv("MAMMOCAD_CACHE", str(study.parent / f".{name}"))
        assert_frame_equal(extract_features(study, **{name: how}), alone, check_exact=True)
        assert len(list((study.parent / f".{name}/films").iterdir())) == 3


def test_a_task_needs_no_files(study, monkeypatch):
    measure = features.measure_rows

    def without_the_file(film, *arguments, **options):
        os.remove(film.path)
        return measure(film, *arguments, **options)

    monkeypatch.setattr(features, "measure_rows", without_the_file)
    assert len(extract_features(study)) == 4


def test_the_command_names_bad_files_keeps_the_rest_and_fails(study):
    (study.parent / "a.png").write_bytes((study.parent / "a.png").read_bytes()[:200])
    study.write_text(MANIFEST + "gone.png,5,mild,1,1,1,east\nc.png,5,mild,99,1,1,east\n")
    output = study.with_name("out.csv")
    command = [sys.executable, "-c", "from mammocad.cli import main; main()", "features"]
    run = subprocess.run([*command, study, "-o", output], capture_output=True, text=True)
    assert run.returncode == 1
    lines = [line for line in run.stderr.splitlines() if not line.startswith("Note:")]
    causes = [("a.png", "truncated"), ("gone.png", "no such file"), ("c.png", "outside")]
    for line, (name, cause) in zip(lines, causes, strict=True):
        assert name in line and cause in line
    assert read_table(output)["image"].tolist() == ["b.png", "b.png", "c.png"]
    assert len(json.loads(study.with_name("out.csv.json").read_text())["failures"]) == 3


@pytest.mark.parametrize("name", ["rois.csv", "a.png"])
def test_an_input_is_never_overwritten(study, name):
    with pytest.raises(ValueError, match="also an input"):
        extract_features(study, output=study.with_name(name))


@pytest.mark.parametrize(
    "settings",
    [{"feature_set": "x"}, {"bits": 7}, {"spacing": 0}, {"levels": 1}, {"patient_pattern": "("}],
)
def test_bad_settings_are_refused_at_once(study, measured, settings):
    with pytest.raises(ValueError, match="^`"):
        extract_features(study, **settings)
    assert not measured
