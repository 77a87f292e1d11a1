"""The scores that the README and the manual quote are those of the stored results."""

import re

import pandas as pd
import pytest

from mammocad.io.locations import bundled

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
