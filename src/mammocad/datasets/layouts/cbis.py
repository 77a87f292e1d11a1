"""CBIS-DDSM (Lee et al. 2017): its case tables, over TCIA's DICOM folders or Kaggle's JPEGs."""

import math
import os
from contextlib import suppress
from pathlib import Path

import pandas as pd
from PIL import Image

from mammocad.io.images import is_image, read_header

NAME = "CBIS-DDSM"
FILES = ("*_case_description_*_set.csv", "csv/*_case_description_*_set.csv")
_PATHS = ["image_file_path", "cropped_image_file_path", "roi_mask_file_path"]
COLUMNS = {"patient_id", "pathology", "left_or_right_breast", "image_view", *_PATHS}


def manifest(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """A row for each abnormality, with its mask."""
    bases = [root, root / "jpeg", root / ".." / "jpeg", root / NAME, *root.glob(f"*/{NAME}")]
    bases = [base for base in bases if base.is_dir()]

    def files(written: str) -> list[Path]:
        # Of `case/study/series/file`, TCIA's download keeps the case and Kaggle's the series.
        parts = written.split("/")
        folders = [base / name for base in bases for name in (*parts[-2:-1], parts[0])]
        folder = next(filter(Path.is_dir, folders), None)
        found = folder.rglob("[!.]*") if folder else []
        return sorted(path for path in found if path.is_file() and is_image(path))

    images, masks = [], []
    written = table[_PATHS].fillna("?").map(str.strip)
    for film, crop, mask in written.itertuples(index=False):
        films = files(film)
        # The table often confuses mask and crop. The mask is the one of about the film's size.
        areas = {path: _area(path) for path in {*files(crop), *files(mask)}}
        largest = max(sorted(areas), key=areas.__getitem__, default=None)
        is_mask = largest and films and areas[largest] >= _area(films[0]) / 2
        images.append(os.path.relpath(films[0], root) if films else film)
        masks.append(os.path.relpath(str(largest), root) if is_mask else f"{mask} (its mask)")

    names = {"patient_id": "patient", "pathology": "label", "abnormality_type": "abnormality"}
    names |= {"left_or_right_breast": "side", "image_view": "view"}
    found = table.drop(columns=[*_PATHS, "abnormality_id"], errors="ignore").rename(columns=names)
    found["label"] = found["label"].str.lower().str.removesuffix("_without_callback")
    split = written[_PATHS[0]].str.extract("(Training|Test)_", expand=False).str.lower()
    found = found.assign(split=split, image=images, mask=masks, resize_mask=True)
    found.attrs["notes"] = [
        "Benign without callback counts as benign. The set states no pixel size: it is 0.042 to "
        "0.05 mm, and `spacing=0.05` supplies one."
    ]
    return found


def _area(path: Path) -> int:
    with suppress(OSError), Image.open(path) as picture:
        return math.prod(picture.size)
    return math.prod(read_header(path).shape or [0])
