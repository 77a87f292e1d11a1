"""The scores that the README and the manual quote are those of the stored results."""

import base64
import re

import pandas as pd
import pytest

from mammocad.io.locations import bundled
from mammocad.reports.notebooks import read_notebook

QUOTED = re.compile(r"(-?\d\.(\d+))\s+\((-?\d\.\d+)\s+to\s+(-?\d\.\d+)\)")
PAGES = [bundled("README.md"), *sorted(bundled("docs").glob("*.md"))]


@pytest.fixture(scope="module")
def stored():
    """Every value in data/results that has an interval, with that interval."""
    found = []
    for path in bundled("data", "results").glob("*.csv"):
        table = pd.read_csv(path)
        for stem in (name.removesuffix("low") for name in table if re.search("(^|_)low$", name)):
            columns = [stem.removesuffix("_") or "value", f"{stem}low", f"{stem}high"]
            found += table.reindex(columns=columns).dropna().to_numpy().tolist()
    return found


def unsupported(text, stored):
    return [
        match[0]
        for match in QUOTED.finditer(text.replace("−", "-"))
        if not any(
            [round(number, len(match[2])) for number in row]
            == list(map(float, match.group(1, 3, 4)))
            for row in stored
        )
    ]


def test_a_stale_figure_is_noticed():
    text = "It scores 0.51 (0.38 to 0.65), and once scored 0.51 (0.38 to 0.64)."
    assert unsupported(text, [[0.511, 0.381, 0.647]]) == ["0.51 (0.38 to 0.64)"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_quoted_interval_is_a_stored_result(page, stored):
    assert unsupported(page.read_text("utf-8"), stored) == []


def test_the_readme_shows_the_overviews_picture_and_every_row_of_its_tables():
    outputs = [o.data for cell in read_notebook("00").cells for o in cell.get("outputs", [])]
    (picture,) = [data["image/png"] for data in outputs if "image/png" in data]
    assert base64.b64decode(picture) == bundled("docs", "results.png").read_bytes()

    tables = [data["text/plain"] for data in outputs if "text/html" in data]
    rows = [re.split(r"  +", row) for table in tables for row in table.splitlines()[1:]]
    readme = bundled("README.md").read_text("utf-8")
    assert len(rows) > 10
    assert [row for row in rows if f"| {' | '.join(row)} |" not in readme] == []
