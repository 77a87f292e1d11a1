import ast
import os
import re
import subprocess
import sys

import pytest

import mammocad
from mammocad.io.locations import bundled
from mammocad.reports.notebooks import (
    checked_value,
    declared_parameters,
    our_notebooks,
    read_notebook,
)
from mammocad.reports.pages import markdown_html, notebook_body

PAGES = [*our_notebooks(), *sorted(bundled("docs").glob("*.md")), bundled("README.md")]


def as_html(path):
    return markdown_html(path.read_text("utf-8")) if path.suffix == ".md" else notebook_body(path)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_formulas_render_and_links_lead_somewhere(path):
    html = as_html(path)
    assert "$" not in re.sub(r"<(pre|code).*?</\1>", "", html, flags=re.DOTALL)
    for name, anchor in re.findall(r'href="(?!http)([^"#]*)#?([^"]*)"', html):
        target = (path.parent / name).resolve().with_suffix("") if name else path.with_suffix("")
        (page,) = [page for page in PAGES if page.resolve().with_suffix("") == target]
        assert not anchor or f'id="{anchor}"' in as_html(page)


@pytest.mark.parametrize("path", our_notebooks(), ids=lambda path: path.stem)
def test_notebooks_are_committed_executed_with_their_defaults(path):
    notebook = read_notebook(path)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    tags = {tag for cell in cells for tag in cell.metadata.get("tags", [])}
    assert {"parameters", "nbval-check-output"} <= tags and "injected-parameters" not in tags
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for assignment in ast.parse(cells[0].source).body:
        ast.literal_eval(assignment.value)
    declared = declared_parameters(notebook)
    assert "images" not in declared or declared["images"].default is None
    for name, parameter in declared.items():
        assert checked_value(name, parameter.default, declared) == parameter.default


def test_binder_has_the_same_environment():
    assert bundled("binder/environment.yml").read_text() == bundled("environment.yml").read_text()


def test_every_public_name_loads_and_is_documented():
    manual = bundled("docs", "api.md").read_text("utf-8")
    for name in mammocad.__all__:
        assert getattr(mammocad, name).__doc__ and f"`{name}`" in manual


def test_the_command_line_starts_without_the_numerical_libraries():
    check = "import sys, mammocad.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    home = tmp_path / "a file"  # nothing can be made under it, even by root
    home.touch()
    hidden = ("MAMMOCAD_CACHE", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment |= {"HOME": str(home), "NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator"}
    (tmp_path / "grey.pgm").write_bytes(b"P5 4 4 255 " + bytes(range(100, 116)))
    command = [sys.executable, "-m", "mammocad", "features", "grey.pgm", "--set", "haralick"]
    subprocess.run([*command, "-o", "out.csv"], cwd=tmp_path, env=environment, check=True)
    assert mammocad.read_table(tmp_path / "out.csv")["contrast"][0] == (1 + 9 + 16 + 25) / 4
