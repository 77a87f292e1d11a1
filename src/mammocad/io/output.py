"""Writing files whole or not at all."""

import csv
import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from mammocad.io.values import escape, escape_column

_CELLS_A_BLOCK = 20_000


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
    floats = np.array([dtype == np.float64 for dtype in table.dtypes], dtype=bool)
    others = np.empty((len(table), np.sum(~floats)), dtype=object)
    for place, (name, column) in enumerate(table.loc[:, ~floats].items()):
        others[:, place] = escape_column(name, column.astype(object).where(column.notna(), ""))
    numbers = table.loc[:, floats].to_numpy(float)
    step = 1 + _CELLS_A_BLOCK // (1 + table.shape[1])
    with whole_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(escape, table.columns))
        for start in range(0, len(table), step):
            block = np.empty((min(step, len(table) - start), table.shape[1]), dtype=object)
            block[:, floats] = _as_text(numbers[start : start + step])
            block[:, ~floats] = others[start : start + step]
            writer.writerows(block.tolist())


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


def _as_text(numbers: NDArray[np.float64]) -> NDArray[Any]:
    """The shortest digits that read back exactly; Arrow finds them far faster than Python."""
    flat = numbers.ravel()
    text = pa.array(flat, from_pandas=True).cast(pa.string()).to_numpy(zero_copy_only=False)
    whole = flat == np.floor(flat)
    text[whole] = flat[whole].tolist()  # Arrow would write 1.0 as an integer
    return np.reshape(text, numbers.shape)
