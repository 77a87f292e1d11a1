"""Paired comparisons, the permutation test, and the plots."""

from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from mammocad.evaluation import (
    BASELINE,
    compare,
    evaluate,
    paired_tests,
    permutation_test,
    swap_labels,
)
from mammocad.evaluation.synthetic import planted_table
from mammocad.plots import evaluation as plots


@pytest.mark.parametrize("digits", [1, 9])
def test_wilcoxon_is_scipys_exact_test_with_and_without_ties(digits):
    differences = np.random.default_rng(1).normal(0.1, 0.2, 9).round(digits)
    ours = paired_tests(pd.DataFrame({"a": differences, "b": 0.0}), 0.25).p_wilcoxon[0]
    every_sign = stats.PermutationMethod(n_resamples=np.inf)
    assert ours == pytest.approx(stats.wilcoxon(differences, method=every_sign).pvalue)


def test_the_corrected_test_is_a_t_test_with_nadeau_and_bengios_variance():
    scores = pd.DataFrame(np.random.default_rng(0).random((20, 2)) + [0.3, 0])
    row = paired_tests(scores, 0.25).loc[0]
    t = stats.ttest_rel(scores[0], scores[1]).statistic / np.sqrt(1 + 20 / 3)
    assert row.p_corrected == pytest.approx(2 * stats.t.sf(t, 19))
    assert row.high - row.difference == pytest.approx(row.difference / t * stats.t.ppf(0.975, 19))


def test_holm_by_hand():
    scores = pd.DataFrame(np.random.default_rng(0).random((12, 3)) + [0, 0.5, 1.2])
    table = paired_tests(scores, 0.2).sort_values("p_corrected")
    a, b, c = table.p_corrected
    assert table.p_corrected_holm.tolist() == [3 * a, max(3 * a, 2 * b), max(3 * a, 2 * b, c)]


def test_compare_tells_signal_from_a_twin():
    result = evaluate({"a": GaussianNB(), "b": GaussianNB()}, *planted_table(), n_repeats=2)
    twins = compare(result)
    assert twins[["difference", "p_wilcoxon", "p_corrected_holm"]].values.tolist() == [[0, 1, 1]]
    assert (compare(result, "auc", against=BASELINE).p_corrected_holm < 0.01).all()
    with pytest.raises(ValueError, match="not among the methods"):
        compare(result, against="c")
    with pytest.raises(ValueError, match="Unknown measure"):
        compare(result, "accuracy")


@given(st.integers(0, 999))
def test_swaps_keep_each_patients_labels_together(seed):
    _, y, patients = planted_table(40, rows=(1, 4), mixed=0.3, seed=seed)
    patients = np.random.default_rng(seed).permutation(patients)
    swapped = swap_labels(y, patients, seed)

    def patterns(labels):
        return Counter(tuple(labels[patients == patient]) for patient in range(40))

    assert patterns(swapped) == patterns(y)
    assert (swapped != y).any()


def test_permutation_test_finds_signal_but_not_near_duplicates():
    options = {"n_permutations": 19, "n_splits": 3}
    signal = permutation_test(GaussianNB(), *planted_table(60, 5), **options)
    noise = planted_table(60, 5, 0, rows=(3, 3), likeness=0.99)
    assert signal.p_value == 1 / 20 and signal.null.mean() == pytest.approx(0.5, abs=0.05)
    assert permutation_test(KNeighborsClassifier(1), *noise, **options).p_value > 0.05


@pytest.mark.parametrize("measure", ["balanced_accuracy", "specificity", "auc"])
def test_a_null_score_is_a_whole_evaluation_of_swapped_labels(measure):
    X, y, patients = planted_table(30, 6, mixed=0.2)
    model = make_pipeline(SelectKBest(k=2), GaussianNB())
    test = permutation_test(model, X, y, patients, n_permutations=1, measure=measure)
    swapped = evaluate(model, X, swap_labels(y, patients, 0), patients, n_repeats=1)
    assert test.null[0] == swapped.scores[measure][0]


def test_permutations_are_the_same_with_two_workers():
    study = planted_table(30, 3)
    one, two = (permutation_test(GaussianNB(), *study, n_permutations=4, jobs=n) for n in (1, 2))
    assert one.null.tolist() == two.null.tolist()


def test_a_test_with_nothing_to_swap_is_refused():
    patients = np.repeat(np.arange(12), np.arange(1, 13))
    with pytest.raises(ValueError, match="No swap changes the labels"):
        permutation_test(GaussianNB(), patients[:, None], patients % 2, patients)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_plots_draw_the_results_and_keep_names_as_text(n_classes):
    X, y, patients = planted_table(60, 5)
    labels = np.array(["$\\bad{$", "_b", "c"])[y + (n_classes - 2) * y * (patients % 2)]
    model = make_pipeline(SelectKBest(k=2), GaussianNB())
    X = X.add_prefix("$\\bad{$")
    result = evaluate({"_$\\bad{$": model}, X, labels, patients, n_repeats=1)
    figure, ax = plt.subplots(5)
    plots.plot_scores(result, "auc", ax=ax[0])
    plots.plot_splits(result, ax=ax[1])
    plots.plot_roc(result, ax=ax[2])
    plots.plot_confusion(result, ax=ax[3])
    plots.plot_selection(result, ax=ax[4])
    figure.canvas.draw()
    plt.close(figure)
    auc = result.scores.auc[0]
    assert ax[0].collections[1].get_offsets().tolist() == [[auc, 0]]
    assert np.trapezoid(*ax[2].lines[0].get_data()[::-1]) == pytest.approx(auc, abs=0.01)
    recalls = np.diag(ax[3].images[0].get_array())
    assert recalls.mean() == pytest.approx(result.scores.balanced_accuracy[0], abs=0.02)
    assert sum(bar.get_width() for bar in ax[4].patches) == pytest.approx(2)
