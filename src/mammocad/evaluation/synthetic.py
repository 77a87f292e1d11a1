"""Synthetic tables whose truth is known, for checking an evaluation."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mammocad.arrays import Ints


class Study(NamedTuple):
    X: pd.DataFrame
    y: Ints
    groups: Ints


def planted_table(
    n_patients: int = 100,
    n_features: int = 20,
    n_planted: int = 3,
    shift: float = 1.0,
    *,
    rows: tuple[int, int] = (2, 2),
    likeness: float = 0.5,
    prevalence: float = 0.5,
    mixed: float = 0.0,
    seed: Any = 0,
) -> Study:
    """Gaussian noise of variance 1, in which the last ``n_planted`` columns tell the class.

    Parameters
    ----------
    shift : float
        How far class 1 lies from class 0 in each column ``planted_*``.
    rows : (int, int)
        The least and the most rows of a patient.
    likeness : float
        The correlation between the noise of one patient's rows; near 1 they are near-duplicates.
    prevalence, mixed : float
        The share of patients in class 1, and of rows that take the other label than their patient.

    Examples
    --------
    >>> X, y, patients = planted_table(n_patients=10, n_features=3, n_planted=1)
    >>> list(X), len(y), int(y.sum())
    (['noise_0', 'noise_1', 'planted_0'], 20, 10)
    """
    if not 0 <= n_planted <= n_features or not 0 <= likeness <= 1:
        raise ValueError("`n_planted=` lies from 0 to `n_features=`, and `likeness=` from 0 to 1.")
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_patients), rng.integers(*rows, n_patients, endpoint=True))
    ill = rng.permutation(n_patients) < prevalence * n_patients
    y = (ill[groups] ^ (rng.random(len(groups)) < mixed)).astype(np.int64)
    X = np.sqrt(likeness) * rng.standard_normal((n_patients, n_features))[groups]
    X += np.sqrt(1 - likeness) * rng.standard_normal(X.shape)
    # Last, because selectors break ties towards the first column.
    n_noise = n_features - n_planted
    X[:, n_noise:] += shift * y[:, None]
    names = [f"noise_{k}" for k in range(n_noise)] + [f"planted_{k}" for k in range(n_planted)]
    return Study(pd.DataFrame(X, columns=names), y, groups)
