"""Reading PGM, PNG, TIFF, JPEG and DICOM files as grey levels."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from mammocad.arrays import Pixels
from mammocad.io import levels, pictures
from mammocad.io.masks import inside

MAX_BYTES = 400_000_000
_SUFFIXES = {".pgm", ".pnm", ".ppm", ".png", ".tif", ".tiff", ".jpg", ".jpeg", ".dcm", ".dicom"}
# A DICOM with no preamble starts with a field of group 2 or 8, and that field's type or length.
_BARE_DICOM = re.compile(rb"DICM|[\2\x08]\0[\0-\x20]\0(UL|OB|UI|CS|DA|[\4-\x40]\0\0\0)")


Spacing = tuple[float, float]


class Header(NamedTuple):
    """What a DICOM file says of its picture. No other field of it is ever passed on."""

    shape: tuple[int, int] | None = None
    spacing: Spacing | None = None  # (x, y) in mm, in the breast
    patient_id: str | None = None
    side: str | None = None
    view: str | None = None
    # "window" if it is read through one by default, "optional" if only on request, "film" for a
    # digitised film, which needs none, else "plain"; None if the file cannot be read.
    window: str | None = None


class LoadedImage(NamedTuple):
    """Grey levels, which cover the file's picture from edge to edge but may be fewer."""

    pixels: Pixels
    spacing: Spacing | None  # of the file's own pixels, by its header
    shape: tuple[int, ...]  # of the file's own pixels
    applied: frozenset[str] = frozenset()  # of "depth", "magnification" and "padding"

    @property
    def scale(self) -> tuple[float, float]:
        """How many of the file's pixels one of ``pixels`` spans, along x and y."""
        return self.shape[1] / self.pixels.shape[1], self.shape[0] / self.pixels.shape[0]

    def to_file(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Where points of ``pixels`` lie in the file's pixels."""
        across, down = self.scale
        return x * across + (across - 1) / 2, y * down + (down - 1) / 2

    def from_file(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Where points of the file lie in ``pixels``."""
        across, down = self.scale
        return (x - (across - 1) / 2) / across, (y - (down - 1) / 2) / down


def read_image(path: str | Path, bits: int | None = None, window: bool | None = None) -> Pixels:
    """Read a PGM, PNG, TIFF, JPEG or DICOM file as a 2-D array, dense tissue bright.

    Parameters
    ----------
    path : path
        The format is told by content, not by name.
    bits : int, optional
        The true depth of data in a 16-bit file. Files that declare a smaller depth keep theirs.
    window : bool, optional
        Whether to apply a DICOM's display window or VOI LUT. By default it applies to mammograms,
        which then look as they do in a viewer. A modality LUT always applies.

    Returns
    -------
    ndarray
        uint8, or uint16 stretched from the declared depth to the full range. The picture's own
        minimum and maximum play no part. A DICOM's padding is black.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.fromarray(np.array([[0, 4095]], np.uint16)).save(f"{folder}/film.png")
    ...     read_image(f"{folder}/film.png", bits=12)
    array([[    0, 65535]], dtype=uint16)
    """
    return load_image(path, bits, window, doubt=False).pixels


def load_image(
    path: str | Path,
    bits: int | None = None,
    window: bool | None = None,
    *,
    content: bytes | None = None,
    spacing: Spacing | None = None,
    coarsest_mm: float | None = None,
    longest: int | None = None,
    doubt: bool = True,
) -> LoadedImage:
    """As `read_image`, with a DICOM's pixel size, and no more of a JPEG 2000 than is needed.

    Parameters
    ----------
    content : bytes, optional
        The file's bytes, on a machine that does not have the file.
    spacing : (float, float), optional
        The size of the file's pixels in mm, if not the header's.
    coarsest_mm, longest : optional
        The largest pixels that will do, or the number needed along the picture's longer side.
    doubt : bool
        Refuse a mammogram with no window whose values fill few of the 16 bits that it declares.
    """
    check_bits(bits)
    with _opened(path, content) as stream:
        if not _is_dicom(stream):
            pixels = pictures.grey_levels(*pictures.stored_values(stream), bits)
            return LoadedImage(pixels, None, pixels.shape)
        from mammocad.io import dicom, dicom_header

        dicom.check_picture(dataset := dicom_header.read_dataset(stream))
        shape = dataset.Rows, dataset.Columns
        stated, magnified = dicom_header.pixel_spacing(dataset)
        size, spare = spacing or stated, 1.0
        if longest:
            spare = max(shape) / longest * (min(size) / max(size) if size else 1)
        elif coarsest_mm and size:
            spare = 1.001 * coarsest_mm / max(size)
        halvings = int(np.log2(max(spare, 1)))
        pixels, halvings, applied = dicom.grey_levels(dataset, bits, window, halvings, doubt)
        applied |= {"magnification"} if magnified and size == stated else set()
        if halvings:
            from mammocad.io.jpeg2000 import as_averaged

            wanted = tuple(round(side / spare) for side in shape) if longest else pixels.shape
            pixels = as_averaged(pixels, halvings, shape, wanted, dataset.PixelData)
        return LoadedImage(pixels, stated, shape, frozenset(applied))


def read_header(path: str | Path) -> Header:
    """A DICOM's header, without decoding. A damaged file has none, and fails when it is read."""
    with suppress(OSError, ValueError), _opened(path, None) as stream:
        if not _is_dicom(stream):
            return Header(window="plain")
        from mammocad.io import dicom_header as fields

        header = fields.read_dataset(stream, pixels=False)
        kinds = {
            None: fields.is_raw(header),
            "window": fields.uses_window(header, None),
            "optional": fields.uses_window(header, True),
            "film": bool(header.get("ConversionType")),
            "plain": True,
        }
        return Header(
            (header.Rows, header.Columns),
            fields.pixel_spacing(header)[0],
            str(header.get("PatientID") or "").strip() or None,
            fields.side(header),
            fields.view(header),
            next(kind for kind, fits in kinds.items() if fits),
        )
    return Header()


def settle_window(headers: Mapping[str, Header], window: bool | None, notes: list[str]) -> bool:
    """The ``window`` that puts all these images, which are given by name, on one grey scale."""
    example = {header.window: image for image, header in reversed(list(headers.items()))}
    through = example.get("window") or (window and example.get("optional"))
    if window is False or not through:
        return bool(window)
    others = ("plain", "film") if window else ("plain", "optional")
    if without := next(filter(None, map(example.get, others)), None):
        notes.append(
            f"No display window was used, to keep one grey scale: {through} has one that applies, "
            f"but {without} does not. To use the windows, leave out the images that have none."
        )
    return not without


def read_mask(path: str | Path, content: bytes | None = None) -> NDArray[np.bool_]:
    """Read a mask: true on its shape, and false on its dark or transparent background."""
    with _opened(path, content) as stream:
        if not _is_dicom(stream):
            return inside(pictures.stored_values(stream)[0])
        from mammocad.io import dicom, dicom_header

        dicom.check_picture(dataset := dicom_header.read_dataset(stream))
        return inside(dicom.stored_values(dataset)[0])


def image_bytes(path: str | Path) -> bytes:
    """The undecoded content of an image file."""
    with _opened(path, None) as stream:
        return stream.read()


def is_image(path: Path) -> bool:
    """Whether a file is named as an image, or is a DICOM under any name."""
    if path.suffix.lower() in _SUFFIXES:
        return True
    if not path.is_file() or path.name.upper() == "DICOMDIR":
        return False
    with path.open("rb") as stream:
        return _is_dicom(stream)


def check_bits(bits: int | None) -> None:
    """Refuse a depth that no supported file has."""
    if bits is not None and bits not in range(8, 17):
        raise ValueError(f"`bits=` must be from 8 to 16, not {bits}.")


@contextmanager
def _opened(path: str | Path, content: bytes | None) -> Iterator[BinaryIO]:
    """Open an image, and name the file in whatever goes wrong while it is read."""
    if content is None and not Path(path).is_file():
        raise FileNotFoundError(f"{path}: there is no such file.")
    if content is None and Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{path}: the file is past the limit of {MAX_BYTES // 10**6} MB.")
    with open(path, "rb") if content is None else io.BytesIO(content) as stream:
        try:
            # pydicom's warnings quote header fields, which may be a patient's details.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="pydicom|PIL")
                yield stream
        except UnidentifiedImageError:
            raise ValueError(
                f"{path}: it is not a PGM, PNG, TIFF, JPEG or DICOM image, or it is truncated."
            ) from None
        except Image.DecompressionBombError:
            raise ValueError(
                f"{path}: it is past the limit of {levels.MAX_PIXELS:,} pixels. Crop or reduce it."
            ) from None
        except levels.Unsuitable as error:
            raise ValueError(f"{path}: {error}") from None
        except Exception as error:  # each decoder has its own kinds
            cause = " ".join(str(error).split())
            raise ValueError(f"{path}: the file is truncated or damaged ({cause}).") from error


def _is_dicom(stream: BinaryIO) -> bool:
    start = stream.read(132)
    stream.seek(0)
    return start[128:] == b"DICM" or _BARE_DICOM.match(start) is not None
