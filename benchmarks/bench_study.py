"""Preparing a table, model files and prediction. ``large_studies.py`` times whole studies."""

import tempfile
from pathlib import Path

from harness import Row
from large_studies import planted_table

from mammocad import load_model, predict, prepare_table
from mammocad.evaluation.methods import baseline_methods
from mammocad.reports.study_files import save_study_model


def rows():
    for shape in ((300, 100), (10_000, 100), (100, 5_000)):
        table, size = planted_table(*shape), "{:,} x {:,}".format(*shape)
        yield Row(f"Prepare a table, {size}", lambda table=table: prepare_table(table))

        data = prepare_table(table)
        model = baseline_methods()["Logistic regression"].fit(data.X, data.y)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.skops")
            save_study_model(model, data, path)
            yield Row(f"Load a model and predict, {size}", lambda p=path, t=table: predict(p, t))

    data = prepare_table(planted_table(1_000, 20))
    forest = baseline_methods()["Random forest"].fit(data.X, data.y)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.skops")
        yield Row(
            "Save and verify a forest of 100 trees", lambda: save_study_model(forest, data, path)
        )
        save_study_model(forest, data, path)
        yield Row("Load and check that forest", lambda: load_model(path))
