"""From a DICOM's stored values to grey levels. Section numbers are those of the standard."""

import libjpeg
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import pixel_array
from pydicom.pixels.utils import get_j2k_parameters

from mammocad.arrays import Floats, Pixels
from mammocad.io.dicom_header import is_mammogram, is_raw, numbers, text, uses_window
from mammocad.io.levels import (
    Unsuitable,
    check_fills_word,
    check_range,
    check_size,
    look_up,
    one_channel,
    to_levels,
)


def check_picture(dataset: Dataset) -> None:
    """Refuse, before it is decoded, anything but one grey picture of a size that we take."""
    if not dataset.get("Rows") or not dataset.get("Columns"):
        raise Unsuitable("this DICOM file holds no image, or is truncated.")
    if (frames := max([1, *numbers(dataset, "NumberOfFrames")])) > 1:
        raise Unsuitable(
            f"it is a multi-frame DICOM of {frames:.0f} frames. Export a single frame."
        )
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        raise Unsuitable("it is a colour picture. Export it in grey.")
    if dataset.BitsStored > 16:
        raise Unsuitable(f"it has {dataset.BitsStored} bits a pixel. Export it with 8 to 16.")
    check_size(dataset.Columns, dataset.Rows)
    if "PixelData" not in dataset:
        raise EOFError("the pixels end early")


def stored_values(dataset: Dataset, halvings: int = 0) -> tuple[Pixels, int, int]:
    """The stored values, their depth in bits, and how often their resolution was halved.

    Only JPEG 2000 holds smaller copies.
    """
    syntax, depth = dataset.file_meta.TransferSyntaxUID, dataset.BitsStored
    own, stored = depth, None
    if syntax.is_compressed and syntax != uid.RLELossless:
        frame = next(generate_frames(dataset.PixelData, number_of_frames=1))
        is_wavelet = syntax in uid.JPEG2000TransferSyntaxes
        stream = get_j2k_parameters(frame) if is_wavelet else libjpeg.get_parameters(frame)
        own = stream.get("precision", depth)
        if halvings and stream.get("is_signed") == bool(dataset.PixelRepresentation):
            from mammocad.io.jpeg2000 import smaller_copy

            stored = smaller_copy(frame, halvings, (dataset.Rows, dataset.Columns), own)
    elif (shift := int(max([0, *numbers(dataset, "HighBit")])) + 1 - depth) > 0:
        # Old files may keep the values in the upper bits. In others only HighBit is wrong.
        words = pixel_array(dataset, correct_unused_bits=False)
        if words.max() >= 2**depth:
            return words >> shift, depth, 0
    if stored is None:
        stored, halvings = pixel_array(dataset), 0
    elif dataset.PixelRepresentation:
        stored = stored.astype(np.int32) - 2 ** (own - 1)
    # Part 5, 8.2: the stream's depth outranks the header's. But encoders often give it as that of
    # the 16-bit word. A smaller copy overshoots a little at edges.
    if own == 16 > depth and stored.max() < 2**depth * (1.5 if halvings else 1):
        own = depth
    return stored, min(own, 16), halvings


def grey_levels(
    dataset: Dataset, bits: int | None, window: bool | None, halvings: int, doubt: bool
) -> tuple[Pixels, int, set[str]]:
    """The picture, how often its resolution was halved, and the corrections that were made."""
    if is_raw(dataset):
        raise Unsuitable(
            'it is a raw image ("for processing"), whose values are not those of a mammogram as it '
            'is read. Use the "for presentation" image of the same exposure.'
        )
    stored, depth, halvings = stored_values(dataset, halvings)
    stored, wide = one_channel(stored), depth > 8
    corrections = {"depth"} if depth != dataset.BitsStored else set()
    first = -(2 ** (depth - 1)) if dataset.PixelRepresentation else 0
    own, padded = stored, _padding(dataset, first)
    if depth == 16 and padded.stop:  # often the word's largest value, which tells no depth
        is_padding = (stored >= padded.start + first) & (stored < padded.stop + first)
        own = np.where(is_padding, 0, stored)
    if bits and bits < depth == 16:
        top = 2**bits - 1
        if halvings and not 0 <= stored.min() <= stored.max() <= 1.5 * top:
            return grey_levels(dataset, bits, window, 0, doubt)
        check_range(own.clip(max=top) if halvings else own, top)
        first, depth = 0, bits
    windowed = uses_window(dataset, window)
    is_mapped = bits or windowed or dataset.get("ModalityLUTSequence")
    if doubt and depth == 16 and is_mammogram(dataset) and not is_mapped:
        check_fills_word(np.abs(own.astype(np.int32)) if first else own)
    table = _grey_table(dataset, depth, first, windowed, wide)
    if (padding := table[_padding(dataset, first)]).any():
        # In a smaller copy padding blends with the picture, and bright padding would leave a rim.
        if halvings and padding.max() > 0.05 * table.max():
            return grey_levels(dataset, bits, window, 0, doubt)
        padding[:] = 0
        corrections.add("padding")
    pixels = look_up(stored, table, first)
    return pixels if own is stored else pixels * ~is_padding, halvings, corrections


def _grey_table(header: Dataset, depth: int, first: int, window: bool, wide: bool) -> Pixels:
    """The grey level of each stored value from ``first`` on, by the steps of part 3, C.11."""
    values = np.arange(first, first + 2**depth, dtype=float)
    if header.get("ModalityLUTSequence"):
        values, top = _through(header.ModalityLUTSequence[0], values, first < 0)
        shares, wide = values / top, top > 255
    else:
        slope, intercept = numbers(header, "RescaleSlope"), numbers(header, "RescaleIntercept")
        if slope == [0]:
            raise Unsuitable("its RescaleSlope is 0, which leaves no picture.")
        values = values * (slope or [1])[0] + (intercept or [0])[0]
        shares = (values - values.min()) / np.ptp(values)
    if window and header.get("VOILUTSequence"):
        values, top = _through(header.VOILUTSequence[0], values, values.min() < 0)
        shares, wide = values / top, top > 255
    elif window:
        shares = _windowed(values, header)
    table = to_levels(shares, wide)
    # The two fields state the same inversion, so both together still mean one.
    shape = text(header, "PresentationLUTShape")
    is_inverted = header.PhotometricInterpretation == "MONOCHROME1" or shape == "INVERSE"
    return ~table if is_inverted else table


def _padding(header: Dataset, first: int) -> slice:
    """The entries of `_grey_table` for the values that are no part of the picture (C.7.5.1.1.2)."""
    ends = numbers(header, "PixelPaddingValue")
    ends += numbers(header, "PixelPaddingRangeLimit") if ends else []
    # A signed value is often stored as an unsigned one.
    places = [int(end - first - 2**16 * (first < 0 and end >= 2**15)) for end in ends]
    return slice(max(min(places), 0), max(max(places) + 1, 0)) if places else slice(0, 0)


def _through(lut: Dataset, values: Floats, signed: bool) -> tuple[Floats, int]:
    """The values after a look-up table, and the largest that it can give.

    pydicom's own wraps round where a table of 8-bit entries has more than 256.
    """
    count, start, bits = lut.LUTDescriptor
    entries = lut.LUTData
    if isinstance(entries, bytes):
        order = "<" if lut.original_encoding[1] is not False else ">"
        is_packed = len(entries) < 2 * (count or 2**16)
        entries = np.frombuffer(entries, "u1" if is_packed else f"{order}u2")
    start -= 2**16 * (signed and start >= 2**15)
    entries = np.ravel(entries)[: count or 2**16].astype(float)
    return entries.take(np.rint(values - start).astype(int), mode="clip"), 2**bits - 1


def _windowed(values: Floats, header: Dataset) -> Floats:
    """Shares of full brightness in the first window (C.11.2.1.2 and C.11.2.1.3)."""
    centre, width = numbers(header, "WindowCenter")[0], numbers(header, "WindowWidth")[0]
    function = text(header, "VOILUTFunction") or "LINEAR"
    if function == "SIGMOID":
        return (1 + np.tanh(2 * (values - centre) / width)) / 2
    if function == "LINEAR":
        centre, width = centre - 0.5, max(width - 1, 1e-9)
    elif function != "LINEAR_EXACT":
        raise Unsuitable("its VOILUTFunction is not a standard one. Give `window=False`.")
    return (values - centre) / width + 0.5
