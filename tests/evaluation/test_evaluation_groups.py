"""No patient is on both sides of any split. A spy reads each row's patient from column 0."""

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV, SGDClassifier
from sklearn.model_selection import (
    GridSearchCV,
    ShuffleSplit,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from mammocad import ForwardSVMSelector, KNNOPFClassifier, splits
from mammocad.evaluation import evaluate, fit_with_groups
from mammocad.evaluation.methods import study1_methods, study2_methods
from mammocad.evaluation.synthetic import planted_table

TABLE, Y, PATIENTS = planted_table(40, 2, 1, rows=(2, 4), mixed=0.2)
SHUFFLE = np.random.default_rng(0).permutation(len(Y))
X, Y, PATIENTS = np.c_[PATIENTS, TABLE][SHUFFLE], Y[SHUFFLE], PATIENTS[SHUFFLE]
FITS, OVERLAPS = [], []


class Spy(ClassifierMixin, BaseEstimator):
    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y):
        self.classes_, self.seen_, self.coef_ = np.unique(y), set(X[:, 0]), np.ones((1, X.shape[1]))
        self.coef_[0, 0] = 9
        FITS.append(self.seen_)
        return self

    def decision_function(self, X):
        OVERLAPS.append(len(self.seen_ & set(X[:, 0])))
        return X[:, -1] - 0.5

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


class GroupSpy(Spy):
    def fit(self, X, y, groups=None):
        assert np.array_equal(groups, X[:, 0])
        return super().fit(X, y)


def search(estimator, **options):
    return GridSearchCV(estimator, [{}, {}], error_score="raise", **{"cv": 2} | options)


NESTS = {
    "alone": Spy(),
    "takes groups": GroupSpy(),
    "pipeline": make_pipeline(FunctionTransformer(), GroupSpy()),
    "search": search(Spy(), cv=None),
    "search with row-wise folds": search(Spy(), cv=StratifiedKFold(3)),
    "search of groups": search(GroupSpy()),
    "search of a pipeline": search(make_pipeline(FunctionTransformer(), GroupSpy())),
    "search in a pipeline": make_pipeline(FunctionTransformer(), search(Spy())),
    "search of a search": search(search(GroupSpy())),
    "calibration": CalibratedClassifierCV(Spy(), cv=2),
    "search of calibration": search(CalibratedClassifierCV(Spy(), cv=2)),
    "threshold": TunedThresholdClassifierCV(Spy(), cv=0.3, thresholds=3),
    "elimination": RFECV(Spy(), cv=2),
    "vote": VotingClassifier([("a", search(Spy())), ("b", GroupSpy())]),
    "one against the rest": OneVsRestClassifier(search(Spy())),
    "stack": StackingClassifier([("a", Spy())], cv=2),
    "selector in a pipeline": make_pipeline(RFECV(GroupSpy(), cv=2), "passthrough", Spy()),
}


@pytest.mark.parametrize("name", NESTS)
def test_no_fit_sees_a_patient_it_is_tested_on(name):
    FITS.clear(), OVERLAPS.clear()
    result = evaluate(NESTS[name], X, Y, PATIENTS, n_splits=3, n_repeats=1)
    assert OVERLAPS and not any(OVERLAPS)
    per_split = len(FITS) // 3
    for k, (_, test) in enumerate(result.folds):
        assert not set().union(*FITS[k * per_split : (k + 1) * per_split]) & set(PATIENTS[test])
    assert not sklearn.get_config()["enable_metadata_routing"]


def test_the_spy_does_notice_a_row_wise_split():
    OVERLAPS.clear()
    search(Spy()).fit(X, Y)
    assert all(OVERLAPS)


@pytest.mark.parametrize(
    "estimator",
    [
        study1_methods()["Ensemble"],
        study2_methods(list_length=1, cv=2)["SFS-SVM fusion"],
        search(make_pipeline(ForwardSVMSelector(n_features=1, cv=2), KNNOPFClassifier())),
        make_pipeline(ForwardSVMSelector(n_features=1, cv=2), AdaBoostClassifier(n_estimators=2)),
        make_pipeline(StandardScaler(), RidgeClassifierCV()),
        make_pipeline(
            make_column_transformer((ForwardSVMSelector(n_features=1, cv=2), [1, 2])), SVC()
        ),
        make_pipeline(make_pipeline(SequentialFeatureSelector(KNNOPFClassifier(), cv=2)), SVC()),
    ],
)
def test_every_inner_split_is_given_patients(estimator, monkeypatch):
    counted, count = [], splits._class_counts

    def watch(y, patients, *rest):
        counted.append(patients.max() + 1 < len(y))
        return count(y, patients, *rest)

    monkeypatch.setattr(splits, "_class_counts", watch)
    assert set(fit_with_groups(estimator, X, Y, PATIENTS).predict(X)) <= {0, 1}
    assert counted and all(counted)


@pytest.mark.parametrize(
    "estimator",
    [
        MLPClassifier(early_stopping=True),
        make_pipeline(StandardScaler(), SGDClassifier(early_stopping=True)),
        HistGradientBoostingClassifier(early_stopping=True),
        GradientBoostingClassifier(n_iter_no_change=3),
        SVC(probability=True),
        search(SVC(), cv=ShuffleSplit(2, random_state=0)),
        StackingClassifier([("a", KNNOPFClassifier())]),
        search(make_pipeline(SequentialFeatureSelector(KNNOPFClassifier()), KNNOPFClassifier())),
        AdaBoostClassifier(RidgeClassifierCV()),
        search(StackingClassifier([("a", SVC())])),
        GridSearchCV(MLPClassifier(), {"early_stopping": [False, True]}),
        GridSearchCV(Pipeline([("last", SVC())]), {"last": [KNNOPFClassifier()]}),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_split_that_patients_cannot_reach_is_refused(estimator):
    with pytest.raises(ValueError, match="patient"):
        fit_with_groups(estimator, X, Y, PATIENTS)


def test_estimators_that_make_no_split_are_left_alone():
    for estimator in (
        LogisticRegression(),
        HistGradientBoostingClassifier(max_iter=3),
        BaggingClassifier(random_state=0),
    ):
        ours = fit_with_groups(estimator, X, Y, PATIENTS)
        assert not hasattr(estimator, "classes_")
        assert np.array_equal(ours.predict_proba(X), estimator.fit(X, Y).predict_proba(X))


def test_early_stopping_is_allowed_when_each_row_is_a_patient():
    model = fit_with_groups(SGDClassifier(early_stopping=True), X, Y, np.arange(len(Y)))
    assert model.classes_.tolist() == [0, 1]
