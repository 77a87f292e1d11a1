"""The numbers that the two papers print."""

import pandas as pd

from mammocad.io.locations import bundled


def load_published(name: str) -> pd.DataFrame:
    """One table of ``data/published``, as printed, misprints included; indexed by its first column.

    Examples
    --------
    >>> float(load_published("study2_table3").error.min())
    0.0114
    """
    tables = {path.stem: path for path in sorted(bundled("data", "published").glob("*.csv"))}
    if name not in tables:
        raise ValueError(f"No published table is named {name!r}. There are: {', '.join(tables)}.")
    return pd.read_csv(tables[name], index_col=0)
