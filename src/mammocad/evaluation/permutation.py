"""A permutation test of a whole pipeline, with patients as the unit."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammocad.arrays import Floats
from mammocad.evaluation.crossval import evaluate
from mammocad.evaluation.labels import checked_labels
from mammocad.evaluation.measures import checked_measure
from mammocad.evaluation.routing import one_spelling
from mammocad.jobs import run_tasks
from mammocad.splits import patient_codes


class Permutations(NamedTuple):
    """The real ``score``, the ``null`` scores with labels swapped, and the one-sided p-value."""

    score: float
    null: Floats
    p_value: float
    measure: str


def permutation_test(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    n_permutations: int = 99,
    measure: str = "balanced_accuracy",
    n_splits: int = 5,
    n_repeats: int = 1,
    positive: Any = None,
    random_state: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: str | None = "Permutations",
) -> Permutations:
    """How often the whole of `evaluate` scores as well once patients have swapped labels.

    The least p-value is ``1 / (n_permutations + 1)``. The other parameters are `evaluate`'s.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> permutation_test(GaussianNB(), *load_wine(return_X_y=True), n_permutations=9).p_value
    0.1
    """
    if n_permutations < 1:
        raise ValueError(f"`n_permutations=` must be at least 1, got {n_permutations}.")
    labels = checked_labels(y, np.shape(X)[0])
    groups, rng = one_spelling(groups), np.random.default_rng(random_state)
    swaps = [swap_labels(labels, groups, rng) for _ in range(n_permutations)]
    if n_permutations >= 19 and all(np.array_equal(labels, other) for other in swaps):
        raise ValueError(
            "No swap changes the labels: patients with the same number of rows have the same "
            "labels. Keep the same number of rows for each patient, or use evaluate's intervals."
        )
    run = partial(
        _score,
        *(estimator, X, groups, checked_measure(measure)),
        n_splits=n_splits,
        n_repeats=n_repeats,
        positive=positive,
        random_state=random_state,
    )
    score = run(labels)
    scores = np.array([*run_tasks(run, swaps, jobs=jobs, scheduler=scheduler, progress=progress)])
    as_good = int(np.sum(scores >= score - 1e-12))
    return Permutations(score, scores, (as_good + 1) / (n_permutations + 1), measure)


def swap_labels(y: ArrayLike, groups: ArrayLike | None, random_state: Any = 0) -> NDArray[Any]:
    """Give each patient the labels of a random patient with the same number of rows.

    A patient's labels travel together, so rows of one patient stay as alike in label as they were.

    Examples
    --------
    >>> swap_labels([0, 0, 0, 1, 2], ["a", "a", "b", "b", "c"], random_state=3).tolist()
    [0, 1, 0, 0, 2]
    """
    labels, rng = np.asarray(y), np.random.default_rng(random_state)
    patients = patient_codes(groups, len(labels))
    sizes = np.bincount(patients)
    turn = rng.permutation(len(sizes))
    swapped = np.empty_like(labels)
    # Both orders list the rows by patient size, patient by patient.
    takers = np.lexsort((patients, sizes[patients]))
    swapped[takers] = labels[np.lexsort((turn[patients], sizes[patients]))]
    return swapped


def _score(estimator: Any, X: Any, groups: Any, measure: str, y: Any, **settings: Any) -> float:
    result = evaluate({"estimator": estimator}, X, y, groups, jobs=1, progress=None, **settings)
    return float(result.scores[measure][0])
