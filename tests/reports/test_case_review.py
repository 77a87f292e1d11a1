import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mammocad import breast_phantom, evaluate, prepare_table
from mammocad.evaluation.errors import feature_pushes, worst_errors
from mammocad.evaluation.plan import plan_study
from mammocad.reports.case_review import read_cases, review_page
from mammocad.reports.study_files import study_model

METHOD, PHANTOM = "Logistic regression", breast_phantom(size=256)


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """Rows 5 and 6 look like the other class. Row 6 has no ROI, so its whole film is drawn."""
    folder, rng = tmp_path_factory.mktemp("images"), np.random.default_rng(0)
    ill = np.arange(30) % 2
    table = pd.DataFrame({"image": [f"Quill_{n}.png" for n in range(30)]})
    table["label"] = np.where(ill, "<b>malignant", "benign")
    table[["meta_x", "meta_y", "meta_radius"]] = (
        PHANTOM.masses[["x", "y", "radius"]].iloc[0].tolist()
    )
    table.loc[5, ["meta_x", "meta_y", "meta_radius"]] = np.nan
    table["size"], table["noise"] = 6 * ill + rng.normal(size=30), rng.normal(size=30)
    table.loc[[4, 5], "size"] = 8, -2
    table.attrs = {"record": {"settings": {"spacing": PHANTOM.spacing}}}
    for name in table.image:
        Image.fromarray(PHANTOM.image).save(folder / name)
    data = prepare_table(table)
    plan = plan_study(data, repeats=1)
    result = evaluate({METHOD: plan.methods[METHOD]}, data.X, data.y, n_repeats=1, jobs=1)
    return data, plan, result, study_model(data, plan, result, METHOD), folder


def test_the_planted_errors_are_shown_by_row_number_alone(studied):
    data, _, result, model, _ = studied
    assert sorted(worst_errors(result, model, data.X, data.y, 2).row) == [4, 5]
    page = review_page(*studied)
    assert "<h3>Row 5</h3>" in page and "<h3>Row 6</h3>" in page
    assert page.count("<img") == page.count("<h3>")
    assert "Quill_" not in page and "<b>malignant" not in page


def test_a_linear_models_pushes_are_weight_times_distance_from_the_median(studied):
    data, _, _, model, _ = studied
    scale, linear = model.estimator[-2], model.estimator[-1]
    by_hand = linear.coef_[0] * (data.X.iloc[4] - data.X.median()) / scale.scale_
    pushes = feature_pushes(model.estimator, data.X.iloc[[4]], data.X, linear.classes_[1])
    assert pushes.push.to_dict() == pytest.approx(by_hand.to_dict())


def test_a_mass_is_outlined_and_the_films_label_is_blacked_out(studied):
    cases = read_cases(studied[0], [4, 5], studied[-1])
    assert cases[4].mask.sum() == pytest.approx(np.pi * PHANTOM.masses.radius[0] ** 2, rel=0.5)
    label = (PHANTOM.image > 150) & ~PHANTOM.breast
    assert label.sum() > 20
    assert cases[5].pixels[label].max() == PHANTOM.image.min()


def test_a_wrong_folder_is_an_error_but_costs_no_finished_study(studied, tmp_path):
    with pytest.raises(ValueError, match="Quill_0.png"):
        read_cases(studied[0], [0, -1], tmp_path)
    with pytest.warns(UserWarning):
        assert "could not be read" in review_page(*studied[:-1], tmp_path)
