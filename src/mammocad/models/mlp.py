"""The multilayer perceptron of Ribeiro et al. (2017)."""

from typing import Any

from sklearn.neural_network import MLPClassifier


def paper_mlp(random_state: Any = 0) -> MLPClassifier:
    """Eight sigmoid units, trained by gradient descent at rate 0.7 until the loss levels off.

    The rate suits features scaled to [0, 1].

    Examples
    --------
    >>> paper_mlp().fit([[0.0], [0.2], [0.8], [1.0]], [0, 0, 1, 1]).predict([[0.1], [0.9]])
    array([0, 1])
    """
    return MLPClassifier(
        hidden_layer_sizes=(8,),
        activation="logistic",
        solver="sgd",
        learning_rate_init=0.7,
        momentum=0.9,
        tol=3e-4,
        n_iter_no_change=25,
        max_iter=100_000,
        random_state=random_state,
    )
