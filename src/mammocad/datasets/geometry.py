"""A manifest's columns that say where an ROI is. Each is used or refused, and none is ignored."""

import re
from collections.abc import Callable, Iterable
from os.path import isfile
from typing import Any

import numpy as np
import pandas as pd

from mammocad.arrays import Floats
from mammocad.datasets.vocabulary import identifies, is_impersonal
from mammocad.io.tables import name_key

BOX = ["x", "y", "radius", "width", "height"]
SPACING = ["spacing_x_mm", "spacing_y_mm"]
IMAGE_SIZE = ["image_width", "image_height"]
CORNERS = ["xmin", "ymin", "xmax", "ymax"]
ROI_COLUMNS = ["x", "mask", "outline"]
GEOMETRY = (*BOX, *SPACING, *IMAGE_SIZE)

_CENTRE = "(c|cent(er|re|roid))"
# Other names, each taken only together with the rest of its line. Underscores do not count.
_FORMS = (
    (CORNERS, ["(xmin|minx|left)", "(ymin|miny|top)", "(xmax|maxx|right)", "(ymax|maxy|bottom)"]),
    (CORNERS, ["x0", "y0", "x1", "y1"]),
    (CORNERS, ["x1", "y1", "x2", "y2"]),
    (["xmin", "ymin", "width", "height"], ["(xmin|left)", "(ymin|top)", "w(idth)?", "h(eight)?"]),
    (["x", "y"], [f"({_CENTRE}x|x{_CENTRE})", f"({_CENTRE}y|y{_CENTRE})"]),
    (SPACING, ["(pixel)?spacingx(mm)?", "(pixel)?spacingy(mm)?"]),
    (IMAGE_SIZE, ["im(g|age)?w(idth)?", "im(g|age)?h(eight)?"]),
)
_NEEDS = {"x": "y", "y": "x", "radius": "x", SPACING[0]: SPACING[1], SPACING[1]: SPACING[0]}
_AXES = [("x", "y"), ("row(?!s)", "col"), ("row(?!s)", "column"), ("left", "top")]
_AXES += [(rf"^{one}(?=_?(\d|min|max|$))", other) for one, other in ("rc", "ij", "uv")]
_PLACE = r"(b?box|coord[a-z]*|corner|point|roi|cent(er|re|roid))"
_PART_OF_A_BOX = rf"{_PLACE}_?[0-3]$|^[xy]_?(min|max)$"
_NUMBER = r"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?"
_COORDINATES = (
    rf"(?:{_NUMBER}[\s,;()\[\]]+){{3}}{_NUMBER}|^[(\[]{_NUMBER},\s*{_NUMBER}[)\]]$"
    r"|\b(?:\w*_|c)?x(?:min)?['\"]?\s*[:=]"
)
_NUMBERS = r"^\W*\d[\d.]*(?:[^\w.]+|x)\d[\W\dx]*$"  # 40;50 or 80x95+40+50
_PICTURE = r"\.(?:png|jpe?g|tiff?|pgm|bmp|dcm|dicom|nii|nii\.gz|nrrd|npy|xml|json|roi)$"
_ADVICE = (
    "An ROI is a centre x and y with a radius or a width and height; the corners xmin, ymin, xmax "
    "and ymax; or a mask. Name yours so with `columns=NEW=OLD`, or give a column a name that "
    "starts with meta_ to set it aside."
)


def standard_geometry(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The table with numbers in the ``GEOMETRY`` columns, and boxes as centres and sizes."""
    for names, patterns in _FORMS:
        found = [_column_like(table, pattern) for pattern in patterns]
        renamed = {old: new for old, new in zip(found, names, strict=True) if old != new}
        if all(found) and renamed and table.columns.intersection(list(renamed.values())).empty:
            notes.append(f"Columns {list(renamed)} are taken as {list(renamed.values())}.")
            table = table.rename(columns=renamed)
    one_size = _column_like(table, "(pixel(size|spacing)|spacing)mm")
    if one_size and table.columns.intersection(SPACING).empty:
        table = table.assign(**dict.fromkeys(SPACING, table.pop(one_size)))
    if "outline" in table and not table["outline"].astype(str).str.contains(r"\d").any():
        table = table.rename(columns={"outline": "meta_outline"})  # smooth or lobulated, say
    for name in table.columns.intersection([*GEOMETRY, *CORNERS]):
        table[name] = _numbers(table[name])
    if {"xmin", "ymin"} <= set(table):
        table = _from_corners(table)
    for name, needed in _NEEDS.items():
        if name in table and needed not in table:
            raise ValueError(f"it has a column {name!r}, so it also needs {needed!r}. {_ADVICE}")
    return table


def check_rois(table: pd.DataFrame, locate: Callable[[object], str], notes: list[str]) -> None:
    """Refuse ROIs that can only be misread, and columns that seem to hold ROIs in another form."""
    x, y, radius, width, height = (column for _, column in table.reindex(columns=BOX).items())
    if x.notna().any():
        if radius.isna().all() and (width * height).isna().all():
            raise ValueError(f"it gives x and y, but no size. {_ADVICE}")
        if max(x.max(), y.max(), radius.fillna(width).max()) <= 1:
            raise ValueError("its ROIs look like fractions of the image. Give them in pixels.")
        sized_anyway = (x.isna() & width.notna()).any() and radius.isna().all()
        if sized_anyway and not ((x > width) | (y > height)).any():
            raise ValueError(f"its width and height seem to be the image's. {_ADVICE}")
    if unused := _like_geometry(table, locate):
        placed = table.filter(ROI_COLUMNS).notna().any(axis=1)
        if not placed.any() or table.loc[~placed, unused].notna().any(axis=None):
            raise ValueError(f"its columns {unused} seem to say where the ROIs are. {_ADVICE}")
        notes.append(f"Columns {unused} look like geometry, but others give the ROIs.")


def outlined(polygons: Iterable[Any]) -> dict[str, Any]:
    """A manifest's cells for polygons, each a list x, y, x, y, ...: their text and their box."""
    text = ";".join(" ".join(f"{float(number):g}" for number in points) for points in polygons)
    points = np.concatenate(outline_points(text))
    low, high = points.min(axis=0), points.max(axis=0)
    (x, y), (width, height) = ((low + high) / 2).round(3), np.maximum(high - low, 1).round(3)
    return {"x": x, "y": y, "width": width, "height": height, "outline": text}


def outline_points(outline: str) -> list[Floats]:
    """The polygons of an ``outline`` cell, each an array of (x, y) rows."""
    polygons = [np.array(re.findall(_NUMBER, part), float) for part in outline.split(";")]
    if any(len(numbers) < 6 or len(numbers) % 2 for numbers in polygons):
        raise ValueError("an outline needs the x and y of three points or more.")
    return [numbers.reshape(-1, 2) for numbers in polygons]


def _column_like(table: pd.DataFrame, pattern: str) -> str | None:
    whole = f"(b?box|roi|lesion|mass)?{pattern}(px)?"
    found = [name for name in table if re.fullmatch(whole, name_key(name).replace("_", ""))]
    return str(found[0]) if len(found) == 1 else None


def _numbers(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce")
    is_size = column.name not in ("x", "y", *CORNERS)
    wrong = column.notna() & ~(np.isfinite(numbers) & ((numbers > 0) | (not is_size)))
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(
            f"row {row + 1} has '{column[row]}' in column {column.name!r}, which needs "
            f"{'a positive' if is_size else 'a'} number or an empty cell."
        )
    return numbers


def _from_corners(table: pd.DataFrame) -> pd.DataFrame:
    for axis, side in (("x", "width"), ("y", "height")):
        given = table.reindex(columns=[f"{axis}min", f"{axis}max", axis, side]).astype(float)
        low, high, centre, size = (column for _, column in given.items())
        high = high if f"{axis}max" in table else low + size
        if f"{axis}max" in table and ((high - low - size).abs() > 1.5).any():
            table[f"image_{side}"], size = table[side], size * np.nan  # as in Pascal VOC
        wrong = ~(high > low) & (low.notna() | high.notna())
        if (wrong := wrong | (((low + high) / 2 - centre).abs() > 1)).any():
            raise ValueError(
                f"row {wrong.argmax() + 1} needs {axis}min and a larger {axis}max, with any {axis} "
                f"halfway between them. {_ADVICE}"
            )
        table[axis], table[side] = centre.fillna((low + high) / 2), size.fillna(high - low)
    return table.drop(columns=CORNERS, errors="ignore")


def _like_geometry(table: pd.DataFrame, locate: Callable[[object], str]) -> list[str]:
    """Pairs of columns named for two axes, lists of coordinates, and further image files."""
    used = {*GEOMETRY, "image", "label", "patient", "mask", "outline", "path", "mask_path"}
    keys = {name_key(name): name for name in table if name not in used}
    keys = {key: name for key, name in keys.items() if not re.search("^meta_|spacing|size", key)}
    found = []
    for key, name in keys.items():
        twins = {
            key[: match.start()] + other + key[match.end() :]
            for one, other in _AXES
            for match in re.finditer(one, key)
        }
        cells = table[name].dropna().head(20)
        if pd.api.types.is_numeric_dtype(cells):
            found += [other for twin in twins & keys.keys() for other in (name, keys[twin])]
            found += [name] * bool(len(cells) and re.search(_PART_OF_A_BOX, key))
            continue
        texts = cells.astype(str)
        is_named = re.search("mask|seg|roi|annot|contour", key)
        is_picture = texts.str.contains(_PICTURE, case=False)
        others = texts.map(locate) if is_named or is_picture.any() else texts[:0]
        others = others[others != table["path"][others.index]]
        is_mask = any(map(isfile, others)) or (is_named and is_picture[others.index].any())
        is_place = re.search(f"{_PLACE}|position|location|geom", key)
        listed = f"{_COORDINATES}|{_NUMBERS}" if is_place else _COORDINATES
        if is_mask or texts.str.contains(listed).mean() > 0.5:
            found.append(name)
    return list(dict.fromkeys(found)) or _like_corners(table[list(keys.values())])


def _like_corners(table: pd.DataFrame) -> list[str]:
    """Four columns in a row, under any names, whose values go as a box's corners do."""
    names = [n for n in table.select_dtypes("number") if not (is_impersonal(n) or identifies(n))]
    for four in (names[start : start + 4] for start in range(min(len(names), 30) - 3)):
        values = table[four].dropna()
        usual, together = values.median(), values.corr().to_numpy() > 0.5
        for low, high in (([0, 1], [2, 3]), ([0, 2], [1, 3])):
            is_box = (values.to_numpy()[:, low] < values.to_numpy()[:, high]).all()
            if is_box and together[low, high].all() and usual.min() >= max(20, usual.max() / 5):
                return four
    return []
