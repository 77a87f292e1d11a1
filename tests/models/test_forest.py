import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from mammocad.models.forest import BinnedForestClassifier
from mammocad.models.forest.kernels import grow, leaves


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_splits_as_scikit_learns_does(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(256, size=(300, 4)), rng.integers(3, size=300)
    weights = rng.random(300) * (rng.random(300) < 0.7)
    left, feature, cut, totals = grow(np.ascontiguousarray(X.T, np.uint8), y, weights, 4, rng)
    peer = DecisionTreeClassifier().fit(X, y, sample_weight=weights).tree_
    pairs, compared = [(0, 0)], 0
    for ours, theirs in pairs:
        assert totals[ours].sum() == pytest.approx(peer.weighted_n_node_samples[theirs])
        if peer.n_node_samples[theirs] > 40:  # in small nodes, features tie
            assert feature[ours] == peer.feature[theirs]
            assert abs(cut[ours] + 0.5 - peer.threshold[theirs]) <= 0.5
            pairs += zip(
                left[ours] + np.arange(2),
                (peer.children_left[theirs], peer.children_right[theirs]),
                strict=True,
            )
            compared += 1
    assert compared >= 5
    reached = leaves(X.astype(np.float32), left, left + 1, feature, cut + 0.5, left == 0)
    assert (totals[reached].argmax(axis=1) == y)[weights > 0].all()


def test_the_forest_gives_nearly_scikit_learns_probabilities():
    X, y = load_breast_cancer(return_X_y=True)
    ours = BinnedForestClassifier().fit(X[:400], y[:400]).predict_proba(X[400:])
    peer = RandomForestClassifier(class_weight="balanced", random_state=0).fit(X[:400], y[:400])
    assert np.abs(ours - peer.predict_proba(X[400:])).mean() < 0.03


@parametrize_with_checks([BinnedForestClassifier(5)])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)
