"""mini-MIAS (Suckling et al. 1994): its archive, its table of findings, and our ROIs in it."""

import gzip
import lzma
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from mammocad.io.cells import read_text
from mammocad.io.locations import bundled, cache_folder
from mammocad.io.tables import file_hash, read_table

FILMS, SIDE, SPACING_MM = 322, 1024, 0.2
MASS_KINDS = ("CIRC", "SPIC", "MISC")
MAX_UNPACKED_BYTES = 1_000_000_000

_MEMBER = re.compile(r"mdb\d{3}\.pgm|Info\.txt|README|Licence\.txt")
SEPARATORS = re.compile(r'[\s,;|"]+')
_FINDING = re.compile(r"mdb\d{3}(\.pgm)?\W+[FGD]\W+(NORM|CALC|CIRC|SPIC|MISC|ARCH|ASYM)\b", re.I)
_COLUMNS = ["image", "patient", "label", "tissue", "abnormality", "severity", "x", "y", "radius"]
_SPACING = {"spacing_x_mm": SPACING_MM, "spacing_y_mm": SPACING_MM}


def load_mias(path: str | Path) -> pd.DataFrame:
    """Read the findings of mini-MIAS from its archive, a folder, or any form of its table.

    Returns
    -------
    DataFrame
        A manifest with one row a finding, and one for each normal film: ``image``, ``patient``,
        ``label`` (normal or abnormal), ``tissue`` (F, G, D), ``abnormality`` (NORM, CIRC, ...),
        ``severity`` (B, M), ``x``, ``y``, ``radius`` and the pixel size. ``y`` counts from the
        top, as everywhere in this package; the original table counts from the bottom.
        ``attrs["notes"]`` names films that the table lacks.

    Examples
    --------
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "Info.txt").write_text("mdb004 G CIRC B 500 23 30")
    ...     load_mias(folder)[["image", "patient", "label", "x", "y"]]
            image  patient     label      x       y
    0  mdb004.pgm        2  abnormal  500.0  1000.0
    """
    path = Path(path)
    table = find_mias_table(unpacked(path) if is_archive(path) else path)
    if table is None:
        raise ValueError(
            f"{path} is not mini-MIAS: expected all-mias.tar.gz, a folder with Info.txt, or a "
            "table with rows such as 'mdb001 G CIRC B 535 425 197'."
        )
    rows = []
    for number, line in enumerate(read_text(table, []).splitlines(), start=1):
        words = SEPARATORS.sub(" ", line).upper().split()
        if words and words[0].startswith("MDB"):
            try:
                rows.append(_finding(words))
            except ValueError:
                raise ValueError(
                    f"{table}, line {number}: cannot read {line.strip()!r}. Expected a row such "
                    "as 'mdb001 G CIRC B 535 425 197' or 'mdb003 D NORM'."
                ) from None
    if not rows:
        raise ValueError(f"{table}: each row must start with the film's name, such as mdb001.")
    findings = pd.DataFrame(rows, columns=_COLUMNS).assign(**_SPACING)
    absent = sorted({f"mdb{n + 1:03}.pgm" for n in range(FILMS)} - set(findings["image"]))
    lacks = f"{table.name} lacks {len(absent)} of the {FILMS} films: {', '.join(absent[:8])}"
    findings.attrs["notes"] = [lacks + ("." if len(absent) <= 8 else ", ...")] if absent else []
    return findings


def film_manifest(path: str | Path) -> pd.DataFrame:
    """One row a film, with the kinds and severities of its findings joined by ``+``."""
    findings = load_mias(path)
    films = findings.drop_duplicates("image").drop(columns=["x", "y", "radius"])
    for name in ("abnormality", "severity"):
        kinds = findings[["image", name]].dropna().drop_duplicates().groupby("image")[name]
        films[name] = films["image"].map(kinds.agg("+".join))
    return films.reset_index(drop=True)


def roi_manifest(path: str | Path) -> pd.DataFrame:
    """The 58 masses that have coordinates, then our 116 controls in normal films.

    ``kind`` is ``mass``, ``matched`` (the same radius and a similar brightness) or ``blob`` (the
    same radius, on the film's most mass-like spot).
    """
    findings = load_mias(path)
    masses = findings[findings["abnormality"].isin(MASS_KINDS)].dropna(subset="x")
    controls = read_table(bundled("data", "mias_controls.csv"))
    rois = pd.concat([masses.assign(label="mass", kind="mass"), controls], ignore_index=True)
    return rois[controls.columns].astype(controls.dtypes).assign(**_SPACING)


def patient_of(image: str) -> int | None:
    """The patient of a file that is named as a mini-MIAS film: films 2n-1 and 2n are one woman."""
    name = re.fullmatch(r"mdb(\d{3})(\.\w+)?", Path(image).name, re.IGNORECASE)
    return (int(name[1]) + 1) // 2 if name else None


def film_folder(path: str | Path) -> Path:
    """The folder that holds the PGM files. An archive is unpacked, once, into the user's cache."""
    path = Path(path)
    if is_archive(path):
        return unpacked(path)
    folder = path.parent if path.is_file() else path
    for pattern in ("mdb*.pgm", "*/mdb*.pgm"):
        if film := min(folder.glob(pattern), default=None):
            return film.parent
    raise FileNotFoundError(
        f"No mini-MIAS films (mdb001.pgm, ...) at {path}. `mammocad fetch` downloads them."
    )


def find_mias_table(path: Path) -> Path | None:
    """The file, or the file in the folder, that lists findings as mini-MIAS does."""
    if not path.is_dir():
        small = path.stat().st_size < 100_000
        try:
            return path if small and _FINDING.search(read_text(path, [])) else None
        except ValueError:  # binary
            return None
    tables = [path / "Info.txt", path / "README", *sorted(path.glob("*/Info.txt"))]
    tables += sorted(path.glob("*.txt")) + sorted(path.glob("*.csv"))
    return next((table for table in tables if table.is_file() and find_mias_table(table)), None)


def is_archive(path: Path) -> bool:
    """Whether a file is named as a tar archive."""
    return not path.is_dir() and bool(re.search(r"\.(tar(\.\w+)?|tgz)$", path.name, re.I))


def unpacked(archive: Path) -> Path:
    """The archive's folder in the cache, which is named after the archive's content."""
    state = archive.stat()
    digest = _archive_hash(archive.resolve(), state.st_size, state.st_mtime_ns, state.st_ctime_ns)
    folder = cache_folder("mias") / digest[:16]
    if not folder.is_dir():
        with whole_folder(folder) as scratch:
            unpack(archive, scratch)
    return folder


@contextmanager
def whole_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, which becomes ``folder`` only if the block ends without an error."""
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as parent:
        scratch = Path(parent, folder.name)
        scratch.mkdir()
        yield scratch
        try:
            scratch.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another process has just done the same work
                raise


def unpack(archive: Path, folder: Path) -> None:
    """Copy the films and their text files into ``folder``.

    Only regular files are taken, under their bare names, so nothing can land elsewhere.
    """
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.offset_data + member.size > MAX_UNPACKED_BYTES:
                    raise ValueError(f"{archive} unpacks to over 1 GB, so it is not mini-MIAS.")
                name = PurePosixPath(member.name).name
                if member.isfile() and _MEMBER.fullmatch(name):
                    source: Any = tar.extractfile(member)
                    with (folder / name).open("wb") as copy:
                        shutil.copyfileobj(source, copy, 2**20)
            tar.fileobj.read(2**20)  # gzip verifies its checksum only at the very end
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise ValueError(
            f"{archive.name} is truncated, damaged or not a tar archive ({cause}). "
            "Download it again."
        ) from None
    if not any(folder.glob("*.pgm")):
        raise ValueError(f"{archive} holds no mini-MIAS films. Unpack other archives yourself.")


@lru_cache
def _archive_hash(archive: Path, *state: int) -> str:
    return file_hash(archive)


def _finding(words: list[str]) -> tuple[Any, ...]:
    if not _FINDING.match(" ".join(words)):
        raise ValueError
    image, tissue, kind = f"mdb{words[0][3:6]}.pgm", words[1], words[2]
    film = (image, patient_of(image))
    if kind == "NORM":
        return (*film, "normal", tissue, kind, None, np.nan, np.nan, np.nan)
    severity, *rest = words[3:]
    place = [] if "NOTE" in "".join(rest[:1]) else [w for w in rest if re.search(r"\d", w)]
    x, y, radius = map(float, place or ["nan"] * 3)
    on_film = radius > 0 and all(0 <= value < SIDE for value in (x, y, radius))
    if severity not in ("B", "M") or (place and not on_film):
        raise ValueError
    return (*film, "abnormal", tissue, kind, severity, x, SIDE - 1 - y, radius)
