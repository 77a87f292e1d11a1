"""Whole studies as commands, and model files. The tall table is synthetic."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import BEFORE, Row, command

from mammocad import load_model, predict, prepare_table, save_model
from mammocad.evaluation.plan import plan_study
from mammocad.io.locations import bundled


def tall_table(n_rows: int = 10_000, n_columns: int = 100) -> pd.DataFrame:
    """Two rows a patient, ten weakly informative columns, and one cell in a hundred missing."""
    rng = np.random.default_rng(0)
    patient = np.arange(n_rows) // 2
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, n_columns))[patient]
    X[:, :10] += 0.7 * (patient % 2)[:, None]
    X[rng.random(X.shape) < 0.01] = np.nan
    keys = pd.DataFrame({"patient": patient, "label": np.where(patient % 2, "malignant", "benign")})
    return keys.join(pd.DataFrame(X).add_prefix("feature_"))


def rows():
    with tempfile.TemporaryDirectory() as folder:
        tall, small, model = (Path(folder, name) for name in ("tall.csv", "small.csv", "m.skops"))
        (table := tall_table()).to_csv(tall, index=False)
        tall_table(600, 12).to_csv(small, index=False)

        def compile_both():
            for before in {False, bool(BEFORE)}:
                command("study", small, "-o", "out", "--folds", 2, "--repeats", 1, before=before)()

        masses = bundled("data", "cbis_mass.csv")
        for name, path in {"the 1,298 CBIS-DDSM masses": masses, "10,000 x 100": tall}.items():
            ours, old = (command("study", path, "-o", "out", before=b) for b in (False, True))
            peer = ("version 0.1.0", old) if BEFORE else ()
            warm_up = compile_both if path == masses else None
            yield Row(f"`study` on {name}", ours, *peer, once=True, warm_up=warm_up)

        yield Row("Prepare a table, 10,000 x 100", lambda: prepare_table(table))
        data = prepare_table(table)
        plan = plan_study(data)
        forest = plan.fit("Random forest", data)
        yield Row("Save and verify a forest on those rows", lambda: save_model(forest, model))
        save_model(forest, model, training=data.X)
        yield Row("Load and check that forest", lambda: load_model(model))
        yield Row("Load it and predict those rows", lambda: predict(model, table))
