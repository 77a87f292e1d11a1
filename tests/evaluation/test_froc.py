import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from mammocad.evaluation.froc import detection_scores, film_scores, froc_curve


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


def counted_by_hand(marks, films, threshold):
    shown = marks[marks.score >= threshold]
    normal = films.image[films.label == "normal"]
    found = {(mark.image, mark.mass) for mark in shown.itertuples() if mark.mass >= 0}
    return shown.image.isin(normal).sum() / len(normal), len(found) / films.masses.sum()


@given(st.integers(0, 10_000))
def test_curve_and_scores_match_counting_at_every_threshold(seed):
    marks, films = random_run(seed)
    for point in froc_curve(marks, films).itertuples():
        expected = counted_by_hand(marks, films, point.threshold)
        assert (point.false_marks, point.sensitivity) == pytest.approx(expected)

    scores = detection_scores(marks, films, [0.5, 2], n_resamples=20).set_index("measure").value
    points = [counted_by_hand(marks, films, level) for level in [*marks.score.unique(), 2]]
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
