"""Variants of each study's method that can share one fit. Pass them to `evaluate` in a dict."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from mammocad.evaluation.methods import study1_methods
from mammocad.evaluation.routing import fit_with_groups
from mammocad.models.ensemble import TIE_RULES
from mammocad.models.svm import KernelSVC
from mammocad.selection.classifier import RankFusionClassifier
from mammocad.selection.fusion import AGGREGATIONS

_RULE_NAMES = {"rra": "RRA", "majority_vote": "Majority vote", "mean_rank": "Mean rank"}


def study1_variants(
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None,
    *,
    pipeline: Pipeline | None = None,
    tie_rules: bool = False,
) -> dict[str, Pipeline]:
    """Study 1's ensemble and its three members from one fit; on request, each way of voting too.

    ``pipeline`` ends in an `OPFEnsembleClassifier`; by default it is that of `study1_methods`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> list(study1_variants(*load_iris(return_X_y=True), None))
    ['MLP', 'OPF', 'OPF-knn', 'Ensemble']
    """
    pipeline = study1_methods()["Ensemble"] if pipeline is None else pipeline
    *front, (last, ensemble) = fit_with_groups(pipeline, X, y, groups).steps
    members = ensemble.named_estimators_
    ends = {"MLP": members.mlp, "OPF": members.opf, "OPF-knn": members.opf_knn}
    ends["Ensemble"] = ensemble
    if tie_rules:
        ends |= {f"Ties to {tie}": copy(ensemble).set_params(tie=tie) for tie in TIE_RULES}
        ends["Soft vote"] = copy(ensemble).set_params(voting="soft")
    return {name: Pipeline([*front, (last, end)]) for name, end in ends.items()}


def study2_variants(
    X: Any, y: ArrayLike, groups: ArrayLike | None, *, n_features: int = 10, **options: Any
) -> dict[str, Any]:
    """Study 2's whole method, and eight rivals that differ only in where their features come from.

    Each rival is an RBF SVM on the first ``n_features`` of one kernel's list, or of the five lists
    fused by RRA, majority vote or mean rank. ``options`` go to `RankFusionClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> list(study2_variants(*load_iris(return_X_y=True), None, n_features=2, cv=2))[:5]
    ['SFS-SVM fusion', 'RRA', 'Majority vote', 'Mean rank', 'linear alone']
    """
    options.setdefault("list_length", n_features)
    whole = RankFusionClassifier(**options).fit(X, y, groups)
    lists, n_items = whole.selector_.rankings_, len(whole.selector_.columns_)
    orders = {_RULE_NAMES[rule]: fuse(lists, n_items).index for rule, fuse in AGGREGATIONS.items()}
    orders |= {f"{kernel} alone": order for kernel, order in lists.items()}
    rivals = {name: svm_on(order[:n_features]).fit(X, y) for name, order in orders.items()}
    return {"SFS-SVM fusion": whole, **rivals}


def svm_on(columns: ArrayLike) -> Pipeline:
    """An RBF SVM that sees only these columns, standardised.

    Examples
    --------
    >>> svm_on([1]).fit([[5, 0], [3, 1], [4, 8], [4, 9]], list("aabb")).predict([[5, 7]]).tolist()
    ['b']
    """
    return make_pipeline(_Columns(columns), StandardScaler(), KernelSVC("rbf"))


class _Columns(TransformerMixin, BaseEstimator):
    def __init__(self, columns: ArrayLike) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> "_Columns":
        self.selected_ = np.asarray(self.columns)
        return self

    def transform(self, X: Any) -> Any:
        return np.asarray(X)[:, self.selected_]
