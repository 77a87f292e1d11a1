"""Downloading mini-MIAS. Nothing else in the package uses the internet."""

import hashlib
import shutil
import sys
import tempfile
from pathlib import Path
from typing import IO

from mammocad.io.archive import unpack, whole_folder
from mammocad.io.images import read_image
from mammocad.io.locations import bundled, cache_folder, temporary_cache
from mammocad.io.tables import read_table

URL = "http://peipa.essex.ac.uk/pix/mias/all-mias.tar.gz"
TERMS = (
    "mini-MIAS is for research only. Cite: Suckling et al. (1994), The Mammographic Image Analysis "
    "Society Digital Mammogram Database, Excerpta Medica ICS 1069, 375-378."
)


def fetch_mias(archive: str | Path | None = None, url: str = URL) -> Path:
    """Put mini-MIAS in the user's cache, verify each image, and return its folder.

    Parameters
    ----------
    archive : path, optional
        A copy of ``all-mias.tar.gz`` to unpack in place of the download.
    url : str
        Where to download from. Nothing is downloaded if the cache holds an intact copy.
    """
    folder = cache_folder("mias") / "all-mias"
    if folder.is_relative_to(temporary_cache()):
        raise OSError("Your cache folder cannot be written. Set MAMMOCAD_CACHE to one that can.")
    if archive is None and folder.is_dir() and not _faults(folder):
        return folder
    # The download goes to a nameless file, which not even a kill can leave behind.
    with open(archive, "rb") if archive else tempfile.TemporaryFile(dir=folder.parent) as stream:
        if not archive:
            _download(url, stream)
        with whole_folder(folder) as scratch:
            unpack(stream, scratch, str(archive or url))
            if faults := _faults(scratch):
                raise ValueError(
                    f"{archive or url} is not an intact mini-MIAS: {len(faults)} file(s) are "
                    f"missing or differ, such as {', '.join(faults[:3])}. Nothing was kept. "
                    "Download it again."
                )
            shutil.rmtree(folder, ignore_errors=True)
    return folder


def licence(folder: Path) -> str:
    """The licence that came with the films, and the citation that it asks for."""
    file = folder / "Licence.txt"
    return f"{file.read_text('latin-1')}\n{TERMS}" if file.is_file() else TERMS


def pixel_hash(path: Path) -> str:
    """SHA-256 of an image's pixels, which copies share even if their headers differ."""
    return hashlib.sha256(read_image(path).tobytes()).hexdigest()


def _download(url: str, stream: IO[bytes]) -> None:
    import pooch

    try:
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=30)(url, stream, None)
    except OSError as error:
        raise OSError(
            f"The download of {url} failed, and nothing was kept. Run `mammocad fetch` again, or "
            f"get the file another way and run `mammocad fetch --archive FILE`. Cause: {error}"
        ) from None
    stream.seek(0)


def _faults(folder: Path) -> list[str]:
    tables = [path for path in (folder / "Info.txt", folder / "README") if path.is_file()]
    faults = [] if any(b"mdb001" in path.read_bytes() for path in tables) else ["Info.txt"]
    for name, expected in read_table(bundled("data", "mias_checksums.csv")).to_numpy():
        try:
            intact = pixel_hash(folder / name) == expected
        except (OSError, ValueError):
            intact = False
        if not intact:
            faults.append(name)
    return faults
