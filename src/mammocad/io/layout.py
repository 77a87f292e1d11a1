"""Finding the table among rows of cells: its header, and the rows and columns that hold data."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mammocad.io.cells import check_limits
from mammocad.io.values import is_number, is_word

_HEAD = 40  # rows that decide where the table starts
_USUAL_NAMES = {"image", "label", "patient", "class", "target", "diagnosis", "id"}
_FOOTER = re.compile(r"((grand )?totals?|sum|mean|average):?|```|# .*", re.IGNORECASE)


def find_table(
    rows: pa.Array, notes: list[str], header: bool | None = None
) -> tuple[list[str] | None, list[pa.Array], list[int]]:
    """The column names if there are any, the columns, and the line of each data row."""
    lengths = pc.list_value_length(rows).to_numpy()
    cells = pc.utf8_trim_whitespace(rows.flatten())
    starts = np.cumsum(lengths) - lengths
    is_filled = pc.binary_length(cells).to_numpy() > 0
    counts = np.diff(np.append(0, is_filled.cumsum(dtype=np.int32))[np.append(starts, len(cells))])
    lines = np.flatnonzero(counts)
    if not len(lines):
        raise ValueError("the file is empty.")

    def row(line: int, width: int = 50) -> list[str]:
        return list(cells.slice(starts[line], min(lengths[line], width)).to_pylist())

    head = [row(line) for line in lines[:_HEAD]]
    top = _first_row(head)
    if top:
        notes.append(f"Skipped above the table: {[' '.join(r).strip()[:60] for r in head[:top]]}.")
    names = None
    if header or (header is None and _is_header(head[top], head[top + 1 :])):
        names = row(lines[top], lengths[lines[top]])
        if header is None and any(map(is_number, names)):
            notes.append(f"Line {lines[top] + 1} was taken as the header, though it holds numbers.")
        top += 1
        # A rule under the header, or a row of units where no column has one.
        top += any(set("".join(under)) == {"-"} for under in head[top : top + 1])
    lines = lines[top:]
    if len(lines) > 1 and _is_footer(row(lines[-1]), [row(line, 1) for line in lines[-_HEAD:-1]]):
        notes.append(f"Skipped line {lines[-1] + 1} below the table: {row(lines[-1])[0]!r}.")
        lines = lines[:-1]
    if not len(lines):
        raise ValueError("the table has a header but no rows.")

    width = max(lengths[lines].max(), len(names or []))
    check_limits(cells=int(width) * len(lines), columns=width)
    places = np.arange(width, dtype=np.int32)[:, None]
    where = starts[lines].astype(np.int32) + places  # of each cell, column by column
    if (beyond := places >= lengths[lines]).any():
        cells, is_filled = pa.concat_arrays([cells, pa.array([""])]), np.append(is_filled, False)
        where[beyond] = len(cells) - 1
    filled = is_filled[where]
    if names and (unnamed := filled[len(names) :].any(axis=0)).any():
        raise ValueError(
            f"line {lines[unnamed.argmax()] + 1} has more cells than the header's {len(names)}. "
            "Name every column, and quote cells that hold the separator."
        )
    is_kept = filled.any(axis=1)
    is_kept[: len(names or [])] |= np.array([bool(name) for name in names or []], dtype=bool)
    kept = np.flatnonzero(is_kept)
    ordered = cells.take(where[kept].ravel())
    columns = [ordered.slice(start, len(lines)) for start in range(0, len(ordered), len(lines))]
    if len(short := lines[lengths[lines] <= kept[-1]]):
        notes.append(
            f"{len(short)} row(s) end early, first on line {short[0] + 1}; the rest is empty."
        )
    return names and [names[column] for column in kept], columns, (lines + 1).tolist()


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


def _is_footer(row: list[str], above: list[list[str]]) -> bool:
    """A row of totals or a comment, unless its first cell is a value that the column uses."""
    return bool(_FOOTER.fullmatch(row[0])) and not any(_FOOTER.fullmatch(r[0]) for r in above)
