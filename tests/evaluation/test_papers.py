"""The published numbers, and the stored results that stand beside them."""

import re

import pytest

from mammocad.evaluation import evaluate
from mammocad.evaluation.methods import study1_methods
from mammocad.io.locations import bundled
from mammocad.io.published import load_published
from mammocad.io.results import load_result, table_hash
from mammocad.io.tables import feature_columns
from mammocad.workflows.tables import study_table


def test_study_1s_rows_give_its_printed_averages():
    printed = load_published("study1_averages")
    accuracy, seconds = load_published("study1_table1"), load_published("study1_table2")
    assert accuracy.mean().to_numpy() == pytest.approx(printed.accuracy, abs=0.01)
    assert accuracy.std().to_numpy() == pytest.approx(printed.sd, abs=0.01)
    assert seconds.mean().to_numpy() == pytest.approx(printed.seconds.dropna(), abs=1e-7)


def test_study_2s_numbers_are_the_papers(shared):
    text = (shared / "papers/srivastava-sfs-svm-rra.txt").read_text(encoding="utf-8")
    lists = [part for _, part in load_published("study2_table1").groupby(level=0).feature]
    for items in [*lists, load_published("study2_table2").feature]:
        assert str(items.tolist()).replace(" ", "") in text.replace(" ", "")
    printed = re.findall(r"\t(0\.\d{4})\t(\d+)-?(\d*)", text)
    rows = [[float(error), int(first), int(last or first)] for error, first, last in printed]
    assert load_published("study2_table3").to_numpy().tolist() == rows


def test_an_unknown_table_lists_the_known_ones():
    with pytest.raises(ValueError, match="study1_table1"):
        load_published("table1")


def test_stored_runs_were_made_from_the_current_tables():
    tables = {name: study_table(name) for name in ("films", "rois")}
    hashes = {name: table_hash(table[feature_columns(table)]) for name, table in tables.items()}
    assert load_result("08_nested_scores").attrs["hashes"]["X"] == hashes["films"]
    for name in ("09_study2_ladder", "09_noise_ladders", "09_control_draws", "headline"):
        assert load_result(name).attrs["hashes"] == hashes


def test_the_headline_is_what_the_stored_runs_found():
    headline, nested = load_result("headline").set_index("study"), load_result("08_nested_scores")
    whole = nested.query("data == 'films' and method == 'SFS-SVM fusion'").iloc[0]
    assert headline.honest["Study 2"] == pytest.approx(whole.balanced_accuracy, abs=1e-4)

    draws = load_result("09_control_draws").query("method == 'Ensemble'")
    fair = draws[(draws.matched_in == "size only") & (draws.features == "the authors' six")]
    means = fair.groupby("protocol").score.mean()[["the paper's", "by patient"]]
    row = headline.loc["Study 1, the authors' features", ["rerun", "honest"]]
    assert row.tolist() == pytest.approx(means.tolist(), abs=1e-4)


def test_study_1_gives_its_stored_headline_on_any_processor():
    rois = study_table("rois").query("meta_kind != 'blob'")
    data = rois[feature_columns(rois)], rois.label, rois.patient
    fresh = evaluate(study1_methods()["Ensemble"], *data, test_size=0.25, n_repeats=20).scores
    stored = (
        load_result("headline").set_index("study").loc["Study 1"].filter(regex="honest(_[lh]|$)")
    )
    assert fresh.filter(like="balanced").loc[0].tolist() == pytest.approx(stored.tolist(), abs=1e-4)


def test_the_page_gives_the_means_of_the_stored_draws():
    draws = load_result("09_control_draws").query("method == 'Ensemble'")
    means = draws.pivot_table("score", ["matched_in", "features"], "protocol")
    page = bundled("docs", "papers.md").read_text(encoding="utf-8").lower()
    for (matched_in, features), (by_patient, by_the_paper) in means.iterrows():
        assert f"| {matched_in} | {features} | {by_the_paper:.2f} | {by_patient:.2f} |" in page
