import matplotlib.pyplot as plt
import pytest
from nbformat import v4, write

from mammocad.reports import inline


@pytest.fixture
def report(tmp_path, monkeypatch):
    def run(*cells, **values):
        write(v4.new_notebook(cells=list(cells)), tmp_path / "a.ipynb")
        monkeypatch.setattr(inline, "bundled", lambda folder, name: tmp_path / name)
        return inline.report_page("a", values, "A report")

    return run


def code(source, *tags, **metadata):
    return v4.new_code_cell(source, metadata={"tags": list(tags), **metadata})


def test_values_replace_parameters_lessons_are_skipped_and_the_summary_leads(report):
    page, variables = report(
        code("a, b = 1, 2", "parameters"),
        code("raise SystemExit", "lesson"),
        code("from mammocad.reports.blocks import html\nhtml('later')"),
        code("total = a + b\nhtml(f'<{total}>')", "report-first"),
        b=10,
    )
    assert variables["total"] == 11
    assert page.index("<p>&lt;11&gt;</p>") < page.index("<p>later</p>")


def test_figures_are_described_and_only_the_reports_own_are_closed(report):
    mine = plt.figure()
    before = plt.get_fignums()
    page, _ = report(code("import matplotlib.pyplot as plt\nplt.subplots();", alt='A "box".'))
    assert page.count("<img") == page.count('alt="A &quot;box&quot;."') == 1
    assert plt.get_fignums() == before
    plt.close(mine)


@pytest.mark.filterwarnings("default")
def test_warnings_of_the_run_reach_the_report(report):
    page, _ = report(code("from warnings import warn\n" + "warn('The <rbf> SVM gave up.')\n" * 2))
    assert page.count("The &lt;rbf&gt; SVM gave up.") == 1
