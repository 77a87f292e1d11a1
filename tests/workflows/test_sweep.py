import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from mammocad import sweep
from mammocad.io.locations import bundled
from mammocad.io.results import load_result
from mammocad.reports.grid import grid_points
from mammocad.reports.notebooks import declared_parameters, read_notebook

PARAMETERS = """
size = 1  # (at least 0)
rate = 0.5  # (from 0 to 1)
rule = "a"  # (one of: a, b)
note = ""  # such as "C=1"
flag = False
sizes = [1, 2]
source = None  # (path)
output_dir = None
"""
# Each run logs itself. While the file "hold" exists, size 3 waits; size 0 raises; size 9 dies.
WORK = """
import os, pathlib, time
here = pathlib.Path({folder!r})
with open(here / "log", "a") as log:
    print(size, file=log)
while size == 3 and (here / "hold").exists():
    time.sleep(0.05)
if size == 9:
    os._exit(1)
score = rate / size + (float(open(source).read()) if source else 0)
summary = f"method,length,score\\nm,{{len(note)}},{{score}}"
pathlib.Path(output_dir, "summary.csv").write_text(summary)
"""


@pytest.fixture
def notebook(tmp_path):
    cells = [
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        new_code_cell(WORK.format(folder=str(tmp_path))),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "{toy}.ipynb")
    (tmp_path / "log").touch()
    return tmp_path / "{toy}.ipynb"


def runs(folder):
    return sorted(map(int, (folder / "log").read_text().split()))


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_failing_points_are_reported_and_only_they_are_redone(notebook, tmp_path):
    note = '$\\x$ "); raise SystemExit #'
    table = sweep(notebook, {"size": [0, 2, 9], "note": note}, tmp_path / "out", jobs=2)
    assert table["status"].tolist() == ["failed", "ok", "failed"]
    assert "ZeroDivisionError" in table["error"][0] and "died" in table["error"][2]
    assert table.loc[1, ["score", "length"]].tolist() == [0.25, len(note)]
    assert (tmp_path / "out/sweep.png").exists()

    sweep(notebook, {"size": [0, 2], "note": note, "rate": 0.5}, tmp_path / "out", jobs=1)
    assert runs(tmp_path) == [0, 0, 2, 9]


def test_a_changed_input_is_run_again(notebook, tmp_path):
    (tmp_path / "grid.yaml").write_text("source: number.txt\nrate: 1e-1")
    for number in (1, 2):
        (tmp_path / "number.txt").write_text(str(number))
        table = sweep(notebook, tmp_path / "grid.yaml", tmp_path / "out", jobs=1)
        assert table["score"].tolist() == [number + 0.1]


def test_a_killed_sweep_resumes(notebook, tmp_path):
    (tmp_path / "grid.yaml").write_text("size: [1, 3]")
    (tmp_path / "hold").touch()
    command = [sys.executable, "-m", "mammocad", "sweep", notebook, tmp_path / "grid.yaml"]
    command += ["-o", tmp_path / "out", "--jobs", "1"]
    with subprocess.Popen(command) as process:
        wait_until(lambda: 3 in runs(tmp_path))
        process.kill()
    (tmp_path / "hold").unlink()
    subprocess.run(command, check=True)
    assert runs(tmp_path) == [1, 3, 3]
    assert pd.read_csv(tmp_path / "out/sweep.csv")["score"].tolist() == pytest.approx(
        [0.5, 0.5 / 3]
    )


def test_a_cluster_that_loses_a_worker_gives_the_local_result(notebook, tmp_path, dask_cluster):
    grid = {"size": 3, "rate": [0.1, 0.2]}
    (tmp_path / "hold").touch()
    with ThreadPoolExecutor(1) as pool:
        address = dask_cluster.scheduler_address
        remote = pool.submit(sweep, notebook, grid, tmp_path / "remote", scheduler=address)
        try:
            wait_until(lambda: len(runs(tmp_path)) == 2)
            os.kill(dask_cluster.workers[0].pid, signal.SIGKILL)
        finally:
            (tmp_path / "hold").unlink()
    assert remote.result()["status"].eq("ok").all() and len(runs(tmp_path)) == 3
    pd.testing.assert_frame_equal(
        remote.result(), sweep(notebook, grid, tmp_path / "local", jobs=1)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Size: [1]", "Did you mean 'size'"),
        ("size: [1, two]", "whole number"),
        ("size: [1, true]", "whole number"),
        ("size: 1, 2", "whole number"),
        ("size: [-1]", "at least 0"),
        ("size: []", "no value"),
        ("rate: [2]", "from 0 to 1"),
        ("rule: [a, c]", "one of: a, b"),
        ("flag: ['false']", "true or false"),
        ("sizes: [1, 2]", "a list"),
        ("source: nowhere.txt", "no file or folder"),
        ("output_dir: x", "Remove output_dir"),
        ("size: 1\nsize: 2", "size twice"),
        ("size: [1", "not valid YAML"),
        ("", "one line for each"),
        (f"size: {list(range(101))}\nnote: {[str(n) for n in range(101)]}", "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_grid_is_refused_before_anything_runs(notebook, tmp_path, text, message):
    (tmp_path / "grid.yaml").write_text(text)
    with pytest.raises((ValueError, OSError), match=message):
        sweep(notebook, tmp_path / "grid.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["05_ensemble", "08_sfs_svm"])
def test_the_example_grids_fit_their_notebooks(name):
    declared = declared_parameters(read_notebook(name))
    assert len(grid_points(bundled("notebooks", "grids", f"{name}.yaml"), declared)) > 1


def test_a_sweep_of_format_1_opens_and_can_be_run_again(tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored/format1_sweep", tmp_path / "old")
    old = load_result("sweep", stored / "out")
    assert old[["size", "score"]].to_numpy().tolist() == [[2, 0.5], [4, 0.25]]
    assert old.attrs["parameters"] == ["size"]
    again = sweep(stored / "toy.ipynb", {"size": 4}, stored / "out", jobs=1)
    assert again["score"].tolist() == [0.25]
    assert all((stored / "out/points" / point / "summary.csv").exists() for point in old["point"])


def toy(folder, parameters, work):
    cells = [
        new_code_cell(f"{parameters}\noutput_dir = None", metadata={"tags": ["parameters"]}),
        new_code_cell(f"{work}\nopen(output_dir + '/summary.csv', 'w').write(str(summary))"),
    ]
    nbformat.write(new_notebook(cells=cells), folder / "toy.ipynb")
    return folder / "toy.ipynb"


def test_a_point_is_redone_when_anything_that_it_depends_on_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("films.csv").write_text("image\na.pgm")
    Path("helper.py").write_text("n = 1")
    for name in ("a.pgm", "listed.txt", "unnamed.txt"):
        Path(name).write_text("1")
    # getsize opens nothing, as when a worker or a compiled library does the reading.
    work = """import os, helper
sizes = [*map(os.path.getsize, ["a.pgm", *more]), len(open("unnamed.txt").read()), helper.n]
summary = f"score\\n{sum(sizes)}"
"""
    notebook = toy(tmp_path, "table = 'films.csv'\nmore = ['listed.txt']", work)

    def run():
        table = sweep(notebook, {}, "out", jobs=1)
        return table["score"][0], table.attrs["reused"]

    assert [run(), run()] == [(4, 0), (4, 1)]
    changes = {"a.pgm": "11", "listed.txt": "11", "unnamed.txt": "11", "helper.py": "n = 1 + 1"}
    for score, (name, text) in enumerate(changes.items(), 5):
        Path(name).write_text(text)
        assert run() == (score, 0)


def test_an_empty_summary_fails_its_point_alone(tmp_path):
    notebook = toy(tmp_path, "summary = ''", "")
    table = sweep(notebook, {"summary": ["", "score\n1"]}, tmp_path / "out", jobs=1)
    assert table["status"].tolist() == ["failed", "ok"] and "summary.csv" in table["error"][0]
    assert load_result("sweep", tmp_path / "out")["score"][1] == 1


@pytest.mark.parametrize("name", ["sweep.csv", "sweep.json", "sweep.png"])
def test_a_users_own_file_is_not_replaced(notebook, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=name):
        sweep(notebook, {"size": 1}, tmp_path)
    assert (tmp_path / name).read_text() == "mine" and not runs(tmp_path)
