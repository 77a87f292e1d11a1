"""The words and tables of a validation report. Sentences are plain text."""

import pandas as pd

from mammocad.evaluation.cohort import UNITS, Validation, estimate
from mammocad.io.results import versions

TITLES = {
    "auc": "AUC",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "brier": "Brier score",
    "auc_against": "AUC of the comparator",
    "auc_difference": "Difference in AUC",
}
CALIBRATION = ["brier", "calibration_slope", "calibration_intercept"]
_FEW_PATIENTS = 10
_REFERENCES = (
    "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more "
    "correlated receiver operating characteristic curves. Biometrics 44(3), 837-845.",
    "Obuchowski NA (1997). Nonparametric analysis of clustered ROC curve data. Biometrics 53(2), "
    "567-578.",
)


def p_text(p: float) -> str:
    """A p-value for a table."""
    return "–" if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_is(p: float) -> str:
    """A p-value for a sentence."""
    return "p < 0.001" if p < 0.001 else f"p = {p_text(p)}"


def results_table(result: Validation) -> pd.DataFrame:
    """Counts and measures by subsets, as a paper prints them."""
    counts = result.counts().map("{:,}".format).T.rename({"n": "number"})
    table = pd.concat([counts, result.summary()])
    if "p_value" in result.scores:
        gaps = result.scores.query("measure == 'auc_difference'").set_index("subset")
        table.loc["p-value"] = gaps["p_value"].map(p_text)
    titles = [TITLES.get(name, name.replace("_", " ").capitalize()) for name in table.index]
    return table.set_axis(pd.Index(titles, name="measure")).rename_axis(columns=None)


def unit_table(result: Validation, measures: list[str]) -> pd.DataFrame:
    """Those of ``measures`` that there are, for rows, breasts and patients."""
    titles = [TITLES.get(name, name.replace("_", " ").capitalize()) for name in measures]
    return results_table(result).filter(titles, axis=0).filter(UNITS).rename_axis("measure")


def subgroup_table(result: Validation) -> pd.DataFrame:
    """A row for each subgroup."""
    shown = {"Positive": "positive", "AUC": "auc", "Sensitivity": "sensitivity"}
    shown |= {"Specificity": "specificity", TITLES["auc_difference"]: "difference", "P-value": "p"}
    table = results_table(result).T
    table["Positive"] += " of " + table["Number"]
    table = table.drop(list(UNITS), errors="ignore")
    table = table.filter(list(shown)).rename(columns=shown).rename_axis("subgroup")
    return table.replace(" to ", "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}", regex=True)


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


def threshold_sentence(result: Validation) -> str:
    """Which rows were called positive, or how to have some called so."""
    if result.threshold is None:
        return (
            "No threshold was fixed beforehand, and one chosen on these patients would flatter "
            "the result. For sensitivity and specificity, give a threshold or the training table."
        )
    return (
        f"A score of {round(result.threshold, 12):.4g} or more was called positive. That is "
        f"{result.record['threshold_rule']}."
    )


def calibration_sentences(result: Validation) -> str:
    """What the measures of calibration mean, or why there are none."""
    if "probability" not in result.subsets["rows"]:
        return "These scores are not probabilities, so they have no calibration."
    return (
        "Of cases that are given a probability of 0.3, three in ten should be positive: the dots "
        "should lie on the diagonal. The grey histogram shows which probabilities were given. The "
        "Brier score is their mean squared error, so less is better. A slope below 1 means that "
        "they are too extreme, and an intercept below 0 that they are too high."
    )


def subgroup_sentence(result: Validation) -> str:
    """How to read the subgroups, or that there are none."""
    if not result.record["by"]:
        return "No subgroups were asked for."
    return (
        "Each subgroup's rows are scored at the same threshold. Among many subgroups, some differ "
        "by chance. One that holds a single class has no AUC."
    )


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
            f"{record['threshold_rule']} (a score of at least {round(result.threshold, 12):.4g})"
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
    return f"{rows.n:,} rows{of}, of which {rows.positive:,} rows were {record['positive']!r}"
