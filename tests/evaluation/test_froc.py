import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from mammocad.evaluation.froc import detection_scores, film_scores, froc_curve
from mammocad.evaluation.hits import judge_marks


def random_run(seed, n_films=30, digits=1):
    """Scores of one digit, so that many tie."""
    rng = np.random.default_rng(seed)
    label = np.r_[["mass", "normal", "other"], rng.choice(["mass", "normal", "other"], n_films - 3)]
    films = pd.DataFrame({"image": [f"f{i}" for i in range(n_films)], "label": label})
    films["patient"] = np.arange(n_films) // 2
    films["masses"] = (label == "mass") * rng.integers(1, 3, n_films)
    owner = rng.integers(n_films, size=4 * n_films)
    mass = rng.integers(-1, films["masses"].to_numpy()[owner])
    score = rng.beta(1 + 2 * (mass >= 0), 2).round(digits)
    return pd.DataFrame({"image": films["image"][owner], "score": score, "mass": mass}), films


def counted_by_hand(marks, films, threshold, false_on):
    shown = marks[marks.score >= threshold]
    kinds = {"all": ["normal", "mass"], "normal": ["normal"], "lesion": ["mass"]}[false_on]
    counted = films.image[films.label.isin(kinds)]
    found = {(mark.image, mark.mass) for mark in shown.itertuples() if mark.mass >= 0}
    false = shown.image.isin(counted) & (shown.mass < 0)
    return false.sum() / len(counted), len(found) / films.masses.sum()


@given(st.integers(0, 10_000), st.sampled_from(["all", "normal", "lesion"]))
def test_curve_and_scores_match_counting_at_every_threshold(seed, false_on):
    marks, films = random_run(seed)
    for point in froc_curve(marks, films, false_on).itertuples():
        expected = counted_by_hand(marks, films, point.threshold, false_on)
        assert (point.false_marks, point.sensitivity) == pytest.approx(expected)

    scores = detection_scores(marks, films, [0.5, 2], n_resamples=20, false_on=false_on)
    scores = scores.set_index("measure").value
    points = [
        counted_by_hand(marks, films, level, false_on) for level in [*marks.score.unique(), 2]
    ]
    for rate in (0.5, 2):
        best = max(found for false, found in points if false <= rate)
        assert scores[f"sensitivity_at_{rate}"] == pytest.approx(best)
    top, kept = film_scores(marks, films), films.label != "other"
    assert scores.auc_mass == pytest.approx(roc_auc_score(films.label[kept] == "mass", top[kept]))
    assert scores.auc_abnormal == pytest.approx(roc_auc_score(films.label != "normal", top))


def test_without_normal_films_false_marks_are_counted_beside_the_masses():
    films = pd.DataFrame({"image": ["a", "b"], "patient": [1, 2], "label": "mass", "masses": 1})
    marks = pd.DataFrame({"image": list("aab"), "score": [0.9, 0.8, 0.7], "mass": [0, -1, 0]})
    scores = detection_scores(marks, films, [0.25, 0.5])
    assert dict(zip(scores.measure, scores.value, strict=True)) == {
        "sensitivity_at_0.25": 0.5,
        "sensitivity_at_0.5": 1.0,
    }


def test_copies_of_a_patients_films_do_not_narrow_the_intervals():
    marks, films = random_run(0, n_films=60, digits=6)
    copied = [
        pd.concat([table.assign(image=table.image + copy) for copy in "abcd"], ignore_index=True)
        for table in (marks, films)
    ]
    once = detection_scores(marks, films, n_resamples=200)
    assert (once.high - once.low > 0).any()
    pd.testing.assert_frame_equal(detection_scores(*copied, n_resamples=200), once)


def test_tables_that_do_not_fit_are_refused():
    marks, films = random_run(0)
    with pytest.raises(ValueError, match="films lacks 'elsewhere'"):
        froc_curve(marks.assign(image="elsewhere"), films)
    with pytest.raises(ValueError, match="one row for each image"):
        froc_curve(marks, pd.concat([films, films]))
    with pytest.raises(ValueError, match="nothing to find"):
        froc_curve(marks, films.assign(masses=0))
    with pytest.raises(ValueError, match="No film is normal"):
        froc_curve(marks, films.replace({"label": {"normal": "other"}}), "normal")


def test_one_more_normal_film_hardly_moves_the_sensitivity():
    marks, films = random_run(1, n_films=300, digits=6)
    films = films[films.label == "mass"]
    marks = marks[marks.image.isin(films.image)]
    clean = pd.DataFrame([{"image": "new", "label": "normal", "patient": -1, "masses": 0}])
    before, after = (
        detection_scores(marks, table, [1], 1).value[0]
        for table in (films, pd.concat([films, clean]))
    )
    assert before < 0.9 and after == pytest.approx(before, abs=0.01)


def test_only_the_order_of_scores_matters():
    marks, films = random_run(2)
    marks = marks[(marks.image != "f1") & (marks.score > 0)]  # a normal film with no mark
    shifted = marks.assign(score=marks.score - 5)
    pd.testing.assert_frame_equal(*(detection_scores(m, films, [1], 20) for m in (marks, shifted)))


def test_paired_differences():
    marks, films = random_run(3, n_films=200, digits=6)
    worse = marks.assign(score=marks.score.where(marks.mass < 0, marks.score / 2))
    one, other = (detection_scores(m, films, [0.5], 200) for m in (marks, worse))
    gap = detection_scores(marks, films, [0.5], 200, minus=worse)
    assert gap.value.to_numpy() == pytest.approx(one.value - other.value)
    assert gap.low[0] > 0 and gap.p_value[0] == 2 / 201
    same = detection_scores(marks, films, [0.5], 200, minus=marks)
    assert (same.p_value == 1).all() and not same[["low", "high"]].any(axis=None)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({}, [0, 0, -1, -1]),
        ({"repeats": "false"}, [-1, 0, -1, -1]),
        ({"hit": "overlap"}, [0, -1, 0, -1]),  # 1, 16/800, 380/1220 and 0
        ({"hit": "overlap", "tolerance": 0.32}, [0, -1, -1, -1]),
        ({"hit": "distance"}, [0, 0, 0, 0]),  # 0, 1, 2.1 and 10 mm
        ({"hit": "distance", "tolerance": 2.1}, [0, 0, 0, -1]),
    ],
)
def test_each_rule_by_hand(rule, expected):
    box = pd.DataFrame({"x": [100], "y": [100], "width": [40], "height": [20]})
    marks = pd.DataFrame({"image": "a", "x": [100, 110, 121, 100], "y": [100, 100, 100, 125]})
    marks = marks.assign(width=[40, 4, 40, 40], height=[20, 4, 20, 20], score=[1, 4, 3, 2])
    assert judge_marks(marks, {"a": (box, (0.1, 0.4))}, **rule).mass.tolist() == expected


def test_finding_every_one_of_a_few_masses_is_not_certainty():
    films = pd.DataFrame({"image": range(10), "patient": range(10), "label": "mass", "masses": 1})
    row = detection_scores(films.assign(score=1.0, mass=0), films, [1], 20).loc[0]
    assert row.value == row.high == 1 and 0.6 < row.low < 0.75  # the exact bound is 0.69
