"""From a text file or a workbook to delimited text, within limits."""

import csv
import io
import re
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from bs4.dammit import UnicodeDammit
from python_calamine import CalamineWorkbook, MergedCellsNotSupported

MAX_BYTES = 250_000_000
MAX_CELLS = 20_000_000
MAX_COLUMNS = 100_000
FORMATS = "CSV, TSV, xlsx, xls, Parquet or LibOPF's format"
_FILLED_CELL = (rb' r="([A-Z]+)\d+"[^>/]*>', rb' r="[A-Z]+(\d+)"[^>/]*>')  # its column, its row


def check_limits(size: int = 0, cells: int = 0, columns: int = 0) -> None:
    """Refuse a table of too many bytes, cells or columns."""
    if size > MAX_BYTES or cells > MAX_CELLS or columns > MAX_COLUMNS:
        raise ValueError(
            f"the table is past the limit of {MAX_BYTES // 10**6} MB (unpacked), {MAX_CELLS:,} "
            f"cells or {MAX_COLUMNS:,} columns. Split it, or remove columns."
        )


def read_text(path: Path, notes: list[str], encoding: str | None = None) -> str:
    """A file's text: in ``encoding``, as its byte-order mark says, UTF-8 or Windows-1252."""
    check_limits(size=(size := path.stat().st_size))
    if not size:
        return ""
    decoded = UnicodeDammit(
        path.read_bytes(), [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"]
    )
    text = decoded.unicode_markup or ""
    if "\0" in text:
        raise ValueError(f"it holds binary data. Save it as {FORMATS}.")
    if text and not encoding and not str(decoded.original_encoding).startswith("utf"):
        notes.append(
            f"The text was read as {decoded.original_encoding}. If letters look wrong, save the "
            "file as UTF-8."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def sheet_text(path: Path, notes: list[str], sheet: str | None = None) -> str:
    """The named sheet, or the one with most cells, as text with tabs between the cells."""
    if zipfile.is_zipfile(path):
        _check_workbook(path)
    with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"it has no sheet {sheet!r}, only {book.sheet_names}.")
        names = [sheet] if sheet else book.sheet_names
        pages = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    page = max(pages, key=lambda page: page.height * page.width)
    if len(used := [other.name for other in pages if other.height]) > 1:
        notes.append(f"Of the sheets {used}, the largest was read: {page.name!r}.")
    # A workbook holds every number as a float, and shows 7.0 as 7.
    rows = [
        [repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
        for row in page.to_python(skip_empty_area=False)
    ]
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, _) in page.merged_cell_ranges:  # only the top one is filled
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(rows)
    return text.getvalue().replace("\r\n", "\n").replace("\r", "\n")


def find_separator(text: str) -> str:
    """The separator that gives most of the first lines one width; commas also mark decimals."""
    lines = [line[:2500] for line in text[:1_000_000].split("\n", 50)[:50] if line.strip()]
    agreeing = {}
    for separator in "\t;|,":
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        widths = Counter(min(len(row), 20) for row in rows if len(row) > 1)
        agreeing[separator] = max(widths.values(), default=0)
    best = max(agreeing, key=agreeing.__getitem__)
    if agreeing[best] < len(lines) / 4 and all(len(line.split()) > 1 for line in lines):
        return " "
    return best


def _check_workbook(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell counts for all up to it."""
    with zipfile.ZipFile(path) as archive:
        check_limits(size=sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                xml = archive.read(name)
                columns, rows = (set(re.findall(pattern, xml)) for pattern in _FILLED_CELL)
                width = max(map(_column_number, columns), default=0)
                check_limits(cells=width * max(map(int, rows), default=0))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
