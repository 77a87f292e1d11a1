"""Each published layout, from its real annotation file, over a tree of made-up images."""

import json
import shutil

import numpy as np
import pandas as pd
import pydicom
import pytest
from pandas.testing import assert_frame_equal
from PIL import Image

from mammocad import extract_features, haralick, read_manifest
from mammocad.datasets.films import marked, read_films
from mammocad.workflows.manifest import write_manifest

pytestmark = pytest.mark.filterwarnings("ignore::mammocad.datasets.batch.LeftOut")
BOX = ["x", "y", "width", "height"]


def noise(*shape):
    return np.random.default_rng(0).integers(0, 32, shape, dtype=np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".jpg":
        return Image.fromarray(pixels).save(path, quality=95)
    file = pydicom.Dataset()
    file.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    file.set_pixel_data(pixels, "MONOCHROME2", 8)
    file.save_as(path, enforce_file_format=True)


def extent(pixels, mask):
    rows, columns = np.nonzero(mask)
    return {"area": mask.sum(), "row": rows.mean(), "column": columns.mean()}


@pytest.fixture
def download(shared, tmp_path):
    def copy(name):
        folder = tmp_path / name
        shutil.copytree(shared / "data/layouts" / name, folder, copy_function=shutil.copyfile)
        folder.chmod(0o755)
        return folder

    return copy


@pytest.mark.parametrize("site", ["TCIA", "Kaggle"])
@pytest.mark.parametrize(
    "name", ["mass_case_description_test_set.csv", "calc_case_description_train_set.csv"]
)
def test_cbis_masks_are_told_from_crops(download, site, name):
    table = download("cbis") / name
    rows, root = pd.read_csv(table), table.parent.parent / "pictures"
    for number, row in rows.head(3).iterrows():
        mask = np.zeros((160, 96), np.uint8)
        mask[48:80, 32:64] = 255
        mask = np.array(Image.fromarray(mask).resize((84, 140), 0)) if number == 2 else mask
        order = [1, 2] if number % 2 else [2, 1]
        pictures = [noise(160, 96), noise(40, 40), mask]
        for written, pixels, n in zip(row.iloc[-3:], pictures, [1, *order], strict=True):
            case, _, series, _ = written.split("/")
            tcia = root / f"manifest-1/CBIS-DDSM/{case}/a study/a series/1-{n}.dcm"
            save(tcia if site == "TCIA" else root / f"jpeg/{series}/{n}-172.jpg", pixels)

    found = extract_features(table, extent, images=root)
    np.testing.assert_allclose(found[["area", "row", "column"]], [[1024, 63.5, 47.5]] * 3, 0.04)
    assert found["patient"].tolist() == rows["patient_id"][:3].tolist()
    assert found["meta_view"].tolist() == rows["image view"][:3].tolist()
    assert found["meta_subtlety"].tolist() == rows["subtlety"][:3].tolist()
    labels = read_manifest(table, root)["label"]
    assert labels.eq("benign").tolist() == rows["pathology"].ne("MALIGNANT").tolist()

    written = table.parent / "plain/m.csv"
    write_manifest(table, written, images=root, spacing=0.5)
    again = extract_features(written, "mass", images=root)
    np.testing.assert_allclose(again["radius_mm"], 0.5 * np.sqrt(1024 / np.pi), 0.02)


def test_a_cbis_crop_never_stands_in_for_a_missing_mask(tmp_path):
    save(tmp_path / "A/1/2/1-1.dcm", noise(160, 96))
    save(tmp_path / "A_1/3/4/1-1.dcm", noise(40, 40))
    (tmp_path / "t.csv").write_text(
        "patient_id,left or right breast,image view,pathology,image file path,"
        "cropped image file path,ROI mask file path\nP_1,LEFT,CC,BENIGN,A/a/b/0,A_1/c/d/0,A_1/c/d/1"
    )
    with pytest.raises(ValueError, match=r"\(its mask\): there is no such file"):
        extract_features(tmp_path / "t.csv")


def test_vindr(download):
    folder = download("vindr")
    rows = pd.read_csv(folder / "finding_annotations.csv")
    film = noise(3518, 2800)
    for row, pixels in zip(rows.itertuples(), [film, noise(512, 512)], strict=False):
        save(folder / f"images/{row.study_id}/{row.image_id}.dicom", pixels)
    found = extract_features(folder)
    assert found[["label", "patient", "meta_side"]].to_numpy().tolist() == [
        ["mass", rows["study_id"][0], "R"]
    ]
    assert found["contrast"][0] == haralick(film[1732:1853, 2356:2483])["contrast"]
    assert "drawn on an image of (3518, 2800)" in found.attrs["failures"][0]
    assert "907 of its 1012 rows mark no ROI" in " ".join(found.attrs["notes"])
    kinds = [one.kind for film in read_films(folder).films for one in film.findings]
    counts = {"normal": 907, "mass": 57, "other": 27, "calcification": 21}
    assert pd.Series(kinds).value_counts().to_dict() == counts


def test_inbreast(download, shared):
    folder = download("inbreast")
    save(folder / "AllDICOMs/20586908_6c613a14b80a8591_MG_R_CC_ANON.dcm", noise(4084, 3328))
    films = read_films(folder / "INbreast.xls").films
    assert len(films) == 410 and sum(marked(film)[0] == "mass" for film in films) == 108
    found = extract_features(folder / "INbreast.xls", extent)
    assert found["patient"].tolist() == ["6c613a14b80a8591"] * 2
    # Masses are roundish, and a third party has boxed these on copies of 800 x 800 pixels.
    assert (found["area"] / found["meta_width"] / found["meta_height"]).between(0.6, 0.85).all()
    theirs = pd.read_csv(shared / "data/inbreast/masses.csv")[["x", "y"]][:2].sort_values("x")
    ours = found[["meta_x", "meta_y"]].sort_values("meta_x") * 800 / [3328, 4084]
    np.testing.assert_allclose(ours, theirs, atol=5)
    radii = 0.07 * np.sqrt(found["meta_width"] * found["meta_height"]) / 2
    np.testing.assert_allclose(extract_features(folder, "mass")["radius_mm"], radii)


def test_rsna(download):
    folder = download("rsna")
    save(folder / "train_images/10006/1459541791.dcm", noise(40, 30))
    found = extract_features(folder / "train.csv")
    about = found[["label", "patient", "meta_side", "meta_view", "meta_age"]]
    assert about.to_numpy().tolist() == [[0, 10006, "L", "MLO", 61]]
    assert found["contrast"][0] == haralick(noise(40, 30))["contrast"]
    by_density = read_manifest(folder, columns={"label": "density"}, labels={"dense": ["C"]})
    assert by_density["label"].eq("dense").sum() == 113


def test_the_coco_file_gives_the_boxes_of_the_manifest_beside_it(shared):
    coco, plain = (
        read_manifest(shared / "data/inbreast" / name)[["image", "label", "path", *BOX]]
        for name in ("annotations.coco.json", "masses.csv")
    )
    assert_frame_equal(coco, plain)


def test_coco_polygons_and_faults(tmp_path):
    Image.fromarray(noise(60, 80)).save(tmp_path / "a.png")
    triangle = {"image_id": 7, "category_id": 1, "segmentation": [[10, 10, 50, 10, 10, 50]]}
    content = {
        "images": [{"id": 7, "file_name": "a.png", "width": 80, "height": 60}],
        "categories": [{"id": 1, "name": "mass"}],
        "annotations": [triangle],
    }
    (tmp_path / "c.json").write_text(json.dumps(content))
    found = extract_features(tmp_path / "c.json", extent)
    assert found.loc[0, ["label", "meta_x", "area"]].tolist() == ["mass", 30, 41 * 42 / 2]
    for wrong in ({"annotations": [triangle | {"image_id": 8}]}, {"images": 3}):
        (tmp_path / "c.json").write_text(json.dumps(content | wrong))
        with pytest.raises(ValueError, match="not COCO JSON"):
            read_manifest(tmp_path / "c.json")
