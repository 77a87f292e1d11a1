import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn import ensemble, feature_selection, linear_model, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from mammocad import OPFClassifier, fit_with_groups, predict
from mammocad.evaluation.inspection import class_scores
from mammocad.io import model_archive
from mammocad.io.locations import bundled
from mammocad.io.model_checks import check_contents
from mammocad.models.forest import with_stored_forest
from mammocad.models.model_file import load_model, save_model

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
    assert (model.features, model.settings["seed"], model.format_version) == (list("abc"), 3, 2)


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
    with pytest.raises(ValueError, match="holds fractions.Fraction"):
        load_model(path)


class Mine(LogisticRegression):
    pass


@pytest.mark.parametrize(
    "estimator, cause",
    [
        (Mine(), "holds .*Mine"),
        (make_pipeline(preprocessing.FunctionTransformer(lambda x: x), SVC()), "holds .*<lambda>"),
        (linear_model.Perceptron(), "holds sklearn.*Perceptron"),
    ],
)
def test_what_would_not_load_is_refused_with_its_cause(tmp_path, estimator, cause):
    before = saved(tmp_path).read_bytes()
    with pytest.raises(ValueError, match=f"cannot be saved: it {cause}") as refusal:
        saved(tmp_path, estimator)
    assert "version" not in str(refusal.value)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_boosting_with_its_own_categories_is_refused_for_that(tmp_path):
    boosted = HistGradientBoostingClassifier(max_iter=1, categorical_features=[0])
    with pytest.raises(ValueError, match="handles categories itself"):
        save_model(boosted.fit(X > 0, Y), tmp_path / "m.skops")


@pytest.mark.parametrize("encoder", ["OneHotEncoder", "TargetEncoder"])
def test_own_encoders_get_a_files_cells_as_they_were_fitted(tmp_path, encoder):
    table = pd.DataFrame({"shape": np.where(X[:, 0] > 0, "Oval", "Round"), "size": X[:, 1]})
    table = table.assign(grade=["1", "2"] * 20, pain=X[:, 2] > 0, patient=np.arange(40) // 2)
    columns = make_column_transformer(
        (getattr(preprocessing, encoder)(), ["shape", "grade"]), ("passthrough", ["size", "pain"])
    )
    model = make_pipeline(columns, LogisticRegression()).fit(table, Y)
    save_model(model, path := tmp_path / "m.skops", training=table)
    table.assign(shape=table["shape"].str.upper()).to_csv(tmp_path / "t.csv", index=False)
    found = predict(path, tmp_path / "t.csv").score
    np.testing.assert_allclose(found, class_scores(model, table)[:, 0], atol=1e-9)
    assert len(load_model(path).settings["training"]["ids"]["patient"]) == 20


def test_only_a_fitted_classifier_with_its_own_features_is_saved(tmp_path):
    with pytest.raises(ValueError, match="Call its fit first"):
        save_model(SVC(), tmp_path / "m.skops")
    with pytest.raises(ValueError, match="must name the 3 columns"):
        save_model(SVC().fit(X, Y), tmp_path / "m.skops", features="ab")
    (tmp_path / "film.png").write_text("someone's work")
    with pytest.raises(FileExistsError):
        save_model(SVC().fit(X, Y), tmp_path / "film.png")


def members():
    return [("a", LogisticRegression()), ("b", DecisionTreeClassifier()), ("c", GaussianNB())]


ORDINARY = [
    [GradientBoostingClassifier(n_estimators=3)],
    [HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=2)],
    [ensemble.AdaBoostClassifier(n_estimators=2)],
    [ensemble.BaggingClassifier(n_estimators=2)],
    [ensemble.VotingClassifier(members(), voting="soft")],
    [ensemble.StackingClassifier(members(), cv=2)],
    [CalibratedClassifierCV(RandomForestClassifier(2), cv=2)],
    [CalibratedClassifierCV(LinearSVC(), method="isotonic", cv=StratifiedKFold(2))],
    [GridSearchCV(SVC(), {"C": [1, 10]}, cv=2, scoring="accuracy")],
    [KNNImputer(), preprocessing.RobustScaler(), PCA(2), KNeighborsClassifier()],
    [
        preprocessing.PowerTransformer(),
        feature_selection.SelectKBest(k=2),
        linear_model.SGDClassifier(),
    ],
    [
        preprocessing.FunctionTransformer(np.tanh),
        preprocessing.PolynomialFeatures(),
        linear_model.RidgeClassifier(),
    ],
    [feature_selection.RFE(LogisticRegression()), linear_model.RidgeClassifierCV()],
]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("steps", ORDINARY, ids=lambda steps: type(steps[-1]).__name__)
def test_ordinary_models_save_and_load(tmp_path, steps, n_classes):
    labels = np.argsort(np.argsort(X[:, 0])) * n_classes // len(X)
    model = fit_with_groups(make_pipeline(*steps), X, labels, np.arange(len(X)) // 2)
    save_model(model, tmp_path / "m.skops", probe=X[:2])
    new = X[::-1] + 0.1
    loaded = load_model(tmp_path / "m.skops")
    assert loaded.predict(new).tolist() == model.predict(new).tolist()
    np.testing.assert_allclose(class_scores(loaded.estimator, new), class_scores(model, new))


def test_thresholds_and_frozen_models_save_and_load(tmp_path):
    frozen = FrozenEstimator(LogisticRegression().fit(X, Y))
    for model in (
        CalibratedClassifierCV(frozen),
        CalibratedClassifierCV(GridSearchCV(SVC(), {"C": [1, 10]}, cv=2), cv=2),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2),
    ):
        assert load_model(saved(tmp_path, model)).predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("classifier", [SVC(), KNeighborsClassifier(), LogisticRegression()])
@pytest.mark.parametrize("sparse", [0, 1])
def test_a_column_transformer_gets_its_text_from_a_file(tmp_path, classifier, sparse):
    table = pd.DataFrame(
        {"size": X[:, 1], "age": X[:, 2], "shape": np.where(X[:, 0] > 0, "a", "b")}
    )
    table["pain"] = ["yes", "no"] * 20
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="most_frequent"), preprocessing.OneHotEncoder()),
            ["shape", "pain"],
        ),
        (preprocessing.StandardScaler(), make_column_selector("size", dtype_include=np.number)),
        remainder="passthrough",
        sparse_threshold=sparse,
    )
    model = make_pipeline(columns, classifier).fit(table, Y)
    save_model(model, tmp_path / "m.skops", training=table, probe=table.head(2))
    table.iloc[:, ::-1].to_csv(tmp_path / "t.csv", index=False)
    answers = predict(tmp_path / "m.skops", tmp_path / "t.csv")
    np.testing.assert_allclose(answers.score, class_scores(model, table)[:, 0], atol=1e-9)


@pytest.mark.parametrize(
    "field, value", [("children_left", 0), ("children_right", 99), ("feature", 3)]
)
def test_a_boosted_tree_that_points_outside_itself_is_refused(field, value):
    model = GradientBoostingClassifier(n_estimators=2).fit(X, Y)
    getattr(model.estimators_[1, 0].tree_, field)[0] = value
    histograms = HistGradientBoostingClassifier(max_iter=1, min_samples_leaf=2).fit(X, Y)
    name = {"feature": "feature_idx"}.get(field, field.removeprefix("children_"))
    histograms._predictors[0][0].nodes[name][0] = value
    for damaged in (model, histograms):
        with pytest.raises(ValueError, match="do not fit together"):
            check_contents(damaged)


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
    monkeypatch.setattr(model_archive, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(ValueError, match="limit of 100 bytes"):
        load_model(path)


@pytest.mark.parametrize("name", OLD_ANSWERS)
def test_files_of_format_1_give_the_answers_that_they_gave(name):
    """These stand for users' files: change the loader to suit them, and never write them anew."""
    answers = predict(STORED / f"{name}.skops", load_iris(as_frame=True).data[1::10])
    assert answers.prediction.tolist() == OLD_ANSWERS[name]["prediction"]
    expected = np.array(OLD_ANSWERS[name]["score"])
    if name == "format1_cancer":  # its score rose with "normal", which was a fault
        expected = -expected
    np.testing.assert_allclose(answers.score, expected, atol=1e-6)


def test_our_classes_are_found_wherever_they_once_were(tmp_path):
    path = saved(tmp_path, OPFClassifier())
    rewrite(path, "schema.json", lambda schema: schema | {"__module__": "mammocad.gone"})
    assert load_model(path).estimator.predict(X).tolist() == Y.tolist()
