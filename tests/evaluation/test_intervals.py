"""Intervals for fixed scores, the correction of a best score, and fingerprints."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mammocad.evaluation import (
    bootstrap_interval,
    calibration_bins,
    compare_auc,
    corrected_best,
    evaluate,
    score_intervals,
)
from mammocad.evaluation.synthetic import planted_table
from mammocad.models.unseen import (
    score_record,
    shared_ids,
    shared_rows,
    threshold_for,
    training_record,
)

# R was given these same rows. RandomState's stream is frozen; scores of one digit tie.
_random = np.random.RandomState(0)
PATIENTS = np.sort(_random.randint(70, size=150))
TRUTH = (_random.rand(70) < 0.4)[PATIENTS] ^ (_random.rand(150) < 0.1)
FIRST = (TRUTH + _random.randn(70)[PATIENTS] * 0.7 + _random.randn(150) * 0.7).round(1)
SECOND = (0.6 * FIRST + _random.randn(150) * 0.6).round(1)
CHANCE = expit(1.5 * FIRST - 0.5)


def test_with_one_row_a_patient_the_paired_test_is_procs_delong():
    # pROC 1.19.1: roc.test(roc(truth, first), roc(truth, second), method = "delong")
    expected = [0.7190001779043 - 0.6765700053371, -0.0284108677825, 0.1132712129168]
    found = compare_auc(TRUTH, FIRST, SECOND)
    assert found.tolist() == pytest.approx([*expected, 0.2404276587979], abs=1e-11)
    # Against a constant, the interval is pROC's ci.auc.
    alone = compare_auc(TRUTH, FIRST, np.zeros(150))[:3] + 0.5
    assert alone.tolist() == pytest.approx([0.71900017790429, 0.63789612020306, 0.80010423560552])
    assert score_intervals(TRUTH, FIRST).loc["auc"].tolist() == pytest.approx(alone, abs=0.01)


def test_calibration_is_rs_glm_with_a_clustered_sandwich():
    # glm(truth ~ qlogis(chance)), or with that as an offset; sandwich 3.1.3, vcovCL(type = "HC0")
    found = score_intervals(TRUTH, FIRST, PATIENTS, probability=CHANCE)
    for name, value, error in [
        ("slope", 0.588171240004, 0.132516626470),
        ("intercept", -0.057379014999, 0.316861038281),
    ]:
        half = stats.t.ppf(0.975, 63) * error
        expected = [value, value - half, value + half]
        assert found.loc[f"calibration_{name}"].tolist() == pytest.approx(expected, abs=1e-6)


def test_the_clustered_test_is_obuchowskis_formula():
    ill, well = PATIENTS[TRUTH], PATIENTS[~TRUTH]
    wins = [(np.sign(s[TRUTH][:, None] - s[~TRUTH]) + 1) / 2 for s in (FIRST, SECOND)]
    gap = wins[0] - wins[1]
    everyone = np.unique(PATIENTS)
    x = np.array([(gap.mean(axis=1) - gap.mean())[ill == p].sum() for p in everyone])
    y = np.array([(gap.mean(axis=0) - gap.mean())[well == p].sum() for p in everyone])
    (M, N), I10, I01, n = gap.shape, len(set(ill)), len(set(well)), len(everyone)
    S10, S01 = I10 / ((I10 - 1) * M) * x @ x, I01 / ((I01 - 1) * N) * y @ y
    error = np.sqrt(S10 / M + S01 / N + 2 * n / (n - 1) * x @ y / (M * N))
    found = compare_auc(TRUTH, FIRST, SECOND, PATIENTS)
    assert found.p_value == pytest.approx(2 * stats.norm.sf(gap.mean() / error))


def test_values_are_scikit_learns_and_intervals_agree_with_a_bootstrap():
    found = score_intervals(TRUTH, FIRST, PATIENTS, threshold=0.3, probability=CHANCE)
    called = FIRST >= 0.3
    theirs = {
        "auc": metrics.roc_auc_score(TRUTH, FIRST),
        "sensitivity": metrics.recall_score(TRUTH, called),
        "specificity": metrics.recall_score(~TRUTH, ~called),
        "balanced_accuracy": metrics.balanced_accuracy_score(TRUTH, called),
        "ppv": metrics.precision_score(TRUTH, called),
        "npv": metrics.precision_score(~TRUTH, ~called),
        "brier": metrics.brier_score_loss(TRUTH, CHANCE),
    }
    assert found.value[list(theirs)].to_dict() == pytest.approx(theirs)
    drawn = bootstrap_interval(lambda rows: TRUTH[rows][called[rows]].mean(), PATIENTS)
    assert found.loc["ppv"].tolist() == pytest.approx(drawn.tolist(), abs=0.02)


def test_copies_of_rows_and_their_order_change_nothing():
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(150), 3))
    once, thrice = (
        score_intervals(TRUTH[r], FIRST[r], PATIENTS[r], threshold=0, probability=CHANCE[r])
        for r in (np.arange(150), rows)
    )
    pd.testing.assert_frame_equal(once, thrice, atol=1e-6)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4), st.integers(0, 3)), min_size=1))
def test_any_small_sample_gives_ordered_intervals_or_nan(rows):
    truth, scores, patients = np.array(rows).T
    with np.errstate(all="raise", under="ignore"):
        found = score_intervals(truth, scores, patients, threshold=2, probability=scores / 4)
    assert not (found.low > found.value).any() and not (found.high < found.value).any()
    assert np.isnan(found.value["auc"]) == (len(set(truth)) == 1)
    assert calibration_bins(truth, scores / 4, patients).rows.sum() == len(rows)


def test_a_perfect_score_on_few_patients_is_not_certain():
    found = score_intervals([0] * 20 + [1] * 5, np.arange(25), threshold=20)
    assert found.loc["auc", "high"] == 1 and found.loc["auc", "low"] < 0.7
    assert found.loc["sensitivity", "low"] < found.loc["specificity", "low"] < 0.9


@pytest.mark.parametrize(
    ("truth", "scores", "message"),
    [(["a", "b"], [1, 2], "true or false"), ([0, 1], [1], "each row"), ([0], [np.nan], "missing")],
)
def test_bad_scores_are_named(truth, scores, message):
    with pytest.raises(ValueError, match=message):
        score_intervals(truth, scores)


class OneColumn:
    """A method that needs no fitting, so that many studies take little time."""

    classes_ = np.array([0, 1])

    def __init__(self, column):
        self.column = column

    def decision_function(self, X):
        return X[:, self.column]

    def predict(self, X):
        return (X[:, self.column] > 0).astype(int)


def eight_methods(X, y, groups):
    return {f"column {k}": OneColumn(k) for k in range(8)}


def test_the_best_of_eight_on_noise_is_corrected_to_chance():
    best, corrected = [], []
    for seed in range(30):
        X, y, patients = planted_table(60, 8, 0, seed=seed)
        result = evaluate(eight_methods, X.to_numpy(), y, patients, n_splits=2, n_repeats=1)
        best.append(result.scores.balanced_accuracy.max())
        corrected.append(corrected_best(result, n_resamples=100).value["balanced_accuracy"])
    assert np.mean(best) > 0.55 and np.mean(corrected) == pytest.approx(0.5, abs=0.02)


def test_a_clear_winner_loses_nothing():
    X, y, patients = planted_table(100, 8, 1, shift=4)
    result = evaluate(eight_methods, X.to_numpy() - 2, y, patients, n_repeats=1)
    expected = result.scores.loc[7, ["auc", "auc_low", "auc_high"]].tolist()
    assert corrected_best(result).loc["auc"].tolist() == pytest.approx(expected)


def test_evaluate_sends_a_frozen_model_to_validate():
    X, y, _ = planted_table(20)
    frozen = FrozenEstimator(GaussianNB().fit(X, y))
    for model in (frozen, {"mine": make_pipeline(StandardScaler(), frozen)}):
        with pytest.raises(ValueError, match=r"validate\(model, table\)"):
            evaluate(model, X, y)


@given(st.integers(0, 999), st.sampled_from([0.5, 0.8, 0.9, 0.95, 1]))
def test_a_threshold_just_reaches_its_target(seed, target):
    scores = np.random.default_rng(seed).normal(size=150).round(1)
    record = score_record(TRUTH, scores)
    low, high = (threshold_for(record, name, target) for name in ("sensitivity", "specificity"))
    assert np.mean(scores[TRUTH] >= low) >= target > np.mean(scores[TRUTH] >= low + 0.05)
    assert np.mean(scores[~TRUTH] < high) >= target > np.mean(scores[~TRUTH] < high - 0.05)


@pytest.mark.parametrize("n_features", [3, 300])
def test_one_training_row_is_found_among_new_ones_even_if_rounded(n_features):
    old, new = (planted_table(200, n_features, seed=seed).X.assign(shape="oval") for seed in (0, 1))
    record = json.loads(json.dumps(training_record(old, {"patient": {"smith1950"}})))
    assert "smith" not in str(record)
    assert shared_ids(record, {"patient": {"smith1950", "x"}, "image": {"smith1950"}}) == {
        "patient": 1
    }
    assert shared_rows(record, new)[0].empty and shared_rows(record, new)[1]
    new.loc[7] = old.round(7).loc[30]
    seen, by_chance = shared_rows(record, new[new.columns[::-1]])
    assert seen.tolist() == [7] and not by_chance


@pytest.mark.parametrize("n_rows", [40, 500])
def test_equal_rows_of_few_whole_numbers_are_chance_but_a_copied_table_is_not(n_rows):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        grade = rng.integers(1, 5, (2, n_rows))
        old, new = (
            pd.DataFrame({"age": rng.integers(30, 90, n_rows), "shape": g, "margin": g + extra})
            for g, extra in zip(grade, rng.integers(0, 3, (2, n_rows)), strict=True)
        )
        record = training_record(old)
        assert shared_rows(record, new)[1] and not shared_rows(record, old)[1]
