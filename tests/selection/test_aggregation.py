from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mammocad import robust_rank_aggregation
from mammocad.selection.aggregation import beta_scores, majority_vote, mean_rank

TABLE_1 = [  # Srivastava et al.
    [5, 8, 14, 19, 37, 39, 40, 42, 55, 58],
    [8, 14, 37, 40, 52, 55, 57, 58, 67, 70],
    [1, 2, 3, 12, 22, 23, 31, 40, 43, 48],
    [11, 39, 40, 42, 57, 60, 68, 76, 78, 86, 34],
    [4, 17, 20, 38, 39, 43, 46, 49, 53, 55],
]
RULES = [robust_rank_aggregation, majority_vote, mean_rank]
some_lists = st.lists(st.lists(st.integers(0, 11), unique=True, min_size=1), min_size=1, max_size=6)


def test_matches_r(shared):
    expected = pd.read_csv(shared / "reference/rra_table1.csv", index_col="feature").p_value
    found = robust_rank_aggregation(TABLE_1, 88).p_value
    assert set(found.index) == set(expected.index)
    np.testing.assert_allclose(found[expected.index], expected, rtol=1e-9)


def test_order_survives_the_cap_on_p():
    fused = robust_rank_aggregation(TABLE_1, 88)
    assert fused.index[:5].tolist() == [40, 39, 8, 14, 55]
    assert fused.rho.is_monotonic_increasing
    assert fused[fused.p_value == 1].rho.nunique() > 1


def test_ties_go_to_mean_rank_then_item():
    fused = robust_rank_aggregation([[9, 1], [3, 2, 4, 5, 6, 7, 9], [8]], 10)
    assert fused.rho[9] == fused.rho[3] == fused.rho[8]
    assert fused.index[:3].tolist() == [9, 3, 8]


@given(some_lists)
def test_rho_is_the_least_binomial_tail(lists):
    fused, m = robust_rank_aggregation(lists, 12), len(lists)
    assert set(fused.index) == set().union(*lists)
    for item, rho in fused.rho.items():
        ranks = sorted((one.index(item) + 1) / 12 if item in one else 1 for one in lists)
        tails = [
            sum(comb(m, j) * r**j * (1 - r) ** (m - j) for j in range(k, m + 1))
            for k, r in enumerate(ranks, 1)
        ]
        assert rho == pytest.approx(min(tails), rel=1e-9)


@pytest.mark.parametrize("rule", RULES)
@given(some_lists)
def test_the_order_and_form_of_the_lists_do_not_matter(rule, lists):
    expected = rule(lists, 12)
    pd.testing.assert_frame_equal(rule((np.array(one) for one in lists[::-1]), 12), expected)
    pd.testing.assert_frame_equal(rule(dict(enumerate(map(iter, lists))), 12), expected)


def test_plain_rules_by_hand():
    lists = [["a", "b", "c"], ["a", "d", "c"], ["b", "d", "c"], []]
    assert list(majority_vote(lists, 4).votes.items()) == [("c", 3), ("a", 2), ("b", 2), ("d", 2)]
    expected = [("a", 2.5), ("b", 2.75), ("d", 3), ("c", 3.25)]
    assert list(mean_rank(lists, 4).mean_rank.items()) == expected


@pytest.mark.parametrize(
    ("lists", "n_items", "message"),
    [
        ([], 5, "no items"),
        ([[1, 2], [3, 3]], 5, "List 2 holds 3 twice"),
        ([[1, 2], [3]], 2, "at least the 3 items"),
        ([[1, 2]], 2.5, "whole number"),
        ([[1, np.nan]], 5, "missing value"),
        ([1, 2, 3], 5, "must be a list"),
        (["area", "mean"], 9, "must be a list"),
        ([{1, 2}], 5, "must be a list"),
        (pd.DataFrame([[1, 2]]), 5, "rows or its columns"),
        ([pd.Series([0.9, 0.4], ["area", "mean"])], 5, "index"),
    ],
)
def test_bad_lists(lists, n_items, message):
    with pytest.raises(ValueError, match=message):
        robust_rank_aggregation(lists, n_items)


def test_beta_scores_refuse_raw_ranks():
    with pytest.raises(ValueError, match="between 0 and 1"):
        beta_scores([1, 2])
