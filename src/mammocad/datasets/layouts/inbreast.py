"""INbreast (Moreira et al. 2012): its table, with the outlines in AllXML."""

import os
import plistlib
import re
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.datasets.geometry import SPACING, outlined

NAME = "INbreast"
FILES = ("INbreast.xls",)
COLUMNS = {"file_name", "laterality", "view", "acr", "bi_rads"}
SPACING_MM = 0.07
# The table's column for each kind of finding, and how the outlines of that kind are named.
_KINDS = {
    "mass": ("mass", "mass"),
    "calcification": ("micros", "cluster"),
    "distortion": ("distortion", "distortion"),
    "asymmetry": ("asymmetry", "ass?ymm?etry"),
}


def manifest(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """A row for each outlined mass, cluster, distortion or asymmetry, or else for the image."""
    near = [root, root / "..", table.attrs.get("folder", root)]
    films = next((f for base in near if (f := base / "AllDICOMs").is_dir()), root)
    outlines = next((f for base in near if (f := base / "AllXML").is_dir()), root)
    files = {path.name.partition("_")[0]: path for path in films.glob("*_MG_*.dcm")}
    rows = []
    for row in table.dropna(subset="file_name").to_dict("records"):
        number = str(row["file_name"]).removesuffix(".0")
        file = files.get(number)
        film = {
            "image": os.path.relpath(file or films / f"{number}.dcm", root),
            "patient": file and file.name.split("_")[1],  # the table's ids all read "removed"
            "side": row["laterality"],
            "view": row["view"],
            "density": row["acr"],
            "birads": str(row["bi_rads"]).removesuffix(".0"),
        }
        found = _outlines(outlines / f"{number}.xml")
        ticked = [k for k, (column, _) in _KINDS.items() if str(row.get(column)).upper() == "X"]
        kinds = {kind for kind, _ in found}
        if not found or ("mass" in ticked and "mass" not in kinds):
            is_normal = film["birads"] == "1"
            found.append((ticked[0] if ticked else "normal" if is_normal else "other", {}))
        rows += [film | {"label": kind, "abnormality": kind} | place for kind, place in found]
    return pd.DataFrame(rows).assign(**dict.fromkeys(SPACING, SPACING_MM))


def _outlines(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """Single calcifications and the spicules round a mass are drawn too, but get no row."""
    if not path.is_file():
        return []
    try:
        rois = plistlib.loads(path.read_bytes())["Images"][0]["ROIs"]
        return [
            (kind, outlined([re.findall(r"[-+.\de]+", " ".join(roi["Point_px"]))]))
            for roi in rois
            for kind, (_, name) in _KINDS.items()
            if re.match(name, roi["Name"].lower()) and len(roi["Point_px"]) > 2
        ]
    except Exception as error:  # the XML parser has its own kinds
        raise ValueError(f"{path} is damaged, or is not an outline file ({error!r}).") from None
