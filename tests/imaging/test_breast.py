import tarfile

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from mammocad.datasets.mias import load_mias
from mammocad.imaging.breast import breast_mask
from mammocad.imaging.phantoms import breast_phantom
from mammocad.imaging.segment import segment_film


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.fixture(scope="module")
def phantom():
    return breast_phantom(seed=2, size=512, masses=2)


@pytest.fixture(scope="module")
def films(mias_archive):
    """All 322 films, still as the bytes of their files."""
    with tarfile.open(mias_archive) as archive:
        return {
            member.name[-10:-4]: archive.extractfile(member).read()
            for member in archive
            if member.name.endswith(".pgm")
        }


def decoded(content):
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)


def test_a_phantom_depends_on_its_seed_alone():
    first, again, other = (breast_phantom(seed, size=64).image for seed in (0, 0, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("seed", range(4))
def test_masses_are_where_the_phantom_says(seed):
    marked, plain = breast_phantom(seed, 256, masses=8), breast_phantom(seed, 256, masses=0)
    added = marked.image.astype(int) - plain.image
    x, y = marked.masses["x"], marked.masses["y"]
    assert (len(marked.masses), len(plain.masses)) == (8, 0)
    assert (added[y, x] > 30).all()
    assert (marked.breast & ~marked.pectoral)[y, x].all()


@pytest.mark.parametrize("options", [{"size": 10}, {"size": 10**5}, {"masses": -1}, {"masses": 9}])
def test_a_phantom_refuses_what_it_cannot_draw(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        breast_phantom(**options)


@pytest.mark.parametrize(("seed", "size"), [(0, 128), (1, 256), (3, 333), (4, 1024)])
def test_the_mask_is_the_phantoms_breast_without_label_or_tape(seed, size):
    truth = breast_phantom(seed, size)
    mask = breast_mask(truth.image)
    assert dice(mask, truth.breast) > 0.98
    assert ndimage.distance_transform_edt(~truth.breast)[mask].max() < 0.03 * size


def test_side_and_grey_scale_do_not_matter(phantom):
    mask = breast_mask(phantom.image)
    assert np.array_equal(breast_mask(phantom.image[:, ::-1]), mask[:, ::-1])
    for factor in (np.uint16(257), np.uint16(16), 1 / 256):
        assert np.array_equal(breast_mask(phantom.image * factor), mask)
    assert dice(breast_mask(phantom.image - 1000.0), mask) > 0.99


def test_a_large_digital_mammogram(phantom):
    """Zero background, dark fat, a bright line of skin and burnt-in text."""
    breast = phantom.breast[:, 40:380]
    image = (phantom.image[:, 40:380] / 255) ** 3 * 3500 + 300
    image[breast & ~ndimage.binary_erosion(breast, iterations=2)] = 1500
    image *= breast
    image[20:30, 280:330:3] = 4095
    size = (2000, 3001)
    mask = breast_mask(cv2.resize(image.astype(np.uint16), size))
    assert dice(mask, cv2.resize(breast.astype(np.uint8), size) > 0) > 0.99


def test_a_grey_background_and_white_edges(phantom):
    image = (70 + 0.6 * phantom.image).astype(np.uint8)
    image[-10:] = image[:, -40:] = 255
    assert dice(breast_mask(image), phantom.breast) > 0.98


def test_tissue_without_background_is_all_breast(phantom):
    assert phantom.breast[250:330, 110:190].all()
    assert breast_mask(phantom.image[250:330, 110:190]).all()


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40)), st.integers(1, 60))
def test_any_picture_has_a_mask_that_mirrors_with_it(picture, stretch):
    picture = picture.repeat(stretch, axis=1)
    mask = breast_mask(picture)
    assert mask.shape == picture.shape
    assert mask.any()
    if not np.array_equal(picture, picture[:, ::-1]):
        assert np.array_equal(breast_mask(picture[:, ::-1]), mask[:, ::-1])


@pytest.mark.parametrize(
    ("image", "cause"),
    [(np.zeros((9, 9, 3)), "2-D"), (np.zeros((0, 9)), "2-D"), (np.full((9, 9), np.nan), "NaN")],
)
def test_what_is_no_picture_is_refused(image, cause):
    with pytest.raises(ValueError, match=cause):
        breast_mask(image)


def test_every_mias_mask_is_one_breast_that_holds_its_lesions(films, mias_archive):
    lesions = load_mias(mias_archive).dropna(subset=["x", "y"])
    assert (len(films), len(lesions)) == (322, 119)
    lesions = lesions[lesions["image"] != "mdb212.pgm"]  # its published centre is in the background
    areas = {}
    for name, content in sorted(films.items()):
        image = decoded(content)
        mask = breast_mask(image)
        own = lesions[lesions["image"].str.contains(name)]
        assert mask[own["y"].astype(int), own["x"].astype(int)].all(), name
        assert cv2.connectedComponents(mask.view(np.uint8))[0] == 2, name
        assert (image[mask] == 0).mean() < 0.01, name
        areas[name] = mask.mean()
    left, right = np.reshape(list(areas.values()), (-1, 2)).T
    assert np.corrcoef(left, right)[0, 1] > 0.95  # a woman's two breasts are much alike


@pytest.mark.parametrize(
    ("name", "x", "y"),
    [
        ("mdb002", 770, 160),  # label
        ("mdb002", 720, 20),  # tape
        ("mdb006", 690, 70),  # a label that touches the skin
        ("mdb012", 820, 700),  # white edge
        ("mdb274", 400, 1005),  # white frame under the breast
    ],
)
def test_mias_clutter_is_left_out(films, name, x, y):
    image = decoded(films[name])
    assert image[y, x] > 12
    assert not breast_mask(image)[y, x]


@pytest.mark.parametrize("number", [1, 2, 137, 138, 151, 152, 253, 254])
def test_the_chest_wall_ends_on_the_left(films, number):
    """mini-MIAS shows it on the right in odd films and on the left in even ones."""
    image = decoded(films[f"mdb{number:03}"])
    assert np.array_equal(segment_film(image).film, image[:, ::-1] if number % 2 else image)


def test_cbis_masks_hold_the_masses_and_little_background(shared):
    masses = pd.read_csv(shared / "data/cbis/masses.csv")
    for mass in masses.iloc[::20].itertuples():
        image = cv2.imread(shared / "data/cbis" / mass.image, cv2.IMREAD_GRAYSCALE)
        mask = breast_mask(image)
        assert mask[int(mass.y), int(mass.x)], mass.image
        assert (image[mask] < 3).mean() < 0.03, mass.image
