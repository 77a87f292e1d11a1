"""Where the project's own files and the user's cache are."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parents[1]


def bundled(*parts: str) -> Path:
    """A file under ``data``, ``docs`` or ``notebooks``, in a checkout or an installed wheel."""
    in_wheel = PACKAGE / "bundle"
    return (in_wheel if in_wheel.is_dir() else PACKAGE.parents[1]).joinpath(*parts)


def cache_folder(name: str) -> Path:
    """A folder in the user's cache, or one that ends with the process if that is read-only."""
    root = os.environ.get("MAMMOCAD_CACHE") or platformdirs.user_cache_dir("mammocad")
    folder = Path(root, name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = temporary_cache() / name
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@cache
def temporary_cache() -> Path:
    """The stand-in for a cache that cannot be written. It ends with the process."""
    folder = tempfile.mkdtemp(prefix="mammocad-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
