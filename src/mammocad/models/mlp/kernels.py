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

TINY = float(np.finfo(float).eps)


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


@kernel(inline="always")
def _exp(x: float) -> float:
    """exp(x) for x <= 0, as in the SVM's solver: in plain arithmetic, so that loops vectorise."""
    x = max(x, -40.0) / 256
    x = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    x = x * x * (x * x)
    x = x * x * (x * x)
    x = x * x * (x * x)
    return x * x * (x * x)


@kernel
def _squash(values: Pixels, unit: int) -> None:
    """Apply the sigmoid to one unit's row."""
    for k in range(values.shape[1]):
        decay = _exp(-abs(values[unit, k]))
        values[unit, k] = (1.0 if values[unit, k] > 0 else decay) / (1 + decay)


@kernel
def _softmax(output: Pixels) -> None:
    top, total = output[0].copy(), np.zeros_like(output[0])
    for label in range(1, len(output)):
        for k in range(len(top)):
            top[k] = max(top[k], output[label, k])
    for label in range(len(output)):
        for k in range(len(top)):
            output[label, k] = _exp(output[label, k] - top[k])
            total[k] += output[label, k]
    for label in range(len(output)):
        for k in range(len(top)):
            output[label, k] /= total[k]


@kernel
def _log_loss(output: Pixels, labels: Ints) -> float:
    """The mean over rows. Likelihoods are multiplied for as long as is safe, as logs are slow."""
    loss, product = 0.0, 1.0
    for k, label in enumerate(labels):
        product *= max(output[label, k] if len(output) > 1 else abs(1 - label - output[0, k]), TINY)
        if product < 1e-200:
            loss, product = loss - np.log(product), 1.0
    return (loss - np.log(product)) / len(labels)


@kernel(fastmath=True)
def _quick_dot(left: Pixels, i: int, right: Pixels, j: int) -> float:
    total = left.dtype.type(0)
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total


@kernel(inline="always")
def _ordered_dot(left: Pixels, i: int, right: Pixels, j: int, lanes: Floats) -> float:
    """Eight stretches of the rows are added side by side, which vectorises with no reordering."""
    width, total = np.uint64(len(lanes)), 0.0
    for lane in range(width):
        folded = 0.0
        for stretch in range(8):
            k = np.uint64(stretch) * width + lane
            folded += left[i, k] * right[j, k]
        lanes[lane] = folded
    for lane in range(width):
        total += lanes[lane]
    for rest in range(8 * len(lanes), left.shape[1]):
        total += left[i, rest] * right[j, rest]
    return total


@kernel
def _step(layer: Pixels, inputs: Pixels, errors: Pixels, rule: Rule, step: int) -> float:
    """Move the weights, ``layer[0]``, and their moments; return the penalty before the move."""
    weights, means, squares = layer[0], layer[1], layer[2]
    decay, penalty = rule.alpha / inputs.shape[1], 0.0
    rate, lanes = rule.rate, np.empty(inputs.shape[1] // 8)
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
                slope = pull + _ordered_dot(errors, unit, inputs, source, lanes)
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
                _squash(hidden, unit)
            else:
                for k in range(size):
                    hidden[unit, k] = max(hidden[unit, k], real(0))
        _multiply(second[0], hidden, output)
        if len(output) == 1:  # the one unit stands for the second class
            _squash(output, 0)
        else:
            _softmax(output)
        loss = 0.0 if rule.adam else _log_loss(output, labels)
        for unit in range(len(output)):
            label = 1 if len(output) == 1 else unit
            for k in range(size):
                output[unit, k] = shares[k] * (output[unit, k] - (labels[k] == label))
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
