"""The published numbers, and the stored results that stand beside them."""

import re

import pytest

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
    for name in ("09_ladders", "headline"):
        assert load_result(name).attrs["hashes"] == hashes


def test_the_headline_is_what_the_stored_runs_found():
    headline, nested = load_result("headline"), load_result("08_nested_scores").iloc[0]
    assert (nested.data, nested.method) == ("films", "SFS-SVM fusion")
    assert headline.honest[1] == pytest.approx(nested.balanced_accuracy, abs=1e-4)
    page = bundled("docs", "papers.md").read_text(encoding="utf-8")
    for row in headline.itertuples():
        assert f"{row.honest:.3f} ({row.honest_low:.3f} to {row.honest_high:.3f})" in page
