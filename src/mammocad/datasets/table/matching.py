"""Finding a model's features in a new table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mammocad.datasets.table import columns as judge
from mammocad.datasets.table.columns import listed
from mammocad.io.tables import name_key

# Settings of `extract_features` that change what a column of the same name means.
_MEANING = {"set": "feature_set", "levels": "levels", "window": "window"}


def check_meaning(settings: Mapping[str, Any], frame: pd.DataFrame) -> None:
    """Refuse a table whose columns have a model's names but another meaning."""
    then = settings.get("feature_settings", {})
    now = frame.attrs.get("record", {}).get("settings", {})
    for key, name in _MEANING.items():
        if key in then and key in now and then[key] != now[key]:
            raise ValueError(
                f"the features were measured with `{name}={now[key]!r}`, but the model's with "
                f"`{name}={then[key]!r}`. Measure them again with the model's setting."
            )
    columns = settings.get("columns", [])
    by_position = [f"column_{number + 1}" for number in range(len(columns))]
    if columns and columns == by_position and frame.attrs.get("header") is False:
        without_label = columns[:-1] if columns[-1] == settings["label"] else columns
        if list(frame.columns) not in (columns, without_label):
            raise ValueError(
                f"there is no header, so columns are matched by position, but there are "
                f"{frame.shape[1]} and the model's table had {len(columns)}. Give the same "
                "columns; the label may be filled with '?'."
            )


def match_columns(features: list[str], names: list[str]) -> dict[str, str]:
    """Each feature's column: of the same name or, failing that, the only one alike."""
    exact = set(features) & set(names)
    alike: dict[str, list[str]] = {}
    for name in names:
        if name not in exact:
            alike.setdefault(name_key(name), []).append(name)
    matched = {}
    for feature in features:
        found = [feature] if feature in exact else alike.pop(name_key(feature), [])
        if len(found) == 1:
            matched[feature] = found[0]
    if absent := [feature for feature in features if feature not in matched]:
        raise ValueError(
            f"{len(absent):,} of the model's {len(features):,} features cannot be found: "
            f"{listed(absent)}. The columns are {listed(names)}."
        )
    return matched


def feature_values(frame: pd.DataFrame, matched: dict[str, str]) -> pd.DataFrame:
    """The matched columns as numbers, under the model's names."""
    frame, features = pd.DataFrame(frame), {}  # no attrs: pandas copies them for each column
    for feature, name in matched.items():
        values, strays = judge.as_numbers(frame[name])
        if len(strays):
            raise ValueError(f"{judge.stray_cell(name, strays)}.")
        features[feature] = np.where(np.abs(values) > judge.LARGEST, np.nan, values)
    return pd.DataFrame(features, frame.index)
