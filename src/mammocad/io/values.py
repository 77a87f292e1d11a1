"""What the text in a column means: numbers, missing values, or text that stays text."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#null!"})
NO_NUMBER = MISSING | {"none", "unknown", "missing", "-", "--", ".", "#div/0!", "#value!", "#num!"}
_BLANK = frozenset({"", "?"})
_MISSING_IN_TEXT = _BLANK | {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A"}
_MISSING = _MISSING_IN_TEXT | {"na", "NAN", "None", "-", "--", ".", "#DIV/0!", "#VALUE!", "#NUM!"}
_MISSING_ARRAY = pa.array(sorted(_MISSING))
_NUMBER = re.compile(r"[-+\u2212]?(\d[\d.,\u00a0\u202f]*|[.,]\d+)(e[-+]?\d+)?|[-+]?inf", re.I)
# Numbers with this decimal mark, and the other mark or a space between thousands.
_NOTATION = {
    mark: rf"(?i)^[-+]?((\d*|[1-9]\d{{0,2}}([{other} ]\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?|inf)$"
    for mark, other in (".,", ",.")
}
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+(e[-+]?[0-9]+)?")
_FORMULA = r"'*[-=+@\t\n]"


def is_missing(cell: str, among_numbers: bool = False) -> bool:
    """Whether text stands for no value. "none" and "-" may be classes, but not among numbers."""
    return cell.strip().lower() in (NO_NUMBER if among_numbers else MISSING)


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number in any notation."""
    return bool(_NUMBER.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a mark for a missing one."""
    return cell not in _MISSING and not is_number(cell)


def escape(cell: Any, gaps: frozenset[str] = frozenset()) -> Any:
    """Put an apostrophe before text that a spreadsheet would run, or that is one of ``gaps``."""
    if not isinstance(cell, str) or not cell or is_number(cell):
        return cell
    cell = re.sub(r"\r\n?", "\n", cell)  # the csv module leaves a lone return unquoted
    return (
        f"'{cell}" if cell in gaps or re.match(_FORMULA, cell) or unescape(cell) != cell else cell
    )


def escape_column(name: object, cells: pd.Series) -> pd.Series:
    """Escape whatever would not be read back as the text that it is."""
    among_words = any(isinstance(cell, str) and is_word(cell) for cell in cells)
    gaps = _gaps_in_text(str(name)) if among_words else _MISSING
    return pd.Series([escape(cell, gaps) for cell in cells], cells.index, dtype=object)


def unescape(cell: str) -> str:
    """Undo `escape`."""
    escaped = cell[:1] == "'" and (re.match(_FORMULA, cell) or cell.lstrip("'") in _MISSING)
    return cell[1:] if escaped and cell != "'" else cell


def typed_columns(
    columns: dict[str, pa.Array], lines: list[int], notes: list[str], decimal: str | None, hint: str
) -> dict[str, Any]:
    """Each column as integers, floats or text. ``hint`` is the separator, if there was one."""
    numbers = _plain_decimals(columns)
    present = columns | {
        n: _without_gaps(cells) for n, cells in columns.items() if n not in numbers
    }
    for name, cells in present.items():
        if name not in numbers:
            numbers[name] = None if _is_identifier(name, cells) else _cast(cells)
    local = {
        name: _plain_characters(cells)
        for name, cells in present.items()
        if numbers[name] is None
        and not _is_identifier(name, cells)
        and not re.search(r"[^\W\deEinfINF]", cells.drop_null()[0].as_py())  # a word ends it early
    }
    marks = {name: [m for m in ".," if _all_match(local[name], _NOTATION[m])] for name in local}
    if decimal is None and any(marks.values()):
        decimal = _decimal_mark(present, numbers, marks, hint)
    elif decimal == ",":
        thousands = [name for name in columns if _could_be_thousands(present[name])]
        local |= {name: present[name] for name in thousands}
        marks |= {name: [","] for name in thousands}
    for name in filter(marks.get, marks):
        mark = decimal if decimal in marks[name] else marks[name][0]
        digits = pc.replace_substring_regex(local[name], "[. ]" if mark == "," else "[, ]", "")
        numbers[name] = _cast(pc.replace_substring(digits, ",", "."))

    texts = {name: cells for name, cells in columns.items() if numbers[name] is None}
    strays = _explain_texts(texts, lines, notes)
    _refuse_row_of_words(strays, [n for n in numbers.values() if n is not None], lines)
    return {
        name: _text(name, columns[name]) if name in texts else numbers[name] for name in columns
    }


def unify_spelling(values: pd.Series, notes: list[str]) -> pd.Series:
    """Give texts that differ only in case, Unicode form or a final stop one spelling."""
    if pd.api.types.is_numeric_dtype(values):
        return values
    usual: dict[str, Any] = {}
    changes = {}
    for value in values.value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        key = unicodedata.normalize("NFKC", str(value)).casefold().removesuffix(".")
        if usual.setdefault(key, value) != value:
            changes[value] = usual[key]
    if not changes:
        return values
    merged = ", ".join(f"{old!r} as {new!r}" for old, new in list(changes.items())[:5])
    notes.append(f"Column {values.name!r}: read {merged}.")
    return values.map(lambda value: changes.get(value, value))


def _gaps_in_text(name: str) -> frozenset[str]:
    """NA may be a class or someone's initials, so only other columns take it for a gap."""
    return _BLANK if name in ("image", "label", "patient") else _MISSING_IN_TEXT


def _plain_decimals(columns: dict[str, pa.Array]) -> dict[str, Any]:
    """The usual case in one call: columns that start like 0.25 and hold only such numbers."""
    names = [
        name
        for name, cells in columns.items()
        if name not in ("image", "patient") and _DECIMAL.fullmatch(cells[0].as_py())
    ]
    try:
        block = pa.chunked_array([columns[name] for name in names], pa.string()).cast(pa.float64())
    except pa.ArrowInvalid:
        return {}
    return dict(zip(names, block.to_numpy().reshape(len(names), -1), strict=True)) if names else {}


def _without_gaps(cells: pa.Array) -> pa.Array:
    gaps = pc.is_in(cells, _MISSING_ARRAY)
    return pc.if_else(gaps, None, cells) if gaps.true_count else cells


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(cells, pattern).false_count == 0)


def _is_identifier(name: str, cells: pa.Array) -> bool:
    """Whether reading these as numbers could lose something: 007, 1.10, twenty digits."""
    if name in ("image", "patient"):
        return not _all_match(cells, r"^-?(0|[1-9]\d{0,14})(\.0)?$")
    first = cells[0].as_py() or "0"
    if not first.isdigit() or not pc.all(pc.ascii_is_decimal(cells)).as_py():
        return first.startswith(("0x", "0X"))  # which Arrow would read as a number
    return not _all_match(cells, r"^(0|[1-9]\d{0,14})$")


def _cast(cells: pa.Array) -> Any:
    """Floats; integers if that is how they were written; None for anything else."""
    try:
        numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    whole = not cells.null_count and numbers[0].is_integer() and _all_match(cells, r"^-?\d{1,15}$")
    return numbers.astype(np.int64) if whole else numbers


def _plain_characters(cells: pa.Array) -> pa.Array:
    """Undo full-width digits, the typographic minus, and the negatives (1.5) and 1.5-."""
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")
    for negative in (r"^\((.*\d[.,]\d+)\)$", r"^(.*\d[.,]\d+)-$"):
        cells = pc.replace_substring_regex(cells, negative, r"-\1")
    return cells


def _could_be_thousands(cells: pa.Array) -> bool:
    """Whether all of a column is like 1.234 or 567."""
    fits = _all_match(cells, r"^-?(\d{1,3}|[1-9]\d{0,2}\.\d{3})$")
    return fits and bool(pc.match_substring(cells, ".").true_count)


def _decimal_mark(
    present: dict[str, pa.Array], numbers: dict[str, Any], marks: dict[str, list[str]], hint: str
) -> str:
    """The mark for columns such as 1,234, which only the rest of the table can settle."""
    dotted = [
        name
        for name, values in numbers.items()
        if values is not None and pc.match_substring(present[name], ".").true_count
    ]
    unsure = [name for name in dotted if _could_be_thousands(present[name])]
    has_commas = [","] in marks.values()
    has_points = ["."] in marks.values() or len(dotted) > len(unsure)
    either = [
        name
        for name in marks
        if len(marks[name]) == 2 and not _all_match(present[name], "^[^.,]*$")
    ]
    if has_commas and not has_points and unsure:
        doubtful = unsure[0]
    elif either and has_commas == has_points and (has_commas or hint != ";" or unsure):
        doubtful = either[0]
    else:
        return "." if has_points else ","
    cells = present[doubtful]
    example = cells.filter(pc.match_substring_regex(cells, "[.,]"))[0].as_py()
    raise ValueError(
        f"{example!r} in column {doubtful!r} could hold a decimal mark or a thousands mark. Save "
        "the table with decimal points and no thousands marks, or pass decimal= to read_table."
    )


def _explain_texts(
    columns: dict[str, pa.Array], lines: list[int], notes: list[str]
) -> dict[str, int]:
    """Note what kept a column from being numbers. Return the row, where it was a single one."""
    strays: dict[str, int] = {}
    for name, cells in columns.items():
        gaps = pc.is_in(cells, _MISSING_ARRAY).to_numpy(zero_copy_only=False)
        numeric = pc.match_substring_regex(cells, r"^[-+]?[\d.,]*\d([eE][-+]?\d+)?$")
        words = ~numeric.to_numpy(zero_copy_only=False) & ~gaps
        if name not in ("image", "patient") and 0 < words.sum() <= numeric.true_count:
            row = int(words.argmax())
            notes.append(
                f"Column {name!r} is read as text because of {cells[row].as_py()!r} on line "
                f"{lines[row]}."
            )
            if words.sum() == 1:
                strays[name] = row
        elif kept := sorted(set(cells.filter(gaps).to_pylist()) - _gaps_in_text(name)):
            notes.append(
                f"Column {name!r} holds text, so {kept[0]!r} is kept as a value. Empty those "
                "cells if they are missing."
            )
    return strays


def _refuse_row_of_words(strays: dict[str, int], numbers: list[Any], lines: list[int]) -> None:
    for name, row in strays.items():
        if (
            len(strays) + len(numbers) > 1
            and set(strays.values()) == {row}
            and all(np.isnan(column[row]) for column in numbers)
        ):
            raise ValueError(
                f"line {lines[row]} has words where the other rows have numbers, as in column "
                f"{name!r}. Delete it if it holds units or repeats the header."
            )


def _text(name: str, cells: pa.Array) -> pd.Series:
    values = pc.if_else(pc.is_in(cells, pa.array(_gaps_in_text(name))), None, cells).to_pandas()
    escaped = pc.starts_with(cells, "'").true_count
    return values.map(unescape, na_action="ignore") if escaped else values
