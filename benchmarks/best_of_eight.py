"""The best of a study's eight methods on tables of pure noise. Arguments: [TABLES [PATIENTS]].

The true score is 0.5. The best method's own score lies above it, and `corrected_best` should not.
"""

import sys

import pandas as pd

from mammocad.evaluation import corrected_best, evaluate
from mammocad.evaluation.methods import baseline_methods, study1_methods, study2_methods
from mammocad.evaluation.synthetic import planted_table


def one_table(seed, n_patients):
    methods = study1_methods() | study2_methods(cv=3, subset_cv=3) | baseline_methods()
    result = evaluate(methods, *planted_table(n_patients, 10, 0, seed=seed), n_repeats=1)
    best = result.scores.loc[result.scores.balanced_accuracy[:-1].idxmax()]
    corrected = corrected_best(result)
    accuracy = corrected.loc["balanced_accuracy"]
    return {
        "best balanced accuracy": best.balanced_accuracy,
        "corrected": accuracy.value,
        "its AUC": best.auc,
        "corrected AUC": corrected.value["auc"],
        "best interval holds 0.5": best.balanced_accuracy_low <= 0.5 <= best.balanced_accuracy_high,
        "corrected interval holds 0.5": accuracy.low <= 0.5 <= accuracy.high,
    }


if __name__ == "__main__":
    n_tables, n_patients = [*map(int, sys.argv[1:]), *[60, 60][len(sys.argv) - 1 :]]
    found = pd.DataFrame([one_table(seed, n_patients) for seed in range(n_tables)]).astype(float)
    print(found.agg(["mean", "sem"]).T.round(3).to_string())
    sys.exit(
        "The corrected mean is not 0.50 +- 0.02." if abs(found.corrected.mean() - 0.5) > 0.02 else 0
    )
