from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from typer.testing import CliRunner

from mammocad import evaluate, load_model, predict, prepare_table, read_table, save_model
from mammocad.cli import app
from mammocad.evaluation.calibration import held_out_scores
from mammocad.evaluation.plan import plan_study
from mammocad.models.subset import nine_classifiers
from mammocad.models.training_range import typical_rows
from mammocad.reports.study_files import study_model

STORED = Path(__file__).parents[1] / "stored"
ANSWERS = ["prediction", "score", "probability", "scored_class", "out_of_range"]


def patients(n=48, classes=("benign", "malignant"), seed=0):
    rng, truth = np.random.default_rng(seed), np.arange(n) // 2 % len(classes)
    table = pd.DataFrame({"Patient_ID": [f"{row // 2:03}" for row in range(n)]})
    table["size"] = 10 + 2.5 * truth + rng.normal(size=n)
    table["gaps"] = np.where(np.arange(n) % 16 == 3, np.nan, rng.normal(size=n))
    table["margin"] = np.where(truth + rng.normal(size=n) > 0.5, "spiky", "smooth")
    return table.assign(flat=1.0, label=np.array(classes)[truth])


def studied(table, method="Logistic regression", label="label", **options):
    data = prepare_table(table, label, **options)
    plan = plan_study(data, folds=2, repeats=1)
    one, how = {method: plan.methods[method]}, {"n_splits": 2, "n_repeats": 1, "jobs": 1}
    result = evaluate(one, data.X, data.y, data.groups, positive=data.positive, **how)
    return study_model(data, plan, result, method)


@pytest.fixture(scope="module")
def model():
    return studied(patients())


@pytest.mark.parametrize("method", plan_study(prepare_table(patients())).methods)
def test_every_method_can_be_saved_with_many_classes(tmp_path, method):
    table = patients(classes=(-1, 0, 1))
    X, model = prepare_table(table).X, studied(table, method)
    save_model(model, tmp_path / "m.skops", probe=typical_rows(X))
    answers = predict(tmp_path / "m.skops", table)
    assert answers.prediction.tolist() == model.estimator.predict(X).tolist()
    assert answers.score.tolist() == [r[f"score_{r.prediction}"] for _, r in answers.iterrows()]
    np.testing.assert_allclose(answers.filter(like="probability_").sum(axis=1), 1)


@pytest.mark.parametrize("name", nine_classifiers())
def test_whichever_classifier_the_fusion_chooses_can_be_saved(tmp_path, name):
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 2
    classifier = nine_classifiers()[name].fit(X, y)
    save_model(classifier, tmp_path / "m.skops")
    assert (load_model(tmp_path / "m.skops").predict(X) == classifier.predict(X)).all()


@pytest.mark.parametrize("positive", ["benign", "malignant"])
def test_score_and_probability_rise_with_the_positive_class(positive):
    answers = predict(studied(patients(), positive=positive), patients())
    assert ((answers.score > 0) == (answers.prediction == positive)).all()
    assert answers.sort_values("score").probability.is_monotonic_increasing
    assert answers.probability.nunique() > 2 and set(answers.scored_class) == {positive}


@pytest.mark.parametrize("ill, well", [("cancer", "normal"), ("cases", "controls"), ("+", "-")])
def test_a_users_model_scores_the_class_that_evaluate_takes(tmp_path, ill, well):
    table = patients(classes=(well, ill))
    fitted = SVC().fit(table[["size"]], table.label)
    save_model(fitted, tmp_path / "m.skops")
    for given in (fitted, tmp_path / "m.skops"):
        assert roc_auc_score(table.label == ill, predict(given, table).score) > 0.9
    assert roc_auc_score(table.label == well, predict(fitted, table, positive=well).score) > 0.9
    with pytest.raises(ValueError, match="saved to score"):
        predict(tmp_path / "m.skops", table, positive=well)


@pytest.mark.parametrize("method", ["Logistic regression", "RBF SVM", "Random forest"])
def test_probabilities_are_near_the_true_ones_although_classes_are_weighted(method):
    rng = np.random.default_rng(0)
    ill = rng.random(1500) < 0.15
    X = pd.DataFrame(rng.normal(size=(1500, 3)), columns=list("abc"))
    table = X.assign(a=X.a + 2 * ill - 1, label=ill * 1)
    found = predict(studied(table[:1000], method), table[1000:]).probability.to_numpy()
    exact = expit(2 * table.a[1000:] + np.log(0.15 / 0.85))
    assert abs(found.mean() - exact.mean()) < 0.025
    thirds = pd.qcut(found.argsort().argsort(), 3)
    assert (found - exact).groupby(thirds).mean().abs().max() < 0.05


def test_the_fusions_held_out_scores_are_those_of_the_saved_kind_of_classifier():
    data = prepare_table(patients(60))
    plan, name = plan_study(data, folds=3, repeats=1), "SFS-SVM fusion"
    how = {"n_splits": 3, "n_repeats": 1, "keep_models": True, "jobs": 1}
    result = evaluate({name: plan.methods[name]}, data.X, data.y, data.groups, **how)
    rows = result.predictions[result.predictions.method == name]
    for split, model in enumerate(result.models[name]):
        _, scores = held_out_scores(result, name, model, data.X, data.y)
        np.testing.assert_allclose(scores[rows.split == split, 0], rows.score[rows.split == split])
    model[-1].classifier_ = nine_classifiers()["knn"]
    _, scores = held_out_scores(result, name, model, data.X, data.y)
    assert set(scores.round(6).ravel()) <= {-1, -0.6, -0.2, 0.2, 0.6, 1}


def test_columns_are_matched_by_name_and_what_identifies_a_row_is_kept(model, tmp_path):
    table = patients()
    expected = predict(model, table)
    assert list(expected) == ["Patient_ID", "label", *ANSWERS]
    save_model(model, tmp_path / "m.skops")
    shouted = table.assign(margin=table.margin.str.upper() + " ").rename(columns=str.upper)
    shouted.iloc[::-1, ::-1].to_csv(tmp_path / "t.csv", index=False)
    arguments = [tmp_path / "m.skops", tmp_path / "t.csv", "-o", tmp_path / "p.csv"]
    for _ in range(2):  # its own output may be replaced
        said = CliRunner().invoke(app, ["predict", *map(str, arguments)]).output
        assert "The score is for class 'malignant'" in said
    backwards = read_table(tmp_path / "p.csv")[::-1]
    assert backwards.PATIENT_ID.tolist() == table.Patient_ID.tolist()
    assert backwards.score.tolist() == pytest.approx(expected.score.tolist())
    alone = predict(model, table.loc[[3], model.features].assign(score=7))
    assert list(alone) == ["input_score", *ANSWERS]
    assert alone.score[0] == pytest.approx(expected.score[3])
    assert predict(model, table[model.features]).row.tolist() == list(range(1, 49))
    assert model.predict(table).tolist() == expected.prediction.tolist()


def test_a_missing_column_and_a_stray_cell_are_named(model):
    with pytest.raises(ValueError, match="1 of the model's 3 features cannot be found: 'size'"):
        predict(model, patients().drop(columns="size"))
    with pytest.raises(ValueError, match="'size' should hold numbers, but data row 2 has 'big'"):
        predict(model, patients().head(2).assign(size=[1, "big"]))


def test_a_model_without_names_takes_columns_in_order_or_not_at_all():
    X, y = load_iris(return_X_y=True, as_frame=True)
    fitted = SVC().fit(X.to_numpy(), y)
    for table in (X, X.to_numpy(), X.to_numpy().tolist()):
        assert predict(fitted, table).prediction.tolist() == fitted.predict(X.to_numpy()).tolist()
    with pytest.raises(ValueError, match="5 columns, and the model knows its 4"):
        predict(fitted, X.assign(label=y))
    with pytest.raises(ValueError, match="rows of 4 features"):
        predict(fitted, [1, 2, 3, 4])


def test_a_row_with_no_values_gets_no_prediction(tmp_path):
    table = patients(classes=(0, 1))
    model = studied(table)
    expected = model.predict(table)
    table.loc[0, model.features] = np.nan
    assert "no prediction: 1" in predict(model, table, tmp_path / "p.csv").attrs["notes"][0]
    written = pd.read_csv(tmp_path / "p.csv", dtype=str, keep_default_na=False).prediction
    assert written.tolist() == ["", *map(str, expected[1:])]


def test_columns_without_a_header_cannot_shift_unnoticed(tmp_path):
    table = patients(classes=(0, 1)).dropna()[["size", "gaps", "label"]]
    table.to_csv(tmp_path / "t.csv", header=False, index=False)
    model = studied(tmp_path / "t.csv", label="last")
    table.iloc[:, :2].to_csv(tmp_path / "unlabelled.csv", header=False, index=False)
    assert (model.predict(tmp_path / "unlabelled.csv") == table.label).mean() > 0.8
    table.to_csv(tmp_path / "shifted.csv", header=False)
    with pytest.raises(ValueError, match="there are 4 and the model's table had 3"):
        predict(model, tmp_path / "shifted.csv")


def test_rows_far_outside_the_training_data_are_marked(model):
    table = patients(seed=1)
    table.loc[:2, "size"] *= [1000, -1, 1]
    table.loc[2, "margin"] = "lobed"
    answers = predict(model, table)
    assert answers.out_of_range.tolist() == ["size", "size", "margin"] + [""] * 45
    assert "3 of 48" in answers.attrs["notes"][-1]
    with pytest.warns(UserWarning, match="far outside"):
        model.predict(table)


def test_other_models_know_their_range_or_say_that_they_do_not(tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    new, bare = pd.concat([X, X.head(1) * 1000]), LogisticRegression(C=0.1).fit(X, y)
    save_model(bare, tmp_path / "m.skops", training=X)
    old = [STORED / f"format1_{name}.skops" for name in ("ensemble", "forest", "fusion", "svm")]
    for given in (make_pipeline(StandardScaler(), SVC()).fit(X, y), tmp_path / "m.skops", *old):
        assert np.flatnonzero(predict(given, new).out_of_range != "").tolist() == [150]
    assert "does not know the range" in predict(bare, new).attrs["notes"][-1]


OLD = {"set": "haralick", "levels": 256, "window": False}
NEW = OLD | {"corrections": [], "sources": ["DICOM"]}


@pytest.mark.parametrize(
    "then, now, refusal, note",
    [
        (OLD, NEW, None, None),
        (NEW, NEW | {"corrections": ["padding"]}, None, None),
        (NEW, NEW | {"levels": 64}, "`levels=64`, but the model's with `levels=256`", None),
        (OLD, NEW | {"window": True}, "`window=True`, but the model's with `window=False`", None),
        (NEW | {"window": True}, OLD, "`window=False`, but the model's with `window=True`", None),
        (OLD, NEW | {"corrections": ["padding"]}, "0.1 read the model's images.*'padding'", None),
        (NEW | {"corrections": ["depth"]}, OLD, "0.1 read the table's images.*'depth'", None),
        (NEW | {"sources": ["picture"]}, NEW | {"window": True}, None, "are DICOM"),
        (NEW, {}, None, "no record"),
        ({}, NEW | {"window": True}, None, "does not say how"),
    ],
)
def test_a_model_is_never_applied_unawares_to_other_features(model, then, now, refusal, note):
    table = patients().dropna()
    table.attrs = {"record": {"settings": now}}
    model = model._replace(settings=model.settings | {"feature_settings": then})
    if refusal:
        with pytest.raises(ValueError, match=refusal):
            predict(model, table)
    else:
        assert [note in text for text in predict(model, table).attrs["notes"]] == [True] * bool(
            note
        )


def test_a_studys_file_of_format_2_gives_the_answers_that_it_gave():
    """It stands for users' files: change the loader to suit it, and never write it anew."""
    rows = read_table(STORED / "format2_forest_answers.csv")
    answers = predict(STORED / "format2_forest.skops", rows[["size", "gaps", "margin"]])
    assert answers.prediction.tolist() == rows.prediction.tolist()
    np.testing.assert_allclose(answers[["score", "probability"]], rows[["score", "probability"]])
