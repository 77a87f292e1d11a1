import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from mammocad.models.detector.findings import compare_findings
from mammocad.models.detector.pairs import compare_films, partners


def marks_on(**films):
    """Each film's marks as (depth from the nipple in mm, log odds)."""
    rows = [(name, depth, odds) for name, marks in films.items() for depth, odds in marks]
    marks = pd.DataFrame(rows, columns=["image", "depth_mm", "odds"])
    return marks.assign(radius_mm=8.0, above_mm=0.0, score=expit(marks.odds))


def exam(side, view, patient="P1", **more):
    return pd.DataFrame(
        {"image": ["a", "b"], "patient": patient, "side": side, "view": view, **more}
    )


def test_the_other_view_promotes_the_mark_that_it_confirms():
    marks = marks_on(a=[(20, 0.5), (80, 0.0)], b=[(80, 2.0)])
    compared = compare_films(marks, exam("L", ["CC", "MLO"]))
    assert compared.depth_mm.tolist() == [80, 20, 80]
    by_hand = 0.8 * np.log((np.exp(1.7 + 2) + 0.5) / (np.exp(2) + 0.5))
    assert logit(compared.score[0]) == pytest.approx(by_hand) and compared.other_view[1] < 0


def test_a_view_with_no_likely_mark_changes_next_to_nothing():
    compared = compare_films(marks_on(a=[(20, 3.0)], b=[(80, -6.0)]), exam("L", ["CC", "MLO"]))
    assert abs(compared.other_view[0]) < 0.01


def test_the_other_breast_moves_a_mark_by_at_most_one_in_log_odds():
    compared = compare_films(marks_on(a=[(20, 9.0)], b=[(80, -2.0)]), exam(["L", "R"], "MLO"))
    assert compared.other_breast.tolist() == [0.5, -1]


@pytest.mark.parametrize(
    "films",
    [
        exam("L", ["CC", "MLO"], patient=["P1", "P2"]),
        exam(["L", "R"], "CC", patient=None),
        exam(["L", "R"], "CC", exam=["2019", "2021"]),
        exam(["L", "R"], ["CC", "MLO"]),
        exam(None, ["CC", "MLO"]),
        exam(["L", None], "CC"),
        exam("L", ["CC", None]),
        exam("L", "CC"),
    ],
)
def test_films_that_are_not_known_to_be_partners_keep_their_scores(films):
    marks = marks_on(a=[(20, 1.0)], b=[(20, 2.0)])
    np.testing.assert_allclose(compare_films(marks, films).score, marks.score)


def test_an_id_that_a_crowd_shares_pairs_nobody_and_spelling_does_not_matter():
    assert not list(partners(pd.DataFrame({"patient": "anon", "side": ["L", "R"] * 50})))
    assert next(partners(exam(["L", "R"], "CC", patient=["P001", "p 1"]))) == (0, [], [1])


def test_findings_differ_from_the_other_breasts_and_are_empty_without_one():
    flat, lump = np.zeros((5, 5)), np.pad([[0.5]], 2)
    films = pd.DataFrame({"image": list("abc"), "patient": [1, 1, 2], "side": list("LRL")})
    films = films.assign(exam=None, view="MLO", mass_best=[2, -1, 0], calcification_best=0.0)
    table = compare_findings(films.assign(distortion=0.1, tissue=[lump, flat, flat]))
    assert table.filter(like="pair_").to_numpy()[:2].tolist() == [
        [3, 0, 0, 0.02, 0.5],
        [-3, 0, 0, -0.02, 0],
    ]
    assert table.filter(like="pair_").iloc[2].isna().all() and table.mass_best[2] == 0
