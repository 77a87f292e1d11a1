"""The RSNA Screening Mammography Breast Cancer Detection challenge (2023): train.csv, test.csv."""

from pathlib import Path

import pandas as pd

NAME = "RSNA"
FILES = ("train.csv",)
COLUMNS = {"site_id", "patient_id", "image_id", "laterality", "view"}


def manifest(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """A row for each image, labelled 1 if its breast has cancer."""
    folder = "train_images/" if "cancer" in table else "test_images/"
    patients, images = table["patient_id"].astype(str), table["image_id"].astype(str)
    if not (root / folder).is_dir() and any((root / name).is_dir() for name in patients):
        folder = ""
    names = {"patient_id": "patient", "cancer": "label", "laterality": "side"}
    found = table.drop(columns="image_id").rename(columns=names)
    return found.assign(image=folder + patients + "/" + images + ".dcm")
