"""The weighted vote of Ribeiro et al. (2017), with its tie rule made explicit."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.arrays import Floats, Ints
from mammocad.models.inputs import check_choice, encode_classes
from mammocad.models.mlp import paper_mlp
from mammocad.models.opf import KNNOPFClassifier, OPFClassifier
from mammocad.models.scores import decision, shares

MEMBERS = ("mlp", "opf_knn", "opf")
PAPER_WEIGHTS = (0.5, 0.3, 0.2)
# How much each member's vote counts among tied classes. With none, the first class wins.
TIE_RULES = {"forests": (1, 4, 2), "mlp": (4, 2, 1), "first_class": (0, 0, 0)}


def weighted_vote(
    mlp: ArrayLike,
    opf_knn: ArrayLike,
    opf: ArrayLike,
    weights: Sequence[float] = PAPER_WEIGHTS,
    tie: str = "forests",
) -> NDArray[Any]:
    """Combine three members' predicted labels as ``OPFEnsembleClassifier`` does.

    Examples
    --------
    >>> weighted_vote(["mass"], ["normal"], ["normal"]).tolist()
    ['normal']
    >>> weighted_vote(["mass"], ["normal"], ["normal"], tie="mlp").tolist()
    ['mass']
    """
    _check_rule(weights, tie)
    classes, votes = np.unique(np.stack([mlp, opf_knn, opf]), return_inverse=True)
    return classes[_count(votes[..., None] == np.arange(len(classes)), weights, tie)[1]]


class OPFEnsembleClassifier(ClassifierMixin, BaseEstimator):
    """A weighted vote of the MLP, the k-nn forest and the complete-graph forest.

    With the paper's weights the MLP can be tied but never outvoted, so for two classes the tie
    rule decides everything. Scale the features to [0, 1] first.

    Parameters
    ----------
    weights : three numbers, default=(0.5, 0.3, 0.2)
        Of the MLP, the k-nn forest and the complete-graph forest.
    tie : {"forests", "mlp", "first_class"}, default="forests"
        Who settles a tie. With two classes and the paper's weights, "forests" gives a plain
        majority and "mlp" the MLP alone. "first_class" is the rule of scikit-learn's
        ``VotingClassifier``, which favours the label that sorts first.
    voting : {"hard", "soft"}, default="hard"
        Weigh the members' labels, or their ``predict_proba``.
    random_state : int, RandomState or None, default=0
        For the MLP and for the patients on which k is learnt.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    named_estimators_ : Bunch
        The fitted "mlp", "opf_knn" and "opf". They take arrays and predict your own labels.
        ``weights``, ``tie`` and ``voting`` can be changed without fitting again.

    Examples
    --------
    >>> X, y = [[0.0], [0.1], [0.2], [0.8], [0.9], [1.0]], ["normal"] * 3 + ["mass"] * 3
    >>> ensemble = OPFEnsembleClassifier().fit(X, y)
    >>> ensemble.predict([[0.15], [0.7]]).tolist()
    ['normal', 'mass']
    >>> ensemble.named_estimators_["opf"].prototypes_
    array([2, 3])
    """

    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        weights: Sequence[float] = PAPER_WEIGHTS,
        tie: str = "forests",
        voting: str = "hard",
        random_state: Any = 0,
    ) -> None:
        self.weights = weights
        self.tie = tie
        self.voting = voting
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the three members; ``groups`` keeps patients whole while k is learnt."""
        _check_rule(self.weights, self.tie, self.voting)
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, _ = encode_classes(y, "The ensemble", most=None)
        self.named_estimators_ = Bunch(
            mlp=paper_mlp(self.random_state).fit(X, y),
            opf_knn=KNNOPFClassifier(random_state=self.random_state).fit(X, y, groups),
            opf=OPFClassifier().fit(X, y),
        )
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the most weight."""
        _, winners = self._vote(X)
        return self.classes_[winners]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the weight, with the winner of a tie just ahead."""
        return shares(*self._vote(X))

    def decision_function(self, X: ArrayLike) -> Floats:
        """The shares of ``predict_proba``; for two classes, the second minus the first."""
        return decision(self.predict_proba(X))

    def _vote(self, X: ArrayLike) -> tuple[Floats, Ints]:
        check_is_fitted(self)
        _check_rule(self.weights, self.tie, self.voting)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        members = [self.named_estimators_[name] for name in MEMBERS]
        if self.voting == "soft":
            ballots = [member.predict_proba(X) for member in members]
        else:
            ballots = [member.predict(X)[:, None] == self.classes_ for member in members]
        return _count(np.array(ballots), self.weights, self.tie)


def _count(ballots: NDArray[Any], weights: Sequence[float], tie: str) -> tuple[Floats, Ints]:
    """Totals and winners from ballots of shape (member, row, class)."""
    totals = np.average(ballots, axis=0, weights=weights)
    tied = totals >= totals.max(axis=1, keepdims=True) - 1e-12  # 0.1 + 0.2 must tie with 0.3
    casting_votes = np.tensordot(TIE_RULES[tie], ballots, axes=1)
    return totals, np.where(tied, casting_votes, -1).argmax(axis=1)


def _check_rule(weights: Sequence[float], tie: str, voting: str = "hard") -> None:
    values = np.asarray(weights, dtype=float)
    if values.shape != (3,) or values.min() < 0 or not 0 < values.sum() < np.inf:
        raise ValueError(
            f"weights must be three numbers, for {', '.join(MEMBERS)}, none negative and not all "
            f"zero; got {weights!r}."
        )
    check_choice("tie", tie, tuple(TIE_RULES))
    check_choice("voting", voting, ("hard", "soft"))
