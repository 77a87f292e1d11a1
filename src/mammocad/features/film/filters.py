"""The wavelet and Gabor families of the film features."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

WAVELET_LEVELS = (1, 2, 3, 4)
WAVELENGTHS = (4, 8, 16, 32)
ANGLES = (0, 45, 90, 135)
ENVELOPE = 0.5622  # the Gaussian's sigma in wavelengths: a bandwidth of one octave
TREND_WINDOW = 63

WAVELET_FEATURES = tuple(
    f"wavelet_{level}_{name}"
    for level in WAVELET_LEVELS
    for name in ("growth", "horizontal", "diagonal", "sparsity")
)
GABOR_FEATURES = tuple(
    f"gabor_{wavelength}_{name}" for wavelength in WAVELENGTHS for name in (*ANGLES, "variation")
)

Mask = NDArray[np.bool_]


def wavelet(image: NDArray[np.uint8], mask: Mask) -> list[float]:
    """Four statistics of each level's Haar details, from the blocks wholly inside ``mask``."""
    levels = list(haar_details(image, mask, len(WAVELET_LEVELS) + 1))
    energies = [np.einsum("ij,ij->i", bands, bands) / max(bands.size, 1) for bands in levels]
    values: list[float] = []
    for bands, energy, coarser in zip(levels, energies, energies[1:], strict=False):
        total = energy.sum()
        if not total:
            values += [0, 1 / 3, 1 / 3, 0]
            continue
        # A level's own energy would repeat Haralick's contrast; the ratio of two does not.
        growth = np.log2(coarser.sum() / total) if coarser.any() else 0
        horizontal, _, diagonal = energy / total
        values += [growth, horizontal, diagonal, 1 - np.abs(bands).mean() / np.sqrt(total)]
    return values


def haar_details(image: NDArray[np.uint8], mask: Mask, levels: int) -> Iterator[NDArray]:
    """Each level's horizontal, vertical and diagonal details, 3 x blocks inside ``mask``.

    Whole numbers make this exact, and several times faster than PyWavelets.
    """
    sums = image.astype(np.int32)
    for level in range(1, levels + 1):
        upper, lower = _pairs(sums)
        left, right = _pairs((upper + lower).T)
        left_step, right_step = _pairs((upper - lower).T)
        sums = (left + right).T
        mask = np.logical_and(*_pairs(np.logical_and(*_pairs(mask)).T)).T
        details = left_step + right_step, left - right, left_step - right_step
        yield np.array([band.T[mask] for band in details]) / 2**level


def _pairs(lines: NDArray) -> tuple[NDArray, NDArray]:
    """The first and the second of each pair of rows; an odd last row is left out."""
    return lines[: len(lines) - 1 : 2], lines[1::2]


def gabor(image: NDArray[np.uint8], breast: Mask, inside: Mask) -> list[float]:
    """For each wavelength, the mean response at four angles, and how their sum varies."""
    spectrum = fft.fft2(_detail(image, breast))
    values: list[float] = []
    for wavelength in WAVELENGTHS:
        counted = inside[:: wavelength // 2, :: wavelength // 2]
        rows, columns = counted.shape
        responses = np.array(
            [
                gabor_response(spectrum, wavelength, angle)[:rows, :columns][counted]
                for angle in ANGLES
            ],
            float,
        )
        total = responses.sum(axis=0)
        if not total.any():
            values += [0] * (len(ANGLES) + 1)
            continue
        values += [*responses.mean(axis=1), total.std() / total.mean()]
    return values


def gabor_response(spectrum: NDArray, wavelength: int, angle: float) -> NDArray[np.float32]:
    """The magnitude of a Gabor filter's response, at every ``wavelength / 2`` pixels.

    The filter is a Gaussian bump in the spectrum, so only the window around the bump is
    transformed back. Moving that window to the origin changes the phase, not the magnitude.
    ``angle`` is the direction in which the wave travels, anticlockwise from the right, and the
    sides of ``spectrum`` are multiples of ``wavelength``.
    """
    step = wavelength // 2
    direction = (-np.sin(np.radians(angle)), np.cos(np.radians(angle)))
    window = spectrum
    for axis, (side, part) in enumerate(zip(spectrum.shape, direction, strict=True)):
        centre = part / wavelength
        bins = round(centre * side) + np.arange(side // step) - side // wavelength
        bump = np.exp(-2 * (np.pi * ENVELOPE * wavelength * (bins / side - centre)) ** 2) / step
        window = window.take(bins, axis, mode="wrap")
        window *= np.expand_dims(bump, 1 - axis).astype(np.float32)
    return np.abs(fft.ifft2(window, overwrite_x=True))


def _detail(image: NDArray[np.uint8], mask: Mask) -> NDArray[np.float32]:
    """The image less the local mean of the breast: 0 outside, with hardly a step at the outline."""
    total, count = (
        cv2.boxFilter(
            part, cv2.CV_32F, (TREND_WINDOW,) * 2, normalize=False, borderType=cv2.BORDER_CONSTANT
        )
        for part in (image * mask, mask.view(np.uint8))
    )
    # The added zeros keep the far side from wrapping round, and make each side divide evenly.
    longest = WAVELENGTHS[-1]
    sides = [longest * fft.next_fast_len(-(-side // longest) + 1) for side in image.shape]
    padded = np.zeros(sides, np.float32)
    detail = padded[: image.shape[0], : image.shape[1]]
    np.divide(total, count, out=detail, where=mask)
    np.subtract(image, detail, out=detail, where=mask)
    return padded
