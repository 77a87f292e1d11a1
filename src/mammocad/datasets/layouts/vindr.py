"""VinDr-Mammo (Nguyen et al. 2023): its table of findings, or that of breasts."""

from pathlib import Path

import pandas as pd

NAME = "VinDr-Mammo"
FILES = ("finding_annotations.csv",)
COLUMNS = {"study_id", "image_id", "laterality", "view_position", "breast_birads"}


def manifest(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """A row for each box, labelled by its category, and one for each image with no finding."""
    folder = "" if any((root / str(name)).is_dir() for name in table["study_id"]) else "images/"
    images = folder + table["study_id"].astype(str) + "/" + table["image_id"].astype(str) + ".dicom"
    names = {"study_id": "patient", "laterality": "side", "view_position": "view"}
    names |= {"width": "image_width", "height": "image_height"}
    found = table.drop(columns=["image_id", "series_id"], errors="ignore").rename(columns=names)
    if "finding_categories" not in found:
        return found.assign(image=images).rename(columns={"breast_birads": "label"})
    categories = found.pop("finding_categories").str.lower().str.findall(r"\w[\w ]*")
    kinds = categories.map(lambda words: "+".join(sorted(words))).replace("no finding", "normal")
    return found.assign(image=images, label=kinds, abnormality=kinds)
