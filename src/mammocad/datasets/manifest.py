"""Listing the user's images: from files, folders, a manifest or mini-MIAS."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from mammocad.datasets import mias
from mammocad.io.images import is_image
from mammocad.io.tables import KEY_COLUMNS, name_key, read_table
from mammocad.io.values import unify_spelling

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame

BOX = ["x", "y", "radius", "width", "height"]
SPACING = ["spacing_x_mm", "spacing_y_mm"]
GEOMETRY = (*BOX, *SPACING)
PATH_COLUMNS = ("path", "mask_path")
_NEEDS = {
    "x": "y",
    "y": "x",
    "radius": "x",
    "spacing_x_mm": "spacing_y_mm",
    "spacing_y_mm": "spacing_x_mm",
}
_OTHER_NAMES = {
    "image": ("image_path", "image_file", "filename", "file_name", "file", "path"),
    "label": ("class",),
    "patient": ("patient_id", "patientid"),
    "mask": ("mask_path", "mask_file"),
}


def read_manifest(
    source: Source, images: str | Path | None = None, *, rows: str = "findings"
) -> pd.DataFrame:
    """List images, one row for each row of the input, in order.

    Parameters
    ----------
    source : path, list of paths, or DataFrame
        Image files; a folder, whose sub-folders are classes; mini-MIAS; or a manifest: a table
        with ``image`` and optionally ``label``, ``patient``, ``mask``, ``x``, ``y``, ``radius``
        or ``width`` and ``height``, ``spacing_x_mm`` and ``spacing_y_mm``.
    images : path, optional
        The folder, or the mini-MIAS archive, that a manifest's paths start from. By default they
        start from the manifest's own folder.
    rows : {"findings", "films", "rois"}
        What all of mini-MIAS stands for: the rows of its table, its 322 films, or its 58 masses
        and our 116 controls.

    Returns
    -------
    DataFrame
        The manifest's columns, ``image`` and ``mask`` as written, with ``path`` and ``mask_path``
        resolved. No image is opened, so a missing one is found by whoever reads it.
        ``attrs["notes"]`` lists what was skipped or assumed.

    Examples
    --------
    >>> listed = pd.DataFrame({"Image": ["a.png"], "Patient ID": ["007"]})
    >>> read_manifest(listed).columns.tolist()
    ['image', 'patient', 'path']
    """
    if isinstance(source, pd.DataFrame):
        if "root" in source.attrs:  # it has been through here before
            images = images or source.attrs["root"]
            source = source.drop(columns=list(PATH_COLUMNS), errors="ignore")
        return _resolve(source, "The manifest", _root(images, Path()))
    paths = [Path(source)] if isinstance(source, str | Path) else [Path(path) for path in source]
    if not paths:
        raise ValueError("No input: give image files, a folder or a manifest.")
    if len(paths) == 1:
        manifest = _read_one(paths[0], images, rows)
    elif all(is_image(path) or not path.exists() for path in paths):
        manifest = _resolve(pd.DataFrame({"image": map(str, paths)}), "The input", Path())
    else:
        parts = [_read_one(path, images, "findings") for path in paths]
        for path, part in zip(paths, parts, strict=True):
            if path.is_dir():  # `benign/ malignant/` are classes, and may hold the same file names
                part["image"] = [f"{path.as_posix()}/{name}" for name in part["image"]]
                part["label"] = part.get("label", path.resolve().name)
        manifest = pd.concat(parts, ignore_index=True)
        manifest.attrs = {k: [v for p in parts for v in p.attrs[k]] for k in ("notes", "inputs")}
    manifest.attrs["inputs"] += [str(path) for path in (*paths, images) if path]
    return manifest


def _read_one(path: Path, images: str | Path | None, rows: str) -> pd.DataFrame:
    if not path.exists():
        raise FileNotFoundError(f"{path}: there is no such file or folder.")
    if not path.is_dir() and is_image(path):
        return _resolve(pd.DataFrame({"image": [str(path)]}), str(path), Path())
    if mias.is_mias(path):
        return _resolve(mias.manifest(path, rows), str(path), mias.film_folder(images or path))
    if path.is_dir():
        return _resolve(_list_folder(path), str(path), path)
    return _resolve(read_table(path), str(path), _root(images, path.parent))


def _root(images: str | Path | None, default: Path) -> Path:
    if images is None:
        return default
    if mias.is_mias(Path(images)):
        return mias.film_folder(images)
    if not Path(images).is_dir():
        raise ValueError(f"`images=` must be a folder or the mini-MIAS archive, not {images}.")
    return Path(images)


def _list_folder(root: Path) -> pd.DataFrame:
    found: list[Path] = []
    skipped: list[str] = []
    visited = set()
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
    if not found:
        raise ValueError(f"{root} holds no PGM, PNG, TIFF, JPEG or DICOM files.")
    table = pd.DataFrame({"image": [path.as_posix() for path in found]})
    if any(len(path.parts) > 1 for path in found):
        table["label"] = [path.parts[0] if len(path.parts) > 1 else None for path in found]
    note = f"Skipped {len(skipped)} file(s) that are not images, such as {skipped[:3]}."
    table.attrs["notes"] = [note] if skipped else []
    return table


def _raise(error: OSError) -> None:
    raise error


def _resolve(table: pd.DataFrame, origin: str, root: Path) -> pd.DataFrame:
    notes, inputs = (list(table.attrs.get(name, [])) for name in ("notes", "inputs"))
    dataset = table.attrs.get("dataset")
    table = _standard_names(table, origin, notes).reset_index(drop=True)
    table.attrs = {}
    if table.empty:
        raise ValueError(f"{origin} has no rows.")
    if (empty := table["image"].isna()).any():
        raise ValueError(f"{origin}: row {empty.argmax() + 1} names no image.")
    for name in table.columns.intersection(GEOMETRY):
        table[name] = _numbers(table[name], origin)
    for name in table.columns.intersection(["label", "patient"]):
        table[name] = unify_spelling(table[name], notes)
    for name, needed in _NEEDS.items():
        if name in table and needed not in table:
            raise ValueError(f"{origin} has a column {name!r}, so it also needs {needed!r}.")
    if mias.counts_from_bottom(table):
        raise ValueError(
            f"{origin} has the mini-MIAS masses upside down. A manifest counts y from the top and "
            "Info.txt from the bottom: replace y with 1023 - y."
        )

    locate = _locator(root.absolute())
    for name, resolved in zip(("image", "mask"), PATH_COLUMNS, strict=True):
        if name in table:
            table[resolved] = table[name].map(locate, na_action="ignore")
    table.attrs = {"notes": notes, "inputs": inputs, "dataset": dataset, "root": str(root)}
    return table


def _standard_names(table: pd.DataFrame, origin: str, notes: list[str]) -> pd.DataFrame:
    known = (*KEY_COLUMNS, "mask", *GEOMETRY)
    keys = [name_key(name) for name in table.columns]
    for name, others in _OTHER_NAMES.items():
        if name not in keys and (other := next((o for o in others if o in keys), None)):
            notes.append(f"Column {table.columns[keys.index(other)]!r} is taken as {name!r}.")
            keys[keys.index(other)] = name
    if "image" not in keys:
        raise ValueError(
            f"{origin} needs a column 'image' with the file names. Its columns are "
            f"{list(table.columns[:20])}."
        )
    if repeated := [name for name in known if keys.count(name) > 1]:
        raise ValueError(f"{origin} has more than one column {repeated[0]!r}. Rename one.")
    names = [
        key if key in known else f"meta_{key}" if key in PATH_COLUMNS else name
        for key, name in zip(keys, table.columns, strict=True)
    ]
    return table.set_axis(names, axis=1)


def _numbers(column: pd.Series, origin: str) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce")
    is_size = column.name not in ("x", "y")
    wrong = column.notna() & ~(np.isfinite(numbers) & ((numbers > 0) | (not is_size)))
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(
            f"{origin}: row {row + 1} has '{column[row]}' in column {column.name!r}, which needs "
            f"{'a positive' if is_size else 'a'} number or an empty cell."
        )
    return numbers


def _locator(root: Path) -> Callable[[object], str]:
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
