"""The films that a manifest names: each image once, with its pixel size, patient and findings."""

import math
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mammocad.datasets.geometry import BOX, IMAGE_SIZE, SPACING, outline_points
from mammocad.datasets.manifest import Source, read_manifest
from mammocad.datasets.patients import check_pattern, find_exams, find_patients, find_views
from mammocad.datasets.vocabulary import HEALTHY, diagnoses
from mammocad.io.images import Header, LoadedImage, read_header, read_mask
from mammocad.jobs import progress_bar

_PLACE = pd.Index(BOX)  # slow to build for each film
_KINDS = {
    "mass": r"\b(mass(es)?|nodules?|circ|spic|misc)\b",
    "calcification": r"\b((micro.?)?calc(s|ifications?)?|micros)\b",
    "other": r"\b(arch|ass?ym\w*|distortions?|lymph|skin|nipple)\b",
}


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
    outline: str | None = None
    resize_mask: bool = False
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
    """One image, and all that is known of it. Some of that only opening it shows."""

    image: str
    path: str
    findings: list[Finding]
    spacing: tuple[float, float] | None = None
    patient: str | None = None
    side: str | None = None
    view: str | None = None
    exam: str | None = None
    header: Header = Header()
    fault: str | None = None  # why it cannot be used
    stated_shape: tuple[int, ...] | None = None  # of the image on which its ROIs were drawn
    shape: tuple[int, ...] | None = None
    decoded: LoadedImage | None = None  # only while it is worked on
    corrections: tuple[str, ...] = ()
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

    @property
    def decoded_size(self) -> tuple[float, float]:
        """`pixel_size` of the pixels that were decoded, which may be fewer than the file's."""
        across, down = self.decoded.scale if self.decoded else (1, 1)
        return self.pixel_size[0] * across, self.pixel_size[1] * down

    def check(self, finding: Finding) -> None:
        """Refuse a box that does not belong on this image, once it is open."""
        if self.shape is None or not finding.has_box:
            return
        rows, columns = self.shape
        if self.stated_shape not in (None, self.shape):
            raise ValueError(
                f"its shape is {self.shape}, but its ROIs were drawn on an image of "
                f"{self.stated_shape}. Use the original images, or scale the table to these."
            )
        is_centred = max(abs(finding.x - columns / 2), abs(finding.y - rows / 2)) <= 1
        is_whole = math.isnan(finding.radius) and finding.width * finding.height >= rows * columns
        if is_whole and not is_centred:
            raise ValueError(
                f"a width of {finding.width:g} and a height of {finding.height:g} seem to be the "
                "image's. Give those of the ROI, or its radius."
            )

    def mask(self, finding: Finding) -> NDArray[np.bool_] | None:
        """The finding's mask, from its file or its outline, if it has one."""
        if (path := finding.mask_path) is None:
            return _filled(finding.outline, self.shape) if finding.outline and self.shape else None
        mask = read_mask(path, self.files.get(path))
        if self.shape and mask.shape != self.shape:
            ratios = np.divide(mask.shape, self.shape)
            if not finding.resize_mask or np.ptp(ratios) > 0.05 or abs(ratios[0] - 1) > 0.3:
                raise ValueError(
                    f"its shape is {self.shape}, but the mask {path} has {mask.shape}."
                )
            nearest = [(np.arange(n) + 0.5) * r for n, r in zip(self.shape, ratios, strict=True)]
            mask = mask[nearest[0].astype(int)][:, nearest[1].astype(int)]
        if not mask.any():
            raise ValueError(f"the mask {path} is empty.")
        return mask

    def placed(self, finding: Finding) -> Finding:
        """The finding, with the circle of its mask's centroid and area if it has no box."""
        self.check(finding)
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

    Only DICOM headers are read. The manifest's pixel size goes before ``spacing``, and that before
    a header's.
    """
    given = _pair(spacing)
    check_pattern(patient_pattern)
    manifest = read_manifest(source, images, **listing)
    notes, inputs = manifest.attrs.pop("notes"), manifest.attrs.pop("inputs")
    if given and manifest.filter(SPACING).notna().any(axis=None):
        notes.append("Where the manifest gives a pixel size, `spacing=` is not used.")
    rows_of = manifest.groupby("path", sort=False).indices
    paths = progress_bar(rows_of, "Reading headers" if len(rows_of) > 1000 else None)
    headers = {path: read_header(path) for path in paths}
    by_row = [headers[path] for path in manifest["path"]]
    manifest["patient"] = find_patients(manifest, by_row, patient_pattern)

    known = find_views(manifest, by_row, notes).assign(exam=find_exams(manifest))
    details = _cells(manifest[["image", "patient"]].join(known), ["image", "patient", *known])
    sizes, shapes = (manifest.reindex(columns=n).to_numpy(float) for n in (SPACING, IMAGE_SIZE))
    findings, films = _findings(manifest), []
    for path, rows in rows_of.items():
        (image, patient, *where), header = details[rows[0]], headers[path]
        film = Film(str(image), str(path), [findings[row] for row in rows], given or header.spacing)
        film.patient = None if patient is None else str(patient).removesuffix(".0")
        film.side, film.view, film.exam = where
        film.header = header._replace(patient_id=None)
        if not math.isnan(shapes[rows[0]].sum()):
            film.stated_shape = tuple(shapes[rows[0], ::-1].astype(int).tolist())
        if stated := [size for size in sizes[rows].tolist() if not all(map(math.isnan, size))]:
            film.spacing = (stated[0][0], stated[0][1])
            if not all(_agree(size, film.spacing, 0.01) for size in stated):
                film.fault = f"its rows need both of {SPACING}, and the same in each row."
        if header.spacing and not _agree(header.spacing, film.spacing, 0.05):
            film.notes.add(f"state pixels of {header.spacing} mm, but {film.spacing} was used")
        if patient_pattern and patient is None:
            film.fault = f"`patient_pattern={patient_pattern}` finds no patient."
        films.append(film)
    # Two manifests, each in its own folder, may use one name for different files.
    names = Counter(film.image for film in films)
    for film in films:
        film.image = os.path.relpath(film.path) if names[film.image] > 1 else film.image
    masks = [finding.mask_path for finding in findings if finding.mask_path]
    return Batch(manifest, films, [*inputs, *(film.path for film in films), *masks], notes, [])


def marked(film: Film, kind: str = "mass") -> tuple[str, pd.DataFrame]:
    """The film's class (``kind``, ``normal`` or ``other``), and the places of that kind on it."""
    kinds = {finding.kind for finding in film.findings}
    found = [film.placed(finding) for finding in film.findings if finding.kind == kind]
    places = [[getattr(finding, name) for name in BOX] for finding in found if finding.has_box]
    label = kind if found else "normal" if kinds == {"normal"} else "other"
    return label, pd.DataFrame(np.reshape(places, (-1, len(BOX))), columns=_PLACE)


def _pair(spacing: Any) -> tuple[float, float] | None:
    if spacing is None:
        return None
    sides = np.ravel(spacing).astype(float).tolist()
    if len(sides) not in (1, 2) or not all(0 < side < math.inf for side in sides):
        raise ValueError(f"`spacing=` must be a positive size in mm, or two, not {spacing}.")
    return sides[0], sides[-1]


def _agree(one: Any, other: Any, tolerance: float) -> bool:
    return all(math.isclose(a, b, rel_tol=tolerance) for a, b in zip(one, other, strict=True))


def _filled(outline: str, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    import cv2

    mask = np.zeros(shape, np.uint8)
    for points in outline_points(outline):
        cv2.fillPoly(mask, [np.rint(points * 16).astype(np.int32)], [1], shift=4)
    return mask.view(bool)


def _cells(manifest: pd.DataFrame, columns: list[str]) -> list[list[Any]]:
    table = manifest.reindex(columns=columns).astype(object)
    return list(table.where(table.notna(), None).to_numpy().tolist())


def _findings(manifest: pd.DataFrame) -> list[Finding]:
    """A row's kind is what its ``abnormality``, or else its label, names.

    Otherwise a row with a place is a mass, and one with neither place nor label a normal film.
    """
    boxes = manifest.reindex(columns=BOX).to_numpy(float).tolist()
    cells = _cells(manifest, ["abnormality", "label", "outline", "resize_mask", "mask_path"])
    meanings = [diagnoses(row[place] for row in cells) for place in (0, 1)]

    @cache
    def named(place: int, word: Any) -> str | None:
        text = str(word).lower().replace("_", " ")
        kinds = (kind for kind, pattern in _KINDS.items() if re.search(pattern, text))
        is_healthy = meanings[place].get(word) == HEALTHY
        return "normal" if is_healthy else next(kinds, None)

    findings = []
    for row, (box, (abnormality, label, outline, resize, mask)) in enumerate(
        zip(boxes, cells, strict=True)
    ):
        is_placed = mask or outline or not all(map(math.isnan, box[:3]))
        usual = "mass" if is_placed else "normal" if label is None else "other"
        kind = named(0, abnormality) or named(1, label) or usual
        shape = outline and str(outline), str(resize).lower() in ("true", "1", "1.0", "yes"), mask
        findings.append(Finding(row, label, kind, *box, *shape))  # type: ignore[call-arg]
    return findings
