"""A real mammogram gives the same findings in JPEG 2000, where only a smaller copy is decoded."""

import numpy as np
import pandas as pd
import pydicom
import pytest

from mammocad import detect, extract_features
from mammocad.io.locations import bundled
from mammocad.io.tables import feature_columns

SPOTS = {"rsna_j2k.dcm": (4704, 1989, 140), "Mass-Test_P_00820_RIGHT_CC.dcm": (2209, 1348, 132)}


@pytest.fixture(scope="module", params=SPOTS)
def both(request, shared, tmp_path_factory):
    """A manifest of one picture, first uncompressed and then in JPEG 2000."""
    original, folder = shared / "data/whole_dicom" / request.param, tmp_path_factory.mktemp("both")
    dataset = pydicom.dcmread(original)
    is_j2k = dataset.file_meta.TransferSyntaxUID == pydicom.uid.JPEG2000Lossless
    dataset.decompress()
    dataset.save_as(folder / "plain.dcm")
    if not is_j2k:
        dataset.compress(pydicom.uid.JPEG2000Lossless)
        dataset.save_as(original := folder / "j2k.dcm")
    spot = dict(zip(("x", "y", "radius"), SPOTS[request.param], strict=True))
    return pd.DataFrame({"image": [str(folder / "plain.dcm"), str(original)], **spot})


def measured(manifest, feature_set):
    table = extract_features(manifest, feature_set, spacing=0.05, jobs=1)
    return table[feature_columns(table)]


def test_marks(both):
    marks = detect(both, spacing=0.05, jobs=1)
    plain, j2k = (rows for _, rows in marks.groupby("image", sort=False))
    assert plain.score.max() > 0.2
    for some, others in ((plain, j2k), (j2k, plain)):
        for mark in some[some.score >= 0.2].itertuples():
            apart = np.hypot(others.x - mark.x, others.y - mark.y) * 0.05
            assert apart.min() < 1
            assert others.score[apart.idxmin()] == pytest.approx(mark.score, abs=0.1)


def test_mass_features(both):
    features = measured(both, "mass")
    spread = pd.read_csv(bundled("data", "cbis_mass.csv"))[features.columns].std()
    assert 0 < (features.diff().iloc[1].abs() / spread).max() < 0.25


def test_film_features(both):
    features = measured(both, "film")
    change = features.pct_change().iloc[1].abs()
    assert 0 < change.median() < 0.02
    assert change.quantile(0.9) < 0.05
    if "rsna" in both.image[1]:  # through its sigmoid window, as a viewer shows it
        assert features.histogram_breast_mean.tolist() == pytest.approx([78, 78], abs=1.5)
