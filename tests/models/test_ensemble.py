"""The MLP and the ensemble, and what all of Study 1's classifiers owe to scikit-learn."""

from itertools import product

import numpy as np
import pytest
import sklearn
from sklearn import datasets
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, minmax_scale
from sklearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

from mammocad import KNNOPFClassifier, OPFClassifier, OPFEnsembleClassifier
from mammocad.models.ensemble import weighted_vote
from mammocad.models.mlp import paper_mlp
from mammocad.models.model_file import load_model, save_model
from mammocad.models.opf import knn as opf_knn

VOTERS = [
    OPFClassifier(),
    KNNOPFClassifier(),
    OPFEnsembleClassifier(),
    OPFEnsembleClassifier(voting="soft"),
]


def problem(n_classes=2):
    """Overlapping classes on a coarse grid: members disagree, and distances tie."""
    X, y = datasets.make_blobs(260, 3, centers=n_classes, cluster_std=6, random_state=0)
    X = minmax_scale(X).round(1)
    return X[:120], y[:120], X[120:]


@parametrize_with_checks([*VOTERS[:3], paper_mlp()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [OPFClassifier, KNNOPFClassifier])
def test_estimator_checks_with_precomputed_distances(kind):
    for estimator, check in estimator_checks_generator(kind(metric="precomputed")):
        # The first passes features where the tags ask for distances; the second is opt-in.
        if check.func.__name__ not in ("check_decision_proba_consistency", "check_array_api_input"):
            check(estimator)


@pytest.mark.parametrize("estimator", [*VOTERS, paper_mlp()])
@pytest.mark.parametrize("names", [["normal", "mass"], [1, 2], [-1, 1], [False, True]])
def test_predictions_come_in_the_users_labels(estimator, names):
    X, y = [[0], [0.1], [0.2], [0.8], [0.9], [1]], [names[0]] * 3 + [names[1]] * 3
    assert clone(estimator).fit(X, y).predict([[0.05], [0.95]]).tolist() == names


@pytest.mark.parametrize("estimator", VOTERS)
@pytest.mark.parametrize("n_classes", [2, 7])
def test_scores_agree_with_predictions_in_any_row_order(estimator, n_classes):
    X, y, test = problem(n_classes)
    model = clone(estimator).fit(X, y)
    predicted, scores = model.predict(test), model.decision_function(test)
    assert len(set(predicted)) == n_classes
    np.testing.assert_array_equal(scores > 0 if n_classes == 2 else scores.argmax(1), predicted)
    np.testing.assert_array_equal(model.predict_proba(test).argmax(1), predicted)
    np.testing.assert_array_equal(model.predict(test[::-1]), predicted[::-1])
    assert [model.predict([row])[0] for row in test[:20]] == predicted[:20].tolist()


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (KNNOPFClassifier(), {"classify__k_max": [3, 10]}),
        (OPFEnsembleClassifier(), {"classify__tie": ["mlp", "forests"]}),
    ],
)
def test_patients_reach_the_choice_of_k_through_a_grid_search(estimator, grid, monkeypatch):
    X, y, _ = problem()
    seen, split = [], opf_knn.patient_holdout

    def spy(labels, groups, *rest):
        seen.append(np.bincount(groups).tolist())
        return split(labels, groups, *rest)

    monkeypatch.setattr(opf_knn, "patient_holdout", spy)
    pipeline = Pipeline([("scale", MinMaxScaler()), ("classify", estimator)])
    with sklearn.config_context(enable_metadata_routing=True):
        GridSearchCV(pipeline, grid, cv=GroupKFold(2)).fit(X, y, groups=np.arange(120) % 40)
    assert seen == [[3] * 20] * 4 + [[3] * 40]


def test_a_grid_search_chooses_the_metric():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = (1 + 0.1 * np.eye(2)[y]) * np.exp(rng.uniform(0, 20, (60, 1)))  # the class is a direction
    pipeline = Pipeline([("classify", OPFClassifier())])
    search = GridSearchCV(pipeline, {"classify__metric": ["euclidean", "cosine"]}).fit(X, y)
    assert (search.best_params_, search.best_score_) == ({"classify__metric": "cosine"}, 1)


def test_a_saved_ensemble_scores_the_same(tmp_path):
    X, y, test = problem()
    model = OPFEnsembleClassifier(voting="soft").fit(X, y)
    save_model(model, tmp_path / "model.skops")
    loaded = load_model(tmp_path / "model.skops").estimator
    np.testing.assert_array_equal(loaded.predict_proba(test), model.predict_proba(test))


@pytest.mark.parametrize("name", ["breast_cancer", "wine"])  # in batches; three classes
def test_mlp_reaches_the_weights_of_scikit_learn(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X = minmax_scale(X)
    ours = paper_mlp(3).set_params(n_iter_no_change=10).fit(X, y)
    theirs = MLPClassifier(
        (8,), "logistic", solver="sgd", learning_rate_init=0.7, max_iter=5000, random_state=3
    ).fit(X, y)
    np.testing.assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-9)
    for a, b in zip(ours.coefs_, theirs.coefs_, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-9)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_mlp_gets_past_its_first_plateau(seed):
    X = np.random.default_rng(seed).random((400, 2))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    assert paper_mlp(seed).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.85


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [0, 1, 1e6])
def test_mlp_stops_quietly_on_noise(scale):
    X = scale * np.random.default_rng(0).random((100, 6))
    mlp = paper_mlp().fit(X, np.arange(100) % 2)
    assert mlp.n_iter_ < 10_000
    assert np.isfinite(mlp.predict_proba(X)).all()


def test_the_tie_rule_is_the_whole_two_class_ensemble():
    mlp, knn, opf = np.array(list(product([0, 1], repeat=3))).T
    assert weighted_vote(mlp, knn, opf).tolist() == (mlp + knn + opf >= 2).tolist()
    assert weighted_vote(mlp, knn, opf, tie="mlp").tolist() == mlp.tolist()
    assert weighted_vote(mlp, knn, opf, tie="first_class").tolist() == (mlp & (knn | opf)).tolist()


def test_votes_among_three_classes_and_inexact_weights():
    assert weighted_vote(["c"], ["b"], ["a"]) == ["c"]
    assert weighted_vote(["c"], ["b"], ["a"], weights=(1, 1, 1)) == ["b"]
    assert weighted_vote(["c"], ["b"], ["b"], weights=(0.3, 0.1, 0.2), tie="mlp") == ["c"]


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_ensemble_against_voting_classifier(voting):
    X, y, test = problem(3)
    ours = OPFEnsembleClassifier(tie="first_class", voting=voting).fit(X, y)
    members = [("mlp", paper_mlp()), ("opf_knn", KNNOPFClassifier()), ("opf", OPFClassifier())]
    theirs = VotingClassifier(members, voting=voting, weights=(0.5, 0.3, 0.2)).fit(X, y)
    np.testing.assert_array_equal(ours.predict(test), theirs.predict(test))


def test_one_fit_serves_the_members_and_every_rule():
    X, y, test = problem()
    ensemble = OPFEnsembleClassifier().fit(X, np.array(["normal", "mass"])[y])
    votes = {name: member.predict(test) for name, member in ensemble.named_estimators_.items()}
    assert (ensemble.predict(test) != votes["mlp"]).any()
    np.testing.assert_array_equal(ensemble.predict(test), weighted_vote(**votes))
    np.testing.assert_array_equal(ensemble.set_params(tie="mlp").predict(test), votes["mlp"])


@pytest.mark.parametrize(
    "setting",
    [{"tie": "coin"}, {"voting": "firm"}]
    + [{"weights": w} for w in [(1, 1), (0, 0, 0), (2, -1, 1), (np.nan, 1, 1)]],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        OPFEnsembleClassifier(**setting).fit(*problem()[:2])


@pytest.mark.parametrize("estimator", [OPFEnsembleClassifier(), paper_mlp()])
def test_one_class_is_refused(estimator):
    with pytest.raises(ValueError, match="one class"):
        estimator.fit([[0], [1]], ["mass", "mass"])
