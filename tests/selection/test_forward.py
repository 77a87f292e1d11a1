import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from mammocad import ForwardSVMSelector, RankFusionClassifier, RankFusionSelector
from mammocad.models.svm import KERNELS, Solver, fold_weights
from mammocad.splits import patient_folds

SVC_OPTIONS = {
    "linear": {"kernel": "linear"},
    "rbf": {"kernel": "rbf"},
    "quadratic": {"kernel": "poly", "degree": 2, "coef0": 1},
    "polynomial": {"kernel": "poly", "degree": 3, "coef0": 1},
}


def weak_signal(n_rows=90, n_columns=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, (X[:, 3] + X[:, 1] ** 2 + 2 * rng.normal(size=n_rows) > 1.7).astype(np.int64)


def problem(name):
    if name == "weak":
        return *weak_signal(), "balanced_accuracy"
    X, y = (load_wine if name == "wine" else load_breast_cancer)(return_X_y=True)
    return X[::2, :6], y[::2], "accuracy" if name == "cancer" else "balanced_accuracy"


@pytest.mark.parametrize("name", ["weak", "wine", "cancer"])
@pytest.mark.parametrize("kernel", SVC_OPTIONS)
def test_picks_what_scikit_learn_picks(kernel, name):
    X, y, scoring = problem(name)
    ours = ForwardSVMSelector(kernel, 3, 3, scoring).fit(X, y)
    svc = SVC(gamma="auto", class_weight="balanced", **SVC_OPTIONS[kernel])
    peer = SequentialFeatureSelector(svc, n_features_to_select=3, cv=3, scoring=scoring)
    np.testing.assert_array_equal(ours.get_support(), peer.fit(scale(X), y).get_support())
    for size, score in enumerate(ours.scores_, 1):
        scores = cross_val_score(svc, scale(X)[:, ours.order_[:size]], y, cv=3, scoring=scoring)
        assert score == pytest.approx(scores.mean())


@pytest.mark.parametrize("kernel", KERNELS)
def test_dropping_candidates_early_changes_nothing(kernel):
    X, y = weak_signal(n_columns=15, seed=1)
    weights, costs = fold_weights(y, patient_folds(10, y), "balanced_accuracy")
    solver, chosen = Solver(kernel, y, tol=1e-6), []
    for _ in range(6):
        errors = {
            k: solver.fit_folds(scale(X).T[[*chosen, k]], weights, costs).losses.sum().round(12)
            for k in range(15)
            if k not in chosen
        }
        chosen.append(min(errors, key=errors.get))
    assert ForwardSVMSelector(kernel, 6, tol=1e-6).fit(X, y).order_.tolist() == chosen


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("max_iter", [100, 200_000])
@pytest.mark.parametrize("kernel", KERNELS)
def test_threads_change_nothing(kernel, max_iter):
    X, y = weak_signal(150, 30)
    one, two = (
        ForwardSVMSelector(kernel, 4, max_iter=max_iter, n_jobs=k).fit(X, y) for k in (1, 2)
    )
    for name in ("order_", "scores_", "n_unconverged_", "n_iter_"):
        np.testing.assert_array_equal(getattr(one, name), getattr(two, name))


def test_ties_go_to_the_lowest_column_and_all_are_kept_if_there_are_too_few():
    X, y = weak_signal()
    X = np.column_stack([np.ones(len(y)), X[:, 0], y, y])
    selector = ForwardSVMSelector("linear", n_features=9, cv=3).fit(X, y)
    assert selector.order_.tolist() == [2, 0, 1, 3]
    np.testing.assert_array_equal(selector.transform(X), X)


def test_stops_at_the_first_local_minimum():
    X, y = weak_signal()
    whole = ForwardSVMSelector(cv=3).fit(X, y)
    early = ForwardSVMSelector(cv=3, stop_at_local_minimum=True).fit(X, y)
    size = 1 + np.argmax(np.diff(whole.scores_) <= 1e-12)
    assert size < len(whole.order_)
    np.testing.assert_array_equal(early.order_, whole.order_[:size])


def test_units_labels_and_the_form_of_cv_do_not_matter():
    X, y = weak_signal()
    expected = ForwardSVMSelector("polynomial", 3, KFold(3)).fit(X, y).order_
    unscaled = X * [1e-9, 1e9, 1, 1e3, 5, 1e100] + [0, 0, 37_000, 0, 0, 0]
    for labels in (y.tolist(), 2 * y - 1, y + 1, np.array(["normal", "mass"])[y]):
        selector = ForwardSVMSelector("polynomial", 3, KFold(3).split(X)).fit(unscaled, labels)
        np.testing.assert_array_equal(selector.order_, expected)


@pytest.mark.parametrize("options", [{"C": 1e20}, {"max_iter": 2}])
def test_non_convergence_is_reported(options):
    with pytest.warns(ConvergenceWarning, match="did not converge .* candidates"):
        selector = ForwardSVMSelector("polynomial", 2, 3, **options).fit(*weak_signal())
    assert selector.n_unconverged_ > 0 and len(selector.order_) == 2


def test_groups_keep_twin_rows_from_vouching_for_each_other():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(60), 4)
    X, y = rng.normal(size=(60, 5))[patients], (patients % 2)
    selector = ForwardSVMSelector(n_features=5, cv=4, C=100, random_state=0)
    assert selector.fit(X, y).scores_[-1] > 0.9
    assert selector.fit(X, y, patients).scores_[-1] < 0.7
    with pytest.raises(ValueError, match="both sides"):
        selector.set_params(cv=KFold(7).split(X)).fit(X, y, patients)


@pytest.mark.parametrize(
    ("steps", "grid"),
    [
        (lambda cv: (ForwardSVMSelector(cv=cv), GaussianNB()), "forwardsvmselector__n_features"),
        (lambda cv: (RankFusionSelector(cv=cv), GaussianNB()), "rankfusionselector__n_features"),
        (
            lambda cv: (RankFusionClassifier(cv=cv, subset_cv=cv),),
            "rankfusionclassifier__list_length",
        ),
    ],
)
def test_groups_are_routed_through_pipeline_and_grid_search(steps, grid):
    seen = []

    class Spy(GroupKFold):
        def split(self, X, y=None, groups=None):
            seen.append(len(set(groups)))
            return super().split(X, y, groups)

    X, y = weak_signal()
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(*steps(Spy(2)))
        search = GridSearchCV(pipeline, {grid: [1, 2]}, cv=GroupKFold(3), error_score="raise")
        search.fit(X, y, groups=np.arange(90) // 2)
    assert set(seen) == {30, 45}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "poly"}, "linear, rbf, quadratic, polynomial, mlp"),
        ({"scoring": "roc_auc"}, "balanced_accuracy, accuracy"),
        ({"n_features": 0}, "n_features"),
        ({"C": np.nan}, "C must be"),
        ({"tol": 0}, "tol must be"),
        ({"cv": 60}, "at least 60"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        ForwardSVMSelector(**options).fit(*weak_signal())


def test_one_class():
    with pytest.raises(ValueError, match="one class, 'normal'"):
        ForwardSVMSelector().fit(weak_signal()[0], ["normal"] * 90)


@parametrize_with_checks([ForwardSVMSelector(n_features=2, cv=2)])
def test_estimator_checks(estimator, check):
    check(estimator)
