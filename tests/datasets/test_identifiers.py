import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from mammocad import prepare_table
from mammocad.datasets.table.identifiers import link_rows
from mammocad.datasets.table.rows import find_rows

RNG = np.random.default_rng(0)
WHO = pd.factorize(RNG.permutation(np.repeat(np.arange(40), RNG.integers(1, 5, 40))))[0]
N = len(WHO)
NAMES = np.array(["".join(RNG.choice(list("bdklmraeiou"), 7)) for _ in range(40)])


def table(**columns):
    """Rows of 40 patients in random order. Each patient's rows are alike and have one label."""
    rng = np.random.default_rng(1)
    features = rng.normal(size=(40, 4))[WHO] + rng.normal(size=(N, 4)) / 2
    plain = pd.DataFrame(features).add_prefix("f").assign(label=rng.integers(0, 2, 40)[WHO])
    return plain.assign(**columns)


@pytest.mark.parametrize(
    "columns",
    [
        {"study_id": [f"S{n}" for n in range(N)], "anon_patient_id": WHO},
        {"meta_MRN": WHO * 977},
        {"ID1": [f"D1-{n:04}" for n in WHO]},
        {"akte": [f"{n * 7919:08x}" for n in WHO]},
        {"Patient name": [name.upper() if n % 2 else name for n, name in enumerate(NAMES[WHO])]},
        {"patient": [f"P {n:03}" if row % 2 else f"p{n}" for row, n in enumerate(WHO)]},
        {"patient": [f"{n:03}" if row % 2 else str(n) for row, n in enumerate(WHO)]},
        {"patient": np.arange(N), "meta_case": [f"C{n}" for n in WHO]},
        {"patient": WHO, "MRN": np.where(WHO % 2, 0, WHO + 500)},
        {"patient": np.where(pd.Series(WHO).duplicated(), None, WHO), "case_id": WHO + 7},
        {"patient": WHO, "lesion_id": np.arange(N) % 12, "machine_id": np.arange(N) % 20},
        {"centre_case_id": WHO + 7},
        {"patient": WHO, "meta_row": np.arange(N) % (N - 9)},
        {"meta_row": [f"P{n}" for n in WHO]},
        {"meta_folder_1": NAMES[WHO]},
        {"Patient ID": "removed", "subject": WHO},
        {"site_subject": [f"S{n % 3}-{n:03}" for n in WHO]},
        {"nhs_no": [f"943{' ' * (r % 2)}476{' ' * (r % 2)}{n:04}" for r, n in enumerate(WHO)]},
        {"patient": [f"P{n}_{'LR'[row % 2]}" for row, n in enumerate(WHO)]},
        {"patient": [f"Mass-Test_P_{n:05}_LEFT_CC_{row}" for row, n in enumerate(WHO)]},
        {"filename": [f"{n}RMLO_{row}.png" for row, n in enumerate(WHO)]},
        {"path": [f"scans/{n}/{row}.png" for row, n in enumerate(WHO)]},
        {"image": [f"mdb{2 * n + 1 + row % 2:03}" for row, n in enumerate(WHO)]},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_each_patients_rows_stay_together_and_no_id_is_shown(columns, tmp_path):
    table(**columns).to_csv(tmp_path / "t.csv", index=False)
    data = prepare_table(tmp_path / "t.csv")
    assert data.groups.tolist() == WHO.tolist()
    assert list(data.X) == ["f0", "f1", "f2", "f3"]
    said = " ".join([*data.notes, *data.cautions, *data.columns.reason]).lower()
    assert not any(name in said for name in NAMES)


def test_names_under_any_heading_are_no_category():
    rows = pd.concat([table(patient=WHO, q=NAMES[WHO])] * 3)
    assert prepare_table(rows).categories == []


def test_a_finer_column_on_request_does_not_part_patients():
    data = prepare_table(table(patient=WHO, exam=np.arange(N)), group="exam")
    assert data.groups.tolist() == WHO.tolist()
    assert "share a value in 'patient'" in data.notes[0]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=6))
def test_groups_are_the_connected_rows(ties):
    rows = pd.DataFrame([*ties, *((n, n) for n in range(10, 30))], columns=["patient", "MRN"])
    linked = np.any([rows[c].to_numpy()[:, None] == rows[c].to_numpy() for c in rows], axis=0)
    reachable = np.linalg.matrix_power(linked, len(ties))
    groups = link_rows(rows, []).groups.to_numpy()
    np.testing.assert_array_equal(groups[:, None] == groups, reachable)


@pytest.mark.parametrize(
    "values",
    [
        WHO + 101,
        WHO**2 * 7919 + 10**6,
        NAMES[WHO],
        [f"{n % 28 + 1}.{n % 12 + 1}.1950" for n in WHO],
    ],
    ids=["serial", "long", "names", "dates"],
)
def test_a_column_that_might_identify_is_asked_about(values):
    rows = table(q=values)
    with pytest.raises(ValueError, match="column 'q' may identify.*`group=`"):
        prepare_table(rows)
    assert prepare_table(rows, group="q").groups.tolist() == WHO.tolist()
    assert prepare_table(rows, group="none").groups is None
    assert prepare_table(rows.assign(patient=WHO)).group == "patient"


@pytest.mark.parametrize("seed", range(3))
def test_ordinary_columns_raise_no_doubt(seed):
    rng, n = np.random.default_rng(seed), 300
    size = rng.lognormal(3, 0.5, n)
    columns = [
        *(size, size.round(), (size**2).round(), (size / 5).round() * 5, rng.poisson(20, n)),
        *(rng.integers(2005, 2022, n), NAMES[rng.integers(0, 15, n)]),
        pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
        [f"T{rng.integers(4)}N{rng.integers(3)}" for _ in range(n)],
    ]
    data = prepare_table(
        pd.DataFrame(dict(zip("abcdefghj", columns, strict=True), label=size > 20))
    )
    assert (data.groups, data.X.shape) == (None, (n, 8))
    assert prepare_table(load_digits(as_frame=True).frame[seed::3], "target").groups is None


def test_one_value_for_all_patients_is_named():
    rows = table(**{"Patient ID": "removed"})
    with pytest.raises(ValueError, match="'Patient ID' has one value, 'removed'"):
        prepare_table(rows)
    assert len(prepare_table(rows, group="none").X) == N


@pytest.mark.parametrize("name", ["patient", "case_id", "q"])
def test_merged_cells_that_were_saved_as_csv_are_refused(name):
    ids = pd.Series([f"P{n:03}" for n in np.sort(WHO)])
    with pytest.raises(ValueError, match="as when cells were merged"):
        prepare_table(table(**{name: ids.mask(ids.duplicated())}))


def test_a_row_without_a_label_still_joins_others():
    ids = {"patient": [1, 2, 2, 3], "MRN": [5, 5, 6, 7], "label": ["a", None, "b", "a"]}
    assert find_rows(pd.DataFrame(ids), "a").groups.tolist() == [0, 0, 1]


def test_ids_can_be_compared_between_tables():
    ours = "patient-3fa9c1-0123456789ab"
    ids = {"patient": ["P 01", "007", ours], "image": ["A.png", "b.png", "c.png"], "id": [1, 2, 3]}
    found = find_rows(pd.DataFrame(ids).assign(label=[0, 1, 1]), "a").ids
    assert found == {
        "patient": {"p1", "7", ours},
        "image": {"apng", "bpng", "cpng"},
        "exam": set(),
        "other": set(),
    }
    with pytest.raises(ValueError, match="different keys"):
        link_rows(pd.DataFrame({"patient": [ours, ours.replace("3fa", "777")]}), [])


def test_a_patient_column_of_exams_does_not_hide_a_truer_id():
    rows = table(patient=2 * WHO + np.arange(N) % 2, q=WHO**2 * 7919 + 10**6)
    with pytest.raises(ValueError, match="column 'q' may identify"):
        prepare_table(rows)


def test_notes_that_name_images_reach_no_study():
    rows = table(patient=WHO)
    rows.attrs = {"notes": ["The side comes from names such as Smith_L_CC.png."], "failures": []}
    assert prepare_table(rows).notes == []


@pytest.mark.parametrize("patient", [WHO, np.arange(N)])
def test_patients_may_be_listed_by_the_day_of_their_visit(patient):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(patient // 3, "D")
    rows = table(patient=patient, seen=days.strftime("%Y-%m-%d")).sort_values("seen")
    assert prepare_table(rows).groups.nunique() == len(set(patient))
