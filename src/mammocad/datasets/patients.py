"""Deciding which rows of a manifest belong to one patient."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

import pandas as pd

from mammocad.datasets.mias import patient_of
from mammocad.io.images import pseudonym


def check_pattern(pattern: str | None) -> None:
    """Refuse a ``patient_pattern`` that is no regular expression."""
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise ValueError(f"`patient_pattern=` is not a regular expression: {error}.") from None


def find_patients(manifest: pd.DataFrame, pattern: str | None) -> pd.Series:
    """Each row's patient: from the ``patient`` column, else its header, else its file name."""
    listed = manifest.reindex(columns=["patient"])["patient"]
    if listed.notna().all():
        headers: list[Any] = [None] * len(listed)
        if pattern is None:
            return listed
    else:
        listed = listed.convert_dtypes()  # a gap must not turn 1 into 1.0
        ids = map(cache(_patient_id), manifest["path"])
        headers = [
            (name := text and _patient_in(text, pattern)) and pseudonym(name) for text in ids
        ]
    images = manifest["image"].tolist()
    # A gap in the column takes the name that another row gives the same patient or image.
    stated = {headers[row] or images[row]: name for row, name in listed.dropna().items()}
    # Where headers name some patients, file names must lead to the same pseudonyms.
    disguise = pseudonym if any(headers) else str
    patients = []
    for image, given, header in zip(images, listed, headers, strict=True):
        if pd.isna(given):
            given = stated.get(header or image)
        if given is not None:
            patients.append(_patient_in(str(given), pattern) if pattern else given)
        else:
            named = _patient_in(str(image), pattern) if pattern else patient_of(str(image))
            patients.append(header or (named and disguise(str(named))))
    return pd.Series(patients, dtype=object).convert_dtypes()


def settle_unknown_patients(table: pd.DataFrame, notes: list[str]) -> pd.Series:
    """Keep the ROIs of one image together, and note where a split may still part a patient."""
    patients, unknown = table["patient"], table["patient"].isna()
    by_image = table.drop_duplicates("image")["patient"]
    if len(by_image) > 1 and unknown.any():
        notes.append(
            f"{by_image.isna().sum()} image(s) have no patient. If a patient has several, give a "
            "patient column or `patient_pattern=`, so that no split separates them."
        )
    elif len(by_image) > 1 and by_image.is_unique:
        notes.append(
            "Every image has its own patient id. If ids differ by view, `patient_pattern=` "
            "extracts the patient."
        )
    if table["image"][unknown].is_unique:
        return patients
    notes.append("Rows of one image have one patient, so the image stands in for an unknown one.")
    return patients.astype(object).mask(unknown, table["image"]).convert_dtypes()


def _patient_in(text: str, pattern: str | None) -> str | None:
    """The pattern's first group in the text, or its whole match; with no pattern, the text."""
    match = re.search(pattern or ".+", text)
    return match[1 if match.re.groups else 0] or None if match else None


def _patient_id(path: str) -> str | None:
    with suppress(Exception), open(path, "rb") as stream:
        if stream.read(132)[128:] == b"DICM":
            import pydicom

            return str(pydicom.dcmread(path, stop_before_pixels=True).PatientID).strip() or None
    return None
