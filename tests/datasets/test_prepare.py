import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mammocad import read_table
from mammocad.datasets.table import prepare
from mammocad.datasets.table.prepare import prepare_table
from mammocad.evaluation.plan import plan_study
from mammocad.reports import study_text as report

N = 60
SICK = np.arange(N) % 3 == 0


def table(**columns):
    rng = np.random.default_rng(0)
    plain = {"size": rng.normal(size=N) + SICK, "contrast": rng.normal(size=N)}
    return pd.DataFrame(plain | {"label": np.where(SICK, "mass", "normal")} | columns)


def reasons(data):
    return data.columns[data.columns.use == "left out"].set_index("column").reason.to_dict()


SHUFFLED = np.random.default_rng(1).permutation(N)


@pytest.mark.parametrize(
    "name, values, reason",
    [
        ("a", np.arange(N) * 7 + 1000, "an identifier"),
        ("a", SHUFFLED + 500, "an identifier"),
        ("LesionID", SHUFFLED**2, "an identifier"),
        ("abnormality id", SHUFFLED % 4, "an identifier"),
        ("Record No.", SHUFFLED**2, "an identifier"),
        ("a", SICK * 2 + 2, "restates the label"),
        ("a", np.where(SICK, "Yes", "no"), "restates the label"),
        ("a", np.where(SICK, 4 + SHUFFLED % 2, 1 + SHUFFLED % 2), "restates the label"),
        ("a", np.where(SHUFFLED < 9, np.nan, SICK), "restates the label"),
        ("a", np.where(SICK, SHUFFLED / 7, np.nan), "filled in for some classes only"),
        ("a", [f"seen by {chr(65 + n % 26)}{chr(97 + n // 26)}" for n in range(N)], "free text"),
        ("histology", np.where(SICK, "ductal", np.where(SHUFFLED % 2, "fat", "cyst")), "restates"),
        ("subtype", np.where(SICK, np.where(SHUFFLED % 2, "A", "B"), None), "filled in for some"),
        ("diagnostics_Image-original_Mean", SHUFFLED / 7, "describes the file"),
        ("general_info_VoxelNum", SHUFFLED**2, "describes the file"),
        ("PixelSpacing", SHUFFLED % 3 / 7, "describes the file"),
        ("Split", np.where(SHUFFLED % 2, "train", "test"), "describes the file"),
        ("site_id", np.where(SHUFFLED % 2, "A", "B"), "an identifier"),
        ("a", pd.date_range("2020-01-01", periods=N), "free text or dates"),
        ("a", [f"0{day % 9 + 1}.02.2020" for day in range(N)], "free text or dates"),
        ("depth", [f"{n % 11} mm" for n in SHUFFLED], "numbers with units"),
        ("a", [[n, 1] for n in SHUFFLED.tolist()], "free text"),
        ("a", 3.5, "the same in every row"),
        ("a", np.nan, "empty"),
        ("Meta_radius", SHUFFLED / 7, "a meta_ column"),
    ],
)
def test_a_column_that_is_no_feature_is_left_out_and_named(name, values, reason):
    data = prepare_table(table(**{name: values}))
    assert list(data.X) == ["size", "contrast"]
    assert reasons(data)[name].startswith(reason)
    assert repr(name) in report.left_out(data)[0]


@pytest.mark.parametrize(
    "name, values",
    [
        ("age", np.sort(40 + SHUFFLED // 2)),
        ("euler_number", SHUFFLED % 5),
        ("glcm_Id", SHUFFLED / 7),
        ("width", SHUFFLED % 9),
        ("area", np.arange(N) ** 2),
        ("birads", np.where(SHUFFLED < 12, 3, SICK * 2 + 2)),
        ("rare", SHUFFLED == 0),
        ("palpable", np.where(SHUFFLED % 2, "TRUE", "FALSE")),
    ],
)
def test_a_measurement_is_kept(name, values):
    assert name in prepare_table(table(**{name: values})).X


def test_a_label_copied_with_a_slip_or_with_classes_merged_is_found():
    rows = pd.concat([table()] * 4, ignore_index=True).assign(size=np.sin(np.arange(4 * N)))
    rows["code"] = (rows.label == "mass") ^ (rows.index == 5)
    assert reasons(prepare_table(rows)) == {"code": "restates the label"}
    three = table(label=np.arange(N) % 3, code=SICK)
    assert reasons(prepare_table(three)) == {"code": "restates the label"}


def test_doubtful_columns_are_used_with_a_caution():
    data = prepare_table(table(area=SHUFFLED**2, risk=SICK + SHUFFLED / 100))
    assert {"area", "risk"} <= set(data.X)
    assert "identifiers have: 'area'" in data.cautions[1]
    assert "perfectly: 'risk'" in data.cautions[2]


def test_include_and_exclude_overrule():
    data = prepare_table(table(visit=np.arange(N)), include=["Visit"], exclude="SIZE")
    assert list(data.X) == ["contrast", "visit"]
    with pytest.raises(ValueError, match="no column 'sise'. Did you mean 'size'"):
        prepare_table(table(), exclude=["sise"])


@pytest.mark.parametrize("separator, decimal", [(",", "."), (";", ",")])
def test_one_stray_cell_is_named(tmp_path, separator, decimal):
    cells = [f"{value / 7:.2f}".replace(".", decimal) for value in SHUFFLED]
    cells[11] = "<5"
    table(depth=cells).to_csv(tmp_path / "t.csv", sep=separator, decimal=decimal, index=False)
    with pytest.raises(ValueError, match="t.csv, column 'depth'.*row 12 has '<5'\\. Correct"):
        prepare_table(tmp_path / "t.csv")
    assert list(prepare_table(tmp_path / "t.csv", exclude=["depth"]).X) == ["size", "contrast"]


def test_missing_cells_are_counted_and_left_for_the_folds(tmp_path):
    cells = ["?", "NA", "", "inf", *SHUFFLED[4:] / 7]
    table(depth=cells).to_csv(tmp_path / "t.csv", index=False)
    data = prepare_table(tmp_path / "t.csv")
    assert np.flatnonzero(data.X.depth.isna()).tolist() == [0, 1, 2, 3]
    assert "4 of 180 (4 in 'depth')" in report.missing_cells(data)[0]
    for pipeline in plan_study(data).methods.values():
        assert type(pipeline[0]).__name__ == "SimpleImputer"


def test_rows_without_a_label_a_patient_or_any_feature_are_left_out():
    rows = table(patient=[f"P{n // 2}" for n in range(N)])
    rows.loc[[0, 1], "label"] = [None, "NA"]
    rows.loc[2, "patient"] = " "
    rows.loc[3, ["size", "contrast"]] = np.nan
    data = prepare_table(rows)
    assert list(data.X.index) == list(data.y.index) == list(data.groups.index) == list(range(4, N))
    assert [note.partition("having ")[2] for note in data.notes] == [
        "no label in 'label': 2 (data rows 1, 2).",
        "no patient in 'patient': 1 (data rows 3).",
        "no value in any feature: 1 (data rows 4).",
    ]


def test_copied_rows_cannot_be_on_both_sides():
    rows = table(depth=SHUFFLED / 7, margin=np.sin(SHUFFLED))
    doubled = pd.concat([rows, rows.head(10)], ignore_index=True)
    assert len(prepare_table(doubled).X) == N
    assert len(prepare_table(doubled.assign(patient=doubled.index)).X) == N
    assert len(prepare_table(doubled.assign(patient=doubled.index % N)).X) == N + 10
    coarse = prepare_table(doubled.round())
    assert len(coarse.X) == N + 10
    assert "alike by chance" in coarse.cautions[1]


@pytest.mark.parametrize("nothing", [np.nan, 0])
def test_rows_with_no_finding_are_no_copies(nothing):
    rng = np.random.default_rng(0)
    measured = pd.DataFrame(rng.normal(size=(N, 30))).add_prefix("f")
    measured[SHUFFLED < 36] = nothing
    rows = measured.assign(density=SHUFFLED % 4, label=SICK, patient=np.arange(N))
    assert len(prepare_table(rows).X) == N


def test_text_categories_are_features():
    shape = np.array(["Round", "round ", "oval", "NA", "Round", "lobular"])[SHUFFLED % 6]
    data = prepare_table(table(shape=shape, birads=np.array(["2", "3", "4a", "5"])[SHUFFLED % 4]))
    assert data.categories == ["shape", "birads"]
    assert data.X["shape"].value_counts().to_dict() == {"Round": 30, "oval": 10, "lobular": 10}
    assert data.columns.set_index("column").missing["shape"] == 10


def test_clinical_columns_on_request():
    clinical = {"meta_age": 40 + SHUFFLED % 31, "meta_side": np.where(SHUFFLED % 2, "L", "R")}
    others = {"meta_x": SHUFFLED / 7, "meta_MRN": SHUFFLED // 2, "meta_pathology": SICK * 3}
    others |= {"meta_image_width": 2800 + SHUFFLED % 3, "meta_former_label": SHUFFLED % 5}
    rows = table(**clinical, **others, meta_split=SHUFFLED % 2, image=SHUFFLED)
    assert list(prepare_table(rows).X) == ["size", "contrast"]
    assert list(prepare_table(rows, include="meta_*").X) == ["size", "contrast", *clinical]
    assert list(prepare_table(rows, include="meta_*", exclude="*").X) == [*clinical]
    assert list(prepare_table(rows, include="meta_*", exclude=["*", "age"]).X) == ["meta_side"]
    assert list(prepare_table(rows, include="side", exclude="CON*").X) == ["size", "meta_side"]
    with pytest.raises(ValueError, match="'meta_MRN' names patients"):
        prepare_table(rows, include="mrn")


def test_a_missing_label_is_missing_for_the_reader_and_the_study_alike(tmp_path):
    rows = table()
    rows.loc[:5, "label"] = ["NA", "n/a", "?", "NULL", "none", "-"]
    rows.to_csv(tmp_path / "t.csv", index=False)
    known = read_table(tmp_path / "t.csv").label.dropna().index.tolist()
    assert known == list(range(4, N))
    for source in (rows, tmp_path / "t.csv"):
        assert prepare_table(source).y.index.tolist() == known


def test_labels_that_differ_in_case_or_spaces_are_one():
    rows = table().rename(columns={"label": "Finding"}).replace("normal", "no mass")
    rows.loc[[0, 1], "Finding"] = [" MASS", "No\u00a0 mass "]
    data = prepare_table(rows, "finding")
    assert data.y.value_counts().to_dict() == {"no mass": 40, "mass": 20}
    assert "'MASS' as 'mass'" in data.notes[0]


@pytest.mark.parametrize(
    "sick, well, asked, positive",
    [
        ("abnormal", "normal", None, "abnormal"),
        ("abnormal", "normal", "Normal ", "normal"),
        (1.0, -1.0, None, 1),
        (1, 0, "0", 0),
        (1.5, 0.5, "0.5", "0.5"),
        (True, False, "false", False),
    ],
)
def test_the_positive_class_is_stated_and_can_be_chosen(sick, well, asked, positive):
    data = prepare_table(table(label=np.where(SICK, sick, well)), positive=asked)
    assert repr(data.positive) == repr(positive)
    assert f"The positive class is {positive!r}" in report.what_was_read(data)[-1]


@pytest.mark.parametrize("name", ["PATIENT", "patient_id", "PatientID", "Subject No.", "meta_MRN"])
def test_patients_are_found_unasked(name):
    data = prepare_table(table(**{name: [f"{'pP'[n % 2]}{n // 2} " for n in range(N)]}))
    assert (data.group, data.groups.nunique(), data.cautions) == (name, N // 2, [])


@pytest.mark.parametrize(
    "columns, group, caution",
    [
        ({}, None, "rows were taken as independent"),
        ({"patient": np.nan}, None, "rows were taken as independent"),
        ({"patient": SHUFFLED}, None, "Every row has its own id"),
        ({"patient": SHUFFLED // 2, "image": SHUFFLED // 2}, None, "Every image has its own id"),
        ({"image": [f"{n // 2}.png" for n in range(N)]}, None, "images were taken as independent"),
        ({"patient": SHUFFLED // 2, "site": np.arange(N) // 10}, "site", "on both sides"),
    ],
)
def test_doubt_about_patients_is_stated(columns, group, caution):
    assert caution in prepare_table(table(**columns), group=group).cautions[0]


@pytest.mark.parametrize(
    "rows, options, message",
    [
        (table(), {"label": "diagnosis"}, "no column 'diagnosis'.*'size', 'contrast', 'label'"),
        (table(), {"group": "label"}, "both the label and the patient"),
        (table(), {"label": "size"}, "60 different values, past the limit of 20 classes"),
        (table(), {"positive": "cancer"}, "no class 'cancer'.*'mass', 'normal'"),
        (table(label="mass"), {}, "two classes or more.*only 'mass'"),
        (table(label=None), {}, "label column 'label' is empty"),
        (table(size="big", contrast=1), {}, "no column can serve as a feature.*'size': the same"),
        (table().head(0), {}, "no rows"),
        (table(image="a.png").rename(columns={"size": "x", "contrast": "y"}), {}, "features` on"),
    ],
)
def test_a_table_that_cannot_be_studied_says_why(rows, options, message):
    with pytest.raises(ValueError, match=message):
        prepare_table(rows, **options)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_a_table_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(prepare, limit, 2)
    with pytest.raises(ValueError, match="60 rows by 3 columns is past a study's limit"):
        prepare_table(table())


def test_too_few_patients_are_counted():
    rows = table(patient=np.where(SICK, SHUFFLED % 4, 4 + SHUFFLED))
    with pytest.raises(ValueError, match="at least 5 patients in each class, but 'mass' has 4"):
        plan_study(prepare_table(rows))
    assert plan_study(prepare_table(table().head(15))).inner_folds == 4


@given(st.permutations(range(5)), st.sampled_from([str.upper, str.title, str.lower]))
def test_column_order_and_letter_case_change_nothing(order, case):
    rows = table(patient=SHUFFLED // 2, entry=np.arange(N))
    data = prepare_table(rows.iloc[:, list(order)].rename(columns=case))
    assert data.X.rename(columns=str.lower).sort_index(axis=1).equals(rows[["contrast", "size"]])
    assert (data.y.tolist(), data.groups.tolist()) == (
        rows.label.tolist(),
        pd.factorize(rows.patient)[0].tolist(),
    )


def test_the_uci_table_has_no_header_and_its_label_last(shared):
    path = shared / "data/tables/mammographic_masses.data"
    data = prepare_table(path, "last")
    assert data.y.value_counts().to_dict() == {0: 516, 1: 445}
    assert data.X.isna().sum().tolist() == [2, 5, 31, 48, 76]  # as its documentation gives them
    assert prepare_table(path, "6").label == data.label


def test_the_cbis_table_is_grouped_by_its_patient_id(shared):
    data = prepare_table(shared / "data/tables/mass_case_description_train_set.csv", "pathology")
    assert list(data.X.select_dtypes(float)) == ["breast_density", "assessment", "subtlety"]
    assert data.categories == ["left or right breast", "image view", "mass shape", "mass margins"]
    assert (len(data.X), data.groups.nunique(), data.y.nunique()) == (1318, 691, 3)


def test_a_libopf_file_is_studied_without_its_ids(shared):
    data = prepare_table(shared / "data/tables/cone-torus.dat")
    assert (data.X.shape, data.y.nunique(), data.positive) == ((400, 2), 3, None)
