"""The site: the executed notebooks, the manual and the result tables, as linked pages."""

import posixpath
import re
import shutil
from html import escape
from pathlib import Path

from mammocad.io.locations import bundled
from mammocad.io.output import parse_record
from mammocad.reports.pages import markdown_html, notebook_body, page, title_of

_SECTIONS = {
    "index.html": "mammocad",
    "index.html#the-notebooks": "Notebooks",
    "docs/index.html": "Manual",
    "tables/index.html": "Results",
    "docs/reference.html": "API",
}


def write_site(site: Path, reference: str) -> None:
    """Add the pages to a folder that holds ``notebooks/`` and ``tables/``."""
    notebooks = sorted(site.glob("notebooks/*.ipynb"))
    bodies = {"index.html": notebook_body(notebooks[0], hide_code=True, folder="notebooks")}
    bodies |= {f"notebooks/{path.stem}.html": notebook_body(path) for path in notebooks}
    shutil.copytree(bundled("docs"), site / "docs", copy_function=shutil.copyfile)
    # The manual's first page lists the others in their order of reading.
    for name in ["index", *re.findall(r"\]\(([\w-]+)\.md\)", _manual(site, "index"))]:
        bodies[f"docs/{name}.html"] = markdown_html(_manual(site, name))
    bodies["docs/reference.html"] += reference
    bodies["tables/index.html"] = _results(site / "tables")

    names = list(bodies)
    for before, name, after in zip(
        [names[-1], *names], names, [*names[1:], names[0]], strict=False
    ):
        header = "".join(_link(name, target, text) for target, text in _SECTIONS.items())
        footer = _link(name, before, f"← {title_of(bodies[before])}", "prev")
        footer += _link(name, after, f"{title_of(bodies[after])} →", "next")
        text = page(bodies[name], f"<nav>{header}</nav>", f'<nav class="turn">{footer}</nav>')
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(text, encoding="utf-8")


def _manual(site: Path, name: str) -> str:
    return (site / "docs" / f"{name}.md").read_text(encoding="utf-8")


def _link(source: str, target: str, text: str, relation: str = "") -> str:
    address = posixpath.relpath(target, posixpath.dirname(source) or ".")
    return f'<a href="{address}" rel="{relation}">{text}</a>'


def _results(folder: Path) -> str:
    """This run's tables, and the stored ones of the long runs, each with its description."""
    body = markdown_html(
        "# Result tables\n\nEach has a record of the versions, settings and seed that made it."
    )
    made = sorted(folder.glob("*.csv"))
    folder.mkdir(exist_ok=True)
    for path in sorted(bundled("data", "results").glob("*.csv")):
        for file in [] if folder / path.name in made else [path, path.with_suffix(".json")]:
            shutil.copyfile(file, folder / file.name)
    stored = sorted({*folder.glob("*.csv")} - {*made})
    for heading, paths in {"Made by this run": made, "Stored from long runs": stored}.items():
        body += markdown_html(f"## {heading}") + "<dl>"
        for path in paths:
            about = escape(parse_record(path.with_suffix(".json")).get("description", ""))
            body += f'<dt><a href="{path.name}">{path.name}</a></dt>'
            body += f'<dd>{about} <a href="{path.stem}.json">Record</a></dd>'
        body += "</dl>"
    return body
