"""What a DICOM header says of its picture. Section numbers are those of the standard's part 3."""

import io
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import pydicom
from pydicom import Dataset, uid

_FOR_PRESENTATION = uid.DigitalMammographyXRayImageStorageForPresentation
_VIEW_OF_CODE = {"399162004": "CC", "R-10242": "CC", "399368009": "MLO", "R-10226": "MLO"}
_VIEWS = ("CC", "MLO", "ML", "LM", "LMO", "FB", "SIO", "ISO", "XCCL", "XCCM")


def read_dataset(stream: BinaryIO, pixels: bool = True) -> Dataset:
    """Read a file, also one without the preamble or the file's own header."""
    if stream.read(4) == b"DICM":
        stream = io.BytesIO(stream.read())
    stream.seek(0)
    dataset = pydicom.dcmread(stream, stop_before_pixels=not pixels, force=True)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        is_implicit = dataset.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def numbers(header: Dataset, keyword: str) -> list[float]:
    """A field's values, also with decimal commas; none if it is absent, empty or no number."""
    with suppress(ValueError):
        return [float(str(value).replace(",", ".")) for value in np.ravel(header.get(keyword, []))]
    return []


def text(header: Dataset, keyword: str) -> str:
    """A coded field's value in capitals; empty if it is absent."""
    return str(header.get(keyword) or "").strip().upper()


def pixel_spacing(header: Dataset) -> tuple[tuple[float, float] | None, bool]:
    """A pixel's size (x, y) in mm in the breast, and whether we corrected it for magnification."""
    in_patient, at_detector, on_film = (
        _size(header, f"{kind}PixelSpacing") for kind in ("", "Imager", "NominalScanned")
    )
    at_detector = at_detector or on_film
    # 10.7.1.1: a PixelSpacing that only repeats the detector's has not been corrected.
    if at_detector is None or (
        in_patient
        and (
            text(header, "PixelSpacingCalibrationType")
            or not np.allclose(in_patient, at_detector, 2e-3)
        )
    ):
        return in_patient, False
    far, near = (numbers(header, f"DistanceSourceTo{end}") for end in ("Detector", "Patient"))
    factors = numbers(header, "EstimatedRadiographicMagnificationFactor")
    factors += [far[0] / near[0]] if far and near and near[0] else []
    factor = next((factor for factor in factors if 1 <= factor < 5), 1)
    return (round(at_detector[0] / factor, 9), round(at_detector[1] / factor, 9)), factor > 1


def side(header: Dataset) -> str | None:
    """Which breast it is, "L" or "R"."""
    stated = (text(header, keyword)[:1] for keyword in ("ImageLaterality", "Laterality"))
    return next((letter for letter in stated if letter in ("L", "R")), None)


def view(header: Dataset) -> str | None:
    """The projection, such as "CC" or "MLO". CBIS-DDSM keeps it in PatientOrientation."""
    codes = [text(item, "CodeValue") for item in header.get("ViewCodeSequence") or []]
    stated = [text(header, keyword) for keyword in ("ViewPosition", "PatientOrientation")]
    return next(
        (name for name in [*map(_VIEW_OF_CODE.get, codes), *stated] if name in _VIEWS), None
    )


def is_raw(header: Dataset) -> bool:
    """Whether it holds the detector's signal, which is not meant to be looked at (C.8.11.1.1.1)."""
    intent = text(header, "PresentationIntentType") or uid.UID(text(header, "SOPClassUID")).name
    return intent.upper().endswith("PROCESSING")


def is_mammogram(header: Dataset) -> bool:
    """Whether it is a mammogram; with no modality, as after some anonymisers, it counts as one."""
    return (
        text(header, "Modality") in ("MG", "")
        or text(header, "BodyPartExamined") == "BREAST"
        or header.get("SOPClassUID") == _FOR_PRESENTATION
        or view(header) in ("CC", "MLO")
    )


def uses_window(header: Dataset, window: bool | None) -> bool:
    """Whether the picture is read through a window or VOI LUT, given the user's ``window``."""
    centre, width = numbers(header, "WindowCenter"), numbers(header, "WindowWidth")
    has_one = bool(header.get("VOILUTSequence") or (centre and width and width[0] > 0))
    return has_one and (is_mammogram(header) if window is None else window)


def _size(header: Dataset, keyword: str) -> tuple[float, float] | None:
    sizes = numbers(header, keyword)  # the distance between rows comes first
    return (sizes[-1], sizes[0]) if sizes and all(0 < size < np.inf for size in sizes) else None
