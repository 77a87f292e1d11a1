"""Turning any input into a manifest: files, folders, a table or a published data set."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mammocad.datasets import layouts, mias
from mammocad.datasets.folders import list_folders, locator
from mammocad.datasets.geometry import CORNERS, GEOMETRY, ROI_COLUMNS, check_rois, standard_geometry
from mammocad.datasets.geometry import SPACING as SPACING
from mammocad.datasets.vocabulary import PATIENT, identifies
from mammocad.io.images import is_image
from mammocad.io.tables import KEY_COLUMNS, name_key, read_table
from mammocad.io.values import unify_spelling

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame

PATH_COLUMNS = ("path", "mask_path")
_KNOWN = (*KEY_COLUMNS, *GEOMETRY, *CORNERS, "mask", "outline", "resize_mask")
_KNOWN += ("side", "view", "abnormality")
_OTHER_NAMES = {
    "image": ("image_path", "image_file", "filename", "file_name", "file", "path"),
    "label": ("class",),
    "patient": ("patient_id", "patientid"),
    "mask": ("mask_path", "mask_file"),
}


def read_manifest(
    source: Source,
    images: str | Path | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, Any] | None = None,
    rows: str = "findings",
) -> pd.DataFrame:
    """List images, one row for each row of the input, in order.

    Parameters
    ----------
    source : path, list of paths, or DataFrame
        Image files; a folder, whose sub-folders are classes; mini-MIAS; the annotation file of
        CBIS-DDSM, VinDr-Mammo, INbreast or RSNA; COCO JSON; or a manifest. A manifest is a table
        with ``image`` and optionally ``label``, ``patient``, ``side``, ``view``, ``mask``, ``x``,
        ``y``, ``radius`` or ``width`` and ``height``, ``spacing_x_mm`` and ``spacing_y_mm``.
    images : path, optional
        The folder, or the mini-MIAS archive, that a table's paths start from. By default they
        start from the table's own folder.
    columns : dict, optional
        Which of the table's columns stands for which of ours, as ``{"label": "pathology"}``.
    labels : dict, optional
        Each new label with those that it replaces, as ``{"malignant": ["4c", "5"]}``.
    rows : {"findings", "rois", "films"}
        What the rows are for. With "rois", a published set keeps only its rows that have one, and
        mini-MIAS stands for its 58 masses and our 116 controls. With "films", ROIs are not
        checked, and mini-MIAS stands for its 322 films.

    Returns
    -------
    DataFrame
        The manifest's columns, ``image`` and ``mask`` as written, with ``path`` and ``mask_path``
        resolved. A missing image is no error until it is read. ``attrs["notes"]`` lists what was
        skipped or assumed.

    Examples
    --------
    >>> listed = pd.DataFrame({"Scan": ["a.png"], "Patient ID": ["007"]})
    >>> read_manifest(listed, columns={"image": "Scan"}).columns.tolist()
    ['image', 'patient', 'path']
    """
    if rows not in ("findings", "rois", "films"):
        raise ValueError(f"`rows=` must be 'findings', 'rois' or 'films', not {rows!r}.")
    paths: list[Path] = []
    if isinstance(source, pd.DataFrame):
        if "root" in source.attrs:  # it has been through here before
            images = images or source.attrs["root"]
            source = source.drop(columns=list(PATH_COLUMNS), errors="ignore")
        listed = [("The manifest", source, _root(images, Path()))]
    else:
        paths = [Path(source)] if isinstance(source, str | Path) else list(map(Path, source))
        paths = [table for path in paths for table in layouts.tables_in(path) or [path]]
        listed = _tables(paths, images, rows)

    parts = []
    for origin, table, root in listed:
        try:
            parts.append(_resolve(table, root, columns or {}, rows))
        except ValueError as error:
            raise ValueError(f"{origin}: {error}") from None
    manifest = pd.concat(parts, ignore_index=True)
    notes = list(dict.fromkeys(note for part in parts for note in part.attrs["notes"]))
    for name in manifest.columns.intersection(["label", "patient"]):
        manifest[name] = unify_spelling(manifest[name], notes)
    if labels:
        manifest["label"] = _merged(manifest.reindex(columns=["label"])["label"], labels)
    inputs = [*paths, images, *(path for part in parts for path in part.attrs.get("inputs", []))]
    manifest.attrs = {"notes": notes, "inputs": [str(path) for path in inputs if path]}
    for name in ("dataset", "root"):
        if len(found := {part.attrs.get(name) for part in parts}) == 1:
            manifest.attrs[name] = found.pop()
    return manifest


def _tables(
    paths: list[Path], images: str | Path | None, rows: str
) -> list[tuple[str, pd.DataFrame, Path]]:
    """Each input's name, its table, and the folder that the table's paths start from."""
    if not paths:
        raise ValueError("No input: give image files, a folder or a manifest.")
    several = len(paths) > 1
    if all(not path.is_dir() and is_image(path) if path.exists() else several for path in paths):
        return [("The input", pd.DataFrame({"image": map(str, paths)}), Path())]
    if several and all(path.is_dir() and not mias.is_mias(path) for path in paths):
        return [("The input", list_folders(paths, named=True), Path())]
    listed = []
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"{path}: there is no such file or folder.")
        if not path.is_dir() and is_image(path):
            table, root = pd.DataFrame({"image": [str(path)]}), Path()
        elif mias.is_mias(path):
            table, root = mias.manifest(path, rows), mias.film_folder(images or path)
        elif path.is_dir():
            table, root = list_folders([path], named=several), Path() if several else path
        else:
            table = layouts.coco.read(path) if path.suffix.lower() == ".json" else read_table(path)
            root = _root(images, path.parent)
            table.attrs["folder"] = path.parent
            # `mammocad manifest` writes paths from the table, even to a folder given as `images`.
            for name in table.get("image", pd.Series()).head(1).astype(str):
                inside = (path.parent / name).resolve().is_relative_to(root.resolve())
                if inside and (path.parent / name).exists() and not (root / name).exists():
                    root = path.parent
        listed.append((str(path), table, root))
    return listed


def _root(images: str | Path | None, default: Path) -> Path:
    if images is None:
        return default
    if mias.is_mias(Path(images)):
        return mias.film_folder(images)
    if not Path(images).is_dir():
        raise ValueError(f"`images=` must be a folder or the mini-MIAS archive, not {images}.")
    return Path(images)


def _resolve(
    table: pd.DataFrame, root: Path, columns: Mapping[str, str], rows: str
) -> pd.DataFrame:
    if table.empty:
        raise ValueError("it has no rows.")
    table = table.reset_index(drop=True)
    if "image" not in map(name_key, [*table.columns, *columns]):
        table = layouts.adapted(table, root)
    about, table.attrs = table.attrs, {}
    notes = list(about.get("notes", []))
    table = standard_geometry(_standard_names(_mapped(table, columns), notes), notes)
    if (empty := table["image"].isna()).any():
        raise ValueError(f"row {empty.argmax() + 1} names no image.")
    if mias.counts_from_bottom(table):
        raise ValueError(
            "it has the mini-MIAS masses upside down. A manifest counts y from the top and "
            "Info.txt from the bottom: replace y with 1023 - y."
        )
    locate = locator(root.absolute())
    for name, resolved in zip(("image", "mask"), PATH_COLUMNS, strict=True):
        if name in table:
            table[resolved] = table[name].map(locate, na_action="ignore")
    if rows != "films":
        check_rois(table, locate, notes)
    placed = table.filter(ROI_COLUMNS).notna().any(axis=1)
    if rows == "rois" and about.get("dataset") and 0 < placed.sum() < len(table):
        notes.append(f"{(~placed).sum()} of its {len(table)} rows mark no ROI, and are not used.")
        table = table[placed]
    table.attrs = about | {"notes": notes, "root": str(root)}
    return table


def _mapped(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Rename columns. One that had the new name is set aside."""
    named, renamed = {name_key(name): name for name in table.columns}, {}
    for new, old in columns.items():
        if name_key(old) not in named:
            raise ValueError(
                f"`columns=` takes NEW=OLD, but it has no column {old!r}. Its columns are "
                f"{list(table.columns[:30])}."
            )
        renamed[named[name_key(old)]] = new
    aside = {named[key]: f"meta_former_{key}" for key in named.keys() & set(map(name_key, columns))}
    return table.rename(columns=aside | renamed)


def _standard_names(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    keys = [name_key(name) for name in table.columns]
    for name, others in _OTHER_NAMES.items():
        if name not in keys and (other := next((o for o in others if o in keys), None)):
            notes.append(f"Column {table.columns[keys.index(other)]!r} is taken as {name!r}.")
            keys[keys.index(other)] = name
    if "image" not in keys:
        raise ValueError(
            "it needs a column 'image' with the file names. Say which that is, as in "
            f"`columns=image=scan`. Its columns are {list(table.columns[:20])}."
        )
    if repeated := [name for name in _KNOWN if keys.count(name) > 1]:
        raise ValueError(f"it has more than one column {repeated[0]!r}. Rename one.")
    names = [
        key if key in _KNOWN else f"meta_{key}" if key in PATH_COLUMNS else name
        for key, name in zip(keys, table.columns, strict=True)
    ]
    table = table.set_axis(names, axis=1)
    ids = [name for name in names if identifies(name) == PATIENT]
    if ids and "patient" not in ids:
        chosen = max(ids, key=lambda name: ("name" not in name_key(name), table[name].count()))
        notes.append(f"Column {chosen!r} gives the patient.")
        table["patient"] = table[chosen]
    return table


def _merged(found: pd.Series, labels: Mapping[Any, Any]) -> pd.Series:
    def key(label: object) -> str:
        return str(label).strip().casefold().removesuffix(".0")

    known = {key(label): label for label in found.dropna().unique()}
    changes: dict[str, Any] = {}
    for new, olds in labels.items():
        for old in olds if pd.api.types.is_list_like(olds) else [olds]:
            if key(old) not in known or changes.setdefault(key(old), new) != new:
                raise ValueError(
                    f"`labels=` takes NEW=OLD,OLD, but {old!r} is given twice or is not among the "
                    f"labels {list(map(str, known.values()))[:20]}."
                )
    return found.astype(object).map(lambda label: changes.get(key(label), label))
