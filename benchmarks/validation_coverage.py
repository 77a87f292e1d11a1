"""How often validate's and froc's 95% intervals cover the truth. Argument: [STUDIES].

Scores are binormal, with a part that a patient's rows share. The truth is each measure on a sample
of 400,000 patients. The last column is the AUC's coverage if rows are taken as independent.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from mammocad.evaluation import compare_auc, score_intervals
from mammocad.evaluation.froc import detection_scores
from mammocad.evaluation.synthetic import planted_table

SETTINGS = {
    "200 patients of 1 row": {"rows": (1, 1)},
    "200 patients of 1 to 4 rows": {},
    "40 patients": {"n_patients": 40},
    "Near-duplicate rows": {"likeness": 0.95},
    "10% positive": {"prevalence": 0.1},
    "Patients with both classes": {"mixed": 0.2},
    "AUC of 0.96": {"shift": 2.5},
}


def measures(setting, **changes):
    usual = {"n_patients": 200, "shift": 1.2, "rows": (1, 4), "likeness": 0.6}
    options = usual | SETTINGS[setting] | changes
    n, rng = options["n_patients"], np.random.default_rng([1, options["seed"]])
    options["prevalence"] = rng.binomial(n, options.get("prevalence", 0.5)) / n  # it varies too
    X, truth, patients = planted_table(n_features=2, n_planted=1, **options)
    first, middle = X.planted_0, options["shift"] / 2
    chance = expit(first - middle)
    table = score_intervals(truth, first, patients, threshold=middle, probability=chance)
    table.loc["auc_difference"] = compare_auc(truth, first, first + X.noise_0 / 2, patients)
    table.loc["auc_by_row"] = score_intervals(truth, first).loc["auc"]
    return table.drop("balanced_accuracy")


def detections(n_patients, seed, n_resamples=500):
    """Two films a patient, half of the patients with a mass; some patients draw more marks."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(n_patients), 2)
    films = pd.DataFrame({"image": np.arange(len(patient)), "patient": patient})
    films = films.assign(masses=patient % 2, label=np.where(patient % 2, "mass", "normal"))
    ease, clutter = rng.normal(size=n_patients)[patient], rng.gamma(3, 1, n_patients)[patient]
    false, ill = np.repeat(films.image, rng.poisson(clutter)), films.image[films.masses > 0]
    scores = np.r_[
        rng.normal(size=len(false)), 1.5 + 0.8 * ease[ill] + rng.normal(0, 0.6, len(ill))
    ]
    mass = np.repeat([-1, 0], [len(false), len(ill)])
    marks = pd.DataFrame({"image": np.r_[false, ill], "score": scores, "mass": mass})
    return detection_scores(marks, films, [0.25, 1], n_resamples).set_index("measure")


def coverage(truth, tables):
    return 100 * pd.DataFrame([truth.between(t.low, t.high) for t in tables]).mean()


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 500)
    found = {}
    for name in SETTINGS:
        truth = measures(name, n_patients=400_000, seed=10**6).value
        found[name] = coverage(truth, (measures(name, seed=seed) for seed in seeds))
    print(pd.DataFrame(found).T.round(1).to_string())
    truth = detections(200_000, 10**6, 1).value
    print(coverage(truth, (detections(100, seed) for seed in seeds)).round(1).to_string())
    ours = pd.DataFrame(found).drop("auc_by_row")
    sys.exit("A coverage lies below 90%." if (ours < 90).any(axis=None) else 0)
