import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from mammocad import mass_classifier, read_table
from mammocad.cli import app
from mammocad.evaluation import evaluate
from mammocad.features.mass import MASS_FEATURES
from mammocad.imaging.decoys import jittered, place_decoys
from mammocad.imaging.phantoms import breast_phantom
from mammocad.io.results import load_result
from mammocad.io.tables import feature_columns
from mammocad.workflows.masses import (
    VARIANTS,
    mass_table,
    measure_masses,
    rebuild_mass_tables,
)


def assert_current(fresh, stored):
    stored = stored.head(len(fresh))
    assert list(fresh) == list(stored)
    for column in ("image", "label"):
        assert fresh[column].tolist() == stored[column].tolist()
    numbers = ["meta_x", "meta_y", *feature_columns(stored)]
    # On another processor, rounding can move an outline by a step on one of its rays.
    assert np.isclose(fresh[numbers], stored[numbers], rtol=1e-3, atol=2e-3).mean() > 0.99


@pytest.mark.parametrize("variant", VARIANTS[:2])
def test_stored_mias_tables_are_current(mias_archive, variant):
    assert_current(mass_table("mias", variant, mias_archive), mass_table("mias", variant))


@pytest.mark.parametrize("variant", VARIANTS)
def test_stored_cbis_tables_are_current(shared, variant):
    folder = shared / "data/cbis"
    sample = pd.read_csv(folder / "masses.csv").query("patient < 'P_00040'")
    assert len(sample) > 20
    assert_current(measure_masses(sample, variant, images=folder), mass_table("cbis", variant))


def test_stored_scores_are_current():
    mias, stored = mass_table("mias"), load_result("mass_scores")
    tasks = [
        (mias[mias["meta_kind"] != "blob"], "mass", "balanced_accuracy"),
        (mias[mias["meta_kind"] != "matched"], "mass", "balanced_accuracy"),
        (mass_table("cbis"), "malignant", "auc"),
    ]
    for (table, positive, measure), row in zip(tasks, stored.itertuples(), strict=True):
        data = table[list(MASS_FEATURES)], table["label"], table["patient"]
        scores = evaluate(mass_classifier(), *data, n_splits=4, positive=positive).scores
        assert scores.loc[0, measure] == pytest.approx(row.value, abs=2e-3)
        assert row.low > row.papers_features


def test_jitter_fills_but_never_leaves_a_fifth_of_the_radius():
    circle = {"x": 100, "y": 50, "radius": 40, "spacing_x_mm": 0.1, "spacing_y_mm": 0.4}
    moved = jittered(pd.DataFrame(circle, range(2000)), np.random.default_rng(0))
    across, down = (moved["x"] - 100) * 0.1, (moved["y"] - 50) * 0.4  # the radius is 8 mm
    assert np.hypot(across, down).max() <= 1.6
    assert [across.min(), down.max()] == pytest.approx([-1.6, 1.6], abs=0.1)
    assert [moved["radius"].min(), moved["radius"].max()] == pytest.approx([32, 48], abs=0.1)


def test_decoys_lie_in_the_breast_and_clear_of_the_masses():
    phantom = breast_phantom(3, size=512, masses=3)
    masses = phantom.masses[["x", "y", "radius"]].to_numpy() * [1, 1, 0.4]
    decoys = place_decoys(phantom.image, masses, (0.4, 0.4))
    assert decoys["mass"].tolist() == [0, 0, 1, 1, 2, 2]
    for decoy in decoys.itertuples():
        assert phantom.breast[round(decoy.y), round(decoy.x)]
        apart = 0.4 * np.hypot(masses[:, 0] - decoy.x, masses[:, 1] - decoy.y)
        assert (apart > 1.5 * masses[:, 2] + masses[decoy.mass, 2]).all()


def test_blob_decoy_is_the_unmarked_bump():
    rows, columns = np.indices((300, 600))
    distances = (np.hypot((columns - x) * 0.2, (rows - 150) * 0.4) for x in (150, 420))
    image = 100 + sum(30 * np.exp(-((distance / 5) ** 2)) for distance in distances)
    blob = place_decoys(image, [(150, 150, 6)], (0.2, 0.4)).set_index("kind").loc["blob"]
    assert [blob["x"], blob["y"]] == pytest.approx([420, 150], abs=3)
    assert place_decoys(image, [(150, 150, 70)], (0.2, 0.4)).empty


@pytest.fixture
def manifest(tmp_path):
    """One mass three times: as a circle, a box and a mask."""
    phantom = breast_phantom(0, size=512)
    x, y = phantom.masses.loc[0, ["x", "y"]]
    rows, columns = np.indices(phantom.image.shape)
    Image.fromarray(phantom.image).save(tmp_path / "film.png")
    Image.fromarray(np.hypot(columns - x, rows - y) < 20).save(tmp_path / "mask.png")
    marks = [{"x": x, "y": y, "radius": 20}, {"x": x, "y": y, "width": 50, "height": 32}]
    table = pd.DataFrame([*marks, {"mask": "mask.png"}]).assign(image="film.png", label="benign")
    table.to_csv(tmp_path / "masses.csv", index=False)
    return tmp_path / "masses.csv"


def test_command_rebuilds_all_tables_from_any_manifest(manifest, tmp_path):
    words = ["mass-tables", str(manifest), "--name", "mine", "--spacing", "0.4", "-o"]
    result = CliRunner().invoke(app, [*words, str(tmp_path / "out")])
    assert result.exit_code == 0, result.output
    masses, rough, controls, texture = (
        read_table(tmp_path / f"out/mine_{v}.csv") for v in VARIANTS
    )
    assert np.allclose(masses["radius_mm"], 8, rtol=0.01)
    assert np.allclose(rough["radius_mm"], 8, rtol=0.21)
    assert not np.allclose(rough["radius_mm"], 8, rtol=0.02)
    assert np.allclose(controls["radius_mm"], [8] * 6, rtol=0.01)
    assert set(zip(controls["label"], controls["meta_beside"], strict=True)) == {
        ("normal", "benign")
    }
    assert controls["convergence_opposite"].max() < masses["convergence_opposite"].min()
    assert texture[feature_columns(texture)].shape == (3, 14)


@pytest.mark.parametrize("variant", VARIANTS[:3])
def test_unknown_pixel_size_is_asked_for(manifest, variant):
    with pytest.raises(ValueError, match="`spacing=`"):
        measure_masses(manifest, variant)


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_bad_row_or_name_writes_nothing(manifest, tmp_path):
    with pytest.raises(ValueError, match="letters and digits"):
        rebuild_mass_tables(manifest, "../mine", tmp_path / "out", spacing=0.4)
    (tmp_path / "mask.png").unlink()
    with pytest.raises(ValueError, match=r"mask\.png"):
        rebuild_mass_tables(manifest, "mine", tmp_path / "out", spacing=0.4)
    assert not list(tmp_path.glob("out/*"))


def test_the_manifest_is_never_overwritten(manifest, tmp_path):
    with pytest.raises(ValueError, match="also an input"):
        rebuild_mass_tables(manifest.rename(tmp_path / "mine_mass.csv"), "mine", tmp_path)
