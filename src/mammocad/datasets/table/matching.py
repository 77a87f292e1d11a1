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


def check_meaning(then: Mapping[str, Any], now: Mapping[str, Any], notes: list[str]) -> None:
    """Refuse features that were measured ``now`` unlike a model's ``then``, or note a doubt."""
    sources = [set(side.get("sources", ["DICOM", "picture"])) for side in (then, now)]
    # A picture has no window: it is already as a viewer would show it.
    keys = [key for key in _MEANING if key != "window" or all("DICOM" in s for s in sources)]
    for key in keys:
        if key in then and key in now and then[key] != now[key]:
            raise ValueError(
                f"the features were measured with `{_MEANING[key]}={now[key]!r}`, but the model's "
                f"with `{_MEANING[key]}={then[key]!r}`. Measure them again with the model's "
                "setting, or make a new model."
            )
    for new, old, whose in ((now, then, "model's images"), (then, now, "table's images")):
        if new.get("corrections") and old and "corrections" not in old:
            raise ValueError(
                f"the features are not measured as the model's were: version 0.1 read the {whose}, "
                f"without the corrections {listed(new['corrections'])}. Measure those again."
            )
    if then and not now:
        used = ", ".join(f"`{_MEANING[key]}={then[key]!r}`" for key in keys if key in then)
        notes.append(
            "The table has no record of how it was measured, or has changed since. The model "
            f"needs features measured with {used}."
        )
    elif not then and (now.get("window") or now.get("corrections")):
        notes.append(
            "These images were read with a DICOM window or a correction that version 0.1 did not "
            "use, and the model does not say how its own were read. Make sure that they match."
        )
    elif sources[0].isdisjoint(sources[1]):
        notes.append("One side's images are DICOM and the other's are not: grey levels may differ.")


def check_positions(settings: Mapping[str, Any], frame: pd.DataFrame) -> None:
    """Refuse a table with no header whose columns cannot be those of the model's table."""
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


def match_columns(features: list[str], names: list[str], notes: list[str]) -> dict[str, str]:
    """Each feature's column: of the same name or, failing that, the only one alike."""
    if features == [f"x{column}" for column in range(len(features))] and "x0" not in names:
        if len(names) != len(features):
            raise ValueError(
                f"there are {len(names):,} columns, and the model knows its {len(features):,} "
                "features by position only. Give just those, or name them when you save it."
            )
        notes.append("The model has no names for its features, so the columns are taken in order.")
        return dict(zip(features, names, strict=True))
    exact = set(features) & set(names)
    alike: dict[str, list[str]] = {}
    for name in names:
        if name not in exact:
            alike.setdefault(_key(name), []).append(name)
    matched = {}
    for feature in features:
        found = [feature] if feature in exact else alike.pop(_key(feature), [])
        if len(found) == 1:
            matched[feature] = found[0]
    if absent := [feature for feature in features if feature not in matched]:
        raise ValueError(
            f"{len(absent):,} of the model's {len(features):,} features cannot be found: "
            f"{listed(absent)}. The columns are {listed(names)}."
        )
    return matched


def feature_values(
    frame: pd.DataFrame, matched: dict[str, str], categories: Mapping[str, list[str]]
) -> pd.DataFrame:
    """The matched columns under the model's names, as numbers or as its categories."""
    frame, features = pd.DataFrame(frame), {}  # no attrs: pandas copies them for each column
    for feature, name in matched.items():
        if feature in categories:
            features[feature] = judge.as_category(frame[name], categories[feature])
            continue
        values, strays = judge.as_numbers(frame[name])
        if len(strays):
            raise ValueError(f"{judge.stray_cell(name, strays)}.")
        features[feature] = np.where(np.abs(values) > judge.LARGEST, np.nan, values)
    return pd.DataFrame(features, frame.index)


def _key(name: str) -> str:
    return name_key(name).removeprefix("meta_")
