import csv
import json
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from mammocad import read_table
from mammocad.io import cells
from mammocad.io.output import check_output, file_hash, write_table

CLEAN = "patient,label,size,age\n007,bénin,1234.5,54\n010,malin,-0.25,61\n120,bénin,,47\n"
EXPECTED = pd.DataFrame(
    {
        "patient": ["007", "010", "120"],
        "label": ["bénin", "malin", "bénin"],
        "size": [1234.5, -0.25, np.nan],
        "age": [54, 61, 47],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": CLEAN.replace("1234.5", '"1234,5"').replace("-0.25", '"-0,25"'),
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "bracketed negative": CLEAN.replace("-0.25", "(0.25)"),
    "full-width digits": CLEAN.replace("1234.5", "１２３４．５"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "letter case": CLEAN.replace("patient,label", "PATIENT ,Label").replace("120,b", "120,B"),
    "decomposed accent": CLEAN.replace("120,bé", "120,be\u0301"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n") + ",,,\n",
    "title": "Our study,,,\n,,,\n" + CLEAN,
    "title with commas": "Lyon, 2024\nsecond draft\n" + EUROPEAN,
    "comments": "# a, b, c, d, e\n# exported\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "commented header": "# " + CLEAN,
    "rule under the header": CLEAN.replace("age\n", "age\n-,-,-,-\n"),
    "total": CLEAN + "Total,,1234.25,162\n",
    "padded": CLEAN.replace(",", ", ").replace("malin", '"malin"'),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    **{gap: CLEAN.replace(",,", f",{gap},") for gap in ("?", "NA", "n/a", "NaN", "#DIV/0!")},
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    assert_frame_equal(read(SAVED_AS[form]), EXPECTED)


def test_workbook_with_a_notes_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Our study"],
        [],
        list(EXPECTED),
        *EXPECTED.replace({np.nan: None}).values.tolist(),
    ]:
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert_frame_equal(table, EXPECTED)
    assert "'Data'" in table.attrs["notes"][0]
    with pytest.raises(ValueError, match="no sheet 'Other'"):
        read_table(tmp_path / "t.xlsx", sheet="Other")


def test_merged_cells_hold_for_each_of_their_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Our study"], ["patient", "size"], ["A", 1], [None, 2], ["B", 3], [None, 4]]:
        book.active.append([None, *row])
    for merged in ("B1:C1", "B3:B4", "B5:B6"):
        book.active.merge_cells(merged)
    book.save(tmp_path / "t.xlsx")
    expected = {"patient": ["A", "A", "B", "B"], "size": [1, 2, 3, 4]}
    assert read_table(tmp_path / "t.xlsx").to_dict("list") == expected


def test_old_excel_files_are_read(shared):
    table = read_table(shared / "data/layouts/inbreast/INbreast.xls")
    assert (table["File Name"].count(), table["Mass"].eq("X").sum()) == (410, 108)


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="past the limit"):
        read_table(tmp_path / "t.xlsx")


def test_written_cells_are_those_that_pandas_writes(tmp_path):
    table = pd.DataFrame(
        {"a": [1.0, np.nan, -np.inf], "b": [0.1, 2.5, 0.0], "c": [True, False, None]}
    )
    table = table.assign(
        d=pd.array([1, None, 3]), e=pd.Categorical(["x", None, "y,z"]), f=[1, 2, 3]
    )
    for part in (table, table[["a"]], table[["e"]], table[:0]):
        write_table(part, tmp_path / "t.csv")
        assert (tmp_path / "t.csv").read_text() == part.to_csv(index=False, lineterminator="\n")


def test_parquet_keeps_a_named_index(tmp_path):
    EXPECTED.rename(columns={"label": "Label"}).set_index("patient").to_parquet(tmp_path / "t")
    assert_frame_equal(read_table(tmp_path / "t"), EXPECTED)


def test_parquet_has_the_same_words_for_missing(tmp_path):
    pd.DataFrame({"label": ["NA", "none", None]}).to_parquet(tmp_path / "t")
    assert read_table(tmp_path / "t")["label"].isna().tolist() == [True, False, True]


def test_another_encoding_on_request(read):
    content = "label,a\nрак,1\n".encode("cp1251")
    assert "cp1252" in read(content).attrs["notes"][0]
    assert read(content, encoding="cp1251")["label"][0] == "рак"


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2.5,benign\n3,4,malignant\n", ["column_1", "column_2", "column_3"], 2),
        ("?,,7,1\n5,3,4,0\n6,2,1,1\n", ["column_1", "column_2", "column_3", "column_4"], 3),
        ("1,patient\n2,control\n3,patient\n", ["column_1", "column_2"], 3),
        ("1,5;2,5\n3,5;4,5\n", ["column_1", "column_2"], 2),
        ("Title\n1,2,3\n4,5,6\n", ["column_1", "column_2", "column_3"], 2),
        (",a,b\n0,1,2\n1,3,4\n", ["meta_row", "a", "b"], 2),
        ("0,1,2\n.5,.6,.7\n", ["0", "1", "2"], 1),
        ("400,410,outcome\n.5,.6,1\n", ["400", "410", "outcome"], 1),
        ("# a b\n1 2\n3 4\n", ["a", "b"], 2),
        ("image\nleft view.png\nright view.png\n", ["image"], 2),
        ("image,label,\na.png,x,\nb.png,y,blurred\n", ["image", "label", "column_3"], 2),
        ("kind,a\nmean,1\nmax,2\nmean,3\n", ["kind", "a"], 3),
    ],
)
def test_finding_the_header(read, text, names, rows):
    table = read(text)
    assert (list(table), len(table)) == (names, rows)
    assert table.attrs["header"] == (names[0] != "column_1")


def test_the_header_can_be_stated(read):
    assert list(read("4,5\n6,7\n", header=True)) == ["4", "5"]
    assert len(read("a,b\nc,d\n", header=False)) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n1,5,3\n", "line 3 has more cells"),
        ('a,b\n"x,2\ny,3\n', "quotation mark"),
        ("a,a\n1,2\n", "more than one column is named 'a'"),
        ("a,b\nmm,years\n1,2\n3,4\n", "line 2 has words"),
        ("a,b\nmm,-\n1,2\n3,4\n", "line 2 has words"),
        ("a,b\n1,2\na,b\n3,4\n", "line 3 has words"),
        ('a,b\n"1,234",2\n', "'1,234' in column 'a' could hold"),
        ("a;b\n1.234;2,5\n", "'1.234' in column 'a' could hold"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\0\0", "damaged"),
        (b"\x89PNG\0\0\0\0", "binary data"),
        ("% Weka\n@RELATION a\n@attribute b real\n@data\n1\n", "ARFF format is not supported"),
        (b"PK\3\4 and no more", "damaged"),
        (b"PAR1 and no more", "damaged"),
    ],
)
def test_unclear_tables_get_a_message(read, content, message):
    with pytest.raises(ValueError, match=f"t.csv: .*{message}"):
        read(content)


def test_the_rest_of_the_table_or_an_option_settles_a_comma(read):
    assert read('a,b\n"1,234",2.5\n')["a"][0] == 1234
    assert read("a\tb\n1,234\t2,5\n")["a"][0] == 1.234
    assert read('a,b\n"1,234",2\n', decimal=",")["a"][0] == 1.234
    assert read("a;b\n1.234;2,5\n", decimal=",")["a"][0] == 1234


def test_a_stray_word_or_a_short_row_is_noted(read):
    table = read("a,b\n1,2\nabout 3,4\n5,6\n7")
    assert table["a"].tolist() == ["1", "about 3", "5", "7"]
    assert "first on line 5" in table.attrs["notes"][0]
    assert "'a' is read as text because of its cell on line 3" in table.attrs["notes"][1]


def test_identifiers_lose_nothing(read):
    table = read(
        "patient,case,code,long\n1.1,01,0x1,12345678901234567891\n1.10,1,0x2,12345678901234567892\n"
    )
    assert table.nunique().eq(2).all()
    assert not len(table.select_dtypes("number").columns)


@pytest.mark.parametrize(
    "values",
    [
        ["=1+1", "@SUM(A1)"],
        ["NA", "x"],
        ["NA", "1"],
        ["+", "-"],
        ["?", "'?"],
        ["'=1", "<script>"],
        ["007", "7"],
        ['a "b", c', "d\ne"],
    ],
)
def test_text_survives_and_never_becomes_a_formula(tmp_path, values):
    table = pd.DataFrame({"label": values, "patient": values, "=note": values, "a": [-1.5, 2]})
    write_table(table, tmp_path / "t.csv")
    assert_frame_equal(read_table(tmp_path / "t.csv"), table)
    with open(tmp_path / "t.csv", newline="") as file:
        assert not any(cell[0] in "=+-@" for row in csv.reader(file) for cell in row[:3])


@settings(max_examples=80)
@given(
    st.lists(
        st.tuples(
            st.text("aN=+-@'?\",;|é 0.", min_size=1).filter(lambda t: t == t.strip()),
            st.floats(allow_nan=False),
        ),
        max_size=6,
    )
)
def test_written_tables_read_back_exactly(rows):
    table = pd.DataFrame([("word", 0.5), *rows], columns=["note", "value"])
    with tempfile.TemporaryDirectory() as folder:
        write_table(table, Path(folder, "t.csv"))
        assert_frame_equal(read_table(Path(folder, "t.csv")), table, check_exact=True)


def test_libopf_binary_and_text(read):
    text = "2 2 2\n0 1 0.5 1.5\n1 2 2.5 -3\n"
    binary = (
        np.int32([2, 2, 2]).tobytes()
        + np.array([(0, 1, 0.5, 1.5), (1, 2, 2.5, -3)], "<i4,<i4,<f4,<f4").tobytes()
    )
    expected = {"meta_id": [0, 1], "label": [1, 2], "feature_1": [0.5, 2.5], "feature_2": [1.5, -3]}
    for content in (text, binary):
        assert read(content).to_dict("list") == expected
        with pytest.raises(ValueError, match="LibOPF file of 2 rows and 2 features"):
            read(content[:-4])


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS"])
def test_limits_hold_for_every_format(tmp_path, monkeypatch, limit):
    EXPECTED.to_csv(tmp_path / "t.csv")
    EXPECTED.to_excel(tmp_path / "t.xlsx")
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    np.int32([10**6, 2, 10]).tofile(tmp_path / "t.dat")
    monkeypatch.setattr(cells, limit, 3)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="past the limit"):
            read_table(path)


def test_a_record_counts_only_for_its_own_table_and_known_versions(read, tmp_path):
    read(CLEAN)
    record = {"format_version": 1, "table_sha256": file_hash(tmp_path / "t.csv")}
    (tmp_path / "t.csv.json").write_text(json.dumps(record))
    assert read(CLEAN).attrs["record"] == record
    assert "record" not in read(EUROPEAN).attrs
    (tmp_path / "t.csv.json").write_text(json.dumps(record | {"format_version": 99}))
    with pytest.raises(ValueError, match="Upgrade"):
        read(CLEAN)


def test_outputs_are_checked_before_the_work(tmp_path):
    (tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(ValueError, match="also an input"):
        check_output(tmp_path / "link.csv", [tmp_path / "in.csv"])
    with pytest.raises(ValueError, match="ends in .csv"):
        check_output(tmp_path / "out.xlsx", [])
    with pytest.raises(OSError, match="cannot be written"):
        check_output(tmp_path / "in.csv/out.csv", [])


def test_real_tables(shared):
    folder = shared / "data/tables"
    uci = read_table(folder / "mammographic_masses.data")
    assert uci.shape == (961, 6)
    np.testing.assert_array_equal(
        uci, np.genfromtxt(folder / "mammographic_masses.data", delimiter=",")
    )

    cbis = pd.read_csv(folder / "mass_case_description_train_set.csv")
    cbis = cbis.apply(lambda column: column if column.dtype == int else column.str.strip())
    assert_frame_equal(read_table(folder / "mass_case_description_train_set.csv"), cbis)

    torus = read_table(folder / "cone-torus.dat")
    assert (torus.shape, set(torus["label"])) == ((400, 4), {1, 2, 3})
    floats = np.fromfile(folder / "cone-torus.dat", "<f4", offset=12).reshape(400, 4)
    np.testing.assert_array_equal(torus.iloc[:, 2:], floats[:, 2:])


def test_a_wide_table_keeps_its_text_and_its_gaps(tmp_path):
    names = ",".join(f"f{number}" for number in range(20))
    rows = [f"{start}{',0.5' * 20}," for start in ("007,1.5", "NA,?", ",2")]
    (tmp_path / "t.csv").write_text("\n".join([f"patient,size,{names}", *rows]))
    table = read_table(tmp_path / "t.csv")
    assert table.shape == (3, 22)
    assert table.patient.fillna("gap").tolist() == ["007", "gap", "gap"]
    assert table["size"].fillna(0).tolist() == [1.5, 0, 2]
