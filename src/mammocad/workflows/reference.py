"""The API reference, made from the docstrings of the public names."""

import inspect
import re
from typing import Any

import mammocad
from mammocad.reports.pages import code_html, markdown_html


def reference_body() -> str:
    """Each public name as HTML: its call, its docstring, and the methods that we gave it."""
    parts = []
    for name in sorted(mammocad.__all__, key=str.lower):
        value = getattr(mammocad, name)
        parts += [markdown_html(f"## `{name}`"), _entry(name, value)]
        for method, function in inspect.getmembers(value, inspect.isfunction):
            ours = function.__module__.startswith("mammocad.") and not method.startswith("_")
            parts += [_entry(f"{name}.{method}", function)] if ours else []
    return "".join(parts)


def _entry(name: str, value: Any) -> str:
    call = inspect.signature(value)
    bare = [p.replace(annotation=p.empty) for p in call.parameters.values() if p.name != "self"]
    html = f'<div class="call">{code_html(f"{name}{inspect.Signature(bare)}")}</div>'
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.getdoc(value) or "", flags=re.M)
    html += markdown_html(summary)
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        html += f"<h4>{title}</h4>"
        if title == "Examples":
            html += code_html(text.strip())
        elif title in ("Notes", "References"):
            html += markdown_html(text)
        else:  # numpydoc's lists: a term at the margin, and its meaning indented below
            for term, meaning in re.findall(r"^(\S.*)((?:\n(?: .*)?$)*)", text, re.M):
                meaning = markdown_html(inspect.cleandoc(meaning))
                html += f"<dl><dt>{markdown_html(f'`` {term} ``')}</dt><dd>{meaning}</dd></dl>"
    return html
