"""Unpacking the mini-MIAS archive, whole or not at all."""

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
from typing import IO, Any

from mammocad.io.locations import cache_folder
from mammocad.io.output import file_hash

MAX_UNPACKED_BYTES = 1_000_000_000

_MEMBER = re.compile(r"mdb\d{3}\.pgm|Info\.txt|README|Licence\.txt")


def is_archive(path: Path) -> bool:
    """Whether a file is named as a tar archive."""
    return not path.is_dir() and bool(re.search(r"\.(tar(\.\w+)?|tgz)$", path.name, re.I))


def unpacked(archive: Path) -> Path:
    """The archive's folder in the cache, which is named after the archive's content."""
    state = archive.stat()
    digest = _archive_hash(archive.resolve(), state.st_size, state.st_mtime_ns, state.st_ctime_ns)
    folder = cache_folder("mias") / digest[:16]
    if not folder.is_dir():
        with whole_folder(folder) as scratch, archive.open("rb") as stream:
            unpack(stream, scratch, str(archive))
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


def unpack(stream: IO[bytes], folder: Path, archive: str) -> None:
    """Copy the films and their text files into ``folder``.

    Only regular files are taken, under their bare names, so nothing can land elsewhere.
    """
    try:
        with tarfile.open(fileobj=stream) as tar:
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
            f"{archive} is truncated, damaged or not a tar archive ({cause}). Download it again."
        ) from None
    if not any(folder.glob("*.pgm")):
        raise ValueError(f"{archive} holds no mini-MIAS films. Unpack other archives yourself.")


@lru_cache
def _archive_hash(archive: Path, *state: int) -> str:
    return file_hash(archive)
