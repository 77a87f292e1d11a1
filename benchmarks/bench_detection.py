"""The mass detector. No maintained library detects masses, so the peers cover single steps."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pydicom
from harness import Row
from skimage.feature import blob_dog
from threadpoolctl import threadpool_limits

from mammocad import MassDetector, detect, load_detector, read_image
from mammocad.datasets.mias import film_folder
from mammocad.evaluation.froc import detection_scores
from mammocad.imaging.candidates import RADII_MM, find_candidates
from mammocad.imaging.phantoms import breast_phantom
from mammocad.imaging.standard import PIXEL_MM, standard_film
from mammocad.io.results import load_result


@contextmanager
def one_core() -> Iterator[None]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yield
    cv2.setNumThreads(threads)


def alone(work: Callable, *arguments: object, **options: object) -> Callable[[], object]:
    return one_core()(partial(work, *arguments, **options))


def write_dicom(image: np.ndarray, path: Path) -> None:
    """The middle 137 x 205 mm of a film, as 4,000 x 6,000 pixels of 16 bits."""
    header = pydicom.Dataset()
    header.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    large = cv2.resize(image[:, 170:853].astype(np.uint16) * 257, (4000, 6000))
    header.set_pixel_data(large, "MONOCHROME2", 16)
    header.PixelSpacing = [0.0341, 0.0341]
    header.save_as(path, enforce_file_format=True)


def rows() -> Iterator[Row]:
    if shared := os.environ.get("MAMMOCAD_SHARED"):
        folder = film_folder(Path(shared, "data/mias/all-mias.tar.gz"))
        image, kind = read_image(folder / "mdb028.pgm"), "a real film"
    else:
        image, kind = breast_phantom().image, "a phantom"
    detector = load_detector()
    yield Row("Load the shipped detector", load_detector)
    yield Row(f"Detect, {kind}, one core", alone(detector.detect, image, 0.2), seconds=0.5)

    with tempfile.TemporaryDirectory() as scratch:
        dicom, output = Path(scratch, "film.dcm"), Path(scratch, "marks.csv")
        write_dicom(image, dicom)
        yield Row(
            f"Detect, 4,000 x 6,000 DICOM from {kind}, file to file, model loaded anew, one core",
            alone(detect, dicom, output=output, progress=False),
            seconds=2,
        )
        command = [Path(sys.executable).with_name("mammocad"), "detect", dicom, "-o", output]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        yield Row("The same as a command, with Python's start and imports", run, seconds=2)

    film = standard_film(image, 0.2)
    least, most = RADII_MM[[0, -1]] / PIXEL_MM / np.sqrt(2)
    yield Row(
        f"Candidates at seven sizes, {kind}",
        partial(find_candidates, film),
        "scikit-image blob_dog (another method)",
        partial(blob_dog, film.pixels, least, most, np.sqrt(2), threshold=0.02),
        speedup=2,
    )

    for count in (4, 40):
        phantoms = [breast_phantom(seed, size=512, masses=2) for seed in range(count)]
        images, masses = [p.image for p in phantoms], [p.masses for p in phantoms]
        fit = partial(MassDetector().fit, images, masses, 0.4)
        yield Row(f"MassDetector.fit, {count} phantoms", fit)

    marks = load_result("detection_marks").query("trained_on == 'CBIS-DDSM' != tested_on")
    films = load_result("detection_films").query("set == 'mini-MIAS'")
    for copies in (1, 10):
        tables = [
            pd.concat([table.assign(image=table.image + str(copy)) for copy in range(copies)])
            for table in (marks, films)
        ]
        work = f"FROC scores with 1,000 resamples, {len(tables[1]):,} films"
        yield Row(work, partial(detection_scores, *tables))
