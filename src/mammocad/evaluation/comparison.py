"""Paired comparisons of methods that were scored on the same splits."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from mammocad.arrays import Floats
from mammocad.evaluation.held_out import BASELINE, Evaluation
from mammocad.evaluation.intervals import resamples
from mammocad.evaluation.measures import MEASURES, checked_measure

_EXACT_SPLITS = 200


def compare(
    result: Evaluation, measure: str = "balanced_accuracy", against: str | None = None
) -> pd.DataFrame:
    """`paired_tests` of an evaluation: all pairs of methods, or each one ``against`` one.

    The majority class takes part only when it is named as ``against``.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from mammocad.evaluation import evaluate
    >>> result = evaluate(GaussianNB(), *load_wine(return_X_y=True))
    >>> bool(compare(result, against="Majority class").p_corrected_holm[0] < 0.001)
    True
    """
    table = result.splits.pivot(index="split", columns="method", values=checked_measure(measure))
    names = [name for name in result.scores.method if name != BASELINE or name == against]
    test_size = np.mean([len(test) for _, test in result.folds]) / result.record["n_rows"]
    return paired_tests(table[names], float(test_size), against)


def corrected_best(
    result: Evaluation, measure: str = "balanced_accuracy", n_resamples: int = 500
) -> pd.DataFrame:
    """The scores of the method that is best by ``measure``, less the luck of having been chosen.

    This is the bootstrap of Tsamardinos et al. (2018), by patient and with nothing fitted again.
    Each resample chooses its own best method, which is then scored on the patients it left out.
    Of methods that tie, the best is the one with the highest AUC.

    Returns
    -------
    DataFrame
        ``value``, ``low`` and ``high`` (95%), indexed by ``measure``.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from mammocad.evaluation import evaluate
    >>> from mammocad.evaluation.synthetic import planted_table
    >>> methods = {f"{k}-NN": KNeighborsClassifier(k) for k in (1, 5, 15)}
    >>> result = evaluate(methods, *planted_table(), n_repeats=1)
    >>> bool(corrected_best(result).value.iloc[0] < result.scores.balanced_accuracy.max())
    True
    """
    by, table = MEASURES.index(checked_measure(measure)), result.scores.set_index("method")
    order = table.drop(BASELINE).round(9).sort_values([measure, "auc"], ascending=False).index
    table = table.loc[order]
    scores = table[list(MEASURES)].to_numpy()
    influences = np.array([result.influences[name] for name in table.index])
    ranking, patients = influences[:, :, by].copy(), np.arange(influences.shape[1])
    losses = []
    # To first order, a sample's score is the whole score plus its patients' influences.
    for copies in resamples(patients, n_resamples, result.record["random_state"]):
        chosen, out = np.argmax(scores[:, by] + ranking @ copies), copies == 0
        if out.any():  # measured from the best method's score on the same patients: less noise
            gap = out @ (influences[chosen] - influences[0]) / out.mean()
            losses.append(scores[chosen] - scores[0] + gap)
    ends = {"value": "", "low": "_low", "high": "_high"}
    own = {end: table.iloc[0][[name + s for name in MEASURES]].array for end, s in ends.items()}
    found = pd.DataFrame(own, pd.Index(MEASURES, name="measure"), dtype=float)
    return found.add(np.mean(losses, axis=0), axis=0).clip(0, 1)


def paired_tests(
    scores: pd.DataFrame, test_size: float, against: str | None = None
) -> pd.DataFrame:
    """Test the differences between methods (columns) over the same splits (rows).

    Returns
    -------
    DataFrame
        ``first``, ``second``, their mean ``difference``, and two two-sided tests. ``p_wilcoxon``
        takes the splits as independent, so enough repeats make any difference significant.
        ``p_corrected`` is Nadeau and Bengio's t-test, which allows for the overlap of training
        sets; ``low`` and ``high`` are its 95% interval. The ``_holm`` columns allow for the number
        of pairs. Report ``p_corrected_holm``.

    Examples
    --------
    >>> scores = pd.DataFrame({"a": [0.8, 0.9, 0.7, 0.9], "b": [0.7, 0.7, 0.7, 0.6]})
    >>> paired_tests(scores, test_size=0.25).loc[0, ["difference", "p_corrected"]].round(2).tolist()
    [0.15, 0.23]
    """
    if against is not None and against not in scores:
        raise ValueError(f"`against={against!r}` is not among the methods {list(scores)}.")
    if len(scores) < 2 or scores.isna().any(axis=None):
        raise ValueError("A paired test needs every method's score on at least 2 splits.")
    if not 0 < test_size < 1:
        raise ValueError(f"`test_size=` is a share of the rows, between 0 and 1; got {test_size}.")
    others = [(name, against) for name in scores if name != against]
    pairs = list(combinations(scores, 2)) if against is None else others
    n = len(scores)
    values = {name: scores[name].to_numpy(float) for name in scores}
    # Rounded, so that equal differences tie in spite of floating point.
    differences = np.array([values[a] - values[b] for a, b in pairs]).reshape(-1, n).round(12)
    mean = differences.mean(axis=1)
    error = differences.std(axis=1, ddof=1) * np.sqrt(1 / n + test_size / (1 - test_size))
    half = stats.t.ppf(0.975, n - 1) * error
    tests = {
        "p_wilcoxon": np.array([_wilcoxon(row) for row in differences]),
        "p_corrected": 2 * stats.t.sf(np.abs(mean) / np.maximum(error, 1e-300), n - 1),
    }
    tests |= {f"{name}_holm": _holm(p_values) for name, p_values in tests.items()}
    table = pd.DataFrame(pairs, columns=["first", "second"])
    return table.assign(difference=mean, low=mean - half, high=mean + half, **tests)


def _wilcoxon(differences: Floats) -> float:
    """Exact also with ties, which scores of small test sets are full of; SciPy's is not."""
    differences = differences[differences != 0]
    if len(differences) > _EXACT_SPLITS:
        return float(stats.wilcoxon(differences).pvalue)
    ranks = (2 * stats.rankdata(np.abs(differences))).astype(int)  # tied ranks end in a half
    ranks //= max(np.gcd.reduce(ranks), 1)
    smaller = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    ways = np.zeros(smaller + 1)  # to reach each sum with some of the ranks
    ways[0] = 1
    for rank in ranks.tolist():
        ways[rank:] = ways[rank:] + ways[:-rank]
    return min(1.0, 2 * float(ways.sum()) / 2 ** len(ranks))


def _holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
