import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from mammocad import extract_features, haralick, read_manifest, read_table
from mammocad.cli import app
from mammocad.datasets.films import read_films
from mammocad.imaging.phantoms import breast_phantom
from mammocad.plots.style import ABNORMAL

PICTURE = np.random.default_rng(0).integers(0, 256, (60, 80), dtype=np.uint8)
BOX = ["x", "y", "width", "height"]


def table(text):
    return pd.read_csv(io.StringIO(text))


@pytest.fixture
def folder(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    return tmp_path


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("xmin,ymin,xmax,ymax", "10,20,30,50"),
        ("height,width,X Min,Y Min,X Max,Y Max", "60,80,10,20,30,50"),
        ("width,height,xmin,xmax,ymin,ymax", "20,30,10,30,20,50"),
        ("x1,y1,x2,y2", "10,20,30,50"),
        ("bbox_x0,bbox_y0,bbox_x1,bbox_y1", "10,20,30,50"),
        ("Left,Top,Right,Bottom", "10,20,30,50"),
        ("left,top,w,h", "10,20,20,30"),
        ("xmin,ymin,width,height", "10,20,20,30"),
        ("center_x,center_y,width,height", "20,35,20,30"),
        ("x,y,xmin,ymin,xmax,ymax", "20,35,10,20,30,50"),
    ],
)
def test_each_form_of_a_box_gives_the_same_pixels(folder, names, cells):
    found = extract_features(table(f"image,{names}\na.png,{cells}"), images=folder)
    assert found["contrast"][0] == haralick(PICTURE[20:51, 10:31])["contrast"]


@given(st.lists(st.tuples(*[st.integers(2, 500)] * 4), min_size=1, max_size=5))
def test_corners_come_back_from_centres_and_sizes(boxes):
    left, top, width, height = np.transpose(boxes)
    corners = {"xmin": left, "ymin": top, "xmax": left + width, "ymax": top + height}
    found = read_manifest(pd.DataFrame({"image": "a", **corners}))
    np.testing.assert_array_equal(found["x"] - found["width"] / 2, left)
    np.testing.assert_array_equal(found["y"] + found["height"] / 2, top + height)


@pytest.mark.parametrize(
    ("names", "cells", "message"),
    [
        ("x,y,w,h", "10,20,20,30", "no size"),
        ("PosX,PosY,extent", "10,20,5", "PosX"),
        ("ulx,uly,lrx,lry", "10,20,30,50", "ulx"),
        ("min_row,min_col,max_row,max_col", "20,10,50,30", "min_row"),
        ("where", '"[10, 20, 30, 50]"', "where"),
        ("shape", '"{""name"":""rect"",""x"":10}"', "shape"),
        ("bbox_0,bbox_1,bbox_2,bbox_3", "10,20,30,50", "bbox_0"),
        ("xmin,xmax", "10,30", "xmin"),
        ("r0,c0,r1,c1", "20,10,50,30", "r0"),
        ("centroid-0,centroid-1,area", "20,10,50", "centroid-0"),
        ("links,oben,rechts,unten", "20,20,40,50\na.png,30,25,55,58", "links"),
        ("x,y,radius,bbox", '20,20,5,\na.png,,,,"[1, 2, 30, 40]"', "bbox"),
        ("roi", '"40,50,20"', "roi"),
        ("annotation", "a.xml", "annotation"),
        ("xmin,ymin,xmax,ymax,img_w,img_h", "10,20,30,50,160,120", "drawn on an image of"),
        ("ROI", "shape", "ROI"),
        ("lesion_seg", "a_seg.png", "lesion_seg"),
        ("x,y,width,height", "0.5,0.4,0.1,0.2", "fractions"),
        ("xmin,ymin,xmax,ymax", "10,20,5,30", "larger xmax"),
        ("x,y,xmin,ymin,xmax,ymax", "10,20,10,20,30,50", "halfway"),
        ("x,y,width,height", "10,20,80,60", "seem to be the image's"),
        ("x,y,width,height", "10,20,280,350\nb.png,,,280,350", "seem to be the image's"),
        ("width,height,xmin,ymin,xmax,ymax", "160,120,10,20,30,50", "drawn on an image of"),
    ],
)
def test_geometry_that_cannot_be_used_is_refused(folder, names, cells, message):
    (folder / "shape.png").touch()
    with pytest.raises(ValueError, match=message):
        extract_features(table(f"image,{names}\na.png,{cells}"), images=folder)


def test_clinical_columns_and_those_set_aside_are_not_geometry(folder):
    names = "image,center,height,weight,tumor_diameter_mm,date,Rows,Columns,meta_x1,meta_y1,source"
    cells = "a.png,2,170,60,12,2020-01-02 10:11:12,60,80,1,2,a.dcm"
    listed = table(f"{names},outline,pixel_size_mm\n{cells},smooth,0.1")
    listed[0] = 1
    found = extract_features(listed, images=folder)
    assert (found["meta_outline"][0], found["meta_spacing_y_mm"][0]) == ("smooth", 0.1)
    assert found["contrast"][0] == haralick(PICTURE)["contrast"]
    assert found["meta_tumor_diameter_mm"][0] == 12


@pytest.mark.parametrize(
    ("layout", "others"),
    [
        ("{split}/{label}/1.png", ["split"]),
        ("{label}/{split}/1.png", ["split"]),
        ("images/{split} set/{label}/1.png", ["split"]),
        ("{split}_images/{label}/1.png", ["split"]),
        ("{label}_{split}/1.png", ["split"]),
        ("site_{n}/{label}/1.png", ["folder_1"]),
        ("patient_{n}/{label}/1.png", ["folder_1"]),
    ],
)
def test_classes_are_found_among_other_folders(tmp_path, layout, others):
    for n, split in enumerate(["Train", "val"]):
        for label in ("benign", "malignant"):
            path = tmp_path / layout.format(split=split, label=label, n=n)
            path.parent.mkdir(parents=True)
            path.touch()
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        manifest = read_manifest(source)
        assert all(label in image for image, label in manifest[["image", "label"]].to_numpy())
        assert set(manifest["label"]) == {"benign", "malignant"}
        assert list(manifest) == ["image", "label", *others, "path"]


def test_a_split_or_a_view_is_no_class(tmp_path):
    for name in ("train/CC/fatty", "train/MLO/dense", "external/CC/dense"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "1.png").touch()
    assert read_manifest(tmp_path)["label"].tolist() == ["dense", "fatty", "dense"]


@pytest.mark.parametrize("name", ["a_mask.png", "aMask.png", "a_GT.png"])
def test_masks_in_a_folder_are_not_taken_for_images(folder, name):
    (folder / name).touch()
    with pytest.raises(ValueError, match="masks beside its images"):
        read_manifest(folder)


def test_patients_sides_views_and_kinds():
    batch = read_films(
        table(
            "image,MRN,Laterality,study_id,label\n"
            "00017_LEFT_CC.jpg,P001,,e1,mass\nb_RMLO.png,p 001,,e2,Calcification\n"
            "c.png,P002,Right,e3,no finding\nmdb003.pgm,?,,e4,asymmetry"
        )
    )
    assert [(f.patient, f.side, f.view, f.exam, f.findings[0].kind) for f in batch.films] == [
        ("P001", "L", "CC", "e1", "mass"),
        ("P001", "R", "MLO", "e2", "calcification"),
        ("P002", "R", None, "e3", "normal"),
        ("2", "L", "MLO", "e4", "other"),
    ]


def test_columns_and_labels_are_mapped_and_the_written_manifest_stands_alone(folder):
    (folder / "t.csv").write_text(
        "Scan,Woman no,label,BI-RADS,a,b,w,h\na,1,x,2,10,20,20,30\n"
        "a,1,x,4a,1,2,8,9\nb,2,x,5,1,1,2,2"
    )
    mapping = ["--columns", "image=Scan,label=bi-rads", "--columns", "xmin=a,ymin=b"]
    mapping += ["--labels", "malignant=4A,5", "--labels", "benign=2", "--spacing", "0.1x0.2"]
    output = folder / "elsewhere/m.csv"
    run = CliRunner().invoke(app, ["manifest", str(folder / "t.csv"), "-o", str(output), *mapping])
    assert run.exit_code == 0 and "1 of 2 images were not found" in run.stderr
    written = read_table(output)
    assert written["label"].tolist() == ["benign", "malignant", "malignant"]
    first = written.loc[0, ["image", "patient", *BOX, "spacing_y_mm"]]
    assert first.tolist() == ["../a.png", 1, 20, 35, 20, 30, 0.2]
    for images in (None, folder):
        assert (folder / "a.png").samefile(read_manifest(output, images)["path"][0])

    for wrong, message in [
        ({"columns": {"Scan": "image"}}, "no column 'image'"),
        ({"columns": {"image": "Scan"}, "labels": {"m": "6"}}, "not among"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_manifest(folder / "t.csv", **wrong)


def test_the_contact_sheet_shows_the_roi(tmp_path):
    Image.fromarray(breast_phantom(size=256).image).save(tmp_path / "a.png")
    rows = {}
    for y in (60, 200):
        (tmp_path / "t.csv").write_text(f"image,x,y,radius\na.png,128,{y},20")
        files = [tmp_path / "t.csv", "-o", tmp_path / "m.csv", "--sheet", tmp_path / "s.png"]
        assert CliRunner().invoke(app, ["manifest", *map(str, files)]).exit_code == 0
        sheet = np.array(Image.open(tmp_path / "s.png").convert("RGB"), int)
        colour = list(bytes.fromhex(ABNORMAL[1:]))
        rows[y] = np.nonzero(np.abs(sheet - colour).sum(axis=2) < 30)[0]
    side = np.ptp(rows[60])
    assert (rows[200].min() - rows[60].min()) / side == pytest.approx(140 / 40, rel=0.1)
