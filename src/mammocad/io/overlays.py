"""Where the pictures of a detector's marks go."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from mammocad.io.output import check_output


def overlay_name(image: str) -> str:
    """A file name for an image's overlay, which no other image shares."""
    if re.fullmatch(r"[\w.-]{1,100}", image):
        return f"{image}.marks.png"
    readable = re.sub(r"[^\w.-]+", "_", image)[-60:].lstrip("_.")
    return f"{readable}.{hashlib.sha256(image.encode()).hexdigest()[:8]}.marks.png"


def check_overlay_folder(folder: str | Path, films: Iterable[str | Path], source: object) -> None:
    """Refuse a folder in which overlays would pass for films in the next run."""
    place = Path(folder).resolve()
    given = source if isinstance(source, list | tuple) else [source]
    searched = [Path(path).resolve() for path in given if isinstance(path, str | Path)]
    if any(map(place.is_relative_to, searched)) or any(
        Path(film).resolve().parent == place for film in films
    ):
        raise ValueError(f"`overlays={folder}` is among the input images. Choose another folder.")
    check_output(place / ".marks.png", kind=".png")
