"""Writing files whole or not at all."""

import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from mammocad.io.values import escape, escape_column


@contextmanager
def whole_file(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces ``path`` only if the block ends without an error."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table as UTF-8 CSV, without its index.

    Text that a spreadsheet would run as a formula gets an apostrophe, which `read_table` removes.
    """
    table = table.rename(columns=escape)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            cells = table.iloc[:, position].astype(object)
            table.isetitem(position, escape_column(table.columns[position], cells))
    with whole_file(path) as scratch:
        table.to_csv(scratch, index=False, lineterminator="\n", chunksize=500)


def check_output(path: str | Path, inputs: Iterable[str | Path]) -> None:
    """Before long work, refuse a CSV output that is an input or that cannot be written."""
    path = Path(path)
    if path.exists() and any(os.path.exists(other) and path.samefile(other) for other in inputs):
        raise ValueError(f"{path} is also an input. Choose another name for the output.")
    if path.is_dir() or path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv"):
        raise ValueError(f"{path}: the output is a CSV file. Give it a name that ends in .csv.")
    try:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(f"{path} cannot be written: {error.strerror}.") from None
