"""The mass detector. No maintained library detects masses, so the peers cover single steps."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from harness import BEFORE, Row, command
from skimage.feature import blob_dog
from threadpoolctl import threadpool_limits

from mammocad import MassDetector, load_detector, mass_outline, read_image
from mammocad.datasets.films import Film
from mammocad.datasets.mias import film_folder
from mammocad.imaging.candidates import RADII_MM, find_candidates
from mammocad.imaging.phantoms import breast_phantom
from mammocad.imaging.standard import PIXEL_MM, standard_film
from mammocad.models.detector.findings import film_findings


@contextmanager
def one_core() -> Iterator[None]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yield
    cv2.setNumThreads(threads)


def alone(work: Callable, *arguments: object) -> Callable[[], object]:
    return one_core()(partial(work, *arguments))


def rows() -> Iterator[Row]:
    if shared := os.environ.get("MAMMOCAD_SHARED"):
        mias = Path(shared, "data/mias/all-mias.tar.gz").resolve()
        image, kind = read_image(film_folder(mias) / "mdb028.pgm"), "a real film"
    else:
        image, kind = breast_phantom().image, "a phantom"
    yield Row(f"Find masses on {kind}, one core", alone(load_detector().detect, image, 0.2))
    film = Film("", "", [], (0.2, 0.2))
    yield Row(f"The findings set on {kind}, one core", alone(film_findings, film, image))
    yield Row("A mass's outline as a mask", partial(mass_outline, image, 338, 709, 10, 0.2))

    standard = standard_film(image, 0.2)
    least, most = RADII_MM[[0, -1]] / PIXEL_MM / np.sqrt(2)
    yield Row(
        f"Candidates at seven sizes, {kind}",
        partial(find_candidates, standard),
        "scikit-image blob_dog (another method)",
        partial(blob_dog, standard.pixels, least, most, np.sqrt(2), threshold=0.02),
    )

    for count in (4, 40):
        phantoms = [breast_phantom(seed, size=512, masses=2) for seed in range(count)]
        images, masses = [p.image for p in phantoms], [p.masses for p in phantoms]
        fit = partial(MassDetector().fit, images, masses, 0.4)
        yield Row(f"MassDetector.fit, {count} phantoms", fit)

    if shared and BEFORE:
        # Unpacked films, so that neither side's time is that of gzip.
        folder, cbis = film_folder(mias), Path(shared, "data/cbis/masses.csv").resolve()
        one_film = "detect", folder / "mdb028.pgm", "--spacing", 0.2, "-o", "marks.csv"
        for work, words in {
            "`detect` on the 322 mini-MIAS films": ("detect", folder, "-o", "marks.csv"),
            "`train-detector` on CBIS-DDSM, 4 folds": ("train-detector", cbis, "-o", "detector"),
        }.items():
            yield Row(
                work,
                command(*words),
                "version 0.1.0",
                command(*words, before=True),
                once=True,
                warm_up=lambda: [command(*one_film, before=side)() for side in (False, True)],
            )
