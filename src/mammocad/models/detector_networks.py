"""The detector's classifier: a few small networks, kept as plain arrays."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from mammocad.arrays import Floats, Pixels

_UNITS, _BATCH, _LEARNING_RATE = 64, 256, 3e-3
_EPOCHS, _LEAST_STEPS = 10, 300
_MASS_COPIES = 3
_CLIP = 5  # standard deviations: a wild value from an unusual film must not decide a score

Committee = dict[str, Any]


def train_committee(
    features: pd.DataFrame, is_mass: Pixels, size: int, decay: float, random: np.random.RandomState
) -> Committee:
    """Train ``size`` one-layer networks by Adam, and return them as one that averages them.

    Each has its own first weights and its own loss, with a weight ``decay``. They stand side by
    side in one matrix and see the same batches, so that one product serves them all.
    """
    values = features.to_numpy(np.float32)
    committee: Committee = {"features": list(features.columns)}
    committee["mean"] = values.mean(axis=0, dtype=float).astype(np.float32)
    committee["scale"] = values.std(axis=0, dtype=float).astype(np.float32) + np.float32(1e-4)
    X, y = np.ascontiguousarray(_standardised(committee, values)), is_mass.astype(np.float32)
    rows = np.repeat(np.arange(len(y)), np.where(is_mass, _MASS_COPIES, 1))
    steps = max(_EPOCHS * len(rows) // _BATCH, _LEAST_STEPS)
    order = np.hstack([random.permutation(rows) for _ in range(steps * _BATCH // len(rows) + 1)])
    hidden = random.uniform(-1, 1, (X.shape[1], size * _UNITS)) * (6 / (X.shape[1] + _UNITS)) ** 0.5
    output = random.uniform(-1, 1, (size, _UNITS)) * (6 / _UNITS) ** 0.5
    start = hidden, output, np.zeros(size * _UNITS), np.zeros(size)
    weights: list[Pixels] = [part.astype(np.float32) for part in start]
    moments = [np.zeros((2, *part.shape), np.float32) for part in weights]
    for step, batch in enumerate(order[: steps * _BATCH].reshape(steps, _BATCH), 1):
        rate = _LEARNING_RATE * min(1, 2.01 - 2 * step / steps)  # it falls over the second half
        rate *= math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        slopes = loss_slopes(weights, X[batch], y[batch], decay)
        for part, (mean, square), slope in zip(weights, moments, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope + 1e-20 - square)
            part -= rate * mean / np.sqrt(square)
            # Decay leaves idle weights denormal, and processors multiply those very slowly.
            for idle in (part, mean) if step % 50 == 0 or step == steps else ():
                idle[np.abs(idle) < 1e-9] = 0
    hidden, output, hidden_biases, biases = weights
    committee |= {"hidden_weights": hidden, "hidden_biases": hidden_biases}
    bias = float(biases.mean()) - math.log(_MASS_COPIES)
    return committee | {"weights": output.ravel() / size, "bias": bias}


def loss_slopes(weights: list[Pixels], X: Pixels, y: Pixels, decay: float) -> list[Pixels]:
    """The gradient of each network's mean cross-entropy plus its weight decay."""
    hidden, output, hidden_biases, biases = weights
    units = np.maximum(X @ hidden + hidden_biases, 0).reshape(len(X), *output.shape)
    error = (expit(np.einsum("rnu,nu->rn", units, output) + biases) - y[:, None]) / len(X)
    blame = ((units > 0) * output * error[..., None]).reshape(len(X), -1)
    outer = np.einsum("rnu,rn->nu", units, error) + decay * output
    return [X.T @ blame + decay * hidden, outer, blame.sum(axis=0), error.sum(axis=0)]


def log_odds(committee: Committee, table: pd.DataFrame) -> Floats:
    """The committee's log odds that each row of ``table`` is a mass."""
    columns = table.columns.get_indexer(pd.Index(committee["features"], object))
    if (columns < 0).any():
        missing = committee["features"][columns.argmin()]
        raise ValueError(f"The detector needs the feature {missing!r}. Train it again.")
    X = _standardised(committee, table.take(columns, axis=1).to_numpy(np.float32))
    hidden = np.maximum(X @ committee["hidden_weights"] + committee["hidden_biases"], 0)
    return np.asarray(hidden @ committee["weights"] + committee["bias"], dtype=float)


def _standardised(committee: Committee, values: Pixels) -> Pixels:
    return np.asarray(np.clip((values - committee["mean"]) / committee["scale"], -_CLIP, _CLIP))
