"""Writing files whole or not at all, and replacing only those that we wrote."""

import hashlib
import json
import os
import re
import shutil
import tempfile
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.io.values import escape, escape_column

PNG_MARK = {"Software": "mammocad"}  # as a picture's metadata, it shows the picture to be ours
_NOT_CSV = r"\.(xlsx?|parquet|tsv|png|jpe?g|p[gnp]m|tiff?|dcm|dicom)"
_MODEL_MEMBERS = {"mammocad.json", "screen.hidden_weights.npy"}
# Tables with no record are known by their header: marks of version 0.1, and our stored tables.
_OUR_HEADERS = re.compile(
    rb"image,x,y,radius,score,film_score,notice"
    rb"|image,label,patient,.*,(maximal_correlation|context_clutter|gabor_32_variation)"
)


@contextmanager
def whole_file(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path, whose content goes to ``path`` only if the block ends without an error.

    A symbolic link or a pipe is written through, and a file keeps its group and permissions.
    """
    if is_stream(path):
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder, Path(path).name)
            yield scratch
            with open(path, "ab") as stream:
                stream.write(scratch.read_bytes())
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.partial{Path(path).suffix}")
    try:
        if target.is_file():
            scratch.touch(0o600)
        yield scratch
        if target.is_file():
            with suppress(OSError, AttributeError):  # not a group of ours; Windows has none
                os.chown(scratch, -1, target.stat().st_gid)
            shutil.copymode(target, scratch)
        os.replace(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table as UTF-8 CSV, without its index. Numbers read back exactly.

    Text that a spreadsheet would run as a formula gets an apostrophe, which `read_table` removes.
    """
    safe = table.copy(deep=False)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            column = table.iloc[:, place]
            safe.isetitem(place, escape_column(column.astype(object).mask(column.isna(), "")))
        elif dtype == "float32":  # its own shortest digits would read back as another number
            safe.isetitem(place, table.iloc[:, place].astype(float))
    with whole_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        safe.to_csv(file, header=list(map(escape, table.columns)), index=False, lineterminator="\n")


def check_output(path: str | Path, inputs: Iterable[str | Path] = (), kind: str = ".csv") -> None:
    """Before long work, refuse an output that is an input, is not ours, or cannot be written.

    ``kind`` is the usual suffix of what will be written. A table's record is checked with it.
    """
    path = Path(path)
    if is_stream(path):
        return
    _check_inputs([path], inputs)
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give a file name that ends in {kind}.")
    check_replaceable(path, record_path(path) if kind == ".csv" else None)
    if kind == ".csv" and re.fullmatch(_NOT_CSV, path.suffix.lower()):
        raise ValueError(f"{path}: the output is a CSV file. Give it a name that ends in .csv.")


def check_replaceable(path: Path, record: Path | None) -> None:
    """Refuse a file, or the place of its record, that holds anything but our unchanged output."""
    about = {} if record is None else parse_record(record)
    if _has_content(path) and not (describes(about, path) if about else _looks_ours(path)):
        raise _not_ours(path, "mammocad")
    if record is not None and _has_content(record) and not about:
        raise _not_ours(record, "mammocad")
    for file in filter(None, (path, record)):
        _check_writable(file)


@contextmanager
def output_folder(
    folder: str | Path, command: str, names: Iterable[str], inputs: Iterable[str | Path] = ()
) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into ``folder`` if the block ends without an error.

    ``names`` are the files, or glob patterns, that ``command`` may write. They are checked before
    the block starts, and those left from its earlier runs are removed. Other files stay.
    """
    folder, names, inputs = Path(folder), list(names), list(inputs)
    listing = folder / f".mammocad-{command}.json"
    listed = parse_record(listing).get("files", {})
    earlier = {path.relative_to(folder).as_posix() for name in names for path in folder.glob(name)}
    # Version 0.1 kept no list. Its folders are known by their records, which hold no hash.
    records = filter(None, (parse_record(folder / name) for name in earlier))
    is_old = not listed and any("table_sha256" not in record for record in records)

    def check(files: Iterable[str]) -> None:
        _check_inputs([folder / name for name in files], inputs)
        for name in sorted(files):
            path = folder / name
            if path.is_dir() or (_has_content(path) and not (is_old or is_ours(name, path))):
                raise _not_ours(path, f"mammocad {command}")
            _check_writable(path)

    def is_ours(name: str, path: Path) -> bool:
        if name in listed:
            return bool(file_hash(path) == listed[name])
        record = parse_record(path.with_suffix(".json")) if path.suffix == ".csv" else {}
        return describes(record, path) if record else bool(parse_record(path)) or _looks_ours(path)

    # In a folder of ours, a pattern may also match what the user has added, which stays.
    known = earlier & {*names, *listed}
    _check_writable(listing)
    check(known if listed else known | {name for name in earlier if (folder / name).is_file()})
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        yield scratch
        made = {p.relative_to(scratch).as_posix(): p for p in scratch.rglob("*") if p.is_file()}
        check(known | made.keys())
        hashes = {name: file_hash(path) for name, path in sorted(made.items())}
        text = json.dumps({"format_version": 1, "files": hashes}, indent=1) + "\n"
        with ExitStack() as together:  # no file is replaced until every one is copied
            together.enter_context(whole_file(listing)).write_text(text, encoding="utf-8")
            for name, path in made.items():
                shutil.copyfile(path, together.enter_context(whole_file(folder / name)))
    for name in known - made.keys():
        if _has_content(folder / name):
            (folder / name).unlink()


def is_stream(path: str | Path) -> bool:
    """Whether a path is a pipe, a terminal, or the name of an open file such as /dev/stdout."""
    named = re.match(r"/dev/(fd/|std(out|err)$)", str(path)) is not None
    return named or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def file_hash(path: str | Path) -> str:
    """SHA-256 of a file's content."""
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def record_path(table: str | Path) -> Path:
    """``<table>.json``; beside the file itself if ``table`` is a link that has none of its own."""
    beside = Path(f"{table}.json")
    linked = os.path.islink(table) and not parse_record(beside)
    return Path(f"{os.path.realpath(table)}.json") if linked else beside


def parse_record(path: Path) -> dict[str, Any]:
    """The content of one of our records, and nothing for any other file."""
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        record = json.loads(path.read_bytes()) if path.suffix == ".json" and path.is_file() else {}
        if isinstance(record["format_version"], int) and (
            "table_sha256" in record
            or path.name.startswith(".mammocad-")
            or record["versions"]["mammocad"]
        ):
            return dict(record)
    return {}


def describes(record: dict[str, Any], table: Path) -> bool:
    """Whether a table is as its record saw it. Results of version 0.1 have no hash to tell by."""
    return "table_sha256" not in record or record["table_sha256"] == file_hash(table)


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _looks_ours(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.readline(2**20) + stream.read(300)
    if start.startswith(b"PK"):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return bool(_MODEL_MEMBERS.intersection(archive.namelist()))
    if start.startswith(b"\x89PNG"):
        return b"Software\0mammocad" in start or path.name.endswith(".marks.png")
    return _OUR_HEADERS.fullmatch(start.partition(b"\n")[0]) is not None


def _not_ours(path: Path, writer: str) -> FileExistsError:
    return FileExistsError(
        f"{path} would be replaced, but {writer} did not write it, or it has changed since. "
        "Choose another output, or move that file away."
    )


def _check_inputs(outputs: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    for path in filter(Path.exists, outputs):
        if any(os.path.exists(other) and path.samefile(other) for other in inputs):
            raise ValueError(f"{path} is also an input. Choose another name for the output.")


def _check_writable(path: Path) -> None:
    target = Path(os.path.realpath(path))
    folder = next(parent for parent in target.parents if os.path.exists(parent))
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(f"{folder} cannot be written: {error.strerror}.") from None
    if target.is_file() and not os.access(target, os.W_OK):
        raise PermissionError(f"{path} cannot be written: it is read-only.")
