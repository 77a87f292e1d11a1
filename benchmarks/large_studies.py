"""Time whole commands on large input: ``python benchmarks/large_studies.py [tall|wide|cbis]...``.

``cbis`` goes from the CBIS-DDSM masses to features, a report and predictions, and needs
MAMMOCAD_SHARED. The other tables are synthetic, with ten weakly informative columns: too weak
to be found among the wide table's 5,000, which therefore scores near chance.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

SHAPES = {"tall": (10_000, 100), "wide": (100, 5_000)}
TARGET_SECONDS = {"tall": 600, "wide": 600, "cbis": 300}


def planted_table(n_rows: int, n_columns: int, seed: int = 0) -> pd.DataFrame:
    """Two rows a patient, overlapping classes, and one cell in a hundred missing."""
    rng = np.random.default_rng(seed)
    patient = np.arange(n_rows) // 2
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, n_columns))[patient]
    X[:, :10] += 0.7 * (patient % 2)[:, None]
    X[rng.random(X.shape) < 0.01] = np.nan
    keys = pd.DataFrame({"patient": patient, "label": np.where(patient % 2, "malignant", "benign")})
    return keys.join(pd.DataFrame(X).add_prefix("feature_"))


def commands(case: str, folder: Path) -> list[list[object]]:
    table, steps = folder / "table.csv", []
    if case == "cbis":
        manifest = Path(os.environ["MAMMOCAD_SHARED"], "data/cbis/masses.csv")
        steps.append(["features", manifest, "--set", "mass", "-o", table])
    else:
        planted_table(*SHAPES[case]).to_csv(table, index=False)
    steps.append(["study", table, "-o", folder])
    return [*steps, ["predict", folder / "model.skops", table, "-o", folder / "predictions.csv"]]


def run(case: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        total = 0.0
        for arguments in commands(case, Path(folder)):
            start, before = time.perf_counter(), os.times()
            subprocess.run(
                [Path(sys.executable).with_name("mammocad"), *map(str, arguments)],
                check=True,
                stdout=subprocess.DEVNULL,
                env=os.environ | {"MAMMOCAD_CACHE": folder},  # so that no feature is cached
            )
            seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
            print(f"{case}: {arguments[0]} {seconds:.0f} s ({cpu:.0f} CPU-s)", flush=True)
            total += seconds
        best = pd.read_csv(Path(folder, "scores.csv")).auc.max()
    print(f"{case}: {total:.0f} s in all (target {TARGET_SECONDS[case]} s), best AUC {best:.2f}")


if __name__ == "__main__":
    for name in sys.argv[1:] or [*SHAPES, *["cbis"] * ("MAMMOCAD_SHARED" in os.environ)]:
        run(name)
