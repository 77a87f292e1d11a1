"""A notebook as a command's report: its cells run in this process, and its code is not shown."""

import ast
import base64
import io
import json
import warnings
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from mammocad.io.locations import bundled
from mammocad.reports.blocks import html
from mammocad.reports.pages import figure_descriptions, markdown_html, page

_NO_GLYPH = "The plots' font lacks some letters of your names. The tables have them all."


def report_page(notebook: str, values: Mapping[str, Any], title: str) -> tuple[str, dict[str, Any]]:
    """Run one of our notebooks, and give its page and its variables.

    Cells tagged ``lesson`` are skipped, and ``values`` replace the parameters or stand in for what
    those cells make. Cells tagged ``report-first`` lead the page, and warnings end it. A cell
    shows its figures, and its last value if that has a form in HTML.
    """
    cells = json.loads(bundled("notebooks", f"{notebook}.ipynb").read_text("utf-8"))["cells"]
    variables = dict(values)
    first = [markdown_html(f"# {title}\n\nMade by mammocad. For research, not for diagnosis.")]
    rest: list[str] = []
    with warnings.catch_warnings(record=True) as caught, plt.ioff(), plt.style.context("default"):
        for cell in cells:
            tags, source = cell["metadata"].get("tags", []), "".join(cell["source"])
            if "lesson" in tags:
                continue
            if cell["cell_type"] == "markdown":
                shown = markdown_html(source)
            else:
                shown = _run(source, variables, figure_descriptions(cell))
            if "parameters" in tags:
                variables.update(values)
            (first if "report-first" in tags else rest).append(shown)
    said = (str(warning.message).partition("\n")[0] for warning in caught)
    if found := sorted({_NO_GLYPH if text.startswith("Glyph ") else text for text in said}):
        rest += [markdown_html("## Warnings of this run"), html(found[:10])]
    return page("\n".join(first + rest)), variables


def image_tag(figure: Figure, alt: str, kind: str = "png") -> str:
    """A figure as an image that stands inside its page."""
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=120)
    data = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{escape(alt)}" src="data:image/{kind};base64,{data}">'


def _run(source: str, variables: dict[str, Any], alts: Iterator[str]) -> str:
    code, others = ast.parse(source), set(plt.get_fignums())
    last = code.body.pop() if code.body and isinstance(code.body[-1], ast.Expr) else None
    try:
        exec(compile(code, "<cell>", "exec"), variables)
        value: Any = eval(ast.unparse(last), variables) if last else None
    finally:
        figures = [plt.figure(number) for number in plt.get_fignums() if number not in others]
        for figure in figures:
            plt.close(figure)
    shown = [image_tag(figure, next(alts)) for figure in figures]
    if hasattr(value, "_repr_html_") and not isinstance(value, Figure):
        shown.append(value._repr_html_())
    return "".join(f'<div class="output">{part}</div>' for part in shown)
