import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mammocad import froc
from mammocad.cli import app

# Four masses on three films, one normal film, and one whose finding has no place.
TRUTH = pd.DataFrame(
    [
        ("films/smith_a.png", "Smith", "malignant", 100, 100, 40, 20),
        ("films/smith_a.png", "Smith", "benign", 300, 300, 40, 40),
        ("films/smith_b.png", "Smith", "malignant", 100, 100, 40, 20),
        ("films/jones_a.png", "Jones", "benign", 200, 100, 20, 20),
        ("films/jones_b.png", "Jones", "normal", None, None, None, None),
        ("films/brown_a.png", "Brown", "malignant", None, None, None, None),
    ],
    columns=["image", "patient", "label", "x", "y", "width", "height"],
)
MARKS = pd.DataFrame(
    [
        ("films/brown_a.png", 50, 50, 10, 0.95),  # never counted
        ("films/smith_a.png", 101, 99, 15, 0.9),
        ("films/smith_a.png", 118, 100, 2, 0.85),  # a repeat
        ("films/jones_b.png", 100, 100, 10, 0.8),  # false
        ("films/smith_b.png", 100, 108, 2, 0.7),  # a hit, but too small to overlap
        ("films/smith_b.png", 400, 100, 10, 0.6),  # false
        ("films/jones_a.png", 200, 100, 10, 0.5),
    ],
    columns=["image", "x", "y", "radius", "score"],
)
RATES = [0, 0.25, 0.5]


@pytest.mark.parametrize(
    ("rules", "found"),
    [
        ({}, [1, 2, 3]),
        ({"false_on": "normal"}, [1, 1, 1]),
        ({"false_on": "lesion"}, [2, 2, 3]),
        ({"repeats": "false"}, [1, 1, 2]),
        ({"hit": "overlap"}, [1, 1, 1]),
        ({"hit": "distance", "tolerance": 4, "spacing": 0.2}, [1, 2, 3]),
    ],
)
def test_sensitivities_by_hand(rules, found):
    scores = froc(MARKS, TRUTH, rates=RATES, **rules).set_index("measure").value
    assert (4 * scores[:3]).tolist() == found
    assert scores[3:].to_dict() == pytest.approx({"auc_mass": 1 / 3, "auc_abnormal": 1 / 2})


def test_another_detectors_way_of_writing_marks_gives_the_same():
    x, y, radius = MARKS.x, MARKS.y, MARKS.radius
    boxes = {"xmin": x - radius, "ymin": y - radius, "xmax": x + radius, "ymax": y + radius}
    stems = MARKS.image.str[6:-4].str.upper()
    expected = froc(MARKS, TRUTH, rates=RATES)
    for marks in (
        pd.DataFrame({"File": stems, **boxes, "Confidence": np.log(MARKS.score)}),
        MARKS.assign(image="C:\\data\\" + MARKS.image.str.replace("/", "\\")).drop(
            columns="radius"
        ),
        pd.concat([MARKS[::-1], pd.DataFrame({"image": ["films/jones_b.png"]})]),
    ):
        pd.testing.assert_frame_equal(froc(marks, TRUTH, rates=RATES), expected)


def test_the_command_compares_two_detectors_and_names_no_patient(tmp_path):
    for name, table in {"a": MARKS, "b": MARKS[2:4], "truth": TRUTH}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    words = [tmp_path / "a.csv", tmp_path / "truth.csv", "--against", tmp_path / "b.csv"]
    run = CliRunner().invoke(app, ["froc", *map(str, words), "-o", str(tmp_path / "out")])
    assert run.exit_code == 0, run.output
    scores = pd.read_csv(tmp_path / "out/scores.csv")
    assert list(scores) == ["measure", "value", "low", "high", "p_value"]
    found = scores.set_index("measure").value.filter(like="sensitivity_at_1")
    assert found.tolist() == [0.75, 0.25, 0.5]
    curve = pd.read_csv(tmp_path / "out/curve.csv").query("detector == 'First detector'")
    assert curve.false_marks.tolist() == [0, 0.25, 0.25, 0.5, 0.5]
    page = (tmp_path / "out/report.html").read_text()
    assert "centre lay inside" in page and "second detector has no mark on 3 of 5" in page
    assert "</svg>" in (tmp_path / "out/froc.svg").read_text()
    for path in (tmp_path / "out").glob("*.[chjt]*"):
        assert "smith" not in path.read_text().lower()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"marks": TRUTH, "truth": MARKS}, "marks come first"),
        ({"marks": MARKS.assign(image="other/smith_a.png")}, "not among the truth's films"),
        ({"marks": MARKS.assign(score="high")}, "row 1 needs numbers"),
        ({"marks": MARKS.assign(x=MARKS.x.mask(MARKS.index == 2))}, "row 3"),
        ({"marks": MARKS.drop(columns="radius"), "hit": "overlap"}, "each mark's radius"),
        ({"truth": TRUTH[["image", "label"]]}, "gives no mass a place"),
        (
            {
                "truth": TRUTH.assign(image=TRUTH.patient + "/a.png"),
                "marks": MARKS.assign(image="a"),
            },
            "ambiguous",
        ),
        ({"marks": MARKS.assign(x=0.5, y=0.5)}, "fractions of the image"),
        ({"hit": "distance"}, "`spacing=`"),
        ({"hit": "overlap", "tolerance": 50}, "`tolerance=`"),
        ({"tolerance": 5}, "`tolerance=`"),
        ({"rates": -1}, "`rates=`"),
        ({"find": "cysts"}, "`find=`"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        froc(**{"marks": MARKS, "truth": TRUTH} | change)
