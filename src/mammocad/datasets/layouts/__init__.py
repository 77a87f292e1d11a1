"""Published data sets, each an adapter from its annotation table to a manifest.

An adapter has a ``NAME``, the ``FILES`` that its table is published as, the ``COLUMNS`` that it is
known by, and ``manifest(table, root)``, which gets the columns in lower case with underscores.
"""

from pathlib import Path

import pandas as pd

from mammocad.datasets.layouts import cbis, coco, inbreast, rsna, vindr
from mammocad.io.tables import name_key

__all__ = ["adapted", "coco", "tables_in"]

_ADAPTERS = (cbis, vindr, inbreast, rsna)


def adapted(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """The manifest of a published table whose images are under ``root``; any other as it is."""
    named = table.rename(columns=name_key)
    for adapter in _ADAPTERS:
        if set(named.columns) >= adapter.COLUMNS:
            manifest: pd.DataFrame = adapter.manifest(named, root)
            notes = [f"This is {adapter.NAME}.", *manifest.attrs.get("notes", [])]
            manifest.attrs = {"dataset": adapter.NAME, "notes": notes}
            return manifest
    return table


def tables_in(folder: Path) -> list[Path]:
    """The annotation files in the folder of a download."""
    patterns = [pattern for adapter in _ADAPTERS for pattern in adapter.FILES]
    found = (
        [path for pattern in patterns for path in folder.glob(pattern)] if folder.is_dir() else []
    )
    return sorted(p for p in found if p.name != "train.csv" or (folder / "train_images").is_dir())
