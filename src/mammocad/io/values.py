"""What the text in a column means: numbers, missing values, or text that stays text."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#null!"})
_NO_NUMBER = MISSING | {"none", "unknown", "missing", "-", "--", ".", "#div/0!", "#value!", "#num!"}
_NUMBER = re.compile(r"[-+\u2212]?(\d[\d.,\u00a0\u202f]*|[.,]\d+)(e[-+]?\d+)?|[-+]?inf", re.I)
# A line that is no number with this decimal mark, and the other mark or a space between thousands.
_NOT_A_NUMBER = {
    mark: rf"(?ma)^(?![-+]?((?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other} ]\d{{3}})+)([{mark}]\d*)?"
    r"(e[-+]?\d+)?|inf|infinity)$).*"
    for mark, other in (".,", ",.")
}
_FORMULA = r"'*[-=+@\t\n]"


def is_missing(cell: str, among_numbers: bool = False) -> bool:
    """Whether text stands for no value. "none" and "-" may be classes, but not among numbers."""
    return cell.strip().lower() in (_NO_NUMBER if among_numbers else MISSING)


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number in any notation."""
    return bool(_NUMBER.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a mark for a missing one."""
    return not is_missing(cell, among_numbers=True) and not is_number(cell)


class Column:
    """A column of text, read as numbers with each decimal mark that fits it best.

    ``numbers`` maps those marks to the values, and ``strays`` marks the cells that do not fit.
    """

    def __init__(self, cells: pd.Series) -> None:
        codes, distinct = pd.factorize(cells.to_numpy(object))
        lines = [" ".join(str(cell).lower().split()) for cell in distinct] + [""]  # NaN's code: -1
        lines = ["" if line in _NO_NUMBER else line for line in lines]
        # Full-width digits, the typographic minus, and the negatives (1.5) and 1.5-.
        text = unicodedata.normalize("NFKC", "\n".join(lines)).replace("\u2212", "-")
        if ")" in text or "-\n" in text:
            text = re.sub(r"(?m)^(?:\((.*\d[.,]\d+)\)|(.*\d[.,]\d+)-)$", r"-\1\2", text)
        self.text = text
        readings = {}
        for mark, other in (".,", ",.") if "," in text or "." in text else (".,",):
            digits = re.sub(_NOT_A_NUMBER[mark], "nan", text).replace(other, "").replace(" ", "")
            readings[mark] = np.array(digits.replace(",", ".").split("\n"), float)[codes]
        unread = min((np.isnan(values) for values in readings.values()), key=np.sum)
        self.numbers = {m: v for m, v in readings.items() if np.isnan(v).sum() == unread.sum()}
        self.strays = unread & np.array(list(map(bool, lines)))[codes]
        self.n_numbers = int(np.sum(~unread))


def typed_columns(
    cells: pd.DataFrame, notes: list[str], decimal: str | None, separator: str
) -> dict[str, Any]:
    """The columns that are not yet floats, as integers, floats or text. Rows are named by line."""
    columns = {name: Column(cells[name]) for name in cells.columns[cells.dtypes != np.float64]}
    numeric = {name: column for name, column in columns.items() if _is_numeric(name, column)}
    marks = {"."} if len(columns) < cells.shape[1] else set()
    for column in numeric.values():
        marks |= {
            mark for mark in column.numbers if len(column.numbers) == 1 and mark in column.text
        }

    typed = {}
    for name, column in columns.items():
        if name not in numeric:
            typed[name] = _as_text(cells[name])
            continue
        mark = next(iter(column.numbers))
        if len(column.numbers) == 2:
            mark = decimal or _decimal_mark(name, column.text, marks, separator)
        values = column.numbers[mark]
        whole = column.n_numbers == len(cells) and not re.search(
            rf"[{mark}ei]|\d{{16}}", column.text
        )
        typed[name] = values.astype(np.int64) if whole else values
    _explain_strays(cells, columns, list(numeric), notes)
    return typed


def _is_numeric(name: str, column: Column) -> bool:
    """Whether it holds only numbers, and none that would lose something: 007, twenty digits."""
    if column.strays.any() or not column.n_numbers:
        return False
    if name in ("image", "patient"):  # 1.1 is not 1.10
        return not re.search(r"(?m)^(?!(-?(0|[1-9]\d{0,14})(\.0)?)?$)", column.text)
    return bool(re.search(r"[^\d\n]", column.text) or not re.search(r"\b0\d|\d{16}", column.text))


def _decimal_mark(name: str, text: str, marks: set[str], separator: str) -> str:
    """The mark of a column such as 1,234, which only the other columns' ``marks`` can settle."""
    likely = marks or {"," if separator == ";" else "."}
    if "." in text and "." in likely:
        return "."
    if "," in text and len(likely) == 1 and (marks or separator == ";"):
        return min(likely)
    example = next(line for line in text.split() if "." in line or "," in line)
    raise ValueError(
        f"{example!r} in column {name!r} could hold a decimal mark or a thousands mark. Save the "
        "table with decimal points and no thousands marks, or give read_table a decimal mark."
    )


def _explain_strays(
    cells: pd.DataFrame, columns: dict[str, Column], numeric: list[str], notes: list[str]
) -> None:
    """Note what kept a column from being numbers, and refuse a whole row of such cells."""
    spoilt = {
        name: cells.index[column.strays]
        for name, column in columns.items()
        if name not in ("image", "patient") and 0 < column.strays.sum() <= column.n_numbers
    }
    for name, lines in spoilt.items():  # the cell is not quoted, as it may be a patient's id
        notes.append(f"Column {name!r} is read as text because of its cell on line {lines[0]}.")
    lone = {name: lines[0] for name, lines in spoilt.items() if len(lines) == 1}
    if len(set(lone.values())) == 1:
        name, line = next(iter(lone.items()))
        beside = cells.loc[line, [*numeric, *cells.columns.difference(list(columns))]]
        if len(lone) + len(beside) > 1 and all(is_missing(str(cell), True) for cell in beside):
            raise ValueError(
                f"line {line} has words where the other rows have numbers, as in column "
                f"{name!r}. Delete it if it holds units or repeats the header."
            )


def _as_text(cells: pd.Series) -> pd.Series:
    distinct = cells.dropna().unique()
    texts = {cell: unescape(cell.strip()) for cell in distinct if not is_missing(cell)}
    return cells.map(texts).astype("str" if texts else float)


def spelling_key(value: object) -> str:
    """Text without its case, extra spaces, Unicode form or final stop."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split()).removesuffix(".")


def unify_spelling(values: pd.Series, notes: list[str]) -> pd.Series:
    """Give all texts of one `spelling_key` their commonest spelling."""
    if pd.api.types.is_numeric_dtype(values):
        return values
    usual: dict[str, Any] = {}
    changes = {}
    for value in values.value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        if (first := usual.setdefault(spelling_key(value), value)) != value:
            changes[value] = first
    if not changes:
        return values
    merged = ", ".join(f"{old!r} as {new!r}" for old, new in list(changes.items())[:5])
    if values.name == "patient":
        merged = f"{len(changes)} other spelling(s) as the usual one"
    notes.append(f"Column {values.name!r}: read {merged}.")
    return values.map(lambda value: changes.get(value, value))


def escape(cell: Any, among_numbers: bool = False) -> Any:
    """Put an apostrophe before text that a spreadsheet would run, or that would read as a gap."""
    if not isinstance(cell, str) or not cell or is_number(cell):
        return cell
    cell = re.sub(r"\r\n?", "\n", cell)  # the csv module leaves a lone return unquoted
    is_gap = is_missing(cell, among_numbers)
    return f"'{cell}" if is_gap or re.match(_FORMULA, cell) or unescape(cell) != cell else cell


def escape_column(cells: pd.Series) -> pd.Series:
    """Escape whatever would not be read back as the text that it is."""
    among_words = any(isinstance(cell, str) and is_word(cell) for cell in cells)
    return pd.Series([escape(cell, not among_words) for cell in cells], cells.index, dtype=object)


def unescape(cell: str) -> str:
    """Undo `escape`."""
    escaped = cell[:1] == "'" and (re.match(_FORMULA, cell) or is_missing(cell.lstrip("'"), True))
    return cell[1:] if escaped and cell != "'" else cell
