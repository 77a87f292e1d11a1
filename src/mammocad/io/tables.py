"""Reading tables: CSV and TSV as spreadsheets save them, Excel, Parquet and LibOPF's files."""

import codecs
import csv
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from mammocad.io import cells, libopf
from mammocad.io.layout import find_table
from mammocad.io.results import read_record
from mammocad.io.values import is_missing, typed_columns, unescape, unify_spelling

KEY_COLUMNS = ("image", "label", "patient")
_NO_HEADER = "The table has no header, so its columns are named column_1, column_2, ..."


def read_table(
    path: str | Path,
    *,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    r"""Read a CSV, TSV, xlsx, xls, Parquet or LibOPF file.

    Parameters
    ----------
    path : path
        The format, the separator and a title above the table are told by content.
    header : bool, optional
        Whether the table has column names. Without, they are ``column_1``, ``column_2``, ...
    decimal : {".", ","}, optional
        Needed only where the table leaves open what ``1,234`` means.
    encoding : str, optional
        Needed only for text that is neither Unicode nor Windows-1252.
    sheet : str, optional
        A workbook's sheet; by default the largest.

    Returns
    -------
    DataFrame
        ``attrs["notes"]`` lists, as sentences, whatever was skipped or assumed, and
        ``attrs["header"]`` is false if the names are ours. A table from `extract_features` has
        its settings in ``attrs["record"]``.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "a.csv").write_text("My study\n\nPatient;size\n007;1,5\n008;?\n")
    ...     read_table(Path(folder, "a.csv"))
      patient  size
    0     007   1.5
    1     008   NaN
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if encoding:
        codecs.lookup(encoding)
    path = Path(path)
    notes: list[str] = []
    try:
        table = _read(path, notes, header, decimal, encoding, sheet)
    except (zipfile.BadZipFile, zlib.error, CalamineError, csv.Error) as error:
        raise ValueError(f"{path}: it is damaged, or not {cells.FORMATS} ({error}).") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for name in table.columns.intersection(["label", "patient"]):
        table[name] = unify_spelling(table[name], notes)
    table.attrs = {"notes": notes, "header": _NO_HEADER not in notes}
    if record := read_record(path):
        table.attrs["record"] = record
    return table


def feature_columns(table: pd.DataFrame) -> list[str]:
    """The names of all columns but ``image``, ``label``, ``patient`` and ``meta_*``.

    Examples
    --------
    >>> feature_columns(pd.DataFrame(columns=["image", "label", "meta_x", "contrast"]))
    ['contrast']
    """
    return [
        name
        for name in table.columns
        if name_key(name) not in KEY_COLUMNS and not name_key(name).startswith("meta_")
    ]


def name_key(name: object) -> str:
    """A column name without its letter case and its choice of space, hyphen or underscore.

    Examples
    --------
    >>> name_key("Spacing X (mm)")
    'spacing_x_mm'
    """
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\s_()-]+", "_", text).strip("_")


def _read(
    path: Path,
    notes: list[str],
    header: bool | None,
    decimal: str | None,
    encoding: str | None,
    sheet: str | None,
) -> pd.DataFrame:
    cells.check_limits(size=path.stat().st_size)
    with path.open("rb") as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        return _read_parquet(path)
    if shape := libopf.binary_shape(path):
        return libopf.read_binary(path, *shape)
    if magic in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
        text, separator = cells.sheet_text(path, notes, sheet), "\t"
    else:
        text = cells.read_text(path, notes, encoding)
        if shape := libopf.text_shape(text):
            return libopf.read_text(text, *shape)
        if re.search(r"(?im)^@relation\s", text[:100_000]):
            raise ValueError("Weka's ARFF format is not supported. Save it from Weka as CSV.")
        separator = cells.find_separator(text)
    names, table = find_table(text, separator, notes, header)
    if names is None:
        notes.append(_NO_HEADER)
    table.columns = _column_names(map(unescape, names or [""] * table.shape[1]), bool(names))
    typed = pd.DataFrame(typed_columns(table, notes, decimal, separator), table.index)
    joined = pd.concat([table.drop(columns=typed.columns), typed], axis=1)
    return joined[table.columns].reset_index(drop=True)


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(path)
    except pyarrow.ArrowException as error:
        raise ValueError(f"it is a damaged Parquet file ({error}).") from None
    size = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
    cells.check_limits(size, metadata.num_rows * metadata.num_columns, metadata.num_columns)
    table = pd.read_parquet(path)
    if table.empty:
        raise ValueError("the table has no rows.")
    table = table.reset_index(drop=not any(table.index.names))
    for name, column in table.select_dtypes("str").items():
        table[name] = column.mask(column.fillna("").map(is_missing))
    return table.set_axis(_column_names(map(str, table.columns), True), axis=1)


def _column_names(written: Iterable[str], has_header: bool) -> list[str]:
    names = []
    for number, name in enumerate(written, start=1):
        name = unicodedata.normalize("NFC", name.strip().removeprefix("# "))
        if not name:  # under a header, an unnamed first column is a saved row index
            name = "meta_row" if has_header and number == 1 else f"column_{number}"
        names.append(name_key(name) if name_key(name) in KEY_COLUMNS else name)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"more than one column is named {repeated[0]!r}. Rename one.")
    return names
