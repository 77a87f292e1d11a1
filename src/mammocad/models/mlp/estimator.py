"""A network with one hidden layer, quick enough to refit for every fold and subset size."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.arrays import Floats, Ints
from mammocad.models.inputs import check_choice, encode_classes, row_shares
from mammocad.models.mlp.kernels import Rule, descend, run_epoch

BATCH_SIZE = 200


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """One hidden layer, trained by back-propagation. The defaults are those of `paper_mlp`.

    Parameters
    ----------
    hidden_units : int
    activation : {"sigmoid", "relu"}
    solver : {"sgd", "adam"}
        "sgd" takes Nesterov steps on batches of 200 rows until the loss levels off. With sigmoid
        units it reaches the same weights from the same seed as scikit-learn's ``MLPClassifier``.
        "adam" takes ``epochs`` steps on all rows at once, with the classes weighted equally.
    alpha : float
        Weight decay, as in ``MLPClassifier``.
    learning_rate : float
        The default suits features scaled to [0, 1].
    momentum, tol, n_iter_no_change
        For "sgd", which ends when more than ``n_iter_no_change`` epochs in a row fail to lower the
        best loss by ``tol``. The loss starts on a plateau, which a short wait mistakes for the end.
    epochs : int
        For "adam".
    random_state : int, RandomState or None
        Draws the first weights and the batches.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Of the hidden layer and the output layer.
    loss_curve_ : ndarray of shape (n_iter_,)
        The training loss of each epoch, for "sgd".

    Examples
    --------
    >>> network = NetworkClassifier().fit([[0.0], [0.2], [0.8], [1.0]], [0, 0, 1, 1])
    >>> network.predict([[0.1], [0.9]])
    array([0, 1])
    """

    def __init__(
        self,
        hidden_units: int = 8,
        *,
        activation: str = "sigmoid",
        solver: str = "sgd",
        alpha: float = 1e-4,
        learning_rate: float = 0.7,
        momentum: float = 0.9,
        tol: float = 1e-4,
        n_iter_no_change: int = 500,
        epochs: int = 100,
        random_state: Any = 0,
    ) -> None:
        self.hidden_units = hidden_units
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the network."""
        check_choice("activation", self.activation, ("sigmoid", "relu"))
        check_choice("solver", self.solver, ("sgd", "adam"))
        for name in ("hidden_units", "n_iter_no_change", "epochs"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in ("learning_rate", "tol"):
            check_scalar(getattr(self, name), name, Real, min_val=0, include_boundaries="neither")
        check_scalar(self.alpha, "alpha", Real, min_val=0)
        check_scalar(self.momentum, "momentum", Real, min_val=0, max_val=1)
        rows, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = encode_classes(y, "The network", most=None)
        self.train(rows, labels)
        if not all(np.isfinite(layer).all() for layer in self.coefs_):
            raise ValueError("The network's weights overflowed. Scale X or lower learning_rate=.")
        return self

    def train(self, rows: Floats, labels: Ints) -> Self:
        """``fit`` without its checks, for labels that count from 0."""
        random, adam = check_random_state(self.random_state), self.solver == "adam"
        numbers = map(float, (self.alpha, self.learning_rate, self.momentum))
        rule = Rule(self.activation == "sigmoid", adam, *numbers)
        inputs = np.ones((rows.shape[1] + 1, len(rows)), np.float32 if adam else float)
        inputs[:-1] = rows.T
        outputs = labels.max() + 1 if adam or labels.max() > 1 else 1
        first = _new_layer(rows.shape[1], self.hidden_units, adam, random)
        second = _new_layer(self.hidden_units, outputs, adam, random)
        order, losses, best, waited = np.arange(len(rows)), [], np.inf, 0
        if adam:
            descend(inputs, labels, row_shares(labels, order), first, second, rule, self.epochs)
        # The loss cannot fall by tol for ever, so this ends.
        while not adam and waited <= self.n_iter_no_change:
            if len(rows) > BATCH_SIZE:
                order = order[random.permutation(len(rows))]
            losses.append(run_epoch(inputs, labels, order, first, second, rule, BATCH_SIZE))
            waited = 0 if best - losses[-1] >= self.tol else waited + 1
            best = min(best, losses[-1])
        self.coefs_ = [layer[0, :, :-1].T.copy() for layer in (first, second)]
        self.intercepts_ = [layer[0, :, -1].copy() for layer in (first, second)]
        self.loss_curve_, self.n_iter_ = np.array(losses), len(losses) or self.epochs
        return self

    def logits(self, rows: Floats) -> Floats:
        """What the output units receive, with no check of ``rows``."""
        hidden = rows @ self.coefs_[0] + self.intercepts_[0]
        hidden = expit(hidden) if self.activation == "sigmoid" else np.maximum(hidden, 0)
        return hidden @ self.coefs_[1] + self.intercepts_[1]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The outputs, a column for each class."""
        check_is_fitted(self)
        logits = self.logits(validate_data(self, X, dtype=np.float64, reset=False))
        return expit(logits * [-1, 1]) if logits.shape[1] == 1 else softmax(logits, axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Model files of format 1 hold each study's network as a class with fewer settings."""
        layers = state.pop("weights_", None)
        if layers:
            state["coefs_"] = [layer[:, :-1].T for layer in layers]
            state["intercepts_"] = [layer[:, -1] for layer in layers]
        super().__setstate__(vars(small_network() if layers else paper_mlp()) | state)


def paper_mlp(random_state: Any = 0) -> NetworkClassifier:
    """Study 1's network: the paper's eight units and learning rate of 0.7. The rest is our choice.

    Examples
    --------
    >>> paper_mlp().hidden_units
    8
    """
    return NetworkClassifier(random_state=random_state)


def small_network(random_state: Any = 0) -> NetworkClassifier:
    """Our network for Study 2, which describes none: ten rectified units for standardised features.

    Examples
    --------
    >>> X, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]] * 5, [0, 1, 1, 0] * 5
    >>> small_network().fit(X, y).score(X, y)
    1.0
    """
    settings: dict[str, Any] = {"activation": "relu", "solver": "adam", "learning_rate": 0.05}
    return NetworkClassifier(10, alpha=1.0, random_state=random_state, **settings)


def _new_layer(n_in: int, units: int, adam: bool, random: np.random.RandomState) -> NDArray[Any]:
    """Glorot's starting weights, over two moments of zero; for "sgd", in scikit-learn's order."""
    layer = np.zeros((3, units, n_in + 1), np.float32 if adam else float)
    if adam:
        layer[0] = random.uniform(-1, 1, layer[0].shape) * np.sqrt(6 / (units + n_in + 1))
    else:
        layer[0] = random.uniform(-1, 1, (n_in + 1, units)).T * np.sqrt(2 / (units + n_in))
    return layer
