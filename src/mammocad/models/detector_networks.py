"""The detector's classifier: a few small networks, kept as plain arrays."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_UNITS, _BATCH, _WEIGHT_DECAY, _LEARNING_RATE = 64, 256, 1.0, 1.5e-3
_ROWS_SEEN = 300_000  # by each network, so that a small table gets as many steps as a large one
_MOST_EPOCHS = 200
_MASS_COPIES = 3
_CLIP = 5  # standard deviations: a wild value from an unusual film must not decide a score

Committee = dict[str, Any]


def train_committee(
    features: pd.DataFrame, is_mass: NDArray[np.bool_], size: int, random: np.random.RandomState
) -> Committee:
    """Train ``size`` one-layer networks and set them side by side, as one that averages them."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    values = features.to_numpy(np.float32)
    committee: Committee = {"features": list(features.columns)}
    committee["mean"] = values.mean(axis=0, dtype=float).astype(np.float32)
    committee["scale"] = values.std(axis=0, dtype=float).astype(np.float32) + np.float32(1e-4)
    rows = np.repeat(np.arange(len(values)), np.where(is_mass, _MASS_COPIES, 1))
    X, y = _standardised(committee, values[rows]), is_mass[rows]
    epochs = min(math.ceil(_ROWS_SEEN / len(rows)), _MOST_EPOCHS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stops on purpose
        networks = [
            MLPClassifier(
                (_UNITS,),
                alpha=_WEIGHT_DECAY,
                batch_size=min(_BATCH, len(rows)),
                learning_rate_init=_LEARNING_RATE,
                max_iter=epochs,
                n_iter_no_change=epochs,
                random_state=random.randint(2**31 - 1),
            ).fit(X, y)
            for _ in range(size)
        ]
    hidden = np.hstack([network.coefs_[0] for network in networks])
    # Decay leaves idle weights denormal, and processors multiply those very slowly.
    committee["hidden_weights"] = np.where(np.abs(hidden) < 1e-12, 0, hidden)
    committee["hidden_biases"] = np.hstack([network.intercepts_[0] for network in networks])
    committee["weights"] = np.hstack([network.coefs_[1][:, 0] for network in networks]) / size
    bias = np.mean([network.intercepts_[1] for network in networks])
    committee["bias"] = float(bias) - math.log(_MASS_COPIES)
    return committee


def log_odds(committee: Committee, table: pd.DataFrame) -> NDArray[np.float64]:
    """The committee's log odds that each row of ``table`` is a mass."""
    if missing := sorted(set(committee["features"]) - set(table.columns)):
        raise ValueError(f"The detector needs the feature {missing[0]!r}. Train it again.")
    X = _standardised(committee, table[committee["features"]].to_numpy(np.float32))
    hidden = np.maximum(X @ committee["hidden_weights"] + committee["hidden_biases"], 0)
    return np.asarray(hidden @ committee["weights"] + committee["bias"], dtype=float)


def _standardised(committee: Committee, values: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.clip((values - committee["mean"]) / committee["scale"], -_CLIP, _CLIP))
