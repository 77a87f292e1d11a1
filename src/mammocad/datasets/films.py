"""The films that a manifest names: each image once, with its pixel size, patient and findings."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mammocad.datasets import mias
from mammocad.datasets.manifest import BOX, SPACING, Source, read_manifest
from mammocad.datasets.patients import check_pattern, find_patients
from mammocad.datasets.vocabulary import HEALTHY, diagnoses
from mammocad.io.images import LoadedImage, load_image, read_mask

_KIND_OF = {"CALC": "calcification", "ARCH": "other", "ASYM": "other"}
_KIND_OF |= dict.fromkeys(mias.MASS_KINDS, "mass")


class Finding(NamedTuple):
    """One row of a manifest. Its place is in pixels, and NaN where the row gives none."""

    row: int
    label: Any = None
    kind: str = "normal"  # or "mass", "calcification", "other"
    x: float = math.nan
    y: float = math.nan
    radius: float = math.nan
    width: float = math.nan
    height: float = math.nan
    mask_path: str | None = None

    @property
    def has_box(self) -> bool:
        """Whether the row gives a centre and a size. Only one of the two is an error."""
        if np.isnan([self.x, self.y, self.radius]).all():
            return False
        if np.isnan([self.x + self.y, np.fmax(self.radius, self.width * self.height)]).any():
            raise ValueError("an ROI needs x, y, and either radius or width and height.")
        return True


@dataclass(slots=True)
class Film:
    """One image, and all that is known of it. The last four fields are set when it is opened."""

    image: str
    path: str
    findings: list[Finding]
    spacing: tuple[float, float] | None = None
    patient: str | None = None
    side: str | None = None
    view: str | None = None
    fault: str | None = None  # why it cannot be used
    shape: tuple[int, ...] | None = None
    digest: str | None = None  # of the file's content
    notes: set[str] = field(default_factory=set)  # each goes on from "3 image(s), such as a.png,"
    files: dict[str, bytes] = field(default_factory=dict)  # a remote worker has no other copy

    @property
    def pixel_size(self) -> tuple[float, float]:
        """``spacing``, for work that cannot do without it."""
        if self.spacing is None:
            raise ValueError(
                "its pixel size is unknown. Give `spacing=` in mm (0.2 for mini-MIAS), or a "
                "manifest with the columns spacing_x_mm and spacing_y_mm."
            )
        return self.spacing

    def mask(self, finding: Finding) -> NDArray[np.bool_] | None:
        """The finding's mask, if it has one."""
        if (path := finding.mask_path) is None:
            return None
        mask = read_mask(path, self.files.get(path))
        if self.shape not in (None, mask.shape):
            raise ValueError(f"its shape is {self.shape}, but the mask {path} has {mask.shape}.")
        if not mask.any():
            raise ValueError(f"the mask {path} is empty.")
        return mask

    def placed(self, finding: Finding) -> Finding:
        """The finding, with the circle of its mask's centroid and area if it has no box."""
        if finding.has_box or (mask := self.mask(finding)) is None:
            return finding
        rows, columns = np.nonzero(mask)
        radius = math.sqrt(len(rows) / math.pi)
        return finding._replace(x=columns.mean(), y=rows.mean(), radius=radius)


class Batch(NamedTuple):
    """A manifest, its films, the files read, and what there is to tell the user about them."""

    manifest: pd.DataFrame
    films: list[Film]
    inputs: list[str]
    notes: list[str]
    failures: list[str]

    @property
    def attrs(self) -> dict[Any, list[str]]:
        """The notes and failures, as the ``attrs`` of a result."""
        return {"notes": self.notes, "failures": self.failures}


def read_films(
    source: Source,
    images: str | Path | None = None,
    spacing: float | tuple[float, float] | None = None,
    patient_pattern: str | None = None,
    **listing: Any,
) -> Batch:
    """Each image of ``read_manifest(source, images, **listing)`` once, in order.

    No pixel is read. The manifest's pixel size goes before ``spacing``, and that before a DICOM's.
    """
    given = _pair(spacing)
    check_pattern(patient_pattern)
    manifest = read_manifest(source, images, **listing)
    notes, inputs = manifest.attrs.pop("notes"), manifest.attrs.pop("inputs")
    if given and manifest.filter(SPACING).notna().any(axis=None):
        notes.append("Where the manifest gives a pixel size, `spacing=` is not used.")
    manifest["patient"] = find_patients(manifest, patient_pattern)

    findings = _findings(manifest)
    sizes = manifest.reindex(columns=SPACING).to_numpy(float)
    details = _cells(manifest, ["image", "patient", "side", "view"])
    films = []
    for path, rows in manifest.groupby("path", sort=False).indices.items():
        image, patient, side, view = details[rows[0]]
        film = Film(str(image), str(path), [findings[row] for row in rows], given, None, side, view)
        film.patient = None if patient is None else str(patient).removesuffix(".0")
        if stated := [size for size in sizes[rows].tolist() if not np.isnan(size).all()]:
            film.spacing = (stated[0][0], stated[0][1])
            if not np.allclose(stated, film.spacing, rtol=0.01):
                film.fault = f"its rows need both of {SPACING}, and the same in each row."
        if patient_pattern and patient is None:
            film.fault = f"`patient_pattern={patient_pattern}` finds no patient."
        films.append(film)
    # Two manifests, each in its own folder, may use one name for different files.
    names = Counter(film.image for film in films)
    for film in films:
        film.image = film.path if names[film.image] > 1 else film.image
    masks = [finding.mask_path for finding in findings if finding.mask_path]
    return Batch(manifest, films, [*inputs, *(film.path for film in films), *masks], notes, [])


def marked(film: Film, kind: str = "mass") -> tuple[str, pd.DataFrame]:
    """The film's class (``kind``, ``normal`` or ``other``), and the places of that kind on it."""
    kinds = {finding.kind for finding in film.findings}
    found = [film.placed(finding) for finding in film.findings if finding.kind == kind]
    places = [[getattr(finding, name) for name in BOX] for finding in found if finding.has_box]
    label = kind if found else "normal" if kinds == {"normal"} else "other"
    return label, pd.DataFrame(places, columns=BOX, dtype=float)


def _pair(spacing: Any) -> tuple[float, float] | None:
    if spacing is None:
        return None
    sides = np.ravel(spacing).astype(float).tolist()
    if len(sides) not in (1, 2) or not all(0 < side < math.inf for side in sides):
        raise ValueError(f"`spacing=` must be a positive size in mm, or two, not {spacing}.")
    return sides[0], sides[-1]


def _cells(manifest: pd.DataFrame, columns: list[str]) -> list[list[Any]]:
    table = manifest.reindex(columns=columns).astype(object)
    return list(table.where(table.notna(), None).to_numpy().tolist())


def _findings(manifest: pd.DataFrame) -> list[Finding]:
    """A row with a place is a mass, unless its label says normal or ``abnormality`` another kind.

    A row with no place is a normal film if it has no label either.
    """
    boxes = manifest.reindex(columns=BOX).to_numpy(float).tolist()
    words = _cells(manifest, ["label", "abnormality", "mask_path"])
    meanings, findings = diagnoses(label for label, _, _ in words), []
    for row, (box, (label, abnormality, mask)) in enumerate(zip(boxes, words, strict=True)):
        is_placed = mask is not None or not math.isnan(box[0])
        if meanings.get(label) == HEALTHY or (
            label is None and not is_placed and abnormality not in _KIND_OF
        ):
            kind = "normal"
        else:
            kind = _KIND_OF.get(abnormality, "mass" if is_placed else "other")
        findings.append(Finding(row, label, kind, *box, mask))  # type: ignore[call-arg]
    return findings


# Until detect and train_detector use read_films.
_GEOMETRY, _SPACING = BOX, SPACING
_NORMAL_LABELS = ("normal", "norm", "control", "healthy", "negative", "none", "no mass", "non-mass")


class Listed(NamedTuple):
    """One image, its rows in the manifest, and the pixel size to use if they give none."""

    image: str
    path: str
    rows: pd.DataFrame
    spacing: Any


def list_films(
    source: Source, images: str | Path | None = None, spacing: Any = None
) -> tuple[list[Listed], list[str]]:
    """Each image of ``read_manifest(source, images)`` once, in order, and notes for the user."""
    if spacing is not None and not all(0 < side < math.inf for side in np.ravel(spacing)):
        raise ValueError(f"--spacing must be a positive size in mm, not {spacing}.")
    manifest = read_manifest(source, images)
    notes = manifest.attrs.pop("notes")
    if spacing is not None and manifest.filter(_SPACING).notna().any(axis=None):
        notes.append("Where the manifest gives a pixel size, --spacing is not used.")
    by_file = manifest.groupby("path", sort=False)
    films = [Listed(str(rows["image"].iloc[0]), str(path), rows, spacing) for path, rows in by_file]
    # Two manifests, each in its own folder, may use one name for different files.
    shared = pd.Series([film.image for film in films]).duplicated(keep=False)
    films = [f._replace(image=f.path) if s else f for f, s in zip(films, shared, strict=True)]
    return films, notes


def open_film(film: Listed, identify: bool = False) -> tuple[LoadedImage, Any]:
    """The image, and its pixel size: the manifest's, else the option's, else the header's."""
    # The detector sets its own grey scale, so an undeclared bit depth cannot mislead it.
    loaded = load_image(film.path, bits=16, identify=identify)
    sizes = film.rows.reindex(columns=_SPACING).dropna(how="all").to_numpy(float)
    if not np.allclose(sizes, sizes[:1], rtol=0.01):
        raise ValueError(f"{film.path}: its rows need both {_SPACING}, and the same in each row.")
    spacing = (float(sizes[0, 0]), float(sizes[0, 1])) if len(sizes) else film.spacing
    spacing = loaded.spacing if spacing is None else spacing
    if spacing is None:
        raise ValueError(
            f"{film.path}: its pixel size is unknown. Give --spacing MM (spacing= in Python; 0.2 "
            "for mini-MIAS), or a manifest with the columns spacing_x_mm and spacing_y_mm."
        )
    return loaded, spacing


def marked_masses(film: Listed, shape: tuple[int, ...] | None = None) -> tuple[str, pd.DataFrame]:
    """The film's label, ``mass``, ``normal`` or ``other``, and those masses that have a place.

    A row with a place or a mask is a mass unless its label says normal. A row with neither is a
    normal film if its label says so or is empty, and otherwise some other finding. In mini-MIAS
    only the kinds CIRC, SPIC and MISC are masses. Masks must have the film's ``shape``.
    """
    rows = film.rows.reindex(columns=[*_GEOMETRY, "label", "abnormality", "mask_path"])
    label = rows["label"].astype("string").str.strip().str.lower()
    says_normal = label.isin(_NORMAL_LABELS)
    masked = rows["mask_path"].notna() & rows["x"].isna() & ~says_normal
    for row in rows.index[masked]:
        rows.loc[row, _GEOMETRY] = _mask_box(rows.loc[row, "mask_path"], shape)
    placed = rows[_GEOMETRY].notna().any(axis=1)
    is_normal = says_normal | (~placed & (label.isna() | label.isin(["0", "0.0", "false"])))
    is_mias = rows["abnormality"].isin([*mias.MASS_KINDS, "CALC", "ARCH", "ASYM"])
    is_mass = rows["abnormality"].isin(mias.MASS_KINDS) | (~is_mias & placed & ~is_normal)
    kind = "mass" if is_mass.any() else "normal" if is_normal.all() else "other"
    return kind, rows.loc[is_mass & placed, _GEOMETRY].reset_index(drop=True)


def _mask_box(path: str, shape: tuple[int, ...] | None) -> list[float]:
    mask = read_mask(path)
    if shape not in (None, mask.shape):
        raise ValueError(f"Its shape is {shape}, but that of the mask {path} is {mask.shape}.")
    if not mask.any():
        raise ValueError(f"The mask {path} is empty.")
    (left, right), (top, bottom) = (np.flatnonzero(mask.any(axis=a))[[0, -1]] for a in (0, 1))
    return [(left + right) / 2, (top + bottom) / 2, np.nan, right - left + 1, bottom - top + 1]
