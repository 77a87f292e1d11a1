"""Paragraphs, bullets and tables for a report. Users' text in them stays text."""

import re
from collections.abc import Iterable
from html import escape

import numpy as np
import pandas as pd

_TITLES = {"auc": "AUC", "n_features": "Features kept"}


class Html(str):
    """Markup that a notebook shows as such."""

    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "<HTML>"


def html(*parts: str | Iterable[str] | pd.DataFrame) -> Html:
    """Show each string as a paragraph, each list as bullets and each DataFrame as a table.

    Examples
    --------
    >>> "<p>&lt;b&gt;</p>" in html("<b>")
    True
    """
    blocks = []
    for part in parts:
        if isinstance(part, pd.DataFrame):
            blocks.append(_table(part) if len(part) else "")
        elif isinstance(part, str):
            blocks.append(part if isinstance(part, Html) else f"<p>{_text(part)}</p>")
        elif items := "".join(f"<li>{_text(item)}</li>" for item in part):
            blocks.append(f"<ul>{items}</ul>")
    # These classes keep JupyterLab from reading dollar signs as formulas.
    return Html(f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>')


def p_text(p: float) -> str:
    """A p-value for a table."""
    return "–" if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_is(p: float) -> str:
    """A p-value for a sentence."""
    return "p < 0.001" if p < 0.001 else f"p = {p_text(p)}"


def _text(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def _table(table: pd.DataFrame) -> str:
    table = table.reset_index(drop=not any(table.index.names))
    titles = [_TITLES.get(name, name[:1].upper() + name[1:].replace("_", " ")) for name in table]
    table = table.set_axis(titles, axis=1).fillna(np.nan)
    markup = table.to_html(index=False, na_rep="–", float_format="{:.2f}".format, justify="left")
    return markup.replace(' border="1" class="dataframe"', "", 1)
