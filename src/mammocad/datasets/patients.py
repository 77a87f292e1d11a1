"""Deciding which rows of a batch belong to one patient."""

import pandas as pd

from mammocad.datasets.mias import patient_of
from mammocad.io.images import patient_in, pseudonym


def find_patients(
    table: pd.DataFrame, from_headers: list[str | None], pattern: str | None
) -> pd.Series:
    """Each row's patient: from the ``patient`` column, else its header, else its file name."""
    if pattern is None and table["patient"].notna().all():
        return table["patient"]
    images = table["image"].tolist()
    # A gap in the column takes the name that another row gives the same patient or image.
    stated = {
        from_headers[row] or images[row]: name for row, name in table["patient"].dropna().items()
    }
    # Where headers name some patients, file names must lead to the same pseudonyms.
    disguise = pseudonym if any(from_headers) else str
    patients = []
    for image, given, header in zip(images, table["patient"], from_headers, strict=True):
        if pd.isna(given):
            given = stated.get(header or image)
        if given is not None:
            patients.append(patient_in(str(given), pattern) if pattern else given)
        else:
            named = patient_in(str(image), pattern) if pattern else patient_of(str(image))
            patients.append(header or (named and disguise(str(named))))
    return pd.Series(patients, dtype=object).convert_dtypes()


def settle_unknown_patients(table: pd.DataFrame, notes: list[str]) -> pd.Series:
    """Keep the ROIs of one image together, and note where a split may still part a patient."""
    patients, unknown = table["patient"], table["patient"].isna()
    by_image = table.drop_duplicates("image")["patient"]
    if len(by_image) > 1 and unknown.any():
        notes.append(
            f"{by_image.isna().sum()} image(s) have no patient. If a patient has several, give a "
            "patient column or --patient-pattern, so that no split separates them."
        )
    elif len(by_image) > 1 and by_image.is_unique:
        notes.append(
            "Every image has its own patient id. If ids differ by view, --patient-pattern "
            "extracts the patient."
        )
    if table["image"][unknown].is_unique:
        return patients
    notes.append("Rows of one image have one patient, so the image stands in for an unknown one.")
    return patients.astype(object).mask(unknown, table["image"]).convert_dtypes()
