"""The compiled support vector machine.

With signed coefficients ``beta`` the dual problem is: minimise ``beta K beta / 2 - y beta`` subject
to ``sum(beta) = 0`` and ``low <= beta <= high``. Write ``residual = y - K beta``. At the optimum
one number, the bias, is at least the residual of every row whose coefficient can rise, and at most
that of every row whose coefficient can fall. A held-out row has ``low = high = 0``, so all folds
share one kernel matrix, and its decision value ``y - residual + bias`` comes for free.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mammocad.compiled import kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

LINEAR, QUADRATIC, POLYNOMIAL, RBF, MLP = range(5)
FAR = 1e200  # stands for infinity, which fastmath does not allow
INDEX_BITS = (1 << 24) - 1

fast = kernel(fastmath=True)


class Gram(NamedTuple):
    """A kernel matrix whose rows are computed when first needed, and kept while there is room."""

    kind: int
    columns: Floats  # features x rows
    diagonal: Floats
    rows: Floats  # slots x rows
    slot_of: Ints  # -1 for a row that is not kept
    row_in: Ints  # each slot's row; the last entry counts the rows computed


class Dual(NamedTuple):
    """One two-class problem."""

    y: Floats
    low: Floats
    high: Floats
    beta: Floats
    residual: Floats


@fast
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to 1e-12, in plain arithmetic so that loops over it vectorise."""
    x = max(x, -40.0) / 256
    x = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(8):
        x *= x
    return x


@fast
def _apply_kernel(kind: int, gamma: float, values: Floats) -> None:
    """Turn dot products (squared distances for RBF) into kernel values."""
    if kind == RBF:
        for k in range(len(values)):
            values[k] = _exp(-gamma * values[k])
    elif kind == MLP:
        for k in range(len(values)):
            x = gamma * values[k] - 1
            decay = _exp(-2 * abs(x))
            values[k] = np.copysign((1 - decay) / (1 + decay), x)
    elif kind != LINEAR:
        for k in range(len(values)):
            x = gamma * values[k] + 1
            values[k] = x * x * (x if kind == POLYNOMIAL else 1.0)


@fast
def _compute_row(gram: Gram, i: int) -> None:
    slot = gram.row_in[-1] % len(gram.rows)
    if gram.row_in[-1] >= len(gram.rows):
        gram.slot_of[gram.row_in[slot]] = -1
    gram.row_in[-1] += 1
    gram.row_in[slot], gram.slot_of[i] = i, slot
    row = gram.rows[slot]
    for k in range(len(row)):
        row[k] = 0.0
    for feature in range(len(gram.columns)):
        column = gram.columns[feature]
        own = column[i]
        if gram.kind == RBF:
            for k in range(len(row)):
                row[k] += (column[k] - own) * (column[k] - own)
        else:
            for k in range(len(row)):
                row[k] += column[k] * own
    _apply_kernel(gram.kind, 1 / len(gram.columns), row)


@fast
def _row(gram: Gram, i: int) -> Floats:
    if gram.slot_of[i] < 0:
        _compute_row(gram, i)
    return gram.rows[gram.slot_of[i]]


@fast
def _reset(gram: Gram) -> None:
    gram.row_in[-1] = 0
    for k in range(len(gram.diagonal)):
        gram.slot_of[k], gram.diagonal[k] = -1, 0.0
        for feature in range(0 if gram.kind == RBF else len(gram.columns)):
            gram.diagonal[k] += gram.columns[feature, k] * gram.columns[feature, k]
    _apply_kernel(gram.kind, 1 / len(gram.columns), gram.diagonal)


@fast
def _tag(value: float, index: int) -> float:
    """Hide an index in the last bits of a value: max vectorises, argmax does not."""
    return np.int64(np.float64(value).view(np.int64) & ~INDEX_BITS | index).view(np.float64)


@fast
def _index(tagged: float) -> int:
    return np.float64(tagged).view(np.int64) & INDEX_BITS


@fast
def _smo(gram: Gram, dual: Dual, tol: float, max_iter: int) -> bool:
    """Sequential minimal optimisation with second-order pairs (Fan, Chen and Lin 2005)."""
    _, low, high, beta, residual = dual
    diagonal = gram.diagonal
    for _iteration in range(max_iter):
        top, bottom = -FAR, FAR
        for k in range(len(beta)):
            r = residual[k]
            top = max(top, _tag(r if beta[k] < high[k] else -FAR, k))
            bottom = min(bottom, r if beta[k] > low[k] else FAR)
        if top - bottom < tol:
            return True
        i = _index(top)
        row_i, top, own, gain = _row(gram, i), residual[i], diagonal[i], 0.0
        for k in range(len(beta)):
            gap = max(top - residual[k], 0.0)
            gap = gap if beta[k] > low[k] else 0.0
            gain = max(gain, _tag(gap * gap / max(own + diagonal[k] - 2 * row_i[k], 1e-12), k))
        j = _index(gain)
        step = (top - residual[j]) / max(own + diagonal[j] - 2 * row_i[j], 1e-12)
        rise, fall = high[i] - beta[i], beta[j] - low[j]
        step = min(step, rise, fall)
        beta[i] = high[i] if step == rise else beta[i] + step
        beta[j] = low[j] if step == fall else beta[j] - step
        row_j, row_i = _row(gram, j), _row(gram, i)
        for k in range(len(beta)):
            residual[k] -= step * (row_i[k] - row_j[k])
    return False


@fast
def _bias(dual: Dual) -> float:
    """The mean residual of the free rows or, with none, the middle of the allowed range."""
    _, low, high, beta, residual = dual
    top, bottom, total, count = -FAR, FAR, 0.0, 0
    for k in range(len(beta)):
        slack, r = 1e-9 * abs(beta[k]), residual[k]
        rises, falls = beta[k] + slack < high[k], beta[k] - slack > low[k]
        top, bottom = max(top, r if rises else -FAR), min(bottom, r if falls else FAR)
        total += r if rises & falls else 0.0
        count += rises & falls
    return total / count if count else (top + bottom) / 2


@fast
def fit_folds(
    gram: Gram,
    labels: Ints,
    bounds: Floats,
    costs: Floats,
    limit: Floats,
    tol: float,
    max_iter: int,
    betas: Floats,
    biases: Floats,
    losses: Floats,
) -> float:
    """Fit each fold, one class against another, until the summed loss passes ``limit[0]``."""
    n, n_classes = len(labels), labels.max() + 1
    work, votes = np.empty((4, n)), np.empty((n_classes, n))
    _reset(gram)
    total, doubt = 0.0, FAR
    for fold in range(len(bounds)):
        if total > limit[0]:
            break
        votes[:] = 0.0
        pair = 0
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                dual = Dual(work[0], work[1], work[2], betas[pair], work[3])
                y, low, high, beta, residual = dual
                for k in range(n):
                    y[k] = 1.0 if labels[k] == first else -1.0
                    high[k] = bounds[fold, k] if labels[k] == first else 0.0
                    low[k] = -bounds[fold, k] if labels[k] == second else 0.0
                    beta[k], residual[k] = 0.0, y[k]
                if not _smo(gram, dual, tol, max_iter):
                    doubt = min(doubt, total)
                biases[pair] = _bias(dual)
                for k in range(n):
                    votes[first if y[k] - residual[k] + biases[pair] > 0 else second, k] += 1
                pair += 1
        losses[fold] = 0.0
        for k in range(n):
            if costs[fold, k] > 0:
                winner = 0
                for label in range(n_classes):
                    winner = label if votes[label, k] > votes[winner, k] else winner
                losses[fold] += costs[fold, k] * (winner != labels[k])
        total += losses[fold]
    return doubt
