"""Training small networks, and keeping them as the plain arrays that ``log_odds`` reads."""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier


def fit_networks(table, labels, units, alpha, rows_seen, count=3):
    """``count`` networks with one hidden layer, side by side as one that averages their logits."""
    values = table.to_numpy(np.float32)
    mean, scale = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float) + 1e-4
    X = ((values - mean) / scale).clip(-5, 5).astype(np.float32)
    epochs = math.ceil(rows_seen / len(X))
    settings = {"alpha": alpha, "batch_size": 256, "max_iter": epochs, "n_iter_no_change": epochs}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stops on purpose
        networks = [
            MLPClassifier((units,), learning_rate_init=1.5e-3, random_state=seed, **settings)
            for seed in range(count)
        ]
        networks = [network.fit(X, labels) for network in networks]
    hidden = np.hstack([network.coefs_[0] for network in networks])
    return {
        "features": np.array(table.columns, dtype=str),
        "mean": mean.astype(np.float32),
        "scale": scale.astype(np.float32),
        "hidden_weights": np.where(np.abs(hidden) < 1e-12, 0, hidden),  # denormals are slow
        "hidden_biases": np.hstack([network.intercepts_[0] for network in networks]),
        "weights": np.vstack([network.coefs_[1] for network in networks]).squeeze() / count,
        "bias": np.mean([network.intercepts_[1] for network in networks], axis=0).squeeze(),
    }
