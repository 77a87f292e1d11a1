"""Notebooks and Markdown as single HTML files that need no network and run no script."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import cache
from html import escape
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from math_core import LatexToMathML
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src 'self' data: file:; style-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head>
<body>{header}<main>{body}</main>{footer}</body></html>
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
    for link in (child for token in tokens for child in token.children or []):
        target = str(link.attrs.get("href", "#"))
        if not re.match(r"#|\w+:", target):
            target = re.sub(r"\.(ipynb|md)(?=#|$)", ".html", target)
            link.attrs["href"] = posixpath.normpath(posixpath.join(folder, target))
    return _markdown().renderer.render(tokens, _markdown().options, {})


def notebook_body(path: str | Path, *, hide_code: bool = False, folder: str = "") -> str:
    """An executed notebook's cells as HTML, without warnings, progress bars or injected parameters.

    A cell tagged ``answer`` is folded, and a cell's ``alt`` metadata describes its figures.
    """
    parts = []
    for cell in json.loads(Path(path).read_bytes())["cells"]:
        source, tags = "".join(cell["source"]), cell["metadata"].get("tags", [])
        if cell["cell_type"] == "markdown":
            parts.append(markdown_html(source, folder))
        elif cell["cell_type"] == "code" and "injected-parameters" not in tags:
            alts = figure_descriptions(cell)
            outputs = filter(None, (_output_html(out, alts, folder) for out in cell["outputs"]))
            shown = "" if hide_code else code_html(source)
            shown += "".join(f'<div class="output">{output}</div>' for output in outputs)
            fold = "<details><summary>Answer</summary>{}</details>" if "answer" in tags else "{}"
            parts.append(fold.format(shown))
    return "\n".join(parts)


def figure_descriptions(cell: dict[str, Any]) -> Iterator[str]:
    """The alt text of each of a cell's figures in turn."""
    alt = cell["metadata"].get("alt", [])
    return chain([alt] if isinstance(alt, str) else alt, repeat("Figure"))


def code_html(source: str) -> str:
    """Python, coloured."""
    from pygments import formatters, highlight, lexers

    return str(highlight(source, lexers.PythonLexer(), formatters.HtmlFormatter()))


def _output_html(output: dict[str, Any], alts: Iterator[str], folder: str) -> str:
    data = {kind: "".join(lines) for kind, lines in output.get("data", {}).items()}
    if "image/png" in data:
        return f'<img alt="{escape(next(alts))}" src="data:image/png;base64,{data["image/png"]}">'
    if "text/html" in data:
        return data["text/html"]
    if "text/markdown" in data:
        return markdown_html(data["text/markdown"], folder)
    text = data.get("text/plain") or "".join(output.get("text", "")) or output.get("evalue", "")
    # Sentences may wrap, but columns that are lined up with spaces must not.
    kind = "" if re.search(r"\S  +\S", text) else ' class="prose"'
    return "" if output.get("name") == "stderr" else f"<pre{kind}>{escape(text)}</pre>"


def title_of(body: str) -> str:
    """The text of a page's first heading, as HTML."""
    heading = re.search(r"<h1[^>]*>(.*?)</h1>", body, re.DOTALL)
    return re.sub(r"<[^>]*>", "", heading[1]) if heading else "mammocad"


def page(body: str, header: str = "", footer: str = "") -> str:
    """A whole HTML document, titled by its first heading and with a list of its sections."""
    sections = re.findall(r'<h2 id="([^"]*)">(.*?)</h2>', body, re.DOTALL)
    links = (
        f'<li><a href="#{name}">{re.sub("</?a[^>]*>", "", text)}</a></li>'
        for name, text in sections
    )
    if contents := "".join(links):
        # With no script, one list cannot be folded on a phone and open on a desk.
        header += (
            f'<details class="contents"><summary>Contents</summary><ul>{contents}</ul></details>'
        )
        header += f'<aside class="contents"><b>Contents</b><ul>{contents}</ul></aside>'
    body = re.sub(r"<table.*?</table>", r'<div class="table">\g<0></div>', body, flags=re.DOTALL)
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    return _PAGE.format(title=title_of(body), style=style, header=header, body=body, footer=footer)
