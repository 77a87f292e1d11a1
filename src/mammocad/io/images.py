"""Reading PGM, PNG, TIFF, JPEG and DICOM files as grey levels."""

import hashlib
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from mammocad.io import levels

MAX_BYTES = 400_000_000
_FORMATS = ("PPM", "PNG", "JPEG", "TIFF")
_SUFFIXES = {".pgm", ".pnm", ".ppm", ".png", ".tif", ".tiff", ".jpg", ".jpeg", ".dcm", ".dicom"}
_BITS_PER_SAMPLE, _PHOTOMETRIC, _SUBFILE_TYPE = 258, 262, 254  # TIFF tags


class LoadedImage(NamedTuple):
    """Grey levels, with the pixel size (x, y) in mm and a patient pseudonym if the file has any."""

    pixels: NDArray[Any]
    spacing: tuple[float, float] | None = None
    patient: str | None = None


def read_image(path: str | Path, bits: int | None = None, window: bool = False) -> NDArray[Any]:
    """Read a PGM, PNG, TIFF, JPEG or DICOM file as a 2-D array, dense tissue bright.

    Parameters
    ----------
    path : path
        The format is told by content, not by name.
    bits : int, optional
        The true depth of data in a 16-bit file. Files that declare a smaller depth keep theirs.
    window : bool
        Apply a DICOM's display window or VOI LUT. Its modality LUT always applies.

    Returns
    -------
    ndarray
        uint8, or uint16 stretched from the declared depth to the full range. The picture's own
        minimum and maximum play no part.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.fromarray(np.array([[0, 4095]], np.uint16)).save(f"{folder}/film.png")
    ...     read_image(f"{folder}/film.png", bits=12)
    array([[    0, 65535]], dtype=uint16)
    """
    return load_image(path, bits, window, identify=False).pixels


def load_image(
    path: str | Path,
    bits: int | None = None,
    window: bool = False,
    *,
    identify: bool = True,
    patient_pattern: str | None = None,
    content: bytes | None = None,
) -> LoadedImage:
    """As `read_image`, with a DICOM's pixel size and, if ``identify``, a pseudonym of its patient.

    ``patient_pattern`` picks the part of PatientID that names the patient. ``content`` stands for
    the file's bytes on a machine that does not have the file.
    """
    check_bits(bits)
    with _opened(path, content) as stream:
        if not _is_dicom(stream):
            return LoadedImage(_stretch(*_read_picture(stream), bits))
        from mammocad.io import dicom

        stored, header = dicom.read_stored(stream)
        patient = patient_in(str(header.get("PatientID") or "").strip(), patient_pattern)
        return LoadedImage(
            dicom.grey_levels(stored, header, bits, window),
            dicom.pixel_spacing(header),
            pseudonym(patient) if patient and identify else None,
        )


def read_mask(path: str | Path, content: bytes | None = None) -> NDArray[np.bool_]:
    """Read a mask: true wherever the stored value, or any colour channel, is not zero."""
    with _opened(path, content) as stream:
        if _is_dicom(stream):
            from mammocad.io import dicom

            stored = dicom.read_stored(stream)[0]
        else:
            stored = _read_picture(stream)[0]
    return stored != 0 if stored.ndim == 2 else np.asarray(stored[..., :3].any(axis=2))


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


def patient_in(text: str, pattern: str | None) -> str | None:
    """The pattern's first group in the text, or its whole match; with no pattern, the text."""
    if pattern is None:
        return text or None
    match = re.search(pattern, text)
    return match[1 if match.re.groups else 0] or None if match else None


@lru_cache(maxsize=1024)
def pseudonym(patient_id: str) -> str:
    """A name that is the same on every machine. The hash is a slow one, to hinder guessing."""
    digest = hashlib.scrypt(patient_id.encode(), salt=b"mammocad", n=2**11, r=8, p=1, dklen=6)
    return f"patient-{digest.hex()}"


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
    return start[128:] == b"DICM"


def _read_picture(stream: BinaryIO) -> tuple[NDArray[Any], int]:
    """The stored values, and the largest value that the file declares possible."""
    picture: Any = Image.open(stream, formats=_FORMATS)
    levels.check_size(*picture.size)
    if (pages := _count_pages(picture)) > 1:
        raise levels.Unsuitable(f"it has {pages} frames. Export a single frame.")
    tile = picture.tile[0]
    if picture.format == "PPM" and picture.mode in ("L", "I") and tile.codec_name != "ppm_plain":
        # Pillow rescales an unusual maximum, such as 4095, pixel by pixel in Python.
        top = tile.args[1] if tile.codec_name == "ppm" else 255 if picture.mode == "L" else 65535
        stored = np.empty(picture.size[::-1], np.uint8 if top < 256 else ">u2")
        stream.seek(tile.offset)
        if stream.readinto(stored) < stored.nbytes:  # type: ignore[attr-defined]
            raise EOFError("the pixels end early")
        return stored.astype(stored.dtype.newbyteorder("="), copy=False), top

    tags = getattr(picture, "tag_v2", {})
    ImageOps.exif_transpose(picture, in_place=True)  # also decodes, and so finds truncation
    if picture.mode in ("RGB", "RGBA") and re.search(";16|65535", str(tile.args)):
        import cv2  # Pillow keeps only 8 bits of each colour channel

        stream.seek(0)
        deep: Any = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        return deep, 65535
    if picture.mode not in ("L", "RGB", "RGBA", "F") and not picture.mode.startswith("I"):
        picture = picture.convert("RGB")
    stored = np.array(picture)
    if stored.dtype == np.uint8:
        return stored, 255
    top = 4095 if tags.get(_BITS_PER_SAMPLE) == (12,) else 65535
    if tags.get(_PHOTOMETRIC) == 0:  # white is zero, which Pillow undoes only up to 8 bits
        stored = top - stored
    return stored, top


def _count_pages(picture: Any) -> int:
    if picture.format != "TIFF" or picture.n_frames == 1:
        return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
    picture.seek(1)
    is_thumbnail = picture.tag_v2.get(_SUBFILE_TYPE, 0) & 1
    picture.seek(0)
    return 1 if is_thumbnail else int(picture.n_frames)


def _stretch(stored: NDArray[Any], top: int, bits: int | None) -> NDArray[Any]:
    stored = levels.one_channel(stored)
    if stored.dtype.kind == "f":
        if not 0 <= stored.min() <= stored.max() <= 1:
            raise levels.Unsuitable("its floating-point values are not all in 0 to 1. Scale them.")
        return levels.to_levels(stored, wide=True)
    if top == 255:
        return stored
    undeclared = top == 65535 and bits is None
    if top == 65535 and bits:
        top = 2**bits - 1
    if top < 65535 or stored.dtype != np.uint16:
        levels.check_range(stored, top)
        stored = stored.astype(np.uint16, copy=False)
    if undeclared and (high := stored.max()) < 2**14 and levels.narrowest(stored) is stored:
        likely = next(depth for depth in (8, 10, 12, 14) if high < 2**depth)
        raise levels.Unsuitable(
            f"it is a 16-bit file whose values end at {high}, and it declares no depth. Give the "
            f"true one, such as `bits={likely}`, or 16 if it is dark."
        )
    return levels.look_up(stored, levels.to_levels(np.arange(top + 1) / top, wide=top > 255))
