"""From a PGM, PNG, TIFF or JPEG file to grey levels."""

import re
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageOps

from mammocad.arrays import Pixels
from mammocad.io import levels

_FORMATS = ("PPM", "PNG", "JPEG", "TIFF")
# The numbers of TIFF's tags.
_SUBFILE_TYPE, _BITS_PER_SAMPLE, _PHOTOMETRIC, _ORIENTATION, _PLANAR = 254, 258, 262, 274, 284


def stored_values(stream: BinaryIO) -> tuple[Pixels, int]:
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
    if tags.get(_PLANAR) == 2 and tags.get(_BITS_PER_SAMPLE, (1,))[0] == 16:
        import tifffile  # Pillow and OpenCV both make noise of deep channels that lie apart

        if tags.get(_ORIENTATION, 1) != 1 or tags.get(_PHOTOMETRIC) == 0:
            raise levels.Unsuitable("it is a planar TIFF that is turned or inverted. Save it anew.")
        stream.seek(0)
        planes = tifffile.imread(stream, key=0)
        return np.moveaxis(planes, 0, -1) if planes.ndim == 3 else planes, 65535
    ImageOps.exif_transpose(picture, in_place=True)  # also decodes, and so finds truncation
    if picture.mode in ("RGB", "RGBA") and re.search(";16|65535", str(tile.args)):
        import cv2  # Pillow keeps only 8 bits of each colour channel

        stream.seek(0)
        deep: Any = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        return deep, 65535
    if picture.mode not in ("L", "RGB", "RGBA", "F") and not picture.mode.startswith("I"):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    stored = np.array(picture)
    if stored.dtype == np.uint8:
        return stored, 255
    top = 4095 if tags.get(_BITS_PER_SAMPLE) == (12,) else 65535
    if tags.get(_PHOTOMETRIC) == 0:  # white is zero, which Pillow undoes only up to 8 bits
        stored = top - stored
    return stored, top


def grey_levels(stored: Pixels, top: int, bits: int | None) -> Pixels:
    """Stored values, stretched from ``top``, or from the depth ``bits``, to the full range."""
    stored = levels.one_channel(stored)
    if stored.dtype.kind == "f":
        if not 0 <= stored.min() <= stored.max() <= 1:
            raise levels.Unsuitable("its floating-point values are not all in 0 to 1. Scale them.")
        return levels.to_levels(stored, wide=True)
    if top == 255:
        return stored
    is_undeclared = top == 65535 and bits is None
    if top == 65535 and bits:
        top = 2**bits - 1
    if top < 65535 or stored.dtype != np.uint16:
        levels.check_range(stored, top)
        stored = stored.astype(np.uint16, copy=False)
    if is_undeclared:
        levels.check_fills_word(stored)
    return levels.look_up(stored, levels.to_levels(np.arange(top + 1) / top, wide=top > 255))


def _count_pages(picture: Any) -> int:
    if picture.format != "TIFF" or picture.n_frames == 1:
        return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
    picture.seek(1)
    is_thumbnail = picture.tag_v2.get(_SUBFILE_TYPE, 0) & 1
    picture.seek(0)
    return 1 if is_thumbnail else int(picture.n_frames)
