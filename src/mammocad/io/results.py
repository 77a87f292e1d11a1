"""Tables with a record of how they were made: the one writer and the one reader of records."""

import hashlib
import json
import shutil
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.io.locations import PACKAGE, bundled
from mammocad.io.output import (
    check_replaceable,
    describes,
    file_hash,
    is_stream,
    parse_record,
    record_path,
    whole_file,
    write_table,
)
from mammocad.io.values import unescape

FORMAT_VERSION = 1
_PACKAGES = ("mammocad", "numpy", "pandas", "scipy", "scikit-learn", "numba")
_IMAGE_PACKAGES = ("pillow", "pydicom", "scikit-image")
_version = cache(version)


def versions() -> dict[str, str]:
    """The versions of the packages that decide our numbers."""
    return {name: _version(name) for name in _PACKAGES}


@cache
def code_hash(*folders: str) -> str:
    """A hash of our source in these folders, and of the versions of the libraries under it.

    With no folder, it covers the whole package and its stored data.
    """
    import cv2  # several distributions provide it, so it is asked for its version

    libraries = [versions(), cv2.__version__, *map(_version, _IMAGE_PACKAGES)]
    files = [file for folder in folders or ["."] for file in (PACKAGE / folder).rglob("*.py")]
    files += PACKAGE.glob("*.py") if folders else bundled("data").rglob("*.*")
    return hashlib.sha256(repr([libraries, sorted(map(file_hash, files))]).encode()).hexdigest()


def table_hash(table: Any) -> str:
    """SHA-256 of a table's or an array's column names and values."""
    frame = pd.DataFrame(table)
    rows = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return hashlib.sha256(repr(list(frame.columns)).encode() + rows.tobytes()).hexdigest()


def save_table(table: pd.DataFrame, path: str | Path, **record: Any) -> None:
    """Write a CSV file, and beside it ``<path>.json``, a record like that of `save_result`."""
    if is_stream(path):
        write_table(table, path)
    else:
        _save(table, Path(path), record_path(path), record)


def read_record(path: str | Path) -> dict[str, Any]:
    """The record that `save_table` wrote; empty if there is none, or the table has changed."""
    return _read(Path(path), record_path(path))


def save_result(table: pd.DataFrame, name: str, folder: str | Path | None, **record: Any) -> None:
    """Write ``name.csv`` and its record ``name.json``; with no folder, write nothing.

    The record holds versions, the file's hash, ``table.attrs`` and the keywords, such as
    ``description``, ``command`` and ``seed``. Only files that mammocad wrote are replaced.
    """
    if folder is not None:
        has_index = any(level is not None for level in table.index.names)
        flat = table.reset_index(drop=not has_index)
        _save(flat, Path(folder, f"{name}.csv"), Path(folder, f"{name}.json"), record)


def load_result(name: str, folder: str | Path | None = None) -> pd.DataFrame:
    """Read a saved result, by default one of ``data/results``; its record is in ``attrs``."""
    path = Path(bundled("data", "results") if folder is None else folder, f"{name}.csv")
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(lambda v: unescape(v) if isinstance(v, str) else v)
    table = table.rename(columns=unescape)
    table.attrs = _read(path, path.with_suffix(".json"), edited=True)
    return table


def _save(table: pd.DataFrame, path: Path, beside: Path, record: dict[str, Any]) -> None:
    check_replaceable(path, beside)
    record = {"format_version": FORMAT_VERSION, "versions": versions(), **table.attrs, **record}
    with whole_file(beside) as new_record, whole_file(path) as new_table:
        write_table(table, new_table)
        record["table_sha256"] = file_hash(new_table)
        new_record.write_text(json.dumps(record, indent=1, default=str) + "\n", encoding="utf-8")
        if path.is_file():  # a private table gets a private record
            shutil.copymode(path, new_record)


def _read(path: Path, beside: Path, edited: bool = False) -> dict[str, Any]:
    record = parse_record(beside)
    if not record or not (edited or describes(record, path)):
        return {}
    if (found := record["format_version"]) > FORMAT_VERSION:
        raise ValueError(f"{beside.name} has format version {found}. Upgrade mammocad to read it.")
    return record
