"""The words, table and page of a FROC report."""

from pathlib import Path
from typing import NamedTuple, cast

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from mammocad.evaluation.cohort import estimate
from mammocad.evaluation.froc import counted_films
from mammocad.evaluation.hits import HIT_RULES
from mammocad.io.results import save_result, versions
from mammocad.plots.detection import plot_froc
from mammocad.plots.validation import save_figure
from mammocad.reports.blocks import html, p_is, p_text
from mammocad.reports.inline import image_tag
from mammocad.reports.pages import markdown_html, page

_COUNTED = {"all": "were normal or had a lesion", "normal": "were normal", "lesion": "had a lesion"}
_LESIONS = {"masses": "masses", "calcifications": "clusters of calcifications"}
_FEW_FILMS = 20


class Rules(NamedTuple):
    """The choices behind a FROC analysis; `froc` explains them."""

    find: str
    hit: str
    tolerance: float
    repeats: str
    false_on: str
    seed: int


def summary(scores: pd.DataFrame, films: pd.DataFrame, rules: Rules) -> list[str]:
    """The films, and the sensitivity nearest to one false mark a film."""
    rows = scores.set_index("measure")
    rate = min(_rates(scores), key=lambda text: abs(float(text) - 1))
    name = f"sensitivity_at_{rate}"
    sentences = [
        f"We scored {_size(films, rules)}.",
        f"The sensitivity at {_marks(rate)} per film is {estimate(rows.loc[name])}, with the "
        f"95% interval in brackets. False marks were counted on {_counted(films, rules)}.",
    ]
    if "p_value" in rows:
        gap = rows.loc[f"{name}_difference"]
        sentences.append(
            f"The second detector reaches {estimate(rows.loc[f'{name}_against'])}. The first minus "
            f"the second is {estimate(gap)}, {p_is(gap.p_value)}."
        )
    return sentences


def cautions(found: list[pd.DataFrame], films: pd.DataFrame, rules: Rules) -> list[str]:
    """What may make the scores misleading."""
    notes = []
    if films["patient"].is_unique:
        notes.append(
            "Each film was taken as another patient's. If that is wrong, the intervals are too "
            "narrow: give the truth a patient column, or give `patient_pattern=`."
        )
    if (n := counted_films(films, rules.false_on).sum()) < _FEW_FILMS:
        notes.append(f"The rate of false marks rests on only {n} film(s).")
    for marks, who in zip(found, ("The detector", "The second detector"), strict=False):
        if bare := (~films["image"].isin(marks["image"])).sum():
            notes.append(
                f"{who} has no mark on {bare:,} of {len(films):,} films. They count as searched, "
                "so their lesions count as missed."
            )
        if (
            len(marks.loc[marks["mass"] >= 0, ["image", "mass"]].drop_duplicates())
            < films["masses"].sum() / 5
        ):
            notes.append(
                f"{who} finds under a fifth of the lesions at any threshold. Check that x and y "
                "are a mark's centre, in the image's own pixels from the top left."
            )
    return notes


def methods_paragraph(scores: pd.DataFrame, films: pd.DataFrame, rules: Rules) -> str:
    """A paragraph for a paper, true of this run."""
    repeats = "were ignored" if rules.repeats == "ignored" else "counted as false"
    sentences = [
        f"Detection was assessed by free-response ROC (FROC) analysis of {_size(films, rules)}.",
        f"A mark found a lesion if {HIT_RULES[rules.hit][1].format(rules.tolerance)}; each mark "
        f"could find one lesion, and further marks on a found lesion {repeats}.",
        f"All other marks were false, and were counted on {_counted(films, rules)}.",
        "Sensitivity is the largest share of lesions found at any threshold within the stated "
        "number of false marks per film, without interpolation.",
    ]
    if (films["label"] == "normal").any():
        sentences.append("For the AUC against normal films, each film took its highest score.")
    sentences.append(
        "The 95% intervals are percentiles of 1,000 bootstrap samples of "
        f"{'films' if films['patient'].is_unique else 'patients'} (seed {rules.seed}), each of "
        "which set its own thresholds."
    )
    if "p_value" in scores:
        sentences.append(
            "The two detectors were compared on the same samples; the p-values are two-sided, and "
            "not corrected for the number of measures."
        )
    return " ".join([*sentences, f"We used mammocad {versions()['mammocad']}."])


def write_report(
    scores: pd.DataFrame,
    curves: dict[str, pd.DataFrame],
    films: pd.DataFrame,
    rules: Rules,
    cautions: list[str],
    figure_path: Path,
) -> None:
    """Write the figure and, beside it, the page, its methods paragraph and its table."""
    with plt.ioff(), plt.style.context("default"):
        ax = plot_froc(curves)
    read = scores.assign(rate=_rates(scores).astype(float)).dropna(subset="rate")
    ax.vlines(read["rate"], read["low"], read["high"], color=ax.lines[0].get_color(), linewidth=1)
    ax.set_xlim(right=max(ax.get_xlim()[1], 1.25 * read["rate"].max()))
    ax.set_ylabel(f"Share of {_LESIONS[rules.find]} found")
    figure = cast(Figure, ax.figure)
    plt.close(figure)
    methods = methods_paragraph(scores, films, rules)
    table = _table(scores.set_index("measure"), list(curves))
    parts = [
        markdown_html("# FROC report\n\nMade by mammocad. For research, not for diagnosis."),
        html(" ".join(summary(scores, films, rules)), [f"Caution: {text}" for text in cautions]),
        markdown_html("## Lesions found against false marks"),
        html(
            "As the threshold falls, more lesions are found and more false marks are shown. The "
            "table reads the sensitivity at given numbers of false marks per film; bars and "
            "brackets are 95% intervals."
        ),
        image_tag(figure, "The share of lesions found rises with the false marks on each film."),
        html(table),
        markdown_html("## Methods"),
        html(methods),
    ]
    save_figure(figure, figure_path)
    folder = figure_path.parent
    (folder / "report.html").write_text(page("\n".join(parts)), encoding="utf-8")
    (folder / "methods.txt").write_text(methods + "\n", encoding="utf-8")
    save_result(table, "table", folder)


def _table(rows: pd.DataFrame, detectors: list[str]) -> pd.DataFrame:
    endings = dict(zip(detectors, ("", "_against"), strict=False))
    endings |= {"Difference": "_difference"} if "p_value" in rows else {}
    names = rows.index[: len(rows) // len(endings)]
    table = pd.DataFrame({"measure": map(_title, names)})
    for title, ending in endings.items():
        table[title] = [estimate(rows.loc[name + ending]) for name in names]
    if "p_value" in rows:
        table["p-value"] = [p_text(p) for p in rows["p_value"][names + "_difference"]]
    return table


def _rates(scores: pd.DataFrame) -> pd.Series:
    """The rate of false marks, as text, in each row that holds the first detector's sensitivity."""
    return scores["measure"].str.extract(r"^sensitivity_at_([^_]+)$")[0].dropna()


def _title(measure: str) -> str:
    kind, _, what = measure.rpartition("_")
    if kind == "auc":
        return f"AUC, {what} films against normal"
    return f"Sensitivity at {_marks(what)} per film"


def _marks(rate: str) -> str:
    return f"{rate} false mark{'s' * (rate != '1')}"


def _size(films: pd.DataFrame, rules: Rules) -> str:
    marked, normal = (films["masses"] > 0).sum(), (films["label"] == "normal").sum()
    rest, patients = len(films) - marked - normal, films["patient"].nunique()
    return (
        f"{len(films):,} films{f' of {patients:,} patients' * (patients < len(films))}, of which "
        f"{marked:,} showed {films['masses'].sum():,} {_LESIONS[rules.find]}"
        f"{f', {rest:,} had other or unlocated findings,' * bool(rest)} and {normal:,} were normal"
    )


def _counted(films: pd.DataFrame, rules: Rules) -> str:
    which = rules.false_on if (films["label"] == "normal").any() else "lesion"
    return f"the {counted_films(films, rules.false_on).sum():,} films that {_COUNTED[which]}"
