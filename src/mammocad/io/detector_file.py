"""A detector's file: named arrays in NumPy's ``.npz`` format. Reading one never runs code.

It is not a skops file like the other models, because importing skops and scikit-learn takes
several times as long as searching a film.
"""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mammocad.io.locations import bundled
from mammocad.io.output import whole_file

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 10**8
_STAGES = ("screen", "committee")
_PARTS = ("features", "mean", "scale", "hidden_weights", "hidden_biases", "weights", "bias")


class DetectorWeights(NamedTuple):
    """All that a trained detector needs to mark a film."""

    screen: dict[str, Any]
    committee: dict[str, Any]
    shortlist: int
    max_marks: int
    version: int  # 1 outlines every breast as if on film, and judges each mark by itself


def write_detector(weights: DetectorWeights, path: str | Path) -> None:
    """Write the file, whole or not at all."""
    arrays = {f"{s}.{part}": getattr(weights, s)[part] for s in _STAGES for part in _PARTS}
    arrays |= {"shortlist": weights.shortlist, "max_marks": weights.max_marks}
    with whole_file(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, format_version=weights.version, **arrays)


def read_detector(path: str | Path | None = None) -> DetectorWeights:
    """Read a file of ``write_detector``, by default the shipped one; refuse anything else."""
    path = bundled("data", "results", "detector.npz") if path is None else path
    with open(path, "rb") as file:
        try:
            if sum(item.file_size for item in zipfile.ZipFile(file).filelist) > MAX_UNPACKED_BYTES:
                raise ValueError("too large")
            file.seek(0)
            arrays = np.load(file, allow_pickle=False)
            if (version := int(arrays["format_version"])) <= FORMAT_VERSION:
                screen, committee = (_stage(arrays, name) for name in _STAGES)
                counts = int(arrays["shortlist"]), int(arrays["max_marks"])
                if min(*counts, version) < 1:
                    raise ValueError("a count is not positive")
                return DetectorWeights(screen, committee, *counts, version)
        except Exception as error:  # zipfile, zlib and NumPy share no error type
            raise ValueError(
                f"{path} is not a mammocad detector, or is damaged. "
                "Give the detector.npz that `mammocad train-detector` wrote."
            ) from error
    raise ValueError(
        f"{path} has detector format {version}, and this mammocad reads formats up to "
        f"{FORMAT_VERSION}. Upgrade mammocad."
    )


def _stage(arrays: Any, name: str) -> dict[str, Any]:
    features, *numbers = (arrays[f"{name}.{part}"] for part in _PARTS)
    n, units = len(features), len(numbers[-2])
    expected = [(n,), (n,), (n, units), (units,), (units,), ()]
    if [part.shape for part in numbers] != expected or not all(
        np.isfinite(p).all() for p in numbers
    ):
        raise ValueError("its arrays do not fit together")
    return dict(zip(_PARTS, [features.tolist(), *numbers], strict=True))
