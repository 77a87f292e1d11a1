"""Result tables, each with a record of how it was made."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.io.locations import bundled
from mammocad.io.output import whole_file, write_table
from mammocad.io.values import unescape

FORMAT_VERSION = 1
_PACKAGES = ("mammocad", "numpy", "pandas", "scipy", "scikit-learn", "numba")
_version = cache(version)


def versions() -> dict[str, str]:
    """The versions of the packages that decide our numbers."""
    return {name: _version(name) for name in _PACKAGES}


def table_hash(table: Any) -> str:
    """SHA-256 of a table's or an array's column names and values."""
    frame = pd.DataFrame(table)
    rows = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return hashlib.sha256(repr(list(frame.columns)).encode() + rows.tobytes()).hexdigest()


def save_result(table: pd.DataFrame, name: str, folder: str | Path | None, **record: Any) -> None:
    """Write ``name.csv`` and its record ``name.json``; with no folder, write nothing.

    The record holds versions, ``table.attrs`` and the keywords, such as ``command`` and ``seed``.
    """
    if folder is None:
        return
    has_index = any(level is not None for level in table.index.names)
    write_table(table.reset_index(drop=not has_index), Path(folder, f"{name}.csv"))
    record = {"format_version": FORMAT_VERSION, "versions": versions(), **table.attrs, **record}
    with whole_file(Path(folder, f"{name}.json")) as scratch:
        scratch.write_text(json.dumps(record, indent=1, default=str) + "\n", encoding="utf-8")


def load_result(name: str, folder: str | Path | None = None) -> pd.DataFrame:
    """Read a saved result, by default one of ``data/results``; its record is in ``attrs``."""
    folder = bundled("data", "results") if folder is None else Path(folder)
    table = pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=[""])
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(lambda v: unescape(v) if isinstance(v, str) else v)
    table.attrs = json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
    return table
