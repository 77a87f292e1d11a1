import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.datasets import load_wine, make_moons
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from mammocad import ForwardSVMSelector, RankFusionClassifier, RankFusionSelector
from mammocad.models.mlp import small_network
from mammocad.models.model_file import load_model, save_model
from mammocad.models.subset import best_subset, nine_classifiers, subset_errors
from mammocad.selection import aggregation
from mammocad.selection import classifier as rank_fusion
from mammocad.selection.reduction import folds_within, sample_patients, strongest_columns
from mammocad.splits import patient_folds


def planted(n_rows=150, n_columns=12, seed=0):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_rows, n_columns)), (rng.random(n_rows) < 0.4).astype(np.int64)
    X[:, [2, 7]] += 1.8 * y[:, None]
    return X, y


@pytest.mark.parametrize(
    ("name", "rule"),
    [("rra", "robust_rank_aggregation"), ("majority_vote",) * 2, ("mean_rank",) * 2],
)
def test_fusion_is_five_selections_on_the_same_folds(name, rule):
    X, y = planted()
    fusion = RankFusionSelector(2, list_length=4, aggregation=name, cv=KFold(3).split(X)).fit(X, y)
    assert len(fusion.rankings_) == 5
    for kernel, ranking in fusion.rankings_.items():
        assert list(ranking) == list(ForwardSVMSelector(kernel, 4, KFold(3)).fit(X, y).order_)
    assert list(fusion.order_) == list(getattr(aggregation, rule)(fusion.rankings_, 12).index)
    assert fusion.get_support(indices=True).tolist() == [2, 7]


def test_as_many_features_as_asked_for():
    X, y = planted()
    assert RankFusionSelector(8, list_length=1, cv=2).fit_transform(X, y).shape[1] == 8
    assert RankFusionSelector(99, cv=2).fit_transform(X, y).shape[1] == 12


@pytest.mark.parametrize(
    "options",
    [{"kernels": "rbf"}, {"kernels": ["cubic"]}, {"aggregation": "borda"}, {"max_rows": 0}],
)
def test_bad_parameters(options):
    with pytest.raises(ValueError, match=next(iter(options)).rstrip("s")):
        RankFusionSelector(**options).fit(*planted())


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_subset_errors_are_those_of_the_nine_estimators(scoring):
    X, y = load_wine(return_X_y=True) if scoring == "accuracy" else planted()
    X = X + np.random.default_rng(0).normal(0, 1e-3, X.shape)  # no ties among neighbours
    order, folds = [4, 2, 7], patient_folds(3, y, random_state=0)
    errors = subset_errors(X, y, order, iter(folds), scoring, n_jobs=2)
    assert errors.shape == (3, 9)
    for name, model in nine_classifiers().items():
        pipeline = make_pipeline(StandardScaler(), model)
        for size in errors.index:
            scores = cross_val_score(pipeline, X[:, order[:size]], y, cv=folds, scoring=scoring)
            assert errors.loc[size, name] == pytest.approx(1 - scores.mean()), (name, size)


@pytest.mark.filterwarnings("error")
def test_subset_errors_with_constant_and_repeated_columns_and_a_class_unseen_in_training():
    X, y = planted()
    X[:, 0], y[:2] = 5, 2
    errors = subset_errors(X, y, [0, 2, 2, 7], [(np.arange(50, 150), np.arange(50))])
    np.testing.assert_allclose(errors.loc[1].drop("knn"), 2 / 3)
    assert errors.loc[4].between(1 / 3, 0.55).all()


@pytest.mark.parametrize("order", [[], [12], [-1], ["area"], [True, False]])
def test_subset_errors_need_column_indices(order):
    X, y = planted()
    with pytest.raises(ValueError, match="indices from 0 to 11"):
        subset_errors(X, y, order, patient_folds(2, y))


def test_best_subset_prefers_fewer_features():
    errors = pd.DataFrame({"knn": [0.4, 0.3, 0.3], "lda": [0.5, 0.1 + 0.2, 0.35]}, [1, 2, 3])
    assert best_subset(errors) == (2, "knn")


def test_the_network_learns_a_curved_boundary_and_balances_classes():
    X, y = make_moons((540, 60), noise=0.1, random_state=0)
    model = small_network().fit(scale(X), y)
    assert min(np.mean(model.predict(scale(X))[y == k] == k) for k in (0, 1)) > 0.95
    blind = small_network().fit(np.zeros((600, 1)), y)
    np.testing.assert_allclose(blind.predict_proba([[0]]), 0.5, atol=0.01)


def test_strongest_columns_are_those_of_anova():
    X, y = load_wine(return_X_y=True)
    expected = SelectKBest(k=5).fit(X, y).get_support(indices=True)
    assert list(strongest_columns(X, y, 5)) == list(expected)
    assert list(strongest_columns(np.c_[np.full(len(y), 0.1), X, y], y, 2)) == [7, 14]


def test_a_sample_keeps_patients_whole_and_rare_classes_present():
    rng = np.random.default_rng(0)
    patients = rng.integers(2000, size=6000)
    labels = np.select([patients < 12, patients < 600], [2, 1])
    rows = sample_patients(labels, patients, 500, cv=5, random_state=0)
    assert 480 < len(rows) <= 500
    np.testing.assert_array_equal(rows, np.flatnonzero(np.isin(patients, patients[rows])))
    assert len(set(patients[rows][labels[rows] == 2])) == 10
    assert np.mean(labels[rows] == 1) == pytest.approx(0.29, abs=0.06)


def test_a_few_huge_patients_are_thinned():
    patients = np.arange(10_000) // 500
    rows = sample_patients(patients % 2, patients, 200, cv=5)
    np.testing.assert_array_equal(np.bincount(patients[rows]), 10)


def test_given_splits_follow_the_sample():
    y, rows = np.arange(100) % 2, np.arange(0, 100, 3)
    splits = [(np.arange(60), np.arange(60, 100))]
    [(train, test)] = folds_within(rows, splits, y, None, None)
    assert rows[train].max() == 57 and rows[test].min() == 60


def test_a_large_table_is_searched_in_part_and_learnt_whole():
    X, y = planted(1200, 300)
    model = RankFusionClassifier(3, cv=3, max_rows=150, max_columns=10)
    model.fit(X[:900], y[:900], np.arange(900) // 3)
    assert (len(model.selector_.rows_), len(model.selector_.columns_)) == (150, 10)
    assert set(model.selected_[:2]) == {2, 7}
    assert model.scaler_.n_samples_seen_ == 900
    assert model.score(X[900:], y[900:]) > 0.8


@pytest.mark.parametrize("winner", nine_classifiers())
def test_any_winner_predicts_row_by_row_and_survives_saving(winner, monkeypatch, tmp_path):
    monkeypatch.setattr(rank_fusion, "best_subset", lambda errors: (2, winner))
    X, y = planted()
    table = pd.DataFrame(X.round()).add_prefix("x")  # rounded, so that distances tie
    labels = np.array(["normal", "mass"])[y]
    with sklearn.config_context(transform_output="pandas"):
        model = RankFusionClassifier(2, kernels=["rbf"], cv=2, subset_cv=2).fit(table, labels)
    answers = model.predict(table)
    assert np.mean(answers == labels) > 0.75
    np.testing.assert_array_equal(model.predict(table[::-1])[::-1], answers)
    assert [model.predict(table[k : k + 1])[0] for k in range(20)] == list(answers[:20])
    save_model(model, tmp_path / "model.skops")
    loaded = load_model(tmp_path / "model.skops").estimator
    np.testing.assert_array_equal(loaded.decision_function(table), model.decision_function(table))


def test_threads_change_nothing():
    X, y = planted()
    one, two = (RankFusionClassifier(2, cv=3, n_jobs=k).fit(X, y) for k in (1, 2))
    np.testing.assert_array_equal(one.errors_, two.errors_)


def test_only_constant_columns():
    with pytest.raises(ValueError, match="constant"):
        RankFusionClassifier(cv=2).fit(np.ones((20, 3)), [0, 1] * 10)


@parametrize_with_checks(
    [
        RankFusionSelector(list_length=2, cv=2),
        RankFusionClassifier(2, cv=2, subset_cv=2),
        small_network(),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
