"""The words and tables of a validation report. Sentences are plain text."""

import numpy as np
import pandas as pd

from mammocad.evaluation.cohort import UNITS, Validation, estimate
from mammocad.io.results import versions
from mammocad.reports.blocks import p_is, p_text

TITLES = {
    "auc": "AUC",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "brier": "Brier score",
    "auc_against": "AUC of the comparator",
    "auc_difference": "Difference in AUC",
}
_FEW_PATIENTS = 10
_REFERENCES = (
    "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more "
    "correlated receiver operating characteristic curves. Biometrics 44(3), 837-845.",
    "Obuchowski NA (1997). Nonparametric analysis of clustered ROC curve data. Biometrics 53(2), "
    "567-578.",
)


def results_table(result: Validation) -> pd.DataFrame:
    """Counts and measures by subsets, as a paper prints them."""
    counts = result.counts().map("{:,}".format).T.rename({"n": "number"})
    table = pd.concat([counts, result.summary()])
    if "p_value" in result.scores:
        gaps = result.scores.query("measure == 'auc_difference'").set_index("subset")
        table.loc["p-value"] = gaps["p_value"].map(p_text)
    titles = [TITLES.get(name, name.replace("_", " ").capitalize()) for name in table.index]
    return table.set_axis(pd.Index(titles, name="measure")).rename_axis(columns=None)


def verdict(result: Validation) -> list[str]:
    """The result in a few sentences."""
    record, cells = result.record, result.summary()
    pooled = [f"{cells[unit]['auc']} for each {unit[:-1]}" for unit in UNITS[1:] if unit in cells]
    rows = cells["rows"]
    sentences = [
        f"We scored {record['model']} on {_size(result)}.",
        f"The AUC is {rows['auc']}, with the 95% interval in brackets.",
    ]
    sentences += [f"With views pooled it is {' and '.join(pooled)}."] * bool(pooled)
    if result.threshold is not None:
        sentences.append(
            f"At {record['threshold_rule']}, the sensitivity is {rows['sensitivity']} and the "
            f"specificity {rows['specificity']}."
        )
    if record["against"]:
        gap = next(result.scores.query("measure == 'auc_difference'").itertuples())
        sentences.append(
            f"The comparator, {record['against']}, has an AUC of {rows['auc_against']}; the "
            f"difference is {estimate(gap)}, {p_is(gap.p_value)}."
        )
    return sentences


def cautions(result: Validation) -> list[str]:
    """What the scores themselves give reason to doubt."""
    rows, found = result.subsets["rows"], []
    if (fewest := rows.groupby("truth")["patient"].nunique().min()) < _FEW_PATIENTS:
        found.append(f"One class has only {fewest} patient(s), so the intervals are rough.")
    first = result.scores.query("subset == 'rows'").set_index("measure")["high"]
    for measure, who in (("auc", "model"), ("auc_against", "against")):
        if first.get(measure, 1) < 0.5:
            found.append(
                f"The AUC of {result.record[who]} is clearly below 0.5: the score seems to fall "
                f"with {result.record['positive']!r}. Check the labels and the score's direction."
            )
    return found


def cut_off(result: Validation) -> str:
    """The threshold in words, also as a probability if the score is none."""
    rows, cut = result.subsets["rows"].sort_values("score"), result.threshold or 0.0
    score, chance = rows["score"], rows.get("probability", rows["score"])
    words = f"a score of at least {round(cut, 12):.4g}"
    if chance.equals(score) or not (
        chance.is_monotonic_increasing and score.min() < cut < score.max()
    ):
        return words
    return f"{words}, or a probability of about {np.interp(cut, score, chance):.2f}"


def methods_paragraph(result: Validation) -> str:
    """A paragraph for a paper, true of this run. `references` lists what it cites."""
    record, rows = result.record, result.subsets["rows"]
    clustered = not rows["patient"].is_unique
    unit = "patient" if "patients" in result.subsets else "image" if clustered else "row"
    sentences = [f"We validated {record['model']} on {_size(result)}.", record["overlap"]]
    if pooled := [name for name in UNITS[1:] if name in result.subsets]:
        sentences.append(
            f"For {' and '.join(pooled)}, we took the {record['pool'].replace('max', 'highest')} "
            "score of their rows, and counted them as positive if any row was."
        )
    if result.threshold is not None:
        sentences.append(
            f"Sensitivity, specificity and predictive values were measured at "
            f"{record['threshold_rule']} ({cut_off(result)})"
            f"{', which also served for pooled scores' * bool(pooled)}."
        )
    if "probability" in rows:
        sentences.append(
            "Calibration was measured by the Brier score, and by the slope of a logistic "
            "regression of the outcome on the predicted log-odds and its intercept at a slope of 1."
        )
    method = "Obuchowski's (1997) extension to clustered data of the method of " * clustered
    sentences.append(
        f"All 95% intervals take the {unit} as the unit. The variance of the area under the ROC "
        f"curve (AUC) followed {method}DeLong et al. (1988), and other variances were "
        "cluster-robust (sandwich) estimates. Measures that lie from 0 to 1 have Wilson intervals "
        "for the effective sample size that their variance implies."
    )
    if record["against"]:
        sentences.append(
            f"The AUC was compared with that of {record['against']} on the same rows by the "
            "corresponding paired, two-sided test."
        )
    if record["by"]:
        sentences.append(
            f"Subgroups by {' and '.join(record['by'])} were analysed by row, with no correction "
            "for their number."
        )
    return " ".join([*filter(None, sentences), f"We used mammocad {versions()['mammocad']}."])


def references(result: Validation) -> list[str]:
    """The works that `methods_paragraph` cites."""
    return [work for work in _REFERENCES if work.split()[0] in methods_paragraph(result)]


def _size(result: Validation) -> str:
    rows, record = result.counts().loc["rows"], result.record
    of = f" of {rows.patients:,} patients" if "patients" in result.subsets else ""
    return f"{rows.n:,} rows{of} ({rows.positive:,} rows of class {record['positive']!r})"
