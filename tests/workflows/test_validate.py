import json
import zipfile
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import expit
from sklearn import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, recall_score, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, cross_val_predict
from sklearn.svm import SVC
from typer.testing import CliRunner

from mammocad import extract_features, load_model, predict, save_model, study, validate
from mammocad.cli import app
from mammocad.datasets.stored import stored_table
from mammocad.evaluation import compare_auc, outer_splits
from mammocad.evaluation.methods import baseline_methods
from mammocad.evaluation.synthetic import planted_table
from mammocad.io.pseudonyms import pseudonym
from mammocad.io.results import load_result
from mammocad.io.tables import feature_columns

FEATURES = ["noise_0", "planted_0", "planted_1"]


def cohort(seed, n_patients=80, first=0):
    X, y, patients = planted_table(n_patients, 3, 2, rows=(1, 4), mixed=0.1, seed=seed)
    rng = np.random.default_rng([1, seed])
    return X.assign(
        label=np.where(y, "cancer", "normal"),
        patient=[f"Smith{first + p:04}" for p in patients],
        meta_side=rng.choice(["LEFT", "r", "Right"], len(y)),
        meta_site=rng.choice(["north", "<b>$south$"], len(y)),
        meta_age=rng.uniform(40, 80, n_patients).round(1)[patients],
    )


OLD, NEW = cohort(0), cohort(1, first=1000)
SCORED = NEW.assign(risk=expit(NEW.planted_0), reader=(NEW.planted_1 + NEW.noise_0).round())
TRUTH = NEW.label == "cancer"
FITTED = LogisticRegression().fit(OLD[FEATURES], OLD.label)


def values(result, subset="rows"):
    return result.scores[result.scores.subset == subset].set_index("measure").value


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    study(OLD, output=folder, method="Logistic regression", folds=2, repeats=1, jobs=1)
    return folder / "model.skops"


def test_the_command_writes_a_papers_results_and_no_id(model, tmp_path):
    SCORED.to_csv(tmp_path / "new.csv", index=False)
    words = [model, tmp_path / "new.csv", "-o", tmp_path / "out", "--against", "reader"]
    run = CliRunner().invoke(app, ["validate", *map(str, words), "--by", "site", "--by", "age"])
    assert run.exit_code == 0, run.output
    scores = pd.read_csv(tmp_path / "out/scores.csv")
    assert list(scores)[:5] == ["subset", "measure", "value", "low", "high"]
    assert {"rows", "breasts", "patients", "site=north"} < set(scores.subset)
    assert scores.subset.str.startswith("age=").sum() == 3 * scores.measure.nunique()

    found, answers = scores.set_index(["subset", "measure"]).value, predict(model, NEW)
    threshold = json.loads((tmp_path / "out/scores.json").read_text())["threshold"]
    north = NEW.meta_site == "north"
    assert found["rows", "auc"] == pytest.approx(roc_auc_score(TRUTH, answers.score))
    assert found["rows", "brier"] == pytest.approx(brier_score_loss(TRUTH, answers.probability))
    assert found["site=north", "sensitivity"] == pytest.approx(
        recall_score(TRUTH[north], answers.score[north] >= threshold)
    )
    held_out = pd.read_csv(model.with_name("held_out.csv")).query("method == 'Logistic regression'")
    assert 0.9 <= (held_out.score[held_out.label == "cancer"] >= threshold).mean() < 0.92

    page = (tmp_path / "out/report.html").read_text()
    assert page.count("<img") == 3 and "&lt;b&gt;$south$" in page and "Warnings" not in page
    assert "No patient's id occurred" in (tmp_path / "out/methods.txt").read_text()
    for name in ("roc", "calibration", "subsets"):
        assert ElementTree.parse(tmp_path / f"out/{name}.svg").getroot().tag.endswith("svg")
    assert not any(b"mith" in path.read_bytes() for path in (tmp_path / "out").glob("*.[chjt]*"))


def test_a_rerun_removes_its_stale_figures_and_spares_the_users_files(tmp_path):
    (tmp_path / "roc.svg").write_text("mine")
    with pytest.raises(FileExistsError):
        validate("risk", SCORED, tmp_path)
    (tmp_path / "roc.svg").rename(tmp_path / "mine.svg")
    validate("risk", SCORED, tmp_path)
    validate("reader", SCORED, tmp_path, figures="pdf")
    assert sorted(path.name for path in tmp_path.glob("*.[sp]*")) == ["mine.svg", "roc.pdf"]
    assert (tmp_path / "roc.pdf").read_bytes().startswith(b"%PDF")
    assert "No threshold was fixed" in (tmp_path / "report.html").read_text()


def test_shared_patients_and_rows_are_refused_though_the_file_holds_no_id(model, tmp_path):
    with zipfile.ZipFile(model) as archive:
        assert not any(b"mith" in archive.read(name) for name in archive.namelist())
    returning = NEW.replace({"patient": {"Smith1003": "SMITH 7"}})
    with pytest.raises(ValueError, match=r"1 patient id\(s\) also occur") as refusal:
        validate(model, returning, tmp_path / "out")
    assert "mith" not in str(refusal.value).lower() and not (tmp_path / "out").exists()
    assert "stated to be" in " ".join(validate(model, returning, assume_new=True).cautions)

    renamed = pd.concat([NEW, OLD[5:6].assign(patient="Jones")])
    with pytest.raises(ValueError, match=rf"1 of \d+ rows .*\(data rows {len(renamed)}\)"):
        validate(model, renamed, assume_new=True)
    with pytest.raises(ValueError, match="trained on"):
        validate("noise_0", OLD.drop(columns="patient"), against=model)


def test_every_record_of_training_is_checked(model, tmp_path):
    save_model(FITTED, tmp_path / "own.skops", training=OLD)
    assert not validate(tmp_path / "own.skops", NEW).cautions
    with pytest.raises(ValueError, match="also occur"):
        validate(tmp_path / "own.skops", cohort(5))
    with pytest.raises(ValueError, match="trained on"):
        validate(model, OLD, training=NEW)
    with pytest.raises(ValueError, match="trained on"):
        validate("noise_0", OLD.assign(patient="x" + OLD.patient), against=FITTED, training=OLD)


@pytest.mark.parametrize("name", ["id", "case_id"])
def test_patients_are_recognised_under_another_column_name(model, name):
    with pytest.raises(ValueError, match="also occur"):
        validate(model, cohort(5).rename(columns={"patient": name}))
    assert validate(model, NEW.rename(columns={"patient": name})).scores.value[0] > 0.5


def test_images_that_are_merely_numbered_alike_are_no_overlap():
    def named(table, step):
        return table.assign(image=[f"scans/{step * k}.png" for k in range(len(table))])

    assert not validate(FITTED, named(NEW, 1), training=named(OLD, 1)).cautions
    with pytest.raises(ValueError, match="image id"):
        validate(FITTED, named(NEW, 977), training=named(OLD, 977))


def test_a_frozen_model_never_passes_its_training_scores_off_as_held_out():
    expected = validate(FITTED, NEW, training=OLD).threshold
    assert validate(FrozenEstimator(FITTED), NEW, training=OLD).threshold == expected
    wrapped = CalibratedClassifierCV(FrozenEstimator(FITTED)).fit(OLD[FEATURES], OLD.label)
    assert "own" in validate(wrapped, NEW, training=OLD).record["threshold_rule"]


def test_a_manifest_is_measured_as_the_models_images_were(tmp_path):
    rng, names = np.random.default_rng(0), [f"Smith{k}_LEFT_CC.png" for k in range(24)]
    for k, name in enumerate(names):
        Image.fromarray(rng.integers(200 + k % 2 * 9, size=(16, 16), dtype="u1")).save(
            tmp_path / name
        )
    listed = pd.DataFrame({"image": names, "label": [0, 1] * 12, "patient": np.arange(24) // 2})
    listed[:12].to_csv(tmp_path / "old.csv", index=False)
    listed[12:].to_csv(new := tmp_path / "new.csv", index=False)
    old, measured = (extract_features(path, levels=8) for path in (tmp_path / "old.csv", new))
    fitted = LogisticRegression().fit(old[feature_columns(old)], old.label)
    save_model(fitted, model := tmp_path / "model.skops", training=old)

    result = validate(model, new, tmp_path / "out")
    assert result.subsets["rows"].score.tolist() == predict(model, measured).score.tolist()
    assert predict(model, new).score.tolist() == predict(model, measured).score.tolist()
    assert "Smith" not in (tmp_path / "out/report.html").read_text()
    with pytest.raises(ValueError, match="trained on"):
        validate(model, listed[:12], images=tmp_path)
    with pytest.raises(ValueError, match="cannot be found in the table, nor be measured"):
        validate(model, listed[12:])
    with pytest.raises(ValueError, match="features cannot be found: 'angular"):
        predict(model, NEW)


def test_rows_of_a_few_grades_may_be_equal_by_chance():
    old, new = (t.assign(**t[FEATURES].round()) for t in (OLD, NEW))
    assert "by chance" in " ".join(validate(FITTED, new, training=old).cautions)
    twins = old.assign(patient="other " + old.patient)
    with pytest.raises(ValueError, match="equal by chance, give `assume_new=True`"):
        validate(FITTED, twins, training=old)
    assert validate(FITTED, twins, training=old, assume_new=True).cautions


def test_pseudonyms_of_another_key_cannot_be_compared(monkeypatch):
    old = OLD.assign(patient=OLD.patient.map(pseudonym))
    assert not validate(
        FITTED, NEW.assign(patient=NEW.patient.map(pseudonym)), training=old
    ).cautions
    monkeypatch.setenv("MAMMOCAD_KEY", "the secret of another team")
    with pytest.raises(ValueError, match="another key"):
        validate(FITTED, NEW.assign(patient=NEW.patient.map(pseudonym)), training=old)


@pytest.mark.parametrize("pool", ["mean", "max"])
def test_views_are_pooled_by_breast_and_by_patient(pool):
    result = validate("risk", SCORED, pool=pool)
    breast = NEW.patient + NEW.meta_side.str[0].str.upper()
    for subset, unit in (("breasts", breast), ("patients", NEW.patient)):
        truth, score = TRUTH.groupby(unit).any(), SCORED.risk.groupby(unit).agg(pool)
        assert values(result, subset).auc == pytest.approx(roc_auc_score(truth, score))
        assert values(result, subset).sensitivity == pytest.approx(
            recall_score(truth, score >= 0.5)
        )
        assert result.counts().n[subset] == len(truth)


def test_the_comparison_is_paired_on_the_rows_that_have_both_scores():
    table = SCORED.assign(reader=SCORED.reader.mask(SCORED.index < 9))
    result = validate("risk", table, against="reader")
    rest = table[9:]
    expected = compare_auc(TRUTH[9:], rest.risk, rest.reader, rest.patient)
    found = result.scores.query("measure == 'auc_difference'").iloc[0]
    assert found[expected.index].tolist() == pytest.approx(expected.tolist())
    assert "no score" in " ".join(result.notes)


def test_a_classifiers_threshold_comes_from_folds_of_its_training_table():
    forest = RandomForestClassifier(10, random_state=0).fit(OLD[FEATURES], OLD.label)
    result = validate(forest, NEW, training=OLD, specificity=0.8)
    folds = outer_splits(OLD.label, OLD.patient, n_repeats=2)
    scored = partial(cross_val_predict, forest, OLD[FEATURES], OLD.label, method="predict_proba")
    normal = np.r_[scored(cv=folds[:5]), scored(cv=folds[5:])][np.tile(OLD.label == "normal", 2), 0]
    assert (normal < result.threshold).mean() >= 0.8 > (normal < result.threshold - 0.01).mean()
    flipped = NEW.assign(label=NEW.label[::-1].to_numpy())
    assert validate(forest, flipped, training=OLD, specificity=0.8).threshold == result.threshold


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        RandomForestClassifier(4, random_state=0),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.3),
    ],
)
@pytest.mark.parametrize("named", [True, False])
def test_a_bare_classifier_keeps_its_own_rule_and_is_not_vouched_for(estimator, named):
    X, X_new = (t[FEATURES] if named else t[FEATURES].to_numpy() for t in (OLD, NEW))
    result = validate(estimator := clone(estimator).fit(X, OLD.label), NEW)
    called = estimator.predict(X_new) == "cancer"
    assert values(result).sensitivity == pytest.approx(recall_score(TRUTH, called))
    assert values(result).specificity == pytest.approx(recall_score(~TRUTH, ~called))
    assert "Nothing is known of the training data" in " ".join(result.cautions)


def test_labels_in_other_words_need_the_users_word(model):
    expected = validate(model, NEW).scores
    pd.testing.assert_frame_equal(
        validate(model, NEW.assign(label=NEW.label.str.upper())).scores, expected
    )
    coded = NEW.assign(label=TRUTH.astype(int))
    with pytest.raises(ValueError, match="`positive=` the one that means 'cancer'"):
        validate(model, coded)
    pd.testing.assert_frame_equal(validate(model, coded, positive="1").scores, expected)
    numbered = LogisticRegression().fit(OLD[FEATURES], old := (OLD.label == "cancer").astype(int))
    for table, positive in ((NEW.assign(label=TRUTH), None), (NEW, "cancer")):
        found = validate(numbered, table, positive=positive, training=OLD.assign(label=old))
        assert values(found).auc == pytest.approx(values(validate(FITTED, NEW)).auc)
    with pytest.raises(ValueError, match="saved to score 'cancer'"):
        validate(model, NEW, positive="normal")


def test_one_of_three_classes_against_the_rest():
    old, new = (t.assign(label=t.label.mask(t.noise_0 > 1, "cyst")) for t in (OLD, NEW))
    fitted = LogisticRegression().fit(old[FEATURES], old.label)
    with pytest.raises(ValueError, match="one class against the rest"):
        validate(fitted, new)
    expected = roc_auc_score(new.label == "cyst", fitted.predict_proba(new[FEATURES])[:, 1])
    result = validate(fitted, new, positive="cyst", training=old)
    assert values(result).auc == pytest.approx(expected) and values(result).sensitivity > 0.7


@pytest.mark.parametrize("name", ["logistic", "forest"])
def test_a_model_of_format_1_is_validated_with_a_caution(name):
    path = Path(__file__).parents[1] / f"stored/format1_{name}.skops"
    saved, rng = load_model(path), np.random.default_rng(0)
    old, new = (
        pd.DataFrame(X, columns=saved.features).assign(label=np.resize(saved.classes_, 60))
        for X in rng.normal(size=(2, 60, len(saved.features)))
    )
    options = {"label": "label", "positive": saved.positive or saved.classes_[0]}
    result = validate(path, new, **options)
    score = predict(path, new, positive=options["positive"]).score
    assert values(result).auc == pytest.approx(
        roc_auc_score(new.label == options["positive"], score)
    )
    assert "Nothing is known of the training data" in " ".join(result.cautions)
    with pytest.raises(ValueError, match="trained on"):
        validate(path, old, training=old, **options)


def test_the_stored_result_is_that_of_the_stored_descriptors():
    old, new = stored_table("cbis_mass"), stored_table("cbis_test_mass")
    model = baseline_methods()["Logistic regression"].fit(old[feature_columns(old)], old.label)
    found, stored = validate(model, new, training=old).scores, load_result("validation_scores")
    both = found.merge(stored, on=["subset", "measure"]).query("measure in ['auc', 'sensitivity']")
    assert len(both) == 6 and both.value_x.tolist() == pytest.approx(both.value_y, abs=0.002)


def test_doubtful_scores_are_pointed_out():
    assert "clearly below 0.5" in " ".join(validate("risk", SCORED, positive="normal").cautions)
    assert "not a probability" in " ".join(validate(FITTED, NEW, threshold=0.5).cautions)
    assert "intervals are rough" in " ".join(validate("risk", SCORED[:20]).cautions)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "missing.skops"}, "neither a model file nor a column"),
        ({"model": "meta_site"}, "should hold numbers"),
        ({"model": "label"}, "both the label and the score"),
        ({"model": SCORED.risk}, "Make scores a column"),
        ({"spacing": 0.1}, "for a manifest"),
        ({"model": SVC()}, "Call its fit"),
        ({"model": FITTED, "table": NEW.drop(columns="noise_0")}, "noise_0"),
        ({"table": SCORED.assign(risk=np.inf)}, "should hold numbers"),
        ({"table": SCORED.assign(risk=np.nan)}, "no row has a score"),
        ({"table": SCORED[TRUTH]}, "two classes"),
        ({"table": SCORED.to_numpy()}, "one table that holds"),
        ({"output": TRUTH}, "one table that holds"),
        ({"table": SCORED.assign(label=[*NEW.label[:-1], "cnacer"])}, "'cnacer'.*against the rest"),
        ({"by": "patient"}, "identifies patients"),
        ({"by": "label"}, "is the label"),
        ({"by": "sight"}, "no column 'sight'"),
        ({"side": "age"}, "two sides"),
        ({"pool": "median"}, "`pool=`"),
        ({"sensitivity": 90}, "such as 0.9"),
        ({"sensitivity": 0.9}, "`training=`"),
        ({"sensitivity": 0.9, "threshold": 1}, "only one"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        validate(**{"model": "risk", "table": SCORED} | change)
