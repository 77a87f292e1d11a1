"""The sentences and tables of a study's report, as plain text."""

import pandas as pd

from mammocad.datasets.table.columns import listed
from mammocad.datasets.table.prepare import StudyData
from mammocad.evaluation import BASELINE, Evaluation, compare, corrected_best
from mammocad.evaluation.measures import MEASURES
from mammocad.evaluation.methods import RARE
from mammocad.evaluation.plan import Plan
from mammocad.io.results import versions
from mammocad.reports.blocks import p_is, p_text

REFERENCES = (
    "Breiman L (2001). Random forests. Machine Learning 45, 5-32.",
    "Kolde R, Laur S, Adler P, Vilo J (2012). Robust rank aggregation for gene list integration "
    "and meta-analysis. Bioinformatics 28(4), 573-580.",
    "Nadeau C, Bengio Y (2003). Inference for the generalization error. Machine Learning 52, "
    "239-281.",
    "Nogueira S, Sechidis K, Brown G (2018). On the stability of feature selection algorithms. "
    "Journal of Machine Learning Research 18(174), 1-54.",
    "Papa JP, Falcão AX, Suzuki CTN (2009). Supervised pattern classification based on "
    "optimum-path forest. International Journal of Imaging Systems and Technology 19, 120-131.",
    "Pedregosa F et al. (2011). Scikit-learn: machine learning in Python. Journal of Machine "
    "Learning Research 12, 2825-2830.",
    "Platt JC (1999). Probabilistic outputs for support vector machines and comparisons to "
    "regularized likelihood methods. Advances in Large Margin Classifiers, 61-74.",
    "Ribeiro PB, Papa JP, Romero RAF (2017). An ensemble-based approach for breast mass "
    "classification in mammography images. Proc. SPIE 10134, 101342N. doi:10.1117/12.2250083.",
    "Srivastava S, Sharma N, Singh SK. Fusion of SFS-SVM feature selection methods using robust "
    "rank aggregation for optimal feature subset selection for mammogram classification.",
    "Tsamardinos I, Greasidou E, Borboudakis G (2018). Bootstrapping the out-of-sample "
    "predictions for efficient and accurate cross-validation. Machine Learning 107, 1895-1922.",
)


def what_was_read(data: StudyData) -> list[str]:
    """The rows, label, patients and positive class, as sentences."""
    sentences = [
        f"Read {data.n_read:,} rows and {len(data.columns):,} columns from {data.name}; used "
        f"{_size(data)}. The label is in {data.label!r}."
    ]
    if data.group:
        sentences.append(f"Rows with the same {data.group!r} stay on one side of every split.")
    if data.categories:
        sentences.append(f"Text, used as categories: {listed(data.categories)}.")
    return [*sentences, _positive(data)]


def _positive(data: StudyData) -> str:
    if data.positive is None:
        return "No class is the positive one: measures are averaged over the classes."
    doubt = " The names do not tell which is the disease; `positive=` chooses the other."
    return (
        f"The positive class is {data.positive!r}{_against_the_rest(data)}: scores rise with it, "
        f"and sensitivity is the share of it that is found.{doubt * (not data.settled)}"
    )


def _against_the_rest(data: StudyData) -> str:
    return ", against all others together" if data.y.nunique() > 2 else ""


def _size(data: StudyData) -> str:
    unit = "" if data.groups is None else f" in {data.groups.nunique():,} groups by {data.group!r}"
    if data.groups is not None and data.identifiers.get(str(data.group)) == "patient":
        unit = f" of {data.groups.nunique():,} patients"
    n = data.X.shape[1]
    return f"{len(data.X):,} rows{unit}, with {n:,} feature{'s' * (n != 1)}"


def class_counts(data: StudyData) -> pd.DataFrame:
    """Rows and patients in each class. A patient can be in several."""
    counts = data.y.groupby(data.y).size().rename_axis("class").to_frame("rows")
    if data.groups is not None:
        counts["patients"] = data.groups.groupby(data.y).nunique()
    return counts


def left_out(data: StudyData, limit: int = 40) -> list[str]:
    """A sentence for each reason to leave columns out, with their names."""
    unused = data.columns[data.columns.use == "left out"]
    return [
        f"Left out ({reason}): {listed(list(names), limit)}."
        for reason, names in unused.groupby("reason", sort=False).column
    ]


def missing_cells(data: StudyData) -> list[str]:
    """How many feature cells are missing, and where most of them are."""
    gaps = data.columns[data.columns.missing > 0].sort_values("missing", ascending=False)
    if gaps.empty:
        return ["No cell of a feature is missing."]
    total = gaps.missing.sum()
    where = ", ".join(f"{row.missing:,} in {row.column!r}" for row in gaps.head(15).itertuples())
    more = f", and the rest in {len(gaps) - 15:,} more columns" if len(gaps) > 15 else ""
    return [
        f"Missing cells: {total:,} of {data.X.size:,} ({where}{more}). In each split they are "
        "filled with the median of that split's training rows"
        f"{', or are a category of their own' * bool(data.categories)}."
    ]


def differences(result: Evaluation, against: str) -> pd.DataFrame:
    """Each method's balanced accuracy minus that of one, for reading."""
    tests = compare(result, against=against)
    gap = map("{:+z.2f} ({:+z.2f} to {:+z.2f})".format, tests.difference, tests.low, tests.high)
    columns = {"method": tests["first"], "difference": list(gap)}
    return pd.DataFrame(columns | {"corrected_p": tests.p_corrected_holm.map(p_text)})


def score_tables(result: Evaluation, kept: str) -> list[pd.DataFrame]:
    """The scores, with the kept method marked. There are two tables, so that each fits a phone."""
    table = result.summary().rename(index={kept: f"★ {kept}"})
    return [table[["balanced_accuracy", "auc"]], table[["sensitivity", "specificity"]]]


def headline(plan: Plan, result: Evaluation, kept: str) -> pd.DataFrame:
    """What to expect of the kept method: its scores, corrected if these same scores chose it."""
    if not plan.method:
        return corrected_best(result)
    own = result.scores.set_index("method").loc[kept]
    rows = {name: own[[name, f"{name}_low", f"{name}_high"]].tolist() for name in MEASURES}
    return pd.DataFrame(rows, ["value", "low", "high"]).T.rename_axis("measure")


def verdict(
    data: StudyData, plan: Plan, result: Evaluation, kept: str, expected: pd.DataFrame
) -> list[str]:
    """The result in a few sentences; ``expected`` is the `headline`."""
    own, chance = result.scores.set_index("method").loc[kept], 1 / len(result.classes)
    p = compare(result, against=BASELINE).set_index("first").p_corrected_holm[kept]
    others = compare(result, against=kept)
    rivals = others["first"][(others.p_corrected_holm >= 0.05) | (others.difference > 0)].tolist()
    task = f"{len(result.classes)} classes apart"
    if len(result.classes) == 2:
        negative = next(label for label in result.classes if label != data.positive)
        task = f"class {data.positive!r} from class {negative!r}"
    shown = expected.apply(lambda row: "{:.2f} ({:.2f} to {:.2f})".format(*row), axis=1)
    role = "the requested method" if plan.method else f"the best of {len(plan.methods)} methods"
    is_clear = expected.low["balanced_accuracy"] > chance and p < 0.05
    return [
        f"The task is to tell {task}, in {_size(data)}. {_positive(data)}",
        f"{kept}, {role}, has a balanced accuracy of {shown.balanced_accuracy} and an AUC of "
        f"{shown.auc} on held-out rows, with 95% intervals in brackets.",
        "That is a fair estimate only if the method was named before these results were seen."
        if plan.method
        else "The best of several is partly lucky, so these figures are corrected for that choice; "
        f"uncorrected, they are {own.balanced_accuracy:.2f} and {own.auc:.2f}.",
        f"It is {'' if is_clear else 'not shown to be '}better than always answering the "
        f"commonest class, which scores {chance:.2f} (corrected {p_is(p)}).",
        f"It is not clearly ahead of: {', '.join(rivals)}."
        if rivals
        else "It is clearly ahead of every other method.",
    ]


def shortcuts(data: StudyData, plan: Plan, result: Evaluation) -> list[str]:
    """What forward selection did to stay affordable, if anything."""
    fusion, sentences = plan.methods["SFS-SVM fusion"][-1], []
    columns = data.X.shape[1] + sum(data.X[name].nunique() for name in data.categories)
    if columns > fusion.max_columns:
        sentences.append(
            f"For SFS-SVM fusion, a prefilter kept at most the {fusion.max_columns} features with "
            "the highest ANOVA F in each training part."
        )
    if max(len(train) for train, _ in result.folds) > fusion.max_rows:
        sentences.append(
            "Within each training part, the forward selections and the choice of subset size and "
            f"classifier used a stratified subsample of {'patients' if data.group else 'rows'} "
            f"(about {fusion.max_rows} rows); the chosen classifier was trained on the whole part."
        )
    return sentences


def methods_paragraph(data: StudyData, plan: Plan, result: Evaluation) -> str:
    """A paragraph for a paper, true of this run. `REFERENCES` lists what it cites."""
    used = versions()
    grouping = "Rows were taken as independent."
    if data.group:
        grouping = f"All splits, inner ones too, kept rows with the same {data.group!r} together."
    measures = (
        "Sensitivity, specificity and AUC were averaged over the classes, each against the rest."
    )
    if data.positive is not None:
        measures = f"The positive class was {data.positive!r}{_against_the_rest(data)}."
    encoding = (
        f" Categories were one-hot encoded, merging those with fewer than {RARE} training rows."
    )
    correction = (
        " The method of highest balanced accuracy was kept, and its scores were corrected for "
        "that choice by a bootstrap of the held-out predictions (Tsamardinos et al. 2018)."
    )
    repeated = {1: "once", 2: "twice"}.get(plan.repeats, f"{plan.repeats} times")
    sentences = [
        f"We analysed {_size(data)}, by stratified {plan.folds}-fold cross-validation, run "
        f"{repeated} (seed {plan.seed}). {grouping} Median imputation, scaling, feature selection "
        "and every choice within a method were fitted on training rows only."
        + encoding
        * bool(data.categories),
        "Following Ribeiro et al. (2017), features were scaled to [0, 1], up to six whose "
        "class-wise Gaussians overlap least were kept, and rows were classified by a multilayer "
        "perceptron (MLP), by optimum-path forests on the complete graph (OPF; Papa et al. 2009) "
        "and on a k-nearest-neighbour graph (OPF-knn), and by their vote, weighted 0.5, 0.2 and "
        "0.3, with ties going to the forests (Ensemble).",
        "Following Srivastava et al., sequential forward selection ranked up to ten features "
        f"under each of five SVM kernels, by {plan.inner_folds}-fold inner balanced error; the "
        "lists were fused by robust rank aggregation (Kolde et al. 2012), and inner folds chose "
        "the subset size and one of nine classifiers (SFS-SVM fusion).",
        *shortcuts(data, plan, result),
        "Logistic regression, an RBF SVM and a random forest (Breiman 2001; 100 trees, cut between "
        "256 quantiles), untuned, on all features and with balanced class weights, were the "
        "baselines." + f" We also compared {listed(plan.own)}." * bool(plan.own),
        f"Scores are means over the test folds. {measures} The 95% intervals are Wilson "
        f"intervals whose variance takes the {'patient' if data.group else 'row'} as the unit and "
        "is widened for overlapping training sets. Methods were compared by the corrected "
        "resampled t-test (Nadeau and Bengio 2003) with Holm's correction, and the stability of "
        "selection is that of Nogueira et al. (2018)." + correction * (not plan.method),
        "The kept method was fitted to all rows, and its probabilities were calibrated on its "
        "held-out scores (Platt 1999).",
        f"We used mammocad {used['mammocad']} and scikit-learn {used['scikit-learn']} (Pedregosa "
        "et al. 2011).",
    ]
    return " ".join(sentences)
