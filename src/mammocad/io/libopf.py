"""LibOPF's data sets: counts of rows, classes and features, then each row's id, label, features."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mammocad.io.cells import check_limits

_TEXT_START = re.compile(r"\s*(\d+)[ \t]+\d+[ \t]+(\d+)[ \t]*[\r\n]\s*([^\r\n]*)")


def binary_shape(path: Path) -> tuple[int, int] | None:
    """Rows and features, if the file starts as a binary data set does."""
    counts = np.fromfile(path, "<i4", count=3).tolist()
    # Three counts below 2**24 put zero bytes where no text, UTF-16 included, has them.
    if len(counts) < 3 or not (0 < counts[0] < 2**24 and min(counts) > 0 and counts[1] < 2**16):
        return None
    return (counts[0], counts[2]) if counts[2] < 2**24 else None


def read_binary(path: Path, rows: int, features: int) -> pd.DataFrame:
    """Read the binary form: little-endian int32 and float32."""
    check_limits(cells=rows * features, columns=features)
    record = np.dtype([("id", "<i4"), ("label", "<i4"), ("features", "<f4", (features,))])
    size, expected = path.stat().st_size, 12 + rows * record.itemsize
    if size != expected:
        raise ValueError(
            f"a LibOPF file of {rows} rows and {features} features has {expected} bytes, but "
            f"this one has {size}. It is truncated or damaged."
        )
    records = np.fromfile(path, record, offset=12)
    return _table(records["id"], records["label"], records["features"])


def text_shape(text: str) -> tuple[int, int] | None:
    """Rows and features, if the text starts as a data set does."""
    start = _TEXT_START.match(text)
    if not start or len(start[3].split()) != int(start[2]) + 2:
        return None
    rows, features = int(start[1]), int(start[2])
    # With one feature, only the count of numbers tells it from a plain table of three columns.
    return None if features == 1 and len(text.split()) != 3 + 3 * rows else (rows, features)


def read_text(text: str, rows: int, features: int) -> pd.DataFrame:
    """Read the text form."""
    check_limits(cells=rows * features, columns=features)
    numbers = np.array(text.split()[3:], dtype=float)
    if numbers.size != rows * (features + 2):
        raise ValueError(
            f"a LibOPF file of {rows} rows and {features} features has {rows * (features + 2)} "
            f"numbers after its first line, but this one has {numbers.size}."
        )
    numbers = numbers.reshape(rows, -1)
    return _table(numbers[:, 0], numbers[:, 1], numbers[:, 2:])


def _table(ids: NDArray[Any], labels: NDArray[Any], features: NDArray[Any]) -> pd.DataFrame:
    names = [f"feature_{number + 1}" for number in range(features.shape[1])]
    keys = pd.DataFrame({"meta_id": ids, "label": labels}).astype(np.int64)
    return keys.join(pd.DataFrame(features.astype(float), columns=names))
