"""Study 2's neural network: small, and quick enough to refit for every subset size and fold."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.models.mlp.full_batch_kernel import Singles, descend
from mammocad.models.svm import encode_classes, row_shares
from mammocad.models.svm.solver import Floats, Ints


def train_network(
    X: Floats,
    labels: Ints,
    hidden_units: int,
    alpha: float,
    learning_rate: float,
    epochs: int,
    random_state: Any,
) -> list[Singles]:
    """The weights of both layers, units x inputs, each with its biases as the last column."""
    n, n_classes = len(X), labels.max() + 1
    random = check_random_state(random_state)
    weights = [
        (random.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))).astype(np.float32)
        for shape in ((hidden_units, X.shape[1] + 1), (n_classes, hidden_units + 1))
    ]
    descend(
        np.ascontiguousarray(np.vstack([X.T, np.ones(n)]), np.float32),
        labels,
        row_shares(labels, np.arange(n)),
        tuple(weights),
        tuple(np.zeros((2, *layer.shape), np.float32) for layer in weights),
        tuple(np.ones((k, n), np.float32) for k in (hidden_units + 1, n_classes, hidden_units)),
        alpha / n,
        float(learning_rate),
        int(epochs),
    )
    return weights


def network_outputs(weights: list[Singles], X: Floats) -> NDArray[Any]:
    """Each row's score for each class, before the softmax."""
    first, second = weights
    return np.maximum(X @ first[:, :-1].T + first[:, -1], 0) @ second[:, :-1].T + second[:, -1]


class SmallNetworkClassifier(ClassifierMixin, BaseEstimator):
    """One hidden layer of rectified units, trained by full-batch Adam on class-balanced loss.

    Parameters
    ----------
    hidden_units : int
    alpha : float
        Weight decay, as in scikit-learn's ``MLPClassifier``.
    learning_rate : float
        Suits standardised features.
    epochs : int
        All are run; there is no early stop.
    random_state : int, optional
        Draws the first weights.

    Examples
    --------
    >>> X, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]] * 5, [0, 1, 1, 0] * 5
    >>> SmallNetworkClassifier().fit(X, y).score(X, y)
    1.0
    """

    def __init__(
        self,
        hidden_units: int = 10,
        *,
        alpha: float = 1.0,
        learning_rate: float = 0.05,
        epochs: int = 100,
        random_state: Any = 0,
    ) -> None:
        self.hidden_units = hidden_units
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the network."""
        rows, y = validate_data(self, X, y, dtype=np.float64)
        for name in ("hidden_units", "epochs"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in ("alpha", "learning_rate"):
            check_scalar(getattr(self, name), name, Real, min_val=0)
        self.classes_, labels = encode_classes(y)
        self.weights_ = train_network(rows, labels, **self.get_params())
        if not all(np.isfinite(layer).all() for layer in self.weights_):
            raise ValueError("Training overflowed. Standardise X or lower learning_rate.")
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, were all classes equally common."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return softmax(network_outputs(self.weights_, rows), axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
