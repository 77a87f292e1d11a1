"""Whose each row of a manifest is: its patient, exam, side and view."""

import re
from functools import cache
from typing import Any

import pandas as pd

from mammocad.datasets.mias import film_number, patient_of
from mammocad.datasets.vocabulary import EXAM, id_keys, identifies
from mammocad.io.images import Header
from mammocad.io.pseudonyms import pseudonym
from mammocad.io.tables import name_key

_SIDE_AND_VIEW = r"(?<![a-z0-9])(l|r|left|right)[ _.-]?(cc|mlo)(?![a-z])"
_NAMES = {
    "side": r"side|(image_|breast_)?laterality|breast_side|left_?(or_)?right(_breast)?",
    "view": r"view|view_?position|image_view|projection",
}
_SIDES = {"L": "L", "LEFT": "L", "R": "R", "RIGHT": "R"}


def check_pattern(pattern: str | None) -> None:
    """Refuse a ``patient_pattern`` that is no regular expression."""
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise ValueError(f"`patient_pattern=` is not a regular expression: {error}.") from None


def find_patients(manifest: pd.DataFrame, headers: list[Header], pattern: str | None) -> pd.Series:
    """Each row's patient: from the ``patient`` column, else its header, else its file name.

    Ids that differ only in spelling, as P001 and P 001 do, get the spelling that comes first.
    """
    listed = manifest.reindex(columns=["patient"])["patient"]
    keys = id_keys(listed)
    if keys.notna().all() and pattern is None:
        return listed.groupby(keys).transform("first")
    # A gap must not turn 1 into 1.0.
    listed = listed.where(keys.notna()).convert_dtypes()
    ids = pd.Series([_patient_in(header.patient_id or "", pattern) for header in headers])
    alias_of = cache(pseudonym) if listed.isna().any() else str  # a full column needs no key
    aliases = ["" if pd.isna(key) else alias_of(key) for key in id_keys(ids)]
    images = manifest["image"].tolist()
    # A gap in the column takes the name that another row gives the same patient or image.
    stated = {aliases[row] or images[row]: name for row, name in listed.dropna().items()}
    # Where headers name some patients, file names must lead to the same pseudonyms.
    has_aliases = any(aliases)
    patients: list[Any] = []
    for image, given, alias in zip(images, listed, aliases, strict=True):
        given = stated.get(alias or image) if pd.isna(given) else given
        if given is not None:
            patients.append(_patient_in(str(given), pattern) if pattern else given)
        elif alias:
            patients.append(alias)
        else:
            named = _patient_in(str(image), pattern) if pattern else patient_of(str(image))
            is_disguised = named and has_aliases
            named = pseudonym(str(id_keys(pd.Series([named]))[0])) if is_disguised else named
            patients.append(named and str(named))
    found = pd.Series(patients, dtype=object).convert_dtypes()
    return found.groupby(id_keys(found)).transform("first") if found.notna().any() else found


def find_exams(manifest: pd.DataFrame) -> pd.Series:
    """What tells one visit of a patient from another, if any column does."""
    names = [name for name in manifest if re.search("study|exam|visit|access", name_key(name))]
    names = [name for name in names if identifies(name) == EXAM or "date" in name_key(name)]
    return manifest[names[0]].astype("string") if names else pd.Series(None, manifest.index)


def find_views(manifest: pd.DataFrame, headers: list[Header], notes: list[str]) -> pd.DataFrame:
    """Each row's ``side`` (L or R) and ``view``: from a column, else its header, else its name.

    The manifest gets these columns, if it has none and headers or names tell.
    """
    names = manifest["image"].astype(str)
    tokens = names.str.lower().str.findall(_SIDE_AND_VIEW)
    tokens = tokens.map(lambda found: found[0] if len(set(found)) == 1 else (None, None))
    parity = names.map(film_number).astype(float) % 2
    in_mias = {"side": parity.map({1: "L", 0: "R"}), "view": parity.map({1: "MLO", 0: "MLO"})}
    views = {}
    for place, (name, pattern) in enumerate(_NAMES.items()):
        columns = [manifest[c] for c in manifest if re.fullmatch(pattern, name_key(c))]
        sources = [*columns, pd.Series([getattr(h, name) for h in headers]), tokens.str[place]]
        found = pd.Series(None, manifest.index, object)
        for source in sources:
            words = source.astype("string").str.normalize("NFKC").str.strip(" .").str.upper()
            found = found.fillna(words.map(_SIDES) if name == "side" else words)
        if name not in manifest and found.notna().any():
            manifest[name] = found.astype("str")
            if not columns and tokens.str[place].notna().any():
                notes.append(f"The {name} comes from names such as {names[found.notna()].iat[0]}.")
        views[name] = found.fillna(in_mias[name])
    return pd.DataFrame(views)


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
