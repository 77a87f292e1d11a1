"""Reading images and tables, and measuring batches of ROIs. Images are phantoms, unless named."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest import mock

import cv2
import mahotas
import numpy as np
import pandas as pd
import pydicom
from harness import Row, command
from pydicom.pixels import apply_modality_lut

from mammocad import extract_features, read_image, read_manifest, read_table
from mammocad.imaging.phantoms import breast_phantom
from mammocad.io.output import write_table
from mammocad.io.tables import feature_columns


def rows():
    with tempfile.TemporaryDirectory() as folder:
        yield from image_rows(Path(folder))
        if shared := os.environ.get("MAMMOCAD_SHARED"):
            yield from archive_rows(Path(folder), Path(shared, "data/whole_dicom/rsna_j2k.dcm"))
        yield from table_rows(Path(folder))
        yield from batch_rows(Path(folder))


def image_rows(folder):
    film = breast_phantom(0).image
    noise = np.random.default_rng(0).integers(0, 16, (6000, 4000), dtype=np.uint16)
    large = cv2.resize(film, (4000, 6000)) * np.uint16(16) + noise
    for name, pixels, work in [
        ("a.pgm", film, "1,024 x 1,024 PGM"),
        ("a.jpg", film, "1,024 x 1,024 JPEG"),
        ("a.png", large * np.uint16(16), "4,000 x 6,000 16-bit PNG"),
    ]:
        cv2.imwrite(path := str(folder / name), pixels)
        peer = partial(cv2.imread, path, cv2.IMREAD_UNCHANGED)
        ours = partial(read_image, path)
        yield Row(f"read_image, {work} (phantom)", ours, "OpenCV", peer, np.array_equal)

    header = pydicom.Dataset()
    header.SOPClassUID = pydicom.uid.DigitalMammographyXRayImageStorageForPresentation
    header.set_pixel_data(large, "MONOCHROME1", 12)
    header.save_as(folder / "a.dcm", enforce_file_format=True)

    def with_pydicom():
        data = pydicom.dcmread(folder / "a.dcm")
        values = 4095 - apply_modality_lut(data.pixel_array, data)
        return np.rint(values * (65535 / 4095)).astype(np.uint16)

    work = "read_image, 4,000 x 6,000 12-bit MONOCHROME1 DICOM (phantom)"
    ours = partial(read_image, folder / "a.dcm")
    yield Row(work, ours, "pydicom and NumPy", with_pydicom, np.array_equal)


def archive_rows(folder, original, count=100):
    """Whole commands on copies of a real screening file, which differ so that none is cached."""
    dataset = pydicom.dcmread(original)
    names = [f"screening{number}.dcm" for number in range(count)]
    for number, name in enumerate(names):
        dataset.PatientID = str(number)
        dataset.save_as(folder / name)
    write_table(pd.DataFrame({"image": names}), films := folder / "films.csv")
    spot = {"x": 4704, "y": 1989, "radius": 140}
    write_table(pd.DataFrame({"image": names, **spot}), spots := folder / "spots.csv")

    def for_each_file(*words):
        start = time.perf_counter()
        command(*words, "--spacing", 0.05, "-o", "out.csv")()
        return (time.perf_counter() - start) / count

    sets = {"film": films, "density": films, "findings": films, "mass": spots}
    works = {"detect": films} | {f"features --set {name}": table for name, table in sets.items()}
    for work, table in works.items():
        yield Row(
            f"{work} on {count} JPEG 2000 mammograms of 26 million pixels, for each file",
            partial(for_each_file, *work.split(), table),
            "pydicom's pixel_array alone",
            lambda: pydicom.dcmread(original).pixel_array,
            own_clock=True,
            once=True,
        )


def random_table(n_rows, n_columns):
    values = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return pd.DataFrame(values).add_prefix("f").assign(label="benign")


def same_numbers(ours, peer):
    return np.allclose(ours.iloc[:, :-1], peer.iloc[:, :-1], rtol=1e-12)


def table_rows(folder):
    path = folder / "table.csv"
    for shape in [(322, 88), (10_000, 100), (100, 5_000)]:
        table = random_table(*shape)
        write_table(table, path)
        size = "{:,} x {:,}".format(*shape)
        peer = partial(pd.read_csv, path)
        ours = partial(read_table, path)
        yield Row(f"read_table, {size} CSV", ours, "pandas", peer, same_numbers)
        yield Row(
            f"write_table, {size}",
            partial(write_table, table, path),
            "pandas",
            partial(table.to_csv, folder / "peer.csv", index=False),
            lambda *_: read_table(path).equals(read_table(folder / "peer.csv")),
        )
    random_table(322, 88).to_excel(path := folder / "table.xlsx", index=False)
    ours, peer = partial(read_table, path), partial(pd.read_excel, path, engine="calamine")
    yield Row("read_table, 322 x 88 xlsx", ours, "pandas with calamine", peer, same_numbers)


def write_rois(folder, count):
    """A manifest of ten ROIs of 65 x 65 pixels in each of many different files."""
    film = breast_phantom(0, size=512).image
    names = [f"film{number}.pgm" for number in range(count // 10)]
    for number, name in enumerate(names):
        film[0, :2] = divmod(number, 256)
        cv2.imwrite(str(folder / name), film)
    x, y = np.random.default_rng(0).integers((40, 150), (200, 350), (count, 2)).T
    rois = pd.DataFrame({"image": np.repeat(names, 10), "x": x, "y": y, "radius": 32})
    write_table(rois, folder / f"rois{count}.csv")
    return folder / f"rois{count}.csv"


def extract(manifest, cache=None):
    with (
        tempfile.TemporaryDirectory() as empty,
        mock.patch.dict(os.environ, MAMMOCAD_CACHE=str(cache or empty)),
    ):
        table = extract_features(manifest, progress=False)
    return table[feature_columns(table)].to_numpy()


def with_mahotas(manifest):
    values = []
    for name, rois in pd.read_csv(manifest).groupby("image", sort=False):
        film = cv2.imread(str(manifest.parent / name), cv2.IMREAD_UNCHANGED)
        for _, x, y, radius in rois.to_numpy():
            roi = film[y - radius : y + radius + 1, x - radius : x + radius + 1]
            values.append(
                mahotas.features.haralick(
                    roi, return_mean=True, compute_14th_feature=True, use_x_minus_y_variance=True
                )
            )
    return np.array(values)


def batch_rows(folder):
    small = write_rois(folder, 100)
    yield Row(
        "extract_features, 14 Haralick features of 100 ROIs (phantom)",
        partial(extract, small),
        "OpenCV and mahotas",
        partial(with_mahotas, small),
        lambda ours, peer: np.allclose(ours[:, :13], peer[:, :13], rtol=1e-8),
    )
    for count in (1_000, 10_000):
        manifest = write_rois(folder, count)
        yield Row(f"read_manifest, {count:,} ROIs", partial(read_manifest, manifest))
        yield Row(f"extract_features, {count:,} ROIs (phantom)", partial(extract, manifest))
    work = "extract_features, 10,000 ROIs that are all in the cache"
    yield Row(work, partial(extract, manifest, folder / "cache"))
