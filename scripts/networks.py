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
        for network in networks:
            network.fit(X, labels)
    layers = [(network.coefs_, network.intercepts_) for network in networks]
    return side_by_side(layers, table.columns, mean, scale)


def fit_pooled(tables, targets, units=64, decay=3e-4, steps=4000, count=3):
    """Networks whose mean answer over a table's rows estimates that table's target.

    scikit-learn has no such pooled loss, so this is Adam on the squared error, written out.
    """
    X = np.array(tables, np.float32)
    mean, scale = X.mean(axis=(0, 1), dtype=float), X.std(axis=(0, 1), dtype=float) + 1e-4
    X = ((X - mean) / scale).clip(-5, 5).astype(np.float32)
    networks = []
    for rng in map(np.random.default_rng, range(count)):
        start = rng.standard_normal((X.shape[2], units)) / np.sqrt(X.shape[2])
        parts = [start, np.zeros(units), np.zeros(units), [targets.mean()]]
        first, biases, second, bias = parts = [np.array(part, np.float32) for part in parts]
        means, squares = [0 * part for part in parts], [0 * part for part in parts]
        for step in range(1, steps + 1):
            batch = rng.integers(len(X), size=32)
            rows = X[batch, step % 3 :: 3]
            hidden = np.maximum(rows @ first + biases, 0)
            pooled = hidden.mean(axis=1)
            errors = ((pooled @ second + bias - targets[batch]) / len(batch)).astype(np.float32)
            blame = (hidden > 0) * (errors / rows.shape[1])[:, None, None]
            slopes = [
                np.tensordot(rows, blame, axes=([0, 1], [0, 1])) * second + decay * first,
                blame.sum(axis=(0, 1)) * second,
                errors @ pooled + decay * second,
                errors.sum(),
            ]
            rate = 0.01 * (1 - step / steps) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
            for part, average, square, slope in zip(parts, means, squares, slopes, strict=True):
                average += 0.1 * (slope - average)
                square += 0.01 * (slope**2 - square)
                part -= rate * average / (np.sqrt(square) + 1e-8)
        networks.append(([first, second[:, None]], [biases, bias]))
    return side_by_side(networks, tables[0].columns, mean, scale)


def side_by_side(networks, columns, mean, scale):
    """One network that averages several, each given as (weights, biases) of its two layers."""
    weights, biases = zip(*networks, strict=True)
    hidden = np.hstack([layers[0] for layers in weights])
    return {
        "features": np.array(columns, dtype=str),
        "mean": mean.astype(np.float32),
        "scale": scale.astype(np.float32),
        "hidden_weights": np.where(np.abs(hidden) < 1e-12, 0, hidden),  # denormals are slow
        "hidden_biases": np.hstack([layers[0] for layers in biases]),
        "weights": np.vstack([layers[1] for layers in weights]).ravel() / len(networks),
        "bias": np.mean([layers[1] for layers in biases]),
    }
