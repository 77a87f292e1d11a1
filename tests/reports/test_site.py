"""The site, built from the committed notebooks and opened in a real browser."""

import os
import re
import shutil
from urllib.parse import urldefrag

import pytest

import mammocad
from mammocad.io.locations import bundled
from mammocad.reports.site import write_site
from mammocad.workflows.reference import reference_body

# Figures are drawn at 100 pixels an inch with text of 10 points, or 14 pixels.
SURVEY = """() => ({
    overflow: document.documentElement.scrollWidth - innerWidth,
    figures: [...document.images].map(i => [i.alt, 14 * i.width / i.naturalWidth]),
    contents: [...document.querySelectorAll(".contents")].filter(e => e.offsetHeight).length,
    turns: document.querySelectorAll("a[rel=prev], a[rel=next]").length,
    links: [...document.links].map(a => a.href).filter(h => h.startsWith("file:")),
    ids: [...document.querySelectorAll("[id]")].map(e => e.id),
    open_answers: document.querySelectorAll("main details[open]").length,
})"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(bundled("notebooks"), folder / "notebooks")
    write_site(folder, reference_body())
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if program is None and not os.environ.get("CI"):
        pytest.skip("neither chromium nor google-chrome is on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.parametrize("width", [390, 1400])
def test_every_page_can_be_read_and_left(site, browser, width):
    tab, seen, faults = browser.new_page(viewport={"width": width, "height": 800}), {}, []
    for path in sorted(site.rglob("*.html")):
        tab.goto(path.as_uri())
        seen[path.as_uri()] = found = tab.evaluate(SURVEY)
        checks = {
            "overflows": found["overflow"] <= 0,
            "has a figure with no description": all(len(alt) > 20 for alt, _ in found["figures"]),
            "has illegible text in a figure": all(size >= 6.9 for _, size in found["figures"]),
            "has no contents": found["contents"] == 1,
            "has no previous and next": found["turns"] == 2,
            "does not lead to the manual": (site / "docs/index.html").as_uri() in found["links"],
            "shows an answer": not found["open_answers"],
        }
        faults += [f"{path.name} {fault}" for fault, is_fine in checks.items() if not is_fine]
    files = {path.as_uri() for path in site.rglob("*")}
    for address, found in seen.items():
        for target, anchor in map(urldefrag, found["links"]):
            if target not in files or (anchor and anchor not in seen[target]["ids"]):
                faults.append(f"{address} links to {target}#{anchor}")
    assert faults == []


@pytest.mark.parametrize(("width", "height"), [(390, 844), (1400, 800)])
def test_the_first_screen_shows_what_was_found(site, browser, width, height):
    tab = browser.new_page(viewport={"width": width, "height": height})
    tab.goto((site / "index.html").as_uri())
    picture = tab.locator("img").first.bounding_box()
    assert picture["y"] + picture["height"] <= height
    hidden = "tables => tables.filter(t => t.scrollWidth > t.clientWidth).length"
    assert tab.locator(".table").evaluate_all(hidden) == 0


def test_the_manual_lists_every_page(site):
    assert {p.stem for p in site.glob("docs/*.md")} == {p.stem for p in site.glob("docs/*.html")}


def test_every_result_file_is_described(site):
    listing = (site / "tables/index.html").read_text("utf-8")
    assert "headline.csv" in listing and re.findall(r'<dd> <a href="(.*?)"', listing) == []


def test_the_reference_comes_from_the_docstrings(site):
    page = (site / "docs/reference.html").read_text("utf-8")
    assert all(f'<h2 id="{name.lower()}">' in page for name in mammocad.__all__)
    assert "<code>grid : YAML file or mapping</code>" in page and "a list of values to try" in page
