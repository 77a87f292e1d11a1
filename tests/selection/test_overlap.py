import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from mammocad import GaussianOverlapSelector
from mammocad.selection.overlap import gaussian_overlap

means, spreads = st.floats(-4, 4).map(lambda mean: round(mean, 6)), st.floats(0.1, 3)


@given(means, spreads, means, spreads)
@example(0, 1, 1, 1 + 1e-15)
@example(0, 1, 0, 2)
@example(1, 1, 1, 1)
def test_closed_form_matches_integration(mean_a, sd_a, mean_b, sd_b):
    x = np.linspace(-25, 25, 100_001)
    area = np.trapezoid(np.minimum(norm.pdf(x, mean_a, sd_a), norm.pdf(x, mean_b, sd_b)), x)
    assert gaussian_overlap(mean_a, sd_a, mean_b, sd_b) == pytest.approx(area, abs=1e-5)


def test_a_constant_column_is_last_and_a_separating_one_first():
    y = np.repeat([0, 1], [7, 13])
    X = np.c_[np.full(20, 0.1), np.arange(20) % 5, y]
    selector = GaussianOverlapSelector(n_features=9).fit(X, y)
    assert selector.order_.tolist() == [2, 1, 0]
    assert selector.overlap_[[0, 2]].tolist() == [1, 0]


def test_many_classes_average_their_pairs():
    X, y = load_wine(return_X_y=True)
    pairs = [GaussianOverlapSelector().fit(X[y != out], y[y != out]).overlap_ for out in range(3)]
    np.testing.assert_allclose(GaussianOverlapSelector().fit(X, y).overlap_, np.mean(pairs, axis=0))


def test_works_in_a_grid_search():
    pipeline = make_pipeline(GaussianOverlapSelector(), GaussianNB())
    search = GridSearchCV(pipeline, {"gaussianoverlapselector__n_features": [1, 6]})
    assert search.fit(*load_wine(return_X_y=True)).best_estimator_[0].n_features == 6


@parametrize_with_checks([GaussianOverlapSelector()])
def test_estimator_checks(estimator, check):
    check(estimator)
