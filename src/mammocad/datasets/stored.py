"""The feature tables in ``data``, which our code computed from public films."""

import pandas as pd

from mammocad.io.locations import bundled
from mammocad.io.tables import read_table

COLLECTIONS = {"mias": "mini-MIAS", "cbis": "CBIS-DDSM"}


def stored_table(name: str) -> pd.DataFrame:
    """The table ``data/<name>.csv``. Its ``attrs["source"]`` is a sentence that says so.

    Examples
    --------
    >>> len(stored_table("mias_films"))
    322
    """
    known = {
        path.stem: path for key in COLLECTIONS for path in bundled("data").glob(f"{key}_*.csv")
    }
    if name not in known:
        raise ValueError(f"There is no stored table {name!r}. Choose from {sorted(known)}.")
    table, films = read_table(known[name]), COLLECTIONS[name.partition("_")[0]]
    source = f"Source: the stored table data/{name}.csv, computed from the real {films} films."
    table.attrs = {"source": source}
    return table
