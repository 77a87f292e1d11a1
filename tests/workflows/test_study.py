import csv
import re
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from typer.testing import CliRunner

from mammocad import load_model, predict, prepare_table, read_table, study
from mammocad.cli import app
from mammocad.evaluation import evaluate
from mammocad.evaluation import plan as planning
from mammocad.evaluation.plan import plan_study
from mammocad.reports import study_text as report
from mammocad.workflows import study as studying

SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
MATH, MARKDOWN = r"$\nosuch{x}$", "**[a](b)** {c} \"q\" 'r'"


def patients_table(n=48, classes=(SCRIPT, FORMULA)):
    rng, truth = np.random.default_rng(0), np.arange(n) // 2 % len(classes)
    table = pd.DataFrame({"Patient_ID": [f"ZX{row // 2:03}" for row in range(n)]})
    table["Patient name"] = [
        f"{(str.upper, str.title)[row % 2]('quill')} {chr(97 + row // 2 % 26) * (3 + row // 52)}"
        for row in range(n)
    ]
    table["entry"] = np.arange(n)
    table[MATH] = 2.5 * truth + rng.normal(size=n)
    table[MARKDOWN] = np.where(np.arange(n) % 16 == 3, np.nan, rng.normal(size=n))
    table["=A1"] = rng.normal(size=n)
    table["margin"] = np.where(truth + rng.normal(size=n) > 0.5, "spiky", "smooth")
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
    assert "'entry'." in finished.output
    return folder


def test_the_report_tells_what_was_done(run):
    text = Page(run / "out/report.html").text
    for phrase in (
        "48 rows of 24 patients, with 4 features",
        "The positive class is '=1+1'",
        "Text, used as categories: 'margin'",
        "Left out (the same in every row): 'flat'",
        "Missing cells: 3 of 192",
        "the best of 8 methods",
        "corrected for that choice",
        "★",
        "validate",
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
    assert [link[:10] for link in page.links if link[0] != "#"] == ["data:image"] * 6
    assert not {"script", "math"} & set(page.tags)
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
    assert model.features == [MATH, MARKDOWN, "=A1", "margin"]


def test_processes_and_a_cluster_give_the_results_of_a_local_run(run, tmp_path, dask_cluster):
    table, settings = patients_table(), {"positive": FORMULA, "folds": 3, "repeats": 1}
    address = dask_cluster.scheduler_address
    study(table, label="finding", output=tmp_path, scheduler=address, **settings)
    assert dask_cluster.scheduler.n_tasks >= 3 * 5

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
        ({"seed": -1}, "`seed=` must be"),
        ({"estimators": "no.such:Thing"}, "'no.such:Thing' cannot be loaded"),
        ({"estimators": [OneHotEncoder()]}, "not a scikit-learn classifier"),
        ({"estimators": {"opf": GaussianNB()}}, "another name"),
        ({"images": "."}, "needs a column 'image'"),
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


def test_a_run_that_stops_short_leaves_the_last_results_alone(run, monkeypatch):
    def stop_short(notebook, values, title):
        Path(values["output_dir"], "scores.csv").write_text("new")
        raise KeyboardInterrupt

    monkeypatch.setattr(studying, "report_page", stop_short)
    before = (run / "out/scores.csv").read_text()
    with pytest.raises(KeyboardInterrupt):
        study(patients_table(), label="finding", output=run / "out")
    assert (run / "out/scores.csv").read_text() == before


def test_the_users_own_files_are_not_replaced(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(FileExistsError, match="report.html"):
        study(patients_table(), label="finding", output=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_no_output_holds_a_name_or_an_id(run):
    with zipfile.ZipFile(run / "out/model.skops") as model:
        contents = [model.read(name) for name in model.namelist()]
    for path in (run / "out").iterdir():
        if path.suffix != ".skops" and not path.name.startswith("new"):
            contents.append(re.sub(rb"base64,[^\"]*", b"", path.read_bytes()))
    assert len(contents) > 12
    assert not re.search(rb"(?i)quill|zx0", b"".join(contents).replace(b"\0", b""))


def test_the_headline_is_stored_and_no_better_than_the_best_score(run):
    headline = pd.read_csv(run / "out/chosen_method.csv").set_index("measure")
    best = pd.read_csv(run / "out/scores.csv").balanced_accuracy.max()
    value, low, high = headline.loc["balanced_accuracy"]
    assert best - 0.15 < value < best
    assert f"{value:.2f} ({low:.2f} to {high:.2f})" in Page(run / "out/report.html").text


def test_a_subsample_and_a_prefilter_happen_inside_the_folds_and_are_stated(monkeypatch):
    monkeypatch.setattr(planning, "SEARCH_ROWS", 100)
    monkeypatch.setattr(planning, "SAMPLED_SEARCH", (2, 3))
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
    assert "kept at most the 2 features" in paragraph
    assert "3-fold inner" in paragraph


def test_noise_is_not_called_a_finding():
    data = prepare_table(patients_table().drop(columns=[MATH, "margin"]), "finding")
    plan = plan_study(data, repeats=1, method="rbf svm")
    methods = {name: plan.methods[name] for name in ("RBF SVM", "Logistic regression")}
    result = evaluate(methods, data.X, data.y, data.groups, positive=data.positive)
    summary = " ".join(
        report.verdict(data, plan, result, plan.method, report.headline(plan, result, plan.method))
    )
    assert "not shown to be better" in summary
    assert "RBF SVM, the requested method" in summary


class Unsavable(GaussianNB):
    pass


def test_own_estimators_are_compared_and_one_that_cannot_be_saved_costs_no_report(tmp_path):
    by_name = make_column_transformer((OneHotEncoder(), ["margin"]))
    own = {"words": make_pipeline(by_name, LogisticRegression()), "mine": Unsavable()}
    table, options = patients_table(), {"folds": 2, "repeats": 1, "method": "mine", "jobs": 1}
    scores = study(table, label="finding", estimators=own, output=tmp_path, **options)
    data = prepare_table(table, "finding")
    alone = evaluate(own["words"], table, table.finding, data.groups, n_splits=2, n_repeats=1)
    assert scores.set_index("method").auc["words"] == pytest.approx(alone.scores.auc[0])
    assert re.search("mine was not saved.*Unsavable", scores.attrs["summary"][-1])
    assert "We also compared 'words', 'mine'" in Page(tmp_path / "report.html").text
    assert not (tmp_path / "model.skops").exists()


def test_an_estimator_can_be_named_by_its_file(tmp_path):
    (tmp_path / "my.py").write_text("from sklearn.svm import SVC\nwide = SVC(gamma=0.01)")
    data = prepare_table(patients_table(), "finding")
    plan = plan_study(data, estimators=[f"{tmp_path / 'my.py'}:wide"])
    assert plan.methods["wide"][-1].gamma == 0.01
    assert plan.fit("wide", data)[-1].n_features_in_ == 5


def test_categories_are_learnt_from_training_rows_only():
    table = patients_table()
    table.loc[40:, "margin"] = "late"
    data = prepare_table(table, "finding")
    fitted = plan_study(data).fit("Logistic regression", data, np.arange(40))
    assert [name for name in fitted[0].get_feature_names_out() if "margin" in name] == [
        "margin_smooth?",
        "margin_spiky?",
    ]
    assert len(fitted.predict(data.X)) == 48
