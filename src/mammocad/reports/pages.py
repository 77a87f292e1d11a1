"""Notebooks and Markdown as single HTML files that need no network and run no script."""

import posixpath
import re
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from markdown_it import MarkdownIt
from math_core import LatexToMathML
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src 'self' data: file:; style-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head>
<body>{body}</body></html>
"""


@cache
def _markdown() -> MarkdownIt:
    def render(latex: str, options: dict[str, Any]) -> str:
        return LatexToMathML().convert_with_local_state(latex, displaystyle=options["display_mode"])

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.use(anchors_plugin, max_level=4)
    return parser.use(dollarmath_plugin, renderer=render, double_inline=True)


def markdown_html(text: str, folder: str = "") -> str:
    """Markdown as HTML, formulas as MathML. Links to notebooks and docs lead to their pages.

    ``folder`` is where the text's links start from, as seen from the page.
    """
    tokens = _markdown().parse(text)
    for link in (child for t in tokens for child in t.children or [] if child.type == "link_open"):
        target = str(link.attrs["href"])
        if not re.match(r"#|\w+:", target):
            target = re.sub(r"\.(ipynb|md)(?=#|$)", ".html", target)
            link.attrs["href"] = posixpath.normpath(posixpath.join(folder, target))
    return _markdown().renderer.render(tokens, _markdown().options, {})


def notebook_body(path: str | Path, *, hide_code: bool = False, folder: str = "") -> str:
    """An executed notebook's cells as HTML. Warnings and progress bars are left out."""
    parts = []
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "markdown":
            parts.append(markdown_html(cell.source, folder))
        elif cell.cell_type == "code":
            if not hide_code:
                parts.append(highlight(cell.source, PythonLexer(), HtmlFormatter()))
            parts += [f'<div class="output">{_output_html(o, folder)}</div>' for o in cell.outputs]
    return "\n".join(parts)


def _output_html(output: nbformat.NotebookNode, folder: str) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        return f'<img alt="Figure" src="data:image/png;base64,{data["image/png"]}">'
    if "text/html" in data:
        return data["text/html"]
    if "text/markdown" in data:
        return markdown_html(data["text/markdown"], folder)
    text = data.get("text/plain") or output.get("text") or output.get("evalue", "")
    return "" if output.get("name") == "stderr" else f"<pre>{escape(text)}</pre>"


def page(body: str) -> str:
    """A whole HTML document, titled by its first heading."""
    heading = re.search(r"<h1[^>]*>(.*?)</h1>", body, re.DOTALL)
    title = re.sub(r"<[^>]*>", "", heading[1]) if heading else "mammocad"
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    style = HtmlFormatter().get_style_defs(".highlight") + style
    return _PAGE.format(title=title, style=style, body=body)


def notebook_html(path: str | Path, *, hide_code: bool = False) -> str:
    """An executed notebook as a whole HTML document."""
    return page(notebook_body(path, hide_code=hide_code))
