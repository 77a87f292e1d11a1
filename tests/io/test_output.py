import json
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal
from PIL import Image

from mammocad import read_table
from mammocad.io import results
from mammocad.io.locations import bundled
from mammocad.io.output import PNG_MARK, check_output, output_folder, whole_file, write_table
from mammocad.io.results import code_hash, load_result, read_record, save_result, save_table

STORED = Path(__file__).parents[1] / "stored/format1_outputs"
TABLE = pd.DataFrame({"name": ["=a", "b"], "value": [0.1 + 0.2, np.nan]})
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and modes")


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


def run(folder, files, names=("report.html", "scores.*", "figures/*"), command="study"):
    with output_folder(folder, command, names) as scratch:
        for name, text in files.items():
            with whole_file(scratch / name) as file:
                file.write_text(text)


def test_numbers_of_every_kind_read_back_exactly(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"double": rng.normal(size=50) * 10.0 ** rng.integers(-300, 300, 50)})
    table = table.assign(single=rng.random(50, np.float32), whole=1.0, count=2**60 + 1, flag=True)
    save_result(table.rename(columns={"count": "=count"}), "t", tmp_path)
    back = load_result("t", tmp_path).rename(columns={"=count": "count"})
    assert_frame_equal(back, table.astype({"single": float}), check_exact=True)
    assert table["single"].dtype == np.float32


def test_a_record_describes_only_the_table_that_was_saved(tmp_path):
    path = tmp_path / "t.csv"
    save_table(TABLE, path, settings={"bits": 12})
    assert read_record(path)["settings"] == {"bits": 12}
    (tmp_path / "t.csv.json").write_text(json.dumps(read_record(path) | {"format_version": 99}))
    with pytest.raises(ValueError, match="format version 99. Upgrade"):
        read_record(path)
    path.write_text("name\nedited\n")
    assert read_record(path) == {}


def test_tables_and_results_of_format_1_open():
    table = read_table(STORED / "features.csv")
    assert table[["patient", "meta_note"]].values.tolist() == [["007", "=1+1"], ["008", "plain"]]
    exact = pd.read_csv(STORED / "features.csv")
    assert_frame_equal(table.iloc[:, 4:], exact.iloc[:, 4:], check_exact=True)
    assert table.attrs["record"]["settings"]["levels"] == 8
    scores = load_result("scores", STORED)
    assert scores.fillna(-1).values.tolist() == [["=svm", 0.1 + 0.2], ["opf", -1]]
    assert scores.attrs["seed"] == 3


def test_the_code_hash_follows_its_own_folders(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "PACKAGE", tmp_path)
    seen = []
    for name in ("io/a.py", "plots/a.py", "io/deep/b.py", "compiled.py"):
        with whole_file(tmp_path / name) as file:
            file.write_text(name)
        seen.append(code_hash.__wrapped__("io"))
    assert seen[0] == seen[1]
    assert len(set(seen)) == 3


@pytest.mark.parametrize(
    ("theirs", "output"),
    [("a.pgm", "a.pgm"), ("scan", "scan"), ("t.csv", "t.csv"), ("run.json", "run")],
)
@pytest.mark.parametrize("text", ["image,label\na,b\n", '{"format_version": 1}', "[1]"])
def test_files_of_others_are_never_replaced(tmp_path, theirs, output, text):
    (tmp_path / theirs).write_text(text)
    with pytest.raises(FileExistsError, match=f"{theirs} would be replaced"):
        check_output(tmp_path / output)
    with pytest.raises(FileExistsError):
        save_table(TABLE, tmp_path / output)
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


def test_our_output_is_replaced_until_the_user_edits_it(tmp_path):
    (tmp_path / "t.csv").touch()
    for _ in range(2):
        check_output(tmp_path / "t.csv")
        save_table(TABLE, tmp_path / "t.csv")
        save_result(TABLE, "r", tmp_path)
    for name in ("t.csv", "r.csv"):
        (tmp_path / name).write_text("name,value\nmine,1\n")
    with pytest.raises(FileExistsError, match="has changed"):
        check_output(tmp_path / "t.csv")
    with pytest.raises(FileExistsError, match="has changed"):
        save_result(TABLE, "r", tmp_path)


def test_outputs_of_format_1_are_ours(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "marks.csv").write_text("image,x,y,radius,score,film_score,notice\n")
    (tmp_path / "predicted.csv").write_text("id,prediction,score\n")
    shutil.copy(bundled("data", "mias_films.csv"), tmp_path)
    for name in ("features.csv", "marks.csv", "mias_films.csv"):
        check_output(tmp_path / name)
    with pytest.raises(FileExistsError):  # another program may have made these predictions
        check_output(tmp_path / "predicted.csv")
    check_output(STORED.parent / "format1_svm.skops", kind=".skops")
    (tmp_path / "report.html").write_text("old")
    run(tmp_path, {"report.html": "new"})
    assert (tmp_path / "report.html").read_text() == "new"
    assert (tmp_path / "features.csv").exists()


def test_only_our_pictures_are_replaced(tmp_path):
    Figure((1, 1)).savefig(tmp_path / "sheet.png", metadata=PNG_MARK)
    check_output(tmp_path / "sheet.png", kind=".png")
    Image.new("L", (4, 4)).save(tmp_path / "film.png")
    with pytest.raises(FileExistsError):
        check_output(tmp_path / "film.png", kind=".png")


@posix
def test_links_are_written_through_and_modes_stay(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    for path in (link, real, link):
        check_output(path)
        save_table(TABLE, path, seed=1)
    assert link.is_symlink()
    assert read_record(link)["seed"] == read_record(real)["seed"] == 1
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


@posix
def test_a_pipe_gets_the_table_and_no_record(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    check_output(pipe)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_text)
        save_table(TABLE, pipe)
    assert received.result() == "name,value\n'=a,0.30000000000000004\nb,\n"
    assert [path.is_fifo() for path in tmp_path.iterdir()] == [True]


@posix
def test_an_open_file_is_added_to(tmp_path):
    with open(tmp_path / "log", "a") as log:
        print("before", file=log, flush=True)
        write_table(TABLE[1:], f"/dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_text() == "before\nname,value\nb,\n"


def test_a_folder_keeps_other_work_and_loses_our_stale_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    run(tmp_path, {"report.html": "1", "figures/a.svg": "1", "figures/b.svg": "1"})
    (tmp_path / "figures/mine.svg").write_text("mine")
    run(tmp_path, {"report.html": "2", "figures/a.svg": "2"})
    found = contents(tmp_path)
    del found[".mammocad-study.json"]
    mine = dict.fromkeys(["notes.txt", "figures/mine.svg"], b"mine")
    assert found == {"report.html": b"2", "figures/a.svg": b"2", **mine}
    with pytest.raises(FileExistsError, match="mine.svg"):
        run(tmp_path, {"report.html": "3", "figures/mine.svg": "3"})
    assert (tmp_path / "report.html").read_text() == "2"


@pytest.mark.parametrize("case", ["theirs", "pattern", "edited", "another command"])
def test_a_folder_is_refused_before_the_work(tmp_path, case):
    if case in ("edited", "another command"):
        run(tmp_path, {"report.html": "1"}, command="study" if case == "edited" else "validate")
    if case != "another command":
        (tmp_path / ("scores.txt" if case == "pattern" else "report.html")).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(FileExistsError):
        output_folder(tmp_path, "study", ["report.html", "scores.*"]).__enter__()
    assert contents(tmp_path) == before


def test_an_interrupted_run_leaves_the_folder_as_it_was(tmp_path):
    run(tmp_path, {"report.html": "1"})
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path, "study", ["*.html"]) as scratch:
        (scratch / "report.html").write_text("2")
        raise KeyboardInterrupt
    assert contents(tmp_path) == before


def test_a_folder_that_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="cannot be written"):
        output_folder(tmp_path / "file/out", "study", []).__enter__()
