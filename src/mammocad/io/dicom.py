"""DICOM: grey levels, pixel size and the patient's id. No other header field is passed on."""

from typing import Any, BinaryIO

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels import apply_modality_lut, apply_voi_lut, pixel_array

from mammocad.io.levels import Unsuitable, check_range, check_size, look_up, one_channel, to_levels


def read_stored(stream: BinaryIO) -> tuple[NDArray[Any], pydicom.Dataset]:
    """The stored values of a single-frame DICOM, and its header."""
    header = pydicom.dcmread(stream, stop_before_pixels=True)
    if not header.get("Rows") or not header.get("Columns"):
        raise Unsuitable("this DICOM file holds no image, or is truncated.")
    if (frames := int(header.get("NumberOfFrames") or 1)) > 1:
        raise Unsuitable(f"it is a multi-frame DICOM of {frames} frames. Export a single frame.")
    if header.PhotometricInterpretation == "PALETTE COLOR":
        raise Unsuitable("it is a colour picture. Export it in grey.")
    if header.BitsStored > 16:
        raise Unsuitable(f"it has {header.BitsStored} bits a pixel. Export it with 8 to 16.")
    check_size(header.Columns, header.Rows)
    stream.seek(0)
    syntax = header.file_meta.TransferSyntaxUID
    if not (syntax.is_compressed or syntax.is_deflated):
        return pixel_array(stream), header
    # Decoded straight from the stream, a cut-off JPEG would be completed without a word.
    whole = pydicom.dcmread(stream)
    if "PixelData" not in whole:
        raise EOFError("the pixels end early")
    return pixel_array(whole), header


def grey_levels(
    stored: NDArray[Any], header: pydicom.Dataset, bits: int | None, window: bool
) -> NDArray[Any]:
    """Apply the modality LUT, the window if asked for, and the inversion, as one look-up table."""
    stored, depth = one_channel(stored), header.BitsStored
    first = -(2 ** (depth - 1)) if header.PixelRepresentation else 0
    if bits and bits < depth == 16:
        check_range(stored, 2**bits - 1)
        first, depth = 0, bits

    values: NDArray[Any] = np.arange(first, first + 2**depth)
    wide = header.BitsStored > 8
    values = apply_modality_lut(values, header)
    low, high = values.min(), values.max()
    if header.get("ModalityLUTSequence"):
        low, high = 0, _lut_top(header.ModalityLUTSequence)
        wide = high > 255
    if window and header.get("VOILUTSequence"):
        values = apply_voi_lut(np.rint(values).astype(int), header)
        low, high = 0, _lut_top(header.VOILUTSequence)
        wide = high > 255
    elif window and header.get("WindowWidth"):
        low, high = np.sort(apply_voi_lut(np.array([-1e30, 1e30]), header))
        values = apply_voi_lut(values, header)
    if low == high:
        raise Unsuitable("its RescaleSlope is 0, which leaves no picture.")

    table = to_levels((values.astype(float) - low) / (high - low), wide)
    # The two attributes state the same inversion, so both together still mean one.
    if (
        header.PhotometricInterpretation == "MONOCHROME1"
        or header.get("PresentationLUTShape") == "INVERSE"
    ):
        table = ~table
    return look_up(stored, table, first)


def pixel_spacing(header: pydicom.Dataset) -> tuple[float, float] | None:
    """Millimetres a pixel along x and y. DICOM lists the distance between rows first."""
    for keyword in ("PixelSpacing", "ImagerPixelSpacing"):
        sizes = np.array(header.get(keyword) or [], dtype=float, ndmin=1)
        if sizes.size and (sizes > 0).all():
            return float(sizes[-1]), float(sizes[0])
    return None


def _lut_top(sequence: pydicom.Sequence) -> int:
    return int(2 ** sequence[0].LUTDescriptor[2] - 1)
