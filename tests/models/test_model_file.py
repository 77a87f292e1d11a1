import json
import pickle
import zipfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.datasets import load_iris
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from mammocad import OPFClassifier, predict
from mammocad.io.locations import bundled
from mammocad.io.model_checks import check_contents
from mammocad.models import model_file
from mammocad.models.model_file import load_model, save_model
from mammocad.models.stored_forest import with_stored_forest

X = np.random.default_rng(0).normal(size=(40, 3))
Y = np.where(X[:, 0] > 0, "mass", "normal")
STORED = Path(__file__).parents[1] / "stored"
OLD_ANSWERS = json.loads((STORED / "format1_model_answers.json").read_text())


def saved(folder, estimator=None, **options):
    fitted = (LogisticRegression() if estimator is None else estimator).fit(X, Y)
    save_model(fitted, folder / "model.skops", features="abc", **options)
    return folder / "model.skops"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = json.dumps(change(json.loads(members[member])))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    "classifier", [ExtraTreesClassifier(3), SVC(), KNeighborsClassifier(algorithm="brute")]
)
def test_a_model_comes_back_with_its_names_and_settings(tmp_path, classifier):
    pipeline = make_pipeline(SimpleImputer(), classifier)
    model = load_model(saved(tmp_path, pipeline, settings={"seed": 3}, probe=X[:2]))
    assert model.estimator.predict(X).tolist() == pipeline.predict(X).tolist()
    assert (model.features, model.settings, model.format_version) == (list("abc"), {"seed": 3}, 2)


def test_a_stored_forest_gives_scikit_learns_probabilities(tmp_path):
    rng = np.random.default_rng(1)
    rows = np.where(rng.random((400, 5)) < 0.1, np.nan, rng.normal(size=(400, 5)).round(1))
    forest = RandomForestClassifier(9, class_weight="balanced", max_depth=7, random_state=0)
    save_model(forest.fit(rows[:200], rng.integers(3, size=200)), tmp_path / "forest.skops")
    stored = load_model(tmp_path / "forest.skops").estimator
    np.testing.assert_array_equal(stored.predict_proba(rows), forest.predict_proba(rows))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    path = saved(tmp_path)
    rewrite(path, "mammocad.json", lambda header: {"format_version": 3})
    with pytest.raises(ValueError, match="format 3.*Upgrade mammocad"):
        load_model(path)


def test_foreign_and_damaged_files_are_named(tmp_path):
    whole, fitted = saved(tmp_path).read_bytes(), LogisticRegression().fit(X, Y)
    for content in (b"", b"a,b\n1,2\n", pickle.dumps(fitted), skops.io.dumps(fitted), whole[:-99]):
        (tmp_path / "other.skops").write_bytes(content)
        with pytest.raises(ValueError, match="other.skops is not a mammocad model"):
            load_model(tmp_path / "other.skops")


def test_a_detector_is_not_taken_for_a_classifier():
    with pytest.raises(ValueError, match="not a mammocad model"):
        load_model(bundled("data", "results", "detector.npz"))


def test_a_type_off_the_list_is_not_loaded(tmp_path):
    path = saved(tmp_path)
    renamed = {"__module__": "fractions", "__class__": "Fraction"}
    rewrite(path, "schema.json", lambda schema: schema | renamed)
    with pytest.raises(ValueError, match="Untrusted.*fractions.Fraction"):
        load_model(path)


def test_what_would_not_load_is_not_saved(tmp_path):
    before = saved(tmp_path).read_bytes()
    with pytest.raises(ValueError, match="Untrusted|not a trusted type"):
        saved(tmp_path, GradientBoostingClassifier(n_estimators=1))
    with pytest.raises(ValueError, match="Fraction"):
        save_model([Fraction(1, 2)], tmp_path / "model.skops", features=[])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(
    "field, value", [("left", 0), ("right", 10**6), ("feature", 3), ("feature", -2)]
)
def test_a_tree_that_points_outside_itself_is_refused(field, value):
    forest = with_stored_forest(ExtraTreesClassifier(2).fit(X, Y))
    forest.trees_[1][field][0] = value
    with pytest.raises(ValueError, match="do not fit together"):
        check_contents(forest)


def test_an_svm_or_neighbours_with_short_arrays_are_refused():
    svm, knn = SVC().fit(X, Y), KNeighborsClassifier(algorithm="brute").fit(X, Y)
    svm.support_vectors_ = svm.support_vectors_[:, :2]
    knn.classes_ = knn.classes_[:1]
    for damaged in (svm, knn):
        with pytest.raises(ValueError, match="do not fit together"):
            check_contents(damaged)


def test_other_versions_must_give_the_saved_scores(tmp_path):
    path = saved(tmp_path, probe=X[:2])
    rewrite(path, "mammocad.json", lambda header: header | {"versions": {"scikit-learn": "0.1"}})
    assert load_model(path).versions == {"scikit-learn": "0.1"}
    other = {"rows": X[:2].tolist(), "scores": [[0.5, 0.5]] * 2}
    rewrite(path, "mammocad.json", lambda header: header | {"probe": other})
    with pytest.raises(ValueError, match="no longer gives the scores.*scikit-learn 0.1"):
        load_model(path)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    path = saved(tmp_path)
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(ValueError, match="limit of 100 bytes"):
        load_model(path)


@pytest.mark.parametrize("name", OLD_ANSWERS)
def test_files_of_format_1_give_the_answers_that_they_gave(name):
    """These stand for users' files: change the loader to suit them, and never write them anew."""
    answers = predict(STORED / f"{name}.skops", load_iris(as_frame=True).data[1::10])
    assert answers.prediction.tolist() == OLD_ANSWERS[name]["prediction"]
    np.testing.assert_allclose(answers.score, OLD_ANSWERS[name]["score"], atol=1e-6)


def test_our_classes_are_found_wherever_they_once_were(tmp_path):
    path = saved(tmp_path, OPFClassifier())
    rewrite(path, "schema.json", lambda schema: schema | {"__module__": "mammocad.gone"})
    assert load_model(path).estimator.predict(X).tolist() == Y.tolist()
