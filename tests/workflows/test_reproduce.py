import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import mammocad
from mammocad.io.locations import bundled
from mammocad.reports.notebooks import NotebookError
from mammocad.reports.study_files import TABLES
from mammocad.workflows import reproduce

SHOW = "print('<b>', open(results + '/t.csv').read().split()[1])"
WORK = """import matplotlib.pyplot as plt, pandas as pd
from mammocad.io.results import save_result
save_result(pd.DataFrame({"n": [6 * 7]}), "t", output_dir, description="Six <sevens>.")
plt.plot([0, 1]);"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Reproduces a compendium of two notebooks, the second of which runs the given code."""
    paths = [tmp_path / "00_map.ipynb", tmp_path / "01_work.ipynb"]
    monkeypatch.setattr(reproduce, "our_notebooks", lambda: paths)

    def run(work):
        for path, parameter, code in zip(
            paths, ["results", "output_dir"], [SHOW, work], strict=True
        ):
            cells = [
                new_markdown_cell("# Map\n\n[Again](00_map.ipynb), $x^2$"),
                new_code_cell(f"{parameter} = None", metadata={"tags": ["parameters"]}),
                new_code_cell(code, metadata={"alt": "A rising line"}),
            ]
            nbformat.write(new_notebook(cells=cells), path)
        return mammocad.reproduce(tmp_path / "site", jobs=1)

    return run


def test_a_site_shows_its_own_results_and_a_failure_leaves_it_alone(run, tmp_path, monkeypatch):
    profile = tmp_path / "ipython/profile_default"
    profile.mkdir(parents=True)
    (profile / "ipython_config.py").write_text("c.InlineBackend.figure_formats = ['svg']")
    monkeypatch.setenv("IPYTHONDIR", str(profile.parent))
    monkeypatch.setenv("MPLBACKEND", "Agg")

    index = run(WORK).read_text("utf-8")
    assert "&lt;b&gt; 42" in index and "<msup>" in index and "notebooks/00_map.html" in index
    site = tmp_path / "site"
    work = (site / "notebooks/01_work.html").read_text("utf-8")
    assert '<img alt="A rising line" src="data:image/png' in work and "../tables&" not in work
    assert not re.search(r"[\"'/]tmp", (site / "notebooks/01_work.ipynb").read_text("utf-8")[:900])
    assert "Six &lt;sevens&gt;." in (site / "tables/index.html").read_text("utf-8")

    with pytest.raises(NotebookError, match="01_work.ipynb failed: ZeroDivisionError"):
        run("1 / 0")
    assert (site / "index.html").read_text("utf-8") == index


@pytest.mark.parametrize("name", ["index.html", "docs/api.md", "notebooks/01_work.ipynb"])
def test_a_users_own_file_is_not_replaced(run, tmp_path, name):
    mine = tmp_path / "site" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(FileExistsError, match="did not write it"):
        run("1 / 0")
    assert mine.read_text() == "mine"


def test_the_source_notebooks_are_never_replaced():
    with pytest.raises(ValueError, match="source notebooks"):
        mammocad.reproduce(bundled())


def test_notebook_12s_tables_do_not_take_the_name_of_a_result():
    """In a build, every notebook writes into one folder."""
    assert not {path.stem for path in bundled("data", "results").glob("*.csv")} & {*TABLES}
