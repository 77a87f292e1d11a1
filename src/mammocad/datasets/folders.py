"""Images in folders: listing them with their classes, and finding those that a table names."""

import os
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd

from mammocad.datasets.vocabulary import diagnoses
from mammocad.io.images import is_image

_SPLIT = re.compile(
    r"(?i)[ _.-]*(?<![a-z])((?:train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|dev|eval|hold.?out|"
    r"fold|split)(?:.?(?:set|data|images|\d+))?)(?![a-z])[ _.-]*"
)
_VIEW = r"(?i)(l|r|left|right)?[ _-]?(cc|mlo)?"
_MASK = r"(mask|(?<![a-z])(seg(mentation)?|ground.?truth))s?(?![a-z])|(^|[_/])gt[./]|^labels/"


def list_folders(roots: list[Path], named: bool) -> pd.DataFrame:
    """The images under some folders, with the ``label`` and ``split`` that their folders name.

    If ``named``, the roots' own names count too, and each ``image`` starts with its root.
    """
    images, levels = [], []
    skipped: list[str] = []
    for root in roots:
        found = _walk(root, skipped)
        if not found:
            raise ValueError(f"{root} holds no PGM, PNG, TIFF, JPEG or DICOM files.")
        masks = [path for path in found if re.search(_MASK, path.as_posix().lower())]
        if 0 < len(masks) < len(found):
            raise ValueError(
                f"{root} seems to hold masks beside its images, such as {masks[0]}. Pair them in a "
                "manifest with the columns image and mask."
            )
        images += [(root / path if named else path).as_posix() for path in found]
        levels += [(root.resolve().name,) * named + path.parts[:-1] for path in found]
    table = pd.DataFrame(
        {
            "image": images,
            **_folder_columns(pd.DataFrame([dict(enumerate(names)) for names in levels])),
        }
    )
    note = f"Skipped {len(skipped)} file(s) that are not images, such as {skipped[:3]}."
    table.attrs["notes"] = [note] if skipped else []
    return table


def locator(root: Path) -> Callable[[object], str]:
    """Find files as Windows and macOS do, whatever the slash, letter case or Unicode form."""

    def fold(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    @cache
    def listing(folder: Path) -> dict[str, list[Path]]:
        entries: dict[str, list[Path]] = {}
        for entry in folder.iterdir() if folder.is_dir() else []:
            entries.setdefault(fold(entry.name), []).append(entry)
            if entry.suffix and is_image(entry):  # tables often leave out the extension
                entries.setdefault(fold(entry.stem), []).append(entry)
        return entries

    def locate(written: object) -> str:
        if os.path.exists(exact := os.path.join(root, str(written))):
            return os.path.normpath(exact) if ".." not in exact else exact
        path = root
        for part in Path(str(written).replace("\\", "/")).parts:
            matches = [path / part] if (path / part).exists() else listing(path).get(fold(part), [])
            if len(matches) != 1:
                return exact
            path = matches[0]
        return str(path)

    return cache(locate)


def _folder_columns(levels: pd.DataFrame) -> dict[str, pd.Series]:
    """The label is the level whose names tell diagnoses apart, or else the first that varies."""
    columns, others = {}, []
    for _, names in levels.items():
        split = names.str.extract(_SPLIT, expand=False)
        unsplit = diagnoses(names[split.isna()])
        if len(unsplit) <= names.nunique() / 2 and not any(unsplit.values()):
            rest = names.str.replace(_SPLIT, "", regex=True).where(split.notna())
            if rest.nunique() < 2:  # as in train_images beside external
                columns["split"] = names
                continue
            columns["split"], names = split, rest.fillna(names)  # as in benign_train
        others.append(names)
    if others:
        words = [names.str.replace(r"(?<=\D)\d+$", "", regex=True) for names in others]  # case_1
        telling = [len(set(diagnoses(names).values()) - {None}) > 1 for names in words]
        varies = [names.nunique() > 1 for names in others]
        is_view = [names.dropna().str.fullmatch(_VIEW).all() for names in others]
        best = max(range(len(others)), key=lambda i: (telling[i], varies[i], not is_view[i]))
        columns = {"label": others.pop(best), **columns}
    # One of the rest may be the patient, which `study` tells by its values.
    others = [names for names in others if 1 < names.nunique() < len(names)]
    return columns | {f"folder_{number}": names for number, names in enumerate(others, start=1)}


def _walk(root: Path, skipped: list[str]) -> list[Path]:
    found, visited = [], set()
    for folder, folders, files in os.walk(root, onerror=_raise, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for path in (Path(folder, name) for name in sorted(files) if not name.startswith(".")):
            if is_image(path):
                found.append(path.relative_to(root))
            else:
                skipped.append(path.name)
    return found


def _raise(error: OSError) -> None:
    raise error
