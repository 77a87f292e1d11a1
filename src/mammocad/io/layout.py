"""Finding the table in delimited text: its header, and the rows and columns that hold data."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from mammocad.io.cells import check_limits
from mammocad.io.values import is_number, is_word

_HEAD = 40  # rows that decide where the table starts
_USUAL_NAMES = {"image", "label", "patient", "class", "target", "diagnosis", "id"}
_FOOTER = re.compile(r"((grand )?totals?|sum|mean|average):?|```|# .*", re.IGNORECASE)
_DECIMAL = re.compile(r"(?!-?[1-9]\d{0,2}\.\d{3}$)-?\d+\.\d+(e[-+]?\d+)?")  # 1.234 may be 1234


class _Row(NamedTuple):
    line: int
    text: str
    width: int


def find_table(
    text: str, separator: str, notes: list[str], header: bool | None = None
) -> tuple[list[str] | None, pd.DataFrame]:
    """The column names if there are any, and the cells, each row under the number of its line.

    Columns of plain decimals are floats already. All others are still text.
    """

    def cells(row: _Row, characters: int | None = None) -> list[str]:
        reader = csv.reader([row.text[:characters]], delimiter=separator, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]

    rows = list(_filled_rows(text, separator))
    if not rows:
        raise ValueError("the file is empty.")
    head = [cells(row, 20_000)[:50] for row in rows[:_HEAD]]
    if top := _first_row(head):
        notes.append(f"Skipped what stands above line {rows[top].line}, where the table starts.")
    names: list[str] = []
    if header or (header is None and _is_header(head[top], head[top + 1 :])):
        names = cells(rows[top])
        if header is None and any(map(is_number, names)):
            notes.append(f"Line {rows[top].line} was taken as the header, though it holds numbers.")
        top += 1
        # A rule under the header, or a row of units where no column has one.
        top += any(set("".join(under)) == {"-"} for under in head[top : top + 1])
    rows = rows[top:]
    if not rows:
        raise ValueError("the table has a header but no rows.")
    *above, last = (
        _FOOTER.fullmatch(next(filter(None, cells(row, 200)), "")) for row in rows[-_HEAD:]
    )
    if last and above and not any(above):  # a total, unless the column uses that word
        notes.append(f"Skipped line {rows.pop().line} below the table, a total or a comment.")

    width = max(len(names), *(row.width for row in rows))
    check_limits(cells=width * len(rows), columns=width)
    written = names + [""] * (width - len(names))
    first = zip(cells(rows[0]), written, strict=False)
    decimals = {
        place
        for place, (cell, name) in enumerate(first)
        if _DECIMAL.fullmatch(cell) and name.lower() not in ("image", "patient")
    }
    words = [place for place in range(width) if place not in decimals]
    as_text: dict[str, Any] = {"dtype": dict.fromkeys(words, object)}
    if len(words) * len(rows) < width:  # given any dtype, pandas is slow for each column
        as_text = {"converters": dict.fromkeys(words, lambda cell: cell or None)}
    table = pd.read_csv(
        io.BytesIO("\n".join(row.text for row in rows).encode()),
        sep=separator,
        names=range(width),
        **as_text,
        na_values=["", "NA", "NaN", "nan"],
        keep_default_na=False,
        skipinitialspace=True,
        low_memory=False,
    ).copy()  # which joins the columns of a type into one block
    table.index = [row.line for row in rows]
    kept = [place for place in range(width) if written[place] or table[place].notna().any()]
    if names and kept[-1] >= len(names):
        raise ValueError(
            f"line {table[kept[-1]].first_valid_index()} has more cells than the header's "
            f"{len(names)}. Name every column, and quote cells that hold the separator."
        )
    if short := [row.line for row in rows if row.width <= kept[-1]]:
        notes.append(f"{len(short)} row(s) end early, first on line {short[0]}; the rest is empty.")
    return [names[place] for place in kept] if names else None, table[kept]


def _filled_rows(text: str, separator: str) -> Iterator[_Row]:
    """The rows that are not blank. A quoted cell may span lines."""
    check_limits(cells=text.count("\n"))
    lines = text.split("\n")
    if separator == " ":  # NumPy's savetxt writes the header as a comment
        lines = [" ".join(line.split()) for line in [lines[0].removeprefix("# "), *lines[1:]]]
    if '"' not in text:
        for number, line in enumerate(lines, start=1):
            if line.strip(f"{separator} \t\u00a0"):
                yield _Row(number, line, line.count(separator) + 1)
        return
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 0
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield _Row(start + 1, "\n".join(lines[start : reader.line_num]), len(row))
            start = reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"a quotation mark on line {start + 1} is not closed at the end of its cell ({error})."
        ) from None


def _first_row(head: list[list[str]]) -> int:
    """Titles and comments fill fewer cells than the table's own rows."""
    counts = [0 if row[0].startswith(("# ", "##")) else sum(map(bool, row)) for row in head]
    typical = sorted(counts)[len(counts) // 2]
    top = next(index for index, count in enumerate(counts) if count >= typical)
    # A header may leave columns unnamed, and the first data rows may have gaps.
    for index in range(top, -1, -1):
        below = head[index + 1 :]
        if counts[index] > typical / 2 or any(map(is_number, head[index][:1])):
            top = index
            if any(map(is_word, head[index])) and _is_header(head[index], below):
                break
        elif counts[index] > 1 and any(map(is_number, head[index])):
            top = index
    # NumPy's savetxt writes the header as a comment.
    comment = head[top - 1] if top and not counts[top - 1] else []
    names_all = all(comment) and len(comment) == len(head[top]) > 1
    return top - 1 if names_all and not _is_header(head[top], head[top + 1 :]) else top


def _is_header(row: list[str], below: Sequence[list[str]]) -> bool:
    numbers = [cell for cell in row if is_number(cell)]
    named = {cell for cell in row if cell.lower() in _USUAL_NAMES}
    if not numbers or named.difference(*below):
        return any(map(is_word, row))
    if len(numbers) > 2 and numbers == [str(number) for number in range(len(numbers))]:
        return True  # as pandas names the columns of an array
    for column, cell in enumerate(row):
        if is_word(cell):
            under = [other[column] for other in below if column < len(other)]
            if any(map(is_number, under)) and not any(map(is_word, under)):
                return True
    return False
