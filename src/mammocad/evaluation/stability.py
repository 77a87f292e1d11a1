"""How far a selection of features repeats from one training part to the next."""

import numpy as np
import pandas as pd

from mammocad.evaluation.held_out import Evaluation


def selection_frequency(result: Evaluation) -> pd.DataFrame:
    """``method``, ``feature``, the ``share`` of splits that chose it, and its ``mean_rank`` there.

    Within a method, the features chosen most often come first.
    """
    chosen = result.selections.groupby(["method", "feature"], sort=False)["rank"]
    table = pd.DataFrame({"share": chosen.size() / len(result.folds), "mean_rank": chosen.mean()})
    table = table.sort_values(["method", "share", "mean_rank"], ascending=[True, False, True])
    return table.reset_index()


def selection_stability(result: Evaluation) -> pd.DataFrame:
    """``method``, its mean ``n_features``, and the ``stability`` of Nogueira et al. (2018).

    Stability is 1 if every split chose the same features and 0 if they agree as random choices
    would. Training parts overlap, so even on noise it is above 0: compare methods, on the same
    splits. It is undefined (NaN) for one split, or if every feature is kept.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectKBest
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from mammocad.evaluation import evaluate
    >>> model = make_pipeline(SelectKBest(k=2), GaussianNB())
    >>> selection_stability(evaluate(model, *load_iris(return_X_y=True))).stability.tolist()
    [1.0]
    """
    n_splits, rows = len(result.folds), []
    for method, chosen in result.selections.groupby("method", sort=False):
        share = chosen.feature.value_counts().to_numpy() / n_splits
        size = len(chosen) / n_splits
        by_chance = size * (1 - size / max(len(result.features), len(share)))
        stability = np.nan
        if n_splits > 1 and by_chance > 1e-9:
            stability = 1 - np.sum(share * (1 - share)) * n_splits / (n_splits - 1) / by_chance
        rows.append((method, size, stability))
    return pd.DataFrame(rows, columns=["method", "n_features", "stability"])
