"""Back-propagation through one hidden layer, compiled for float32 or float64.

A layer's weights are units x inputs, with the biases as the last column. Rows of data lie along
the last axis, where the loops vectorise, and a layer's inputs end in a row of ones.

Thousands of Nesterov steps amplify the last bit of a sum until predictions change. So that route
adds in a fixed order, without fastmath, and does not depend on the processor's vector width.
"""

from typing import NamedTuple

import numpy as np

from mammocad.arrays import Floats, Ints, Pixels
from mammocad.compiled import kernel

EPSILON = float(np.finfo(float).eps)


class Rule(NamedTuple):
    """How the network learns."""

    sigmoid: bool  # or rectified units
    adam: bool  # or Nesterov's momentum
    alpha: float
    rate: float
    momentum: float


@kernel
def _multiply(weights: Pixels, inputs: Pixels, out: Pixels) -> None:
    for unit in range(len(weights)):
        for k in range(out.shape[1]):
            out[unit, k] = 0
        for source in range(len(inputs)):
            weight = weights[unit, source]
            for k in range(out.shape[1]):
                out[unit, k] += weight * inputs[source, k]


@kernel
def _to_errors(output: Pixels, labels: Ints, shares: Floats, with_loss: bool) -> float:
    """Turn logits into each row's share of probability minus truth; return the log loss."""
    real, loss = output.dtype.type, 0.0
    for k in range(len(labels)):
        if len(output) == 1:
            error = 1 / (1 + np.exp(-max(output[0, k], -700))) - labels[k]
            output[0, k], likelihood = shares[k] * error, 1 - abs(error)
        else:
            top, total = output[0, k], real(0)
            for label in range(len(output)):
                top = max(top, output[label, k])
            for label in range(len(output)):
                output[label, k] = np.exp(max(output[label, k] - top, real(-30)))
                total += output[label, k]
            likelihood = output[labels[k], k] / total
            for label in range(len(output)):
                output[label, k] = shares[k] * (output[label, k] / total - (label == labels[k]))
        if with_loss:
            loss -= shares[k] * np.log(max(likelihood, EPSILON))
    return loss


@kernel(fastmath=True)
def _quick_dot(left: Pixels, i: int, right: Pixels, j: int) -> float:
    total = left.dtype.type(0)
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total


@kernel
def _ordered_dot(left: Pixels, i: int, right: Pixels, j: int) -> float:
    """Four running sums, so that no addition waits for the one before it."""
    size, a, b, c, d = left.shape[1], 0.0, 0.0, 0.0, 0.0
    for quad in range(size // 4):
        k = 4 * quad
        a, b = a + left[i, k] * right[j, k], b + left[i, k + 1] * right[j, k + 1]
        c, d = c + left[i, k + 2] * right[j, k + 2], d + left[i, k + 3] * right[j, k + 3]
    for k in range(size - size % 4, size):
        a += left[i, k] * right[j, k]
    return (a + b) + (c + d)


@kernel
def _step(layer: Pixels, inputs: Pixels, errors: Pixels, rule: Rule, step: int) -> float:
    """Move the weights, ``layer[0]``, and their moments; return the penalty before the move."""
    weights, means, squares = layer[0], layer[1], layer[2]
    decay, penalty = rule.alpha / inputs.shape[1], 0.0
    rate = rule.rate
    if rule.adam:
        rate = rate * np.sqrt(1 - 0.999 ** float(step)) / (1 - 0.9 ** float(step))
    for unit in range(len(weights)):
        for source in range(len(inputs)):
            pull = decay * weights[unit, source] if source < len(inputs) - 1 else 0
            penalty += pull * weights[unit, source] / 2
            if rule.adam:
                slope = pull + _quick_dot(errors, unit, inputs, source)
                mean = 0.9 * means[unit, source] + 0.1 * slope
                square = 0.999 * squares[unit, source] + 0.001 * slope * slope
                means[unit, source], squares[unit, source] = mean, square
                weights[unit, source] -= rate * mean / (np.sqrt(square) + 1e-8)
            else:
                slope = pull + _ordered_dot(errors, unit, inputs, source)
                means[unit, source] = rule.momentum * means[unit, source] + slope
                weights[unit, source] -= rate * (rule.momentum * means[unit, source] + slope)
    return penalty


@kernel
def descend(
    inputs: Pixels, labels: Ints, shares: Floats, first: Pixels, second: Pixels, rule: Rule, n: int
) -> float:
    """Take ``n`` steps on one batch. Nesterov's rule returns the penalised loss before the last."""
    real, units, size, loss = inputs.dtype.type, first.shape[1], len(labels), 0.0
    hidden, blame = np.ones((units + 1, size), real), np.empty((units, size), real)
    output = np.empty((second.shape[1], size), real)
    for step in range(1, n + 1):
        _multiply(first[0], inputs, hidden)
        for unit in range(units):
            if rule.sigmoid:
                for k in range(size):
                    blame[unit, k] = np.exp(-max(hidden[unit, k], -80))
                for k in range(size):
                    hidden[unit, k] = 1 / (1 + blame[unit, k])
            else:
                for k in range(size):
                    hidden[unit, k] = max(hidden[unit, k], real(0))
        _multiply(second[0], hidden, output)
        loss = _to_errors(output, labels, shares, not rule.adam)
        for unit in range(units):
            for k in range(size):
                blame[unit, k] = 0
            for label in range(len(output)):
                weight = second[0, label, unit]
                for k in range(size):
                    level = hidden[unit, k]
                    slope = level * (real(1) - level) if rule.sigmoid else real(level > 0)
                    blame[unit, k] += weight * output[label, k] * slope
        loss += _step(second, hidden, output, rule, step) + _step(first, inputs, blame, rule, step)
    return loss


@kernel
def run_epoch(
    inputs: Pixels, labels: Ints, order: Ints, first: Pixels, second: Pixels, rule: Rule, batch: int
) -> float:
    """Step once for each batch of ``order``, and return the mean loss."""
    loss = 0.0
    for start in range(0, len(order), batch):
        rows = order[start : start + batch]
        taken = np.empty((len(inputs), len(rows)), inputs.dtype)
        for source in range(len(inputs)):
            for k in range(len(rows)):
                taken[source, k] = inputs[source, rows[k]]
        shares = np.full(len(rows), 1 / len(rows))
        loss += len(rows) * descend(taken, labels[rows], shares, first, second, rule, np.int64(1))
    return loss / len(order)
