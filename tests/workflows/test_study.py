import csv
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from typer.testing import CliRunner

from mammocad import load_model, predict, prepare_table, read_table, save_model, study
from mammocad.cli import app
from mammocad.evaluation import evaluate, fit_with_groups
from mammocad.evaluation import plan as planning
from mammocad.evaluation.plan import plan_study
from mammocad.models.subset import nine_classifiers
from mammocad.reports import study_text as report
from mammocad.reports.study_files import save_study_model
from mammocad.workflows import study as studying

SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
MATH, MARKDOWN = r"$\nosuch{x}$", "**[a](b)** {c} \"q\" 'r'"


def patients_table(n=48, classes=(SCRIPT, FORMULA)):
    rng, truth = np.random.default_rng(0), np.arange(n) // 2 % len(classes)
    table = pd.DataFrame({"Patient_ID": [f"{row // 2:03}" for row in range(n)]})
    table["entry"] = np.arange(n)
    table[MATH] = 2.5 * truth + rng.normal(size=n)
    table[MARKDOWN] = np.where(np.arange(n) % 16 == 3, np.nan, rng.normal(size=n))
    table["=A1"] = rng.normal(size=n)
    return table.assign(flat=1.0, finding=np.array(classes)[truth])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a {b} c")
    patients_table().to_csv(folder / "t.csv", index=False)
    options = ["--label", "Finding", "--positive", FORMULA, "--folds", "3", "--repeats", "1"]
    arguments = ["study", str(folder / "t.csv"), "-o", str(folder / "out"), "--jobs", "2", *options]
    finished = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "Left out (an identifier): 'entry'." in finished.output
    return folder


def test_the_report_tells_what_was_done(run):
    text = Page(run / "out/report.html").text
    for phrase in (
        "48 rows of 24 patients, with 3 features",
        "The positive class is '=1+1'",
        "Left out (an identifier): 'entry'",
        "Left out (the same in every row): 'flat'",
        "Missing cells: 3 of 144",
        "chosen among 8 methods",
        "3-fold cross-validation, run once",
        "doi:10.1117/12.2250083",
        "not for diagnosis",
    ):
        assert phrase in text
    assert text.index("Summary") < text.index("What was read")
    assert str(run) not in text
    assert "Warnings" not in text


def test_the_report_stands_alone_and_users_text_stays_text(run):
    page = Page(run / "out/report.html")
    assert [link[:10] for link in page.links] == ["data:image"] * 3
    assert not {"script", "math", "a", "strong"} & set(page.tags)
    assert all(text in page.text for text in (SCRIPT, "nosuch{x}$", "**[a](b)** {c}"))


def test_no_cell_of_any_csv_is_a_formula(run):
    predict(run / "out/model.skops", run / "t.csv", run / "out/new.csv")
    for path in (run / "out").glob("*.csv"):
        rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
        assert not [cell for row in rows for cell in row if cell.startswith("=")]
    assert set(read_table(run / "out/new.csv").prediction) == {SCRIPT, FORMULA}


def test_scores_follow_from_the_held_out_rows(run):
    scores, table = pd.read_csv(run / "out/scores.csv").set_index("method"), patients_table()
    assert len(scores) == 9
    for method, rows in read_table(run / "out/held_out.csv").groupby("method"):
        assert rows.label.tolist() == table.finding[rows.row - 1].tolist()
        assert rows.groupby(table.Patient_ID[rows.row - 1].to_numpy()).split.nunique().max() == 1
        parts = [part for _, part in rows.groupby("split")]
        accuracy = np.mean([balanced_accuracy_score(p.label, p.prediction) for p in parts])
        auc = np.mean([roc_auc_score(p.label == FORMULA, p.score) for p in parts])
        assert scores.loc[method, ["balanced_accuracy", "auc"]].tolist() == pytest.approx(
            [accuracy, auc]
        )
    model = load_model(run / "out/model.skops")
    best = scores.balanced_accuracy[model.settings["method"]]
    assert best == pytest.approx(scores.balanced_accuracy.max())
    assert best > 0.75
    assert model.features == [MATH, MARKDOWN, "=A1"]


def test_processes_and_a_cluster_give_the_results_of_a_local_run(run, tmp_path, dask_cluster):
    table, settings = patients_table(), {"positive": FORMULA, "folds": 3, "repeats": 1}
    address = dask_cluster.scheduler_address
    study(table, label="finding", output=tmp_path, scheduler=address, **settings)
    assert dask_cluster.scheduler.n_tasks >= 3 * 8

    data = prepare_table(table, "finding")
    methods = plan_study(data, folds=3, repeats=1).methods
    local = evaluate(
        methods, data.X, data.y, data.groups, n_splits=3, n_repeats=1, positive=FORMULA
    )
    for folder in (run / "out", tmp_path):
        held_out = read_table(folder / "held_out.csv")
        assert held_out.prediction.tolist() == local.predictions.prediction.tolist()
        np.testing.assert_allclose(held_out.score, local.predictions.score, atol=1e-9)
        pd.testing.assert_frame_equal(pd.read_csv(folder / "scores.csv"), local.scores)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"label": "x'); print(1) #"}, "no column"),
        ({"folds": 13}, "at least 13 patients"),
        ({"folds": 1}, "at least 2 folds"),
        ({"repeats": 10**6}, "at most 1,000 splits"),
        ({"seed": -1}, "seed must be"),
        ({"method": "xgboost"}, "no method 'xgboost'.*'Random forest'"),
    ],
)
def test_bad_input_is_refused_before_the_notebook_starts(tmp_path, monkeypatch, options, message):
    monkeypatch.delattr(studying, "report_page")
    with pytest.raises(ValueError, match=message):
        study(patients_table(), output=tmp_path / "out", **({"label": "finding"} | options))
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten(run, tmp_path):
    patients_table().to_csv(tmp_path / "scores.csv", index=False)
    with pytest.raises(ValueError, match="also an input"):
        study(tmp_path / "scores.csv", label="finding", output=tmp_path)
    for output in (run / "t.csv", run / "out/model.skops"):
        with pytest.raises(ValueError, match="also an input"):
            predict(run / "out/model.skops", run / "t.csv", output)


def test_a_run_that_stops_short_leaves_the_last_results_alone(tmp_path, monkeypatch):
    def stop_short(notebook, values, title):
        Path(values["output_dir"], "scores.csv").write_text("new")
        return "new", {}

    monkeypatch.setattr(studying, "report_page", stop_short)
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(OSError):
        study(patients_table(), label="finding", output=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_subsample_and_a_prefilter_happen_inside_the_folds_and_are_stated(monkeypatch):
    for module in (planning, report):
        monkeypatch.setattr(module, "SEARCH_ROWS", 100)
        monkeypatch.setattr(module, "SEARCH_COLUMNS", 2)
    data = prepare_table(patients_table(240), "finding")
    plan = plan_study(data, folds=2, repeats=1)
    fusion = {"fusion": plan.methods["SFS-SVM fusion"]}
    result = evaluate(
        fusion, data.X, data.y, data.groups, n_splits=2, n_repeats=1, keep_models=True
    )
    for model in result.models["fusion"]:
        assert (len(model[-1].selector_.rows_), len(model[-1].selector_.columns_)) == (100, 2)
    paragraph = report.methods_paragraph(data, plan, result)
    assert "subsample of patients (about 100 rows)" in paragraph
    assert "kept the 2 of 3 features" in paragraph


def test_noise_is_not_called_a_finding():
    data = prepare_table(patients_table().drop(columns=MATH), "finding")
    plan = plan_study(data, repeats=1, method="rbf svm")
    methods = {name: plan.methods[name] for name in ("RBF SVM", "Logistic regression")}
    result = evaluate(methods, data.X, data.y, data.groups, positive=data.positive)
    summary = " ".join(report.verdict(data, plan, result, plan.method))
    assert "not shown to be better" in summary
    assert "RBF SVM, as requested" in summary


def saved(folder, table, label="finding", method="Logistic regression", **options):
    data = prepare_table(table, label, **options)
    pipeline = plan_study(data).methods[method]
    if method == "Random forest":
        pipeline.set_params(classify__n_estimators=5)
    model = fit_with_groups(pipeline, data.X, data.y, data.groups)
    save_study_model(model, data, folder / "model.skops")
    return folder / "model.skops", model.predict(data.X).tolist()


@pytest.mark.parametrize("method", plan_study(prepare_table(patients_table(), "finding")).methods)
def test_every_method_can_be_saved_with_many_classes(tmp_path, method):
    table = patients_table(classes=(-1, 0, 1))
    path, expected = saved(tmp_path, table, method=method)
    answers = predict(path, table)
    assert answers.prediction.tolist() == expected
    own = [row[f"score_{row.prediction}"] for _, row in answers.iterrows()]
    assert answers.score.tolist() == own


@pytest.mark.parametrize("name", nine_classifiers())
def test_whichever_classifier_the_fusion_chooses_can_be_saved(tmp_path, name):
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 2
    classifier = nine_classifiers()[name].fit(X, y)
    save_model(classifier, tmp_path / "m.skops")
    assert (load_model(tmp_path / "m.skops").estimator.predict(X) == classifier.predict(X)).all()


@pytest.mark.parametrize("positive", [SCRIPT, FORMULA])
def test_the_score_rises_with_the_positive_class(tmp_path, positive):
    table = patients_table()
    answers = predict(saved(tmp_path, table, positive=positive)[0], table)
    assert ((answers.score > 0) == (answers.prediction == positive)).all()


def test_predict_matches_by_name_and_keeps_what_identifies_a_row(run, tmp_path):
    model, table = load_model(run / "out/model.skops"), patients_table()
    expected = predict(model, table)
    assert list(expected) == ["Patient_ID", "entry", "finding", "prediction", "score"]
    table.iloc[::-1, ::-1].rename(columns=str.upper).to_csv(tmp_path / "t.csv", index=False)
    arguments = [run / "out/model.skops", tmp_path / "t.csv", "-o", tmp_path / "p.csv"]
    assert CliRunner().invoke(app, ["predict", *map(str, arguments)]).exit_code == 0
    backwards = read_table(tmp_path / "p.csv")[::-1]
    assert backwards.PATIENT_ID.tolist() == table.Patient_ID.tolist()
    assert backwards.score.tolist() == pytest.approx(expected.score.tolist())
    alone = predict(model, table.loc[[3], model.features].assign(score=7))
    assert list(alone) == ["input_score", "prediction", "score"]
    assert alone.score[0] == pytest.approx(expected.score[3])
    assert predict(model, table[model.features]).row.tolist() == list(range(1, 49))


def test_predict_names_a_missing_column_and_a_stray_cell(run):
    model, table = load_model(run / "out/model.skops"), patients_table()
    with pytest.raises(ValueError, match="1 of the model's 3 features cannot be found: '=A1'"):
        predict(model, table.drop(columns="=A1"))
    with pytest.raises(ValueError, match="'=A1' should hold numbers, but data row 2 has 'big'"):
        predict(model, table.head(2).assign(**{"=A1": [1, "big"]}))


def test_a_row_with_no_values_gets_no_prediction(tmp_path):
    table = patients_table(classes=(0, 1))
    path, expected = saved(tmp_path, table)
    table.loc[0, [MATH, MARKDOWN, "=A1"]] = np.nan
    answers = predict(path, table, tmp_path / "p.csv")
    assert "no prediction: 1" in answers.attrs["notes"][0]
    written = pd.read_csv(tmp_path / "p.csv", dtype=str, keep_default_na=False).prediction
    assert written.tolist() == ["", *map(str, expected[1:])]


def test_columns_without_a_header_cannot_shift_unnoticed(tmp_path):
    table = patients_table(classes=(0, 1))[[MATH, "=A1", "finding"]]
    table.to_csv(tmp_path / "t.csv", header=False, index=False)
    path, expected = saved(tmp_path, tmp_path / "t.csv", "last")
    table.iloc[:, :2].to_csv(tmp_path / "unlabelled.csv", header=False, index=False)
    assert predict(path, tmp_path / "unlabelled.csv").prediction.tolist() == expected
    table.to_csv(tmp_path / "shifted.csv", header=False)
    with pytest.raises(ValueError, match="there are 4 and the model's table had 3"):
        predict(path, tmp_path / "shifted.csv")


def test_features_measured_with_other_settings_are_refused(tmp_path):
    table = patients_table()
    table.attrs = {"record": {"settings": {"set": "haralick", "levels": 256}}}
    path, _ = saved(tmp_path, table)
    table.attrs = {"record": {"settings": {"set": "haralick", "levels": 64}}}
    with pytest.raises(ValueError, match="`levels=64`, but the model's with `levels=256`"):
        predict(path, table)
