"""Noting which files a notebook reads, so that a sweep knows when its result is stale."""

import json
import os
import site
import sys
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from mammocad.io.locations import PACKAGE, cache_folder


def stamp(path: str) -> list[int]:
    """Numbers that change when a file does; none if there is no such file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return []


def prelude(log: Path) -> str:
    """Code that makes a kernel write to ``log`` each file that it opens for reading."""
    return f"__import__('mammocad.reports.watch').reports.watch.start({str(log)!r})"


def start(log: str) -> None:
    """Log this process's reading, except of libraries, caches and files that it wrote itself."""
    libraries = [*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(os.__file__)]
    folders = [*libraries, PACKAGE, cache_folder(""), Path(log).parent, "/proc", "/sys", "/dev"]
    ignored = tuple(os.path.join(str(folder), "") for folder in folders)
    seen, stream = set(), os.open(log, os.O_WRONLY | os.O_CREAT)

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))
        with suppress(ValueError):  # of a compiled module, it is the source that users edit
            path = source_from_cache(path)
        if path not in seen and not path.startswith(ignored) and not os.path.isdir(path):
            seen.add(path)
            if not arguments[2] & (os.O_WRONLY | os.O_RDWR):
                os.write(stream, f"{json.dumps([path, stamp(path)])}\n".encode())

    sys.addaudithook(note)


def unchanged(log: Path) -> bool:
    """Whether there is a log, and every file in it is as it was when it was read."""
    return log.exists() and all(
        stamp(path) == then for path, then in map(json.loads, log.read_bytes().splitlines())
    )
