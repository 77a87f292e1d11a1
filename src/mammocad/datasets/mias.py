"""mini-MIAS (Suckling et al. 1994): its table of findings, and our ROIs in it."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.io.archive import is_archive, unpacked
from mammocad.io.cells import read_text
from mammocad.io.locations import bundled
from mammocad.io.tables import name_key, read_table
from mammocad.io.values import is_missing

FILMS, SIDE, SPACING_MM = 322, 1024, 0.2
MASS_KINDS = ("CIRC", "SPIC", "MISC")

_SEPARATORS = re.compile(r'[\s,;|"]+')
_KINDS = "NORM|CALC|CIRC|SPIC|MISC|ARCH|ASYM"
_FINDING = re.compile(
    rf"mdb\d{{3}}(\.pgm)?\W+[FGD]\W+({_KINDS})\b|\brefnum\b.*\s+.*\b({_KINDS})\b".encode(), re.I
)
_WORDS = (r"MDB\d{3}(\.PGM)?", "[FGD]", _KINDS, "[BM]", r"-?\d+(\.\d*)?(E[-+]?\d+)?")
_COLUMNS = ["image", "patient", "label", "tissue", "abnormality", "severity", "x", "y", "radius"]
_ROLES = {
    "tissue": r"bg|back\w*|tissue\w*|character\w*",
    "severity": r"s|sev\w*|patholog\w*|diagnosis|malignan\w*",
    "x": r"x(0|_?coord\w*)?",
    "y": r"y(0|_?coord\w*)?",
    "radius": r"r|radius\w*",
}
_EXAMPLE = "rows such as 'mdb001 G CIRC B 535 425 197' and 'mdb003 D NORM'"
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
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "Info.txt").write_text("mdb004 G CIRC B 500 23 30")
    ...     load_mias(folder)[["image", "patient", "label", "x", "y"]]
            image  patient     label      x       y
    0  mdb004.pgm        2  abnormal  500.0  1000.0
    """
    path = Path(path)
    if is_archive(path):
        path = unpacked(path)
    table = _find_table(path) if path.is_dir() else path
    if table is None:
        raise ValueError(f"{path} holds no table of mini-MIAS findings, such as Info.txt.")
    try:
        rows = list(_findings(read_text(table, [])))
    except ValueError as error:
        raise ValueError(f"{table}: {error}") from None
    if not rows:
        raise ValueError(f"{table} is not mini-MIAS. Expected all-mias.tar.gz, or {_EXAMPLE}.")
    findings = pd.DataFrame(rows).assign(**_SPACING)
    absent = sorted({f"mdb{n + 1:03}.pgm" for n in range(FILMS)} - set(findings["image"]))
    lacks = f"{table.name} lacks {len(absent)} of the {FILMS} films: {', '.join(absent[:8])}"
    findings.attrs["notes"] = [lacks + ("." if len(absent) <= 8 else ", ...")] if absent else []
    return findings


def is_mias(path: Path) -> bool:
    """Whether a path is the archive, a folder of the films with their table, or that table."""
    if path.is_dir():
        has_films = any(path.glob("mdb*.pgm")) or any(path.glob("all-mias/mdb*.pgm"))
        return has_films and _find_table(path) is not None
    if is_archive(path):
        return True
    # Its y counts from the bottom, so it must not pass for a manifest, nor a manifest for it.
    if not path.is_file() or _find_table(path) is None:
        return False
    return not {"image", "label"} <= set(_SEPARATORS.split(read_text(path, []).lower()))


def manifest(path: Path, rows: str) -> pd.DataFrame:
    """The ``findings``, ``films`` or ``rois`` of all of mini-MIAS; a lone table keeps its rows."""
    if path.is_file() and not is_archive(path):
        return load_mias(path)
    table = {"findings": load_mias, "films": film_manifest, "rois": roi_manifest}[rows](path)
    if rows == "rois":
        table.attrs["notes"] = ["This is mini-MIAS: the rows are its masses and our controls."]
    table.attrs |= {"dataset": "mini-MIAS", "inputs": [str(_find_table(path) or path)]}
    return table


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


def film_number(image: str) -> int | None:
    """The number of a file that is named as a mini-MIAS film. Odd ones are left breasts."""
    name = re.search(r"(?:^|[/\\])mdb(\d{3})(\.\w+)?$", image, re.IGNORECASE)
    return int(name[1]) if name else None


def patient_of(image: str) -> int | None:
    """The patient of a file that is named as a mini-MIAS film: films 2n-1 and 2n are one woman."""
    return (number := film_number(image)) and (number + 1) // 2


def counts_from_bottom(manifest: pd.DataFrame) -> bool:
    """Whether a manifest has mini-MIAS masses at the mirror image of their true height."""
    if "y" not in manifest or not patient_of(str(manifest["image"].iloc[0])):
        return False
    known = read_table(bundled("data", "mias_haralick.csv")).query("meta_kind == 'mass'")
    films = [Path(str(image)).stem.lower() + ".pgm" for image in manifest["image"]]
    listed = set(zip(films, manifest["x"], manifest["y"], strict=True))
    upright, mirrored = (
        len(listed.intersection(zip(known["image"], known["meta_x"], y, strict=True)))
        for y in (known["meta_y"], SIDE - 1 - known["meta_y"])
    )
    return mirrored > upright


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
        f"No mini-MIAS films (mdb001.pgm, ...) at {path}. Give their folder or archive as "
        "`images=`; `mammocad fetch` downloads them."
    )


def _find_table(path: Path) -> Path | None:
    """The file, or the file in the folder, that lists findings as mini-MIAS does."""
    if not path.is_dir():
        # The pattern is ASCII, so it needs no decoding: UTF-16 only adds zero bytes.
        small = path.stat().st_size < 100_000
        return path if small and _FINDING.search(path.read_bytes().replace(b"\0", b"")) else None
    tables = [path / "Info.txt", path / "README", *sorted(path.glob("*/Info.txt"))]
    tables += sorted(path.glob("*.txt")) + sorted(path.glob("*.csv"))
    return next((table for table in tables if table.is_file() and _find_table(table)), None)


def _findings(text: str) -> Iterator[dict[str, Any]]:
    """Copies differ in separator and surrounding prose. Without a header, go by what words are."""
    header: list[str] = []
    separator = None
    for number, line in enumerate(re.sub(r"(?i)\*NOTE 3\*", "", text).splitlines(), start=1):
        words = _SEPARATORS.split(line.upper())
        found = [[word for word in words if re.fullmatch(kind, word)] for kind in _WORDS]
        films, tissues, kinds, severities, numbers = found
        if not films and not (tissues and kinds):
            mark = next((mark for mark in "\t;|," if mark in line), None)
            if {"x", "y", "radius"} <= set(map(_role, names := _cells(line, mark))):
                header, separator = names, mark
            continue
        cells = dict(zip(header, _cells(line, separator), strict=False))
        cells = {name: cell for name, cell in cells.items() if not is_missing(cell)}
        if len(cells) > 2:
            roles = {_role(name): cell.upper() for name, cell in cells.items()}
            tissues = [roles["tissue"]] if "tissue" in roles else tissues[:1]
            severities = re.findall("^[BM]", roles.get("severity", ""))
            numbers = [roles[name] for name in ("x", "y", "radius") if name in roles]
        is_normal = kinds == ["NORM"]
        shapes = [[1, 1, 1, 0, 0]] if is_normal else [[1, 1, 1, 1, 0], [1, 1, 1, 1, 3]]
        counts = list(map(len, (films, tissues, kinds, severities, numbers)))
        place = [float(n) if re.fullmatch(_WORDS[-1], n) else -1 for n in numbers]
        if counts not in shapes or not all(0 <= n < SIDE for n in place):
            raise ValueError(f"cannot read line {number}, {line.strip()!r}. Expected {_EXAMPLE}.")
        x, y, radius = place or [math.nan] * 3
        image, label = f"{films[0][:6].lower()}.pgm", "normal" if is_normal else "abnormal"
        values = [image, patient_of(image), label, *tissues, *kinds, *(severities or [None])]
        row = dict(zip(_COLUMNS, [*values, x, SIDE - 1 - y, radius], strict=True))
        others = [name for name in cells if not _role(name) and name_key(name) not in ("", *row)]
        yield row | {key: cells[key] for key in others if cells[key].upper() not in films + kinds}


def _cells(line: str, separator: str | None) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator), []) if separator else line.split()
    return [cell.strip() for cell in cells]


def _role(name: str) -> str | None:
    key = name_key(name)
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, key)), None)
