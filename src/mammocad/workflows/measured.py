"""The table for a model: as it was given, or measured from a manifest as the model's own was."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from mammocad.datasets.table.rows import load_table
from mammocad.datasets.vocabulary import IMAGE, identifies
from mammocad.io.tables import name_key
from mammocad.models.model_file import SavedModel


def measured_table(
    saved: SavedModel | None, table: Any, images: str | Path | None, spacing: Any
) -> tuple[pd.DataFrame, str, list[str]]:
    """The table, its name, and the notes of any measuring, which may name images."""
    how = saved.settings.get("feature_settings", {}) if saved else {}
    path = Path(table) if isinstance(table, str | Path) else None
    if not ("set" in how and path and path.is_dir()):
        frame, name = saved.table(table) if saved else load_table(table)
        if not (saved and "set" in how and _is_manifest(frame, saved.features)):
            if images is not None or spacing is not None:
                raise ValueError(
                    "`images=` and `spacing=` are for a manifest, and a model that knows how its "
                    "features were measured. Otherwise, give a table of features."
                )
            return frame, name, []
    from mammocad.datasets.batch import LeftOut
    from mammocad.workflows.features import extract_features

    name = path.name if path else "the table"
    lack = f"The model's features cannot be found in {name}"
    if how["set"].startswith("function "):
        raise ValueError(f"{lack}. Measure them with extract_features and your {how['set']}.")
    # Depth and pixel size belong to the images, so those of the training images are not reused.
    window = how.get("window", False) if "DICOM" in how.get("sources", ["DICOM"]) else None
    options = {"levels": how.get("levels", 256), "window": window, "spacing": spacing}
    try:
        with warnings.catch_warnings(action="ignore", category=LeftOut):  # they become notes
            frame = extract_features(table, how["set"], images=images, **options)
    except ValueError as error:
        raise ValueError(
            f"{lack}, nor be measured from it as a manifest (`features` has more options). {error}"
        ) from None
    notes = [f"Measured the {how['set']!r} features of {len(frame):,} rows."]
    notes += frame.attrs.pop("notes") + [f"Left out: {why}" for why in frame.attrs["failures"]]
    return frame, name, notes


def _is_manifest(frame: pd.DataFrame, features: list[str]) -> bool:
    """Whether it names images, lacks most of the measured features, and holds no others."""
    names = set(map(name_key, frame))
    absent = [name_key(name) not in names for name in features if not name.startswith("meta_")]
    is_measured = frame.attrs.get("record", {}).get("settings", {}).get("set")
    if is_measured or names & {"meta_x", "meta_mask"}:
        return False
    return sum(absent) > len(absent) / 2 and IMAGE in map(identifies, frame)
