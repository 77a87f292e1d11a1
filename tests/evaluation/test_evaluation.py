from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mammocad import GaussianOverlapSelector, RankFusionSelector
from mammocad.evaluation import (
    BASELINE,
    MEASURES,
    evaluate,
    positive_class,
    selection_frequency,
    selection_stability,
)
from mammocad.evaluation.measures import HeldOut, measure_of
from mammocad.evaluation.methods import baseline_methods, study1_methods, study2_methods
from mammocad.evaluation.synthetic import planted_table
from mammocad.evaluation.variants import study1_variants, study2_variants
from mammocad.io.results import load_result, save_result
from mammocad.models.svm import KernelSVC

STUDY = planted_table(60, 8, rows=(1, 3), prevalence=0.35, mixed=0.1)


def bounds(result, measure="balanced_accuracy"):
    return result.scores.loc[0, [f"{measure}_low", f"{measure}_high"]].to_numpy(float)


@pytest.mark.parametrize("options", [{"n_repeats": 2}, {"test_size": 0.3}])
def test_two_class_scores_are_scikit_learns(options):
    model = KNeighborsClassifier()  # its scores tie
    result = evaluate(model, *STUDY, **options)
    specificity = metrics.make_scorer(metrics.recall_score, pos_label=0)
    scoring = dict(
        zip(MEASURES, ["balanced_accuracy", "recall", specificity, "roc_auc"], strict=True)
    )
    theirs = cross_validate(model, STUDY.X, STUDY.y, cv=result.folds, scoring=scoring)
    ours = result.splits[result.splits.method != BASELINE]
    for name in MEASURES:
        assert ours[name].to_numpy() == pytest.approx(theirs[f"test_{name}"])
        assert result.scores[name][0] == pytest.approx(theirs[f"test_{name}"].mean())
    assert result.scores.loc[1, list(MEASURES)].tolist() == [0.5, 0, 1, 0.5]


def test_many_class_scores_are_scikit_learns():
    X, y = load_wine(return_X_y=True)
    result = evaluate(GaussianNB(), X[:, :2], y, n_repeats=1)
    scoring = {"balanced_accuracy": "balanced_accuracy", "auc": "roc_auc_ovr"}
    theirs = cross_validate(GaussianNB(), X[:, :2], y, cv=result.folds, scoring=scoring)
    for name in scoring:
        assert result.scores[name][0] == pytest.approx(theirs[f"test_{name}"].mean())
    assert result.scores.balanced_accuracy[1] == pytest.approx(1 / 3)
    assert {"score_0", "score_1", "score_2"} < set(result.predictions)
    first = result.predictions.query("method == 'GaussianNB' and split == 0")
    cells = metrics.multilabel_confusion_matrix(first.label, first.prediction)
    assert result.splits.specificity[0] == pytest.approx(
        np.mean(cells[:, 0, 0] / cells[:, 0].sum(1))
    )


def test_predictions_are_out_of_fold_in_the_users_own_labels():
    X, y, patients = STUDY
    names = pd.Series(np.where(y, "abnormal", "normal"), index=np.arange(len(y))[::-1])
    result = evaluate({"nb": GaussianNB()}, X, names, [f"P{p}" for p in patients], n_repeats=1)
    ours = result.predictions.query("method == 'nb'").sort_values("row")
    theirs = cross_val_predict(GaussianNB(), X, y, cv=result.folds, method="predict_proba")[:, 1]
    assert result.positive == "abnormal"
    assert ours.score.to_numpy() == pytest.approx(theirs)
    assert ours.prediction.tolist() == np.where(theirs > 0.5, "abnormal", "normal").tolist()
    assert ours.patient.tolist() == [f"P{p}" for p in patients]


def test_the_other_positive_class_swaps_sensitivity_and_specificity():
    one, other = (evaluate(SVC(), *STUDY, n_repeats=1, positive=c).scores.loc[0] for c in (0, 1))
    assert (one.sensitivity, one.sensitivity_low) == (other.specificity, other.specificity_low)
    assert one.auc == pytest.approx(other.auc)


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("normal", "mass"),
        ("Benign", "Malignant"),
        ("normal", "benign"),
        ("non-mass", "mass"),
        ("no cancer", "cancer"),
        ("healthy", "cancer"),
        ("control", "case"),
        ("B", "M"),
        (-1, 1),
        (False, True),
    ],
)
def test_the_positive_class_is_the_alarming_one(negative, positive):
    assert positive_class([positive, negative]) == positive


def test_auc_variance_is_delongs():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1], [30, 20])
    scores = (rng.normal(size=50) + truth).round(1)
    held = HeldOut(np.zeros(50, int), np.arange(50), truth, truth, np.c_[-scores, scores])
    wins = (np.sign(scores[30:, None] - scores[:30]) + 1) / 2
    expected = wins.mean(axis=1).var() / 20 + wins.mean(axis=0).var() / 30
    assert np.sum(measure_of("auc", held, [1]).influence ** 2) == pytest.approx(expected)


def test_copies_of_a_patients_rows_do_not_narrow_the_interval():
    X, y, patients = planted_table(80, 4, rows=(1, 1))
    copies = np.repeat(np.arange(80), 6)
    once = evaluate(GaussianNB(), X, y, patients)
    sixfold = evaluate(GaussianNB(), X.iloc[copies], y[copies], patients[copies])
    assert bounds(sixfold) == pytest.approx(bounds(once))


def test_repeats_do_not_narrow_the_interval_as_patients_do():
    few, many = (evaluate(GaussianNB(), *STUDY, n_repeats=n) for n in (2, 12))
    larger = evaluate(GaussianNB(), *planted_table(600, 8, rows=(1, 3), mixed=0.1), n_repeats=2)
    assert np.ptp(bounds(many)) > 0.8 * np.ptp(bounds(few)) > 2 * np.ptp(bounds(larger))


def test_perfect_and_constant_classifiers():
    perfect = evaluate(GaussianNB(), *planted_table(20, 3, shift=30), n_repeats=1)
    low, high = bounds(perfect, "sensitivity")
    assert 0.6 < low < 0.8 and high == 1  # ten patients
    assert bounds(evaluate(DummyClassifier(), *STUDY, n_repeats=1)).tolist() == [0.5, 0.5]


def test_on_noise_selecting_from_all_rows_looks_good_and_the_honest_estimate_does_not():
    X, y, patients = planted_table(60, 2000, 0, rows=(1, 1))
    select = GaussianOverlapSelector(20)
    shortcut = evaluate(GaussianNB(), select.fit_transform(X.to_numpy(), y), y, patients)
    low, high = bounds(evaluate(make_pipeline(select, GaussianNB()), X.to_numpy(), y, patients))
    assert low < 0.5 < high
    assert bounds(shortcut)[0] > 0.7


def test_near_duplicates_look_good_only_if_patients_are_ignored():
    X, y, patients = planted_table(80, 20, 0, rows=(3, 3), likeness=0.95)
    low, high = bounds(evaluate(KNeighborsClassifier(1), X, y, patients))
    assert low < 0.5 < high
    assert bounds(evaluate(KNeighborsClassifier(1), X, y))[0] > 0.9


def test_planted_features_are_found_by_both_studies():
    methods = {"OPF": study1_methods(3)["OPF"], **study2_methods(list_length=3, cv=3)}
    result = evaluate(methods, *planted_table(120, 15, 3, 1.3), n_splits=3, n_repeats=1)
    for _, found in selection_frequency(result).groupby("method"):
        assert set(found.feature[:3]) == {"planted_0", "planted_1", "planted_2"}
    assert (result.scores.balanced_accuracy_low[:2] > 0.65).all()
    assert result.splits.classifier.notna().sum() == 3


def test_selections_keep_their_names_when_a_step_drops_a_column():
    X, y, patients = planted_table(60, 5, 1, 3)
    pipeline = make_pipeline(SimpleImputer(), SelectKBest(k=1), GaussianNB())
    search = GridSearchCV(pipeline, {"selectkbest__k": [1]}, cv=2)
    with pytest.warns(UserWarning, match="Skipping features"):
        result = evaluate(search, X.assign(noise_0=np.nan), y, patients, n_repeats=1)
    assert set(result.selections.feature) == {"planted_0"}
    assert result.splits.selectkbest__k[0] == 1


def test_stability_is_nogueiras():
    model = make_pipeline(SelectKBest(k=5), GaussianNB())
    result = evaluate(model, *STUDY, n_repeats=2)
    sets = [set(part) for _, part in result.selections.groupby("split").feature]
    shared = np.mean([len(a & b) for i, a in enumerate(sets) for b in sets[:i]])
    kuncheva = (shared - 25 / 8) / (5 - 25 / 8)  # the same, when every set has one size
    assert 0 < selection_stability(result).stability[0] == pytest.approx(kuncheva)


def test_one_and_two_workers_agree_even_for_an_unseeded_estimator():
    methods = {"trees": ExtraTreesClassifier(5), "OPF-knn": study1_methods()["OPF-knn"]}
    one, two = (evaluate(methods, *STUDY, n_repeats=1, jobs=jobs) for jobs in (1, 2))
    for table in ("scores", "predictions", "selections"):
        pd.testing.assert_frame_equal(getattr(one, table), getattr(two, table), check_exact=True)
    assert methods["trees"].random_state is None


def test_baselines_take_missing_cells_and_many_classes():
    X, y = load_wine(return_X_y=True)
    X[::7, 0] = np.nan
    scores = evaluate(baseline_methods(), X, y, n_splits=2, n_repeats=1).scores
    assert (scores.balanced_accuracy[:3] > 0.9).all()


def test_lists_sparse_tables_and_shared_fits_give_the_same_scores():
    X, y, patients = STUDY
    model = LogisticRegression()
    expected = evaluate(model, X, y, patients, n_repeats=1).scores.auc[0]
    for method, table in [
        (model, X.to_numpy().tolist()),
        (model, sparse.coo_array(X.to_numpy())),
        ({"shared": lambda X, y, groups: {"one": LogisticRegression().fit(X, y)}}, X),
    ]:
        result = evaluate(method, table, list(y), list(patients), n_repeats=1)
        assert result.scores.auc[0] == pytest.approx(expected)


def test_the_record_is_saved_with_the_scores_and_notices_a_changed_cell(tmp_path):
    X, y, patients = STUDY
    result = evaluate(SVC(C=3), X, y, patients, n_repeats=1, random_state=4)
    save_result(result.scores, "scores", tmp_path)
    record = load_result("scores", tmp_path).attrs
    assert record["random_state"] == 4 and record["methods"]["SVC"]["C"] == "3"
    assert "scikit-learn" in record["versions"]
    changed = X.copy()
    changed.iloc[3, 3] += 1e-9
    hashes = evaluate(SVC(), changed, y, patients, n_repeats=1).record["hashes"]
    assert [hashes[key] == record["hashes"][key] for key in ("X", "y")] == [False, True]


def test_too_few_patients_for_outer_or_inner_folds_says_how_many_are_needed():
    search = GridSearchCV(SVC(), {"C": [1]}, cv=8)
    with pytest.raises(ValueError, match="at least 5 patients in each class.*has 4"):
        evaluate(search, *planted_table(8))
    with pytest.raises(ValueError, match="needs about 10 patients in each class"):
        evaluate(search, *planted_table(18))
    assert len(evaluate(search, *planted_table(20), n_repeats=1).folds) == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": STUDY.y[1:]}, "one label for each"),
        ({"y": np.r_[np.nan, STUDY.y[1:]]}, "label is missing in 1 of"),
        ({"y": [np.nan] + ["a", "b"] * 9 + ["a"] * (len(STUDY.y) - 19)}, "label is missing"),
        ({"y": ["1", *STUDY.y[1:]]}, "mix text and numbers"),
        ({"y": STUDY.y * 0}, "two classes or more"),
        ({"y": STUDY.X.noise_0}, "measurements"),
        ({"groups": [None, *STUDY.groups[1:]]}, "patient id is missing"),
        ({"groups": STUDY.X}, "one patient id for each"),
        ({"X": STUDY.y}, "rows by features"),
        ({"positive": "mass"}, "not among the labels"),
        ({"n_repeats": 0}, "at least 1"),
        ({"estimators": [SVC()]}, "dict of names"),
        ({"estimators": SVC}, "dict of names"),
        ({"estimators": LinearRegression()}, "not a classifier"),
        ({"estimators": {BASELINE: SVC()}}, "name of its own"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"estimators": GaussianNB(), "n_repeats": 1, **STUDY._asdict(), **change})


def test_variants_from_one_fit_predict_as_separate_fits_do():
    options = {"list_length": 2, "cv": 2}
    rival = make_pipeline(
        RankFusionSelector(2, aggregation="mean_rank", random_state=0, **options),
        StandardScaler(),
        KernelSVC("rbf"),
    )
    apart = study1_methods() | study2_methods(**options) | {"Mean rank": rival}
    shared = {"1": study1_variants, "2": partial(study2_variants, n_features=2, cv=2)}
    one, other = (evaluate(m, *STUDY, n_repeats=1, test_size=0.5) for m in (apart, shared))
    scores = other.predictions[other.predictions.method.isin(one.scores.method)].score
    assert scores.to_numpy() == pytest.approx(one.predictions.score.to_numpy())


@pytest.mark.parametrize("jobs", [None, 2])
def test_a_warning_in_the_fits_reaches_the_caller_once(jobs):
    with pytest.warns(ConvergenceWarning) as caught:
        evaluate(SVC(max_iter=1), *STUDY, n_repeats=1, jobs=jobs)
    assert len(caught) == 1


def test_a_patient_spelt_in_two_ways_is_one_patient():
    X, y, patients = STUDY
    spelt = [f"P{p:03}" if row % 2 else f"p {p}" for row, p in enumerate(patients)]
    clean, typed = (evaluate(GaussianNB(), X, y, ids, n_repeats=1) for ids in (patients, spelt))
    pd.testing.assert_frame_equal(clean.scores, typed.scores)
    with pytest.raises(ValueError, match="patient id is missing in 1 of"):
        evaluate(GaussianNB(), X, y, ["N/A", *spelt[1:]])
