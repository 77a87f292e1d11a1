"""The multilayer perceptron of Ribeiro et al. (2017)."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.models.mlp.kernels import BATCH_SIZE, run_epoch
from mammocad.models.opf.kernels import Floats


class SigmoidMLPClassifier(ClassifierMixin, BaseEstimator):
    """scikit-learn's ``MLPClassifier(activation="logistic", solver="sgd")``, compiled.

    From the same seed it takes the same steps to the same weights. Sigmoid units can need
    thousands of epochs, and on a small table most of scikit-learn's time for one is overhead.

    Parameters
    ----------
    hidden_units : int, default=8
    learning_rate : float, default=0.7
        Suits features scaled to [0, 1].
    momentum : float, default=0.9
    tol : float, default=1e-4
    n_iter_no_change : int, default=500
        Training ends when more epochs in a row than this fail to lower the best loss by ``tol``.
        The loss starts on a plateau, which a short wait mistakes for the end.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coefs_, intercepts_ : list of ndarray
        Of the hidden layer and the output layer.
    loss_curve_ : ndarray of shape (n_iter_,)
    n_iter_ : int

    Examples
    --------
    >>> mlp = SigmoidMLPClassifier().fit([[0.0], [0.2], [0.8], [1.0]], [0, 0, 1, 1])
    >>> mlp.predict([[0.1], [0.9]])
    array([0, 1])
    """

    def __init__(
        self,
        hidden_units: int = 8,
        learning_rate: float = 0.7,
        momentum: float = 0.9,
        tol: float = 1e-4,
        n_iter_no_change: int = 500,
        random_state: Any = 0,
    ) -> None:
        self.hidden_units = hidden_units
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Descend until the training loss levels off."""
        for name in ("hidden_units", "n_iter_no_change"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in ("learning_rate", "tol"):
            check_scalar(getattr(self, name), name, Real, min_val=0, include_boundaries="neither")
        check_scalar(self.momentum, "momentum", Real, min_val=0, max_val=1)
        rows, y = validate_data(self, X, y, dtype=np.float64, order="C", force_writeable=True)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The MLP needs two classes or more, but y holds one class.")
        rng = check_random_state(self.random_state)
        first = _new_layer(rows.shape[1], self.hidden_units, rng)
        second = _new_layer(self.hidden_units, 1 if labels.max() == 1 else len(self.classes_), rng)

        order, losses, best, waited = np.arange(len(rows)), [], np.inf, 0
        rate, momentum = float(self.learning_rate), float(self.momentum)
        # The loss cannot fall by tol for ever, so this ends.
        while waited <= self.n_iter_no_change:
            if len(rows) > BATCH_SIZE:
                order = order[rng.permutation(len(rows))]
            losses.append(run_epoch(rows, labels, order, first, second, rate, momentum))
            waited = 0 if best - losses[-1] >= self.tol else waited + 1
            best = min(best, losses[-1])
        if not np.isfinite(losses[-1]):
            raise ValueError("The MLP's weights overflowed. Scale the features to [0, 1].")
        self.coefs_ = [layer[0, :-1].copy() for layer in (first, second)]
        self.intercepts_ = [layer[0, -1].copy() for layer in (first, second)]
        self.loss_curve_, self.n_iter_ = np.array(losses), len(losses)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The outputs, a column for each class."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        hidden = expit(rows @ self.coefs_[0] + self.intercepts_[0])
        logits = hidden @ self.coefs_[1] + self.intercepts_[1]
        return expit(logits * [-1, 1]) if len(self.classes_) == 2 else softmax(logits, axis=1)


def paper_mlp(random_state: Any = 0) -> SigmoidMLPClassifier:
    """Study 1's network: eight sigmoid units, and a learning rate of 0.7.

    Examples
    --------
    >>> paper_mlp().hidden_units
    8
    """
    return SigmoidMLPClassifier(random_state=random_state)


def _new_layer(n_in: int, n_out: int, rng: np.random.RandomState) -> Floats:
    """Glorot's starting weights, over zero velocities."""
    layer, bound = np.zeros((2, n_in + 1, n_out)), np.sqrt(2 / (n_in + n_out))
    layer[0] = rng.uniform(-bound, bound, layer[0].shape)
    return layer
