import struct
import zlib

import cv2
import matplotlib.pyplot as plt
import numpy as np
import pydicom
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from mammocad import extract_features, read_image
from mammocad.imaging.phantoms import breast_phantom
from mammocad.imaging.roi import cut_roi, square_pixels
from mammocad.io import images
from mammocad.io.images import is_image, load_image, read_header, read_mask, settle_window
from mammocad.io.pseudonyms import pseudonym

JPEG2000 = pydicom.uid.JPEG2000Lossless
PICTURE = np.random.default_rng(0).integers(0, 256, (24, 40), dtype=np.uint8)
TWELVE_BIT = np.random.default_rng(1).integers(0, 3000, (24, 40), dtype=np.uint16)


def stretched(values, top):
    return np.rint(values / top * 65535).astype(np.uint16)


def save_dicom(path, pixels, bits=None, syntax=pydicom.uid.ExplicitVRLittleEndian, **fields):
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.SOPClassUID = pydicom.uid.DigitalMammographyXRayImageStorageForPresentation
    header.set_pixel_data(
        pixels, "RGB" if pixels.ndim == 3 else "MONOCHROME2", bits or 8 * pixels.itemsize
    )
    header.update(fields)
    if syntax.is_compressed:
        header.compress(syntax)
    else:
        header.file_meta.TransferSyntaxUID = syntax
    header.save_as(path, enforce_file_format=True)
    return path


def save_containers(folder, picture):
    deep, colour = picture * np.uint16(257), np.dstack([picture] * 3)
    for name, pixels in {
        "8.pgm": picture,
        "16.pgm": deep,
        "8.png": picture,
        "16.png": deep,
        "rgb.png": colour,
        "rgba.png": np.dstack([colour, np.full_like(picture, 255)]),
        "rgb16.png": np.dstack([deep] * 3),
        "lzw.tif": deep,
    }.items():
        cv2.imwrite(str(folder / name), pixels)
    Image.fromarray(picture).convert("LA").save(folder / "grey-alpha.png")
    palette = Image.fromarray(255 - picture)
    palette.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    palette.save(folder / "palette.png")
    tifffile.imwrite(folder / "big-endian.tif", deep, byteorder=">")
    tifffile.imwrite(folder / "float.tif", picture / np.float32(255))
    tifffile.imwrite(folder / "white-is-zero-8.tif", ~picture, photometric="miniswhite")
    tifffile.imwrite(folder / "white-is-zero-16.tif", ~deep, photometric="miniswhite")
    tifffile.imwrite(folder / "turned.tif", picture[::-1, ::-1], extratags=[(274, "H", 1, 3)])
    for name, plane in {"planar-8.tif": picture, "planar-16.tif": deep}.items():
        planes = np.stack([plane] * 3)
        tifffile.imwrite(folder / name, planes, photometric="rgb", planarconfig="separate")
    with tifffile.TiffWriter(folder / "with-thumbnail.tif") as file:
        file.write(picture)
        file.write(picture[::4, ::4], subfiletype=1)
    save_dicom(folder / "8.dcm", picture)
    save_dicom(folder / "no-suffix", deep)
    for start in (128, 132):
        (folder / f"cut-at-{start}").write_bytes((folder / "no-suffix").read_bytes()[start:])
    for implicit in (True, False):
        bare = Dataset(dict(pydicom.dcmread(folder / "no-suffix").items()))
        bare.save_as(folder / f"bare-{implicit}", implicit_vr=implicit, little_endian=True)
    save_dicom(folder / "empty.dcm", deep, RescaleSlope="", RescaleIntercept="", WindowWidth="")
    save_dicom(folder / "rgb.dcm", colour)
    save_dicom(folder / "rle.dcm", deep, syntax=pydicom.uid.RLELossless)
    save_dicom(folder / "deflated.dcm", deep, syntax=pydicom.uid.DeflatedExplicitVRLittleEndian)
    save_dicom(folder / "signed.dcm", (deep.astype(int) - 32768).astype(np.int16))
    save_dicom(folder / "inverted.dcm", ~deep, PhotometricInterpretation="MONOCHROME1")


@pytest.mark.parametrize("picture", [PICTURE, PICTURE // 32], ids=["bright", "dark"])
def test_every_container_gives_the_same_picture(tmp_path, picture):
    save_containers(tmp_path, picture)
    for path in tmp_path.iterdir():
        assert is_image(path)
        pixels = read_image(path)
        expected = picture if pixels.dtype == np.uint8 else picture * np.uint16(257)
        np.testing.assert_array_equal(pixels, expected, path.name, strict=True)


@pytest.mark.parametrize("feature_set", ["haralick", "film"])
def test_every_container_gives_the_same_features(tmp_path, feature_set):
    save_containers(tmp_path, breast_phantom(0, size=128).image)
    files = sorted(tmp_path.iterdir())
    if feature_set == "film":
        files = [tmp_path / name for name in ("8.pgm", "16.png", "inverted.dcm")]
    table = extract_features(files, feature_set, levels=100)
    assert len(table) == len(files)
    assert len(table.iloc[:, 3:].drop_duplicates()) == 1


def test_colour_channels_keep_sixteen_bits(tmp_path):
    deep = stretched(TWELVE_BIT, 4095)
    for name in ("a.png", "a.tif", "a.ppm"):
        cv2.imwrite(str(tmp_path / name), np.dstack([deep] * 3))
        np.testing.assert_array_equal(read_image(tmp_path / name), deep)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_undeclared_twelve_bit_data_asks_for_bits(tmp_path, name):
    cv2.imwrite(str(tmp_path / name), TWELVE_BIT)
    with pytest.raises(ValueError, match=f"{name}.*bits=12"):
        read_image(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name, 12), stretched(TWELVE_BIT, 4095))
    np.testing.assert_array_equal(read_image(tmp_path / name, 16), TWELVE_BIT)
    with pytest.raises(ValueError, match="outside the 0 to 1023"):
        read_image(tmp_path / name, 10)


def test_a_declared_depth_is_stretched_and_outranks_bits(tmp_path):
    (tmp_path / "a.pgm").write_bytes(
        b"P5\n# note\n40 24\n4095\n" + TWELVE_BIT.astype(">u2").tobytes()
    )
    for path in (tmp_path / "a.pgm", save_dicom(tmp_path / "a.dcm", TWELVE_BIT, 12)):
        for bits in (None, 14):
            np.testing.assert_array_equal(read_image(path, bits), stretched(TWELVE_BIT, 4095))


def test_a_dicom_that_overstates_its_depth_is_noticed(tmp_path):
    path = save_dicom(tmp_path / "a.dcm", TWELVE_BIT, 16)
    with pytest.raises(ValueError, match="bits=12"):
        extract_features(path)
    np.testing.assert_array_equal(read_image(path, bits=12), stretched(TWELVE_BIT, 4095))


@pytest.mark.parametrize("shape", [{}, {"PresentationLUTShape": "INVERSE"}])
def test_monochrome1_is_inverted_once_about_its_depth(tmp_path, shape):
    path = save_dicom(
        tmp_path / "a.dcm", TWELVE_BIT, 12, PhotometricInterpretation="MONOCHROME1", **shape
    )
    np.testing.assert_array_equal(read_image(path), stretched(4095 - TWELVE_BIT, 4095))


def test_inversion_comes_after_the_modality_lut(tmp_path):
    squares = np.arange(256, dtype="<u2") ** 2
    lut = Dataset()
    lut.add_new("LUTDescriptor", "US", [256, 0, 16])
    lut.add_new("LUTData", "OW", squares.tobytes())
    path = save_dicom(
        tmp_path / "a.dcm",
        PICTURE,
        PhotometricInterpretation="MONOCHROME1",
        ModalityLUTSequence=[lut],
    )
    np.testing.assert_array_equal(read_image(path), 65535 - squares[PICTURE])


def test_a_window_applies_unless_turned_off_and_after_the_rescale(tmp_path):
    path = save_dicom(
        tmp_path / "a.dcm",
        np.uint16([[0, 1050, 1100, 1150, 4095]]),
        12,
        RescaleSlope=2,
        RescaleIntercept=-2000,
        WindowCenter=200,
        WindowWidth=200,
        VOILUTFunction="LINEAR_EXACT",
    )
    assert read_image(path, window=False)[0, 2] == round(1100 / 4095 * 65535)
    assert read_image(path).tolist() == [[0, 0, 32768, 65535, 65535]]


def test_a_negative_slope_turns_the_scale_over(tmp_path):
    path = save_dicom(tmp_path / "a.dcm", PICTURE, RescaleSlope=-1, RescaleIntercept=255)
    np.testing.assert_array_equal(read_image(path), 255 - PICTURE)


@pytest.mark.parametrize("keyword", ["PixelSpacing", "ImagerPixelSpacing"])
def test_dicom_spacing_is_rows_first(tmp_path, keyword):
    path = save_dicom(tmp_path / "a.dcm", PICTURE, **{keyword: [0.1, 0.05]})
    assert load_image(path).spacing == (0.05, 0.1)
    assert load_image(save_dicom(path, PICTURE, **{keyword: [0, 0]})).spacing is None


def test_views_share_a_pseudonym_and_no_header_detail_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("MAMMOCAD_CACHE", str(tmp_path / "out/cache"))
    (tmp_path / "in").mkdir()
    for index, patient in enumerate(["SECRET-A", "SECRET-A", "SECRET-B", "SECRET-B"]):
        save_dicom(
            tmp_path / f"in/{index}.dcm",
            PICTURE + index,
            PatientID=patient,
            PatientName="SECRET^Ann",
        )
    patients = extract_features(tmp_path / "in", output=tmp_path / "out/a.csv")["patient"]
    assert patients[0] == patients[1] != patients[2] == patients[3]
    written = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert len(written) == 6
    assert not any(b"SECRET" in path.read_bytes() for path in written)


def test_a_gap_in_the_patient_column_does_not_split_a_patient(tmp_path):
    for name, patient in zip("abc", "112", strict=True):
        save_dicom(tmp_path / name, PICTURE, PatientID=patient)
    (tmp_path / "list.csv").write_text("image,patient\na,7\nb,\nc,")
    patients = extract_features(tmp_path / "list.csv")["patient"]
    assert patients.tolist() == [7, 7, pseudonym("2")]


def test_true_colour_and_several_frames_are_refused(tmp_path):
    colour = np.dstack([PICTURE, PICTURE, 255 - PICTURE])
    Image.fromarray(colour).save(tmp_path / "colour.png")
    save_dicom(tmp_path / "colour.dcm", colour)
    tifffile.imwrite(tmp_path / "frames.tif", np.stack([PICTURE] * 5))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{path.name}: .*(true-colour|5 frames)"):
            read_image(path)


@pytest.mark.parametrize("share", [0, 0.1, 0.6, 0.95])
def test_truncated_files_are_named(tmp_path, share):
    picture = np.tile(PICTURE, (4, 4))
    for name in ("a.pgm", "a.png", "a.jpg", "a.tif"):
        Image.fromarray(picture).save(tmp_path / name)
    save_dicom(tmp_path / "a.dcm", picture)
    save_dicom(tmp_path / "rle.dcm", picture, syntax=pydicom.uid.RLELossless)
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
        with pytest.raises(ValueError, match=f"{path.name}: .*truncated"):
            read_image(path)


@pytest.mark.parametrize("side", [9_000, 12_000, 60_000])
def test_the_pixel_limit_is_checked_from_the_header(tmp_path, side):
    (tmp_path / "a.pgm").write_bytes(f"P5 {side} {side} 255 ".encode())
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    png = bytearray((tmp_path / "a.png").read_bytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    save_dicom(tmp_path / "a.dcm", PICTURE, Rows=side, Columns=side)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="past the limit of 80,000,000"):
            read_image(path)


def test_the_file_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="past the limit"):
        read_image(save_dicom(tmp_path / "a.dcm", PICTURE))


def test_any_non_zero_value_is_inside_a_mask(tmp_path):
    inside = PICTURE > 100
    Image.fromarray(inside).save(tmp_path / "bit.png")
    Image.fromarray(inside * np.uint8(255)).save(tmp_path / "255.png")
    Image.fromarray(inside * np.uint16(1)).save(tmp_path / "deep.png")
    Image.fromarray(inside[..., None] * np.uint8([0, 200, 0])).save(tmp_path / "green.png")
    save_dicom(tmp_path / "signed.dcm", inside * np.int16(1))
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_mask(path), inside, path.name)


def disc(radius=12):
    y, x = np.mgrid[:64, :80]
    return np.hypot(x - 45, y - 30) < radius


@pytest.mark.parametrize("radius", [4, 12, 28])
def test_a_mask_keeps_its_shape_however_it_was_saved(tmp_path, radius):
    shape = disc(radius)
    white = shape * np.uint8(255)
    for colours in ("viridis", "gray", "jet"):
        plt.imsave(tmp_path / f"{colours}.png", shape, cmap=colours)
    for grey in (0, 255):
        Image.fromarray(np.dstack([np.full_like(white, grey), white])).save(
            tmp_path / f"{grey}.png"
        )
    Image.fromarray(np.dstack([white, 0 * white, 0 * white, white // 2])).save(tmp_path / "red.png")
    for quality in (50, 75, 95):
        Image.fromarray(white).save(tmp_path / f"{quality}.jpg", quality=quality)
    Image.open(tmp_path / "75.jpg").save(tmp_path / "was-jpeg.png")
    plt.imsave(tmp_path / "viridis.jpg", shape)
    labels = shape * np.uint8(1) + (shape & (np.arange(80) > 45))
    for step in (1, 100):
        Image.fromarray(labels * np.uint8(step)).save(tmp_path / f"labels-{step}.png")
    Image.fromarray(shape + np.uint8(1)).save(tmp_path / "one-and-two.png")
    Image.fromarray(np.where(shape, 1, np.nan).astype("f4")).save(tmp_path / "nan.tif")
    Image.fromarray(np.where(disc(radius - 1), 1, white)).save(tmp_path / "bordered.png")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_mask(path), shape, path.name)
    Image.fromarray(cv2.blur(white, (2, 2))).save(tmp_path / "soft.png")
    assert read_mask(tmp_path / "soft.png").sum() == pytest.approx(shape.sum(), rel=0.2)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.full((9, 9), 255), "no background"),
        (~disc() * 255, "no background"),
        (~disc(25)[:, 45:] * 255, "no background"),
        (PICTURE, "grey picture"),
        (80 + 100 * disc() + PICTURE.repeat(4, 0).repeat(2, 1)[:64] // 16, "grey picture"),
        (breast_phantom(0, size=128).image, "grey picture"),
    ],
)
def test_a_mask_needs_an_inside_and_an_outside(tmp_path, picture, cause):
    Image.fromarray(np.uint8(picture)).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match=f"a.png: .*{cause}"):
        read_mask(tmp_path / "a.png")


@pytest.mark.parametrize("function", ["", "LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_windows_agree_with_pydicom(tmp_path, function):
    fields = {"WindowCenter": [1500, 9], "WindowWidth": [900, 9], "VOILUTFunction": function}
    path = save_dicom(
        tmp_path / "a", TWELVE_BIT, 12, PhotometricInterpretation="MONOCHROME1", **fields
    )
    header = pydicom.dcmread(path)
    header.VOILUTFunction = function or "LINEAR"
    expected = 65535 - apply_voi_lut(TWELVE_BIT, header) / 4095 * 65535
    np.testing.assert_allclose(read_image(path), expected, atol=0.51)


@pytest.mark.parametrize("word", ["u1", "<u2"])
def test_a_long_table_of_8_bit_entries_does_not_wrap(tmp_path, word):
    lut = Dataset()
    lut.add_new("LUTDescriptor", "US", [2048, 500, 8])
    lut.add_new("LUTData", "OW", (np.arange(2048) // 8).astype(word).tobytes())
    path = save_dicom(tmp_path / "a.dcm", TWELVE_BIT, 12, VOILUTSequence=[lut])
    np.testing.assert_array_equal(read_image(path), (TWELVE_BIT.clip(500, 2547) - 500) // 8)


def test_two_grey_scales_never_share_a_table(tmp_path):
    window = {"WindowCenter": 99, "WindowWidth": 50}
    kinds = {"window": window, "chest": {"Modality": "DX", "SOPClassUID": "1.2", **window}}
    kinds |= {"plain": {}, "film": {"ConversionType": "DF"}}
    headers = {k: read_header(save_dicom(tmp_path / k, PICTURE, **v)) for k, v in kinds.items()}
    headers["missing"] = read_header(tmp_path / "missing")

    notes = []

    def settle(names, window=None):
        return settle_window({name: headers[name] for name in names.split()}, window, notes)

    assert [settle("window film missing"), settle("chest window", True)] == [True, True]
    assert [settle("plain film chest"), settle("window plain", False)] == [False, False]
    for case in [
        ("plain window",),
        ("window chest",),
        ("window film", True),
        ("chest plain", True),
    ]:
        assert settle(*case) is False
        assert "one grey scale" in notes.pop()
    assert not notes


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"EstimatedRadiographicMagnificationFactor": 1.8}, 0.05),
        ({"EstimatedRadiographicMagnificationFactor": 1.8, "PixelSpacing": [0.09] * 2}, 0.05),
        ({"EstimatedRadiographicMagnificationFactor": 1.8, "PixelSpacing": [0.06] * 2}, 0.06),
        ({"DistanceSourceToDetector": 660, "DistanceSourceToPatient": 440}, 0.06),
        ({"EstimatedRadiographicMagnificationFactor": 0, "PixelSpacing": ""}, 0.09),
    ],
)
def test_the_pixel_size_is_that_in_the_breast(tmp_path, fields, expected):
    path = save_dicom(tmp_path / "a.dcm", PICTURE, ImagerPixelSpacing=[0.09, 0.09], **fields)
    assert load_image(path).spacing == read_header(path).spacing == pytest.approx((expected,) * 2)
    path.write_bytes(path.read_bytes().replace(b"0.09", b"0,09"))
    assert load_image(path).spacing == pytest.approx((expected,) * 2)


@pytest.mark.parametrize("signed", [False, True])
def test_padding_is_black(tmp_path, signed):
    stored = np.array([[0, 5, 9, 10, 4095]]) - 2048 * signed
    path = save_dicom(tmp_path / "a", stored.astype("i2" if signed else "u2"), 12)
    header = pydicom.dcmread(path)
    header.PhotometricInterpretation = "MONOCHROME1"
    header.add_new("PixelPaddingValue", "US", int(stored[0, 2]) % 2**16)
    header.save_as(path)
    expected = stretched(4095 - np.array([0, 5, 4095, 10, 4095]), 4095)
    np.testing.assert_array_equal(read_image(path)[0], expected)
    header.add_new("PixelPaddingRangeLimit", "SS" if signed else "US", int(stored[0, 1]))
    header.save_as(path)
    np.testing.assert_array_equal(read_image(path)[0], expected * [1, 0, 1, 1, 1])
    assert load_image(path).applied == {"padding"}


@pytest.mark.parametrize(
    ("stream", "stated", "depth"), [(14, 12, 14), (14, 14, 14), (14, 16, 14), (16, 12, 12)]
)
def test_a_compressed_stream_declares_its_own_depth(tmp_path, stream, stated, depth):
    stored = np.tile(TWELVE_BIT, (2, 1)) << (depth - 12)
    header = pydicom.dcmread(save_dicom(tmp_path / "a", stored, stream, JPEG2000))
    header.BitsStored, header.HighBit = stated, stated - 1
    header.save_as(tmp_path / "a")
    np.testing.assert_array_equal(read_image(tmp_path / "a"), stretched(stored, 2**depth - 1))


@pytest.mark.parametrize(
    "fields",
    [
        {"PresentationIntentType": "FOR PROCESSING"},
        {"SOPClassUID": "1.2.840.10008.5.1.4.1.1.1.2.1"},
        {"SOPClassUID": pydicom.uid.DigitalXRayImageStorageForProcessing},
    ],
)
def test_raw_mammograms_are_refused(tmp_path, fields):
    with pytest.raises(ValueError, match="a.dcm: it is a raw image"):
        read_image(save_dicom(tmp_path / "a.dcm", PICTURE, **fields))


@pytest.mark.parametrize("shift", [0, 4])
def test_values_may_lie_in_the_upper_bits(tmp_path, shift):
    values = np.arange(4096, dtype=np.uint16).reshape(64, 64)
    path = save_dicom(tmp_path / "a.dcm", values << shift, BitsStored=12, HighBit=15)
    np.testing.assert_array_equal(read_image(path) >> 4, values)


def test_padding_does_not_hide_an_overstated_depth(tmp_path):
    values = np.arange(4096, dtype=np.uint16).reshape(64, 64)
    values[0] = 65535
    header = pydicom.dcmread(save_dicom(tmp_path / "a.dcm", values))
    header.add_new("PixelPaddingValue", "US", 65535)
    header.save_as(tmp_path / "a.dcm")
    with pytest.raises(ValueError, match="`bits=12`"):
        extract_features(tmp_path / "a.dcm")
    np.testing.assert_array_equal(read_image(tmp_path / "a.dcm", 12) >> 4, values % 65535)


def test_side_and_view_come_from_any_of_their_fields(tmp_path):
    code = Dataset()
    code.CodeValue = "R-10226"
    for fields, expected in [
        ({"ImageLaterality": "L", "Laterality": "R", "ViewCodeSequence": [code]}, ("L", "MLO")),
        ({"Laterality": "R", "ViewPosition": "CC", "PatientOrientation": ["P", "L"]}, ("R", "CC")),
        ({"ImageLaterality": "B", "PatientOrientation": "MLO"}, (None, "MLO")),
        ({"ViewPosition": "PA"}, (None, None)),
    ]:
        header = read_header(save_dicom(tmp_path / "a", PICTURE, **fields))
        assert (header.side, header.view) == expected


@pytest.mark.parametrize("shape", [(128, 96), (129, 97), (130, 99)])
@pytest.mark.parametrize(("dtype", "bits"), [("u1", 8), ("u2", 12), ("i2", 12), ("u2", 16)])
def test_a_smaller_copy_keeps_places_and_grey_levels(tmp_path, shape, dtype, bits):
    def ramp(x, y):
        return (20 + x + y) / 260

    stored = np.rint(ramp(*np.indices(shape)[::-1]) * (2**bits - 1)) - 2048 * (dtype == "i2")
    path = save_dicom(tmp_path / "a", stored.astype(dtype), bits, JPEG2000, PixelSpacing=[0.05] * 2)
    for wish, rows in [({"coarsest_mm": 0.2}, -(-shape[0] // 4)), ({"longest": 15}, 15)]:
        small = load_image(path, **wish)
        assert (small.shape, len(small.pixels)) == (shape, rows)
        x, y = np.indices(small.pixels.shape)[::-1, 3:-3, 3:-3]
        shares = small.pixels[y, x] / np.iinfo(small.pixels.dtype).max
        np.testing.assert_allclose(shares, ramp(*small.to_file(x, y)), atol=0.003 + 1 / 2**bits)
        np.testing.assert_allclose(small.from_file(*small.to_file(x, y)), (x, y))


def test_a_stream_without_a_smaller_copy_is_read_whole(tmp_path):
    header = pydicom.dcmread(save_dicom(tmp_path / "a", np.tile(PICTURE, (2, 1)), 8, JPEG2000))
    Image.fromarray(header.pixel_array).save(tmp_path / "a.j2k", num_resolutions=1)
    header.PixelData = pydicom.encaps.encapsulate([(tmp_path / "a.j2k").read_bytes()])
    header.save_as(tmp_path / "a")
    np.testing.assert_array_equal(load_image(tmp_path / "a", longest=9).pixels[:24], PICTURE)


def test_real_dicom_files(shared):
    folder = shared / "data/dicom"

    def stored(name):
        return pydicom.dcmread(folder / name).pixel_array

    crops = sorted(folder.glob("Mass-*.dcm"))
    assert len(crops) == 3
    lut, voi = pydicom.dcmread(folder / "mlut_18.dcm"), pydicom.dcmread(folder / "vlut_04.dcm")
    for name, expected in {
        **{crop.name: stored(crop.name) for crop in crops},
        "RG3_J2KI.dcm": stretched(1023 - stored("RG3_J2KI.dcm"), 1023),
        "JPEG-LL.dcm": stored("JPEG-LL.dcm").astype(int) + 32768,
        "mlut_18.dcm": apply_modality_lut(lut.pixel_array, lut),
        "vlut_04.dcm": voi.pixel_array,
    }.items():
        np.testing.assert_array_equal(read_image(folder / name), expected, name)
    windowed = read_image(folder / "vlut_04.dcm", window=True)
    np.testing.assert_array_equal(windowed, apply_voi_lut(voi.pixel_array, voi))
    assert load_image(folder / "JPEG-LL.dcm").spacing == (2.26, 2.26)
    with pytest.raises(ValueError, match="emri_small.dcm: .*10 frames"):
        read_image(folder / "emri_small.dcm")


@pytest.mark.parametrize("name", ["RG3_J2KI.dcm", "JPEG-LL.dcm"])
def test_truncated_compressed_dicom(shared, tmp_path, name):
    (tmp_path / name).write_bytes((shared / "data/dicom" / name).read_bytes()[:-5000])
    with pytest.raises(ValueError, match="truncated"):
        read_image(tmp_path / name)


@given(st.integers(0, 78), st.integers(0, 46), st.integers(2, 60), st.integers(2, 60))
def test_an_roi_holds_the_pixels_in_its_box_and_moves_with_a_mirrored_film(x2, y2, width, height):
    x, y = x2 / 2, y2 / 2
    columns, rows = abs(np.arange(40) - x) <= width / 2, abs(np.arange(24) - y) <= height / 2
    roi = cut_roi(PICTURE, x, y, width=width, height=height)
    np.testing.assert_array_equal(roi, PICTURE[rows][:, columns])
    mirrored = cut_roi(PICTURE[:, ::-1], 39 - x, y, width=width, height=height)
    np.testing.assert_array_equal(mirrored, roi[:, ::-1])


def test_an_roi_needs_a_centre_in_the_image_and_a_size():
    with pytest.raises(ValueError, match="x=5, y=30 is outside the image of 40 x 24"):
        cut_roi(PICTURE, 5, 30, 20)
    with pytest.raises(ValueError, match="positive radius"):
        cut_roi(PICTURE, 5, 5, -1)


def test_square_pixels_undo_a_stretch():
    np.testing.assert_array_equal(square_pixels(PICTURE.repeat(2, axis=0), (0.2, 0.1)), PICTURE)
