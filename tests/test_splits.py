import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from mammocad.splits import TooFewPatientsError, patient_codes, patient_folds, patient_holdout


def cohort(seed, n_patients, most_rows, shares=(0.7, 0.3)):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_patients), rng.integers(1, most_rows + 1, n_patients))
    return rng.choice(len(shares), len(groups), p=shares), rng.permutation(groups)


@given(st.integers(0, 999), st.integers(2, 6), st.integers(1, 30))
def test_folds_partition_rows_keep_patients_whole_and_hold_every_class(seed, n_folds, most_rows):
    y, groups = cohort(seed, 20, most_rows, (0.93, 0.07))
    y[np.unique(groups, return_index=True)[1][:n_folds]] = 1
    folds = patient_folds(n_folds, y, groups, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    for train, test in folds:
        assert len(train) + len(test) == len(y)
        assert not set(groups[train]) & set(groups[test])
        assert set(y[test]) == {0, 1}


def test_a_class_reaches_every_fold_even_when_that_unbalances_them():
    sizes = {"big": (100, 1), "a": (1, 1), "b": (1, 1), "c": (0, 9)}
    groups = [name for name, counts in sizes.items() for _ in range(sum(counts))]
    y = np.concatenate([np.repeat([0, 1], counts) for counts in sizes.values()])
    for seed in range(20):
        assert all(set(y[test]) == {0, 1} for _, test in patient_folds(3, y, groups, seed))


def test_folds_are_about_as_even_as_scikit_learns():
    y, groups = cohort(0, 200, 6, (0.6, 0.3, 0.1))

    def spread(folds):
        return np.ptp([np.bincount(y[test]) for _, test in folds], axis=0).max()

    theirs = spread(StratifiedGroupKFold(5).split(y, y, groups))
    assert spread(patient_folds(5, y, groups, 0)) <= theirs + 2


def test_without_patients_folds_are_scikit_learns():
    y, _ = cohort(0, 50, 1)
    for ours, theirs in zip(patient_folds(4, y), StratifiedKFold(4).split(y, y), strict=True):
        assert np.array_equal(ours[1], theirs[1])


@pytest.mark.parametrize("most_rows", [2, 200])
def test_seeds_repeat_and_differ_and_every_patient_gets_held_out(most_rows):
    y, groups = cohort(0, 24, most_rows)
    tests = [tuple(patient_holdout(y, groups, 0.25, seed)[1]) for seed in range(60)]
    assert tuple(patient_holdout(y, groups, 0.25, 7)[1]) == tests[7]
    assert len(set(tests)) > 55
    assert set(groups[np.concatenate(tests)]) == set(groups)


@pytest.mark.parametrize("test_size", [0.1, 0.3, 0.4, 0.75])
@pytest.mark.parametrize("grouped", [True, False])
def test_holdout_has_the_size_asked_for_in_each_class(test_size, grouped):
    y, groups = cohort(1, 300, 3)
    _, test = patient_holdout(y, groups if grouped else None, test_size)
    assert np.bincount(y[test]) == pytest.approx(np.bincount(y) * test_size, abs=2.5)


def test_tiny_inputs():
    y = np.array([0, 0, 1, 1])
    assert [y[side].tolist() for side in patient_holdout(y, test_size=0.01)] == [[0, 1], [0, 1]]
    assert len(patient_folds(2, [1, 1, 1, 1], [0, 0, 1, 2])) == 2
    for call, message in [
        (lambda: patient_folds(2, [1]), "1 sample"),
        (lambda: patient_folds(1, y), "at least 2 folds"),
        (lambda: patient_holdout(y, test_size=25), "between 0 and 1"),
        (lambda: patient_holdout(y, [1, 2, 3]), "each of 4 rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_too_few_patients_says_how_many_are_needed():
    y, groups = ["a"] * 6 + ["b"] * 6, [1, 2, 3, 4, 5, 6, 7, 7, 7, 8, 8, 8]
    with pytest.raises(TooFewPatientsError, match="at least 5 patients.*'b' has 2") as caught:
        patient_folds(5, y, groups)
    assert pickle.loads(pickle.dumps(caught.value)).needed == 5


@pytest.mark.parametrize(
    "ids",
    [
        [1.0, np.nan, 2.0],
        ["a", None, "b"],
        ["a", np.nan, "b"],
        np.array(["a", " ", "b"]),
        pd.Series(["a", None, "b"], dtype="string"),
        pd.Series([1, None, 2], dtype="Int64"),
        pd.Categorical(["a", None, "b"]),
    ],
)
def test_a_missing_patient_id_is_refused(ids):
    with pytest.raises(ValueError, match="missing in 1 of 3 rows, first at position 1"):
        patient_codes(ids, 3)


def test_an_id_typed_in_two_ways_is_one_patient():
    assert patient_codes([7, "7", " 7", "x"], 4).tolist() == [0, 0, 0, 1]


def test_other_splitters_are_checked():
    y, groups = np.tile([0, 1], 6), np.tile(np.arange(6), 2)
    assert len(patient_folds(GroupKFold(3).split(y, y, groups), y, groups)) == 3
    with pytest.raises(ValueError, match="both sides"):
        patient_folds(KFold(3).split(y), y, groups)
    with pytest.raises(ValueError, match="leaves class 0 out"):
        patient_folds(KFold(2), np.sort(y))
    with pytest.raises(ValueError, match="only once"):
        patient_folds(iter([]), y)
