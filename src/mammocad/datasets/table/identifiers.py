"""Which rows of a user's table belong together, and what is left in doubt."""

import numpy as np
import pandas as pd

from mammocad.datasets.vocabulary import EXAM, IMAGE, OTHER, PATIENT, id_keys, identifies
from mammocad.io.values import is_missing, unify_spelling


def patient_column(frame: pd.DataFrame, label: str) -> str | None:
    """The column that best names each row's patient, if any does."""
    for kind in (PATIENT, EXAM, OTHER, IMAGE):
        for name in (name for name in frame if name != label and identifies(name) == kind):
            ids = id_keys(frame[name])
            if ids.count() if kind == PATIENT else 10 <= ids.nunique() < len(ids) == ids.count():
                return name
    return None


def cleaned(column: pd.Series, notes: list[str]) -> pd.Series:
    """Labels or ids with one spelling each, and NaN where they are unknown."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype("string").str.replace(r"\s+", " ", regex=True).str.strip()
    return unify_spelling(text.mask(text.fillna("").map(is_missing)), notes)


def patient_cautions(
    frame: pd.DataFrame, X: pd.DataFrame, groups: pd.Series | None, label: str
) -> list[str]:
    """Why one patient might still be on both sides of a split."""
    if groups is None:
        cautions = [
            "No patient column was found, so rows were taken as independent. If a patient has "
            "several rows, the scores are too good: name the column of patients with `group=`."
        ]
        if copies := pd.util.hash_pandas_object(X, index=False).duplicated().sum():
            cautions.append(
                f"Rows with the same features as an earlier row: {copies:,}. If they are copies, "
                "and not alike by chance, remove them."
            )
        return cautions
    patient = patient_column(frame, label)
    if patient and groups.groupby(cleaned(frame[patient], [])).nunique().max() > 1:
        return [
            f"Rows were grouped by {groups.name!r}, which lets rows with the same {patient!r} fall "
            "on both sides of a split."
        ]
    if identifies(groups.name) == IMAGE:
        return [
            "No patient column was found, so images were taken as independent, each with its rows "
            "kept together. If a patient has several images, the scores are too good."
        ]
    has_images = "image" in frame and frame["image"].notna().all()
    if groups.is_unique or (has_images and frame["image"].groupby(groups).nunique().max() == 1):
        return [
            f"Every {'image' if has_images else 'row'} has its own id in {groups.name!r}. If one "
            "patient has several ids, such as one for each view, the scores are too good: "
            "`patient_pattern=` extracts the patient when the features are measured."
        ]
    return []


def copied_rows(X: pd.DataFrame, y: pd.Series, groups: pd.Series | None) -> pd.Series:
    """Rows that repeat another patient's features and label, unless chance could explain that."""
    content = pd.util.hash_pandas_object(pd.concat([X, y], axis=1), index=False)
    copies = content.duplicated()
    if groups is not None:
        copies &= groups != groups.groupby(content).transform("first")
    if not copies.any():
        return copies
    # The pairs that would match if columns were independent. Coarse scores often do; texture never.
    distinct = X[~content.duplicated()].to_numpy()
    shares = (np.unique(column, return_counts=True)[1] / len(column) for column in distinct.T)
    by_chance = len(X) ** 2 / 2 * np.prod([share @ share for share in shares])
    return copies & (by_chance < 0.01)
