"""One compiled epoch of back-propagation.

A layer stacks its weights and their velocities, and the last row of each is the bias.
A batch's rows lie along the last axis, where the loops vectorise.
"""

import numpy as np

from mammocad.compiled import kernel
from mammocad.models.opf.kernels import Floats, Indices

BATCH_SIZE = 200
PENALTY = 1e-4
EPSILON = float(np.finfo(float).eps)


@kernel
def run_epoch(
    X: Floats,
    labels: Indices,
    order: Indices,
    first: Floats,
    second: Floats,
    rate: float,
    momentum: float,
) -> float:
    """Step once for each batch of ``order``, and return the mean penalised log loss."""
    n_hidden, n_outputs = first.shape[2], second.shape[2]
    inputs, hidden = np.empty((X.shape[1], BATCH_SIZE)), np.empty((n_hidden, BATCH_SIZE))
    blame, errors = np.empty((n_hidden, BATCH_SIZE)), np.empty((n_outputs, BATCH_SIZE))
    loss = 0.0
    for start in range(0, len(order), BATCH_SIZE):
        size = min(BATCH_SIZE, len(order) - start)
        for r in range(size):
            row = order[start + r]
            for f in range(X.shape[1]):
                inputs[f, r] = X[row, f]
        _forward(first, inputs, hidden, size)
        for h in range(n_hidden):
            for r in range(size):
                blame[h, r] = np.exp(-hidden[h, r])
            for r in range(size):
                hidden[h, r], blame[h, r] = 1 / (1 + blame[h, r]), 0.0
        _forward(second, hidden, errors, size)
        for r in range(size):
            loss -= np.log(max(_to_errors(errors, r, labels[order[start + r]]), EPSILON))
        for h in range(n_hidden):
            for o in range(n_outputs):
                weight = second[0, h, o]
                for r in range(size):
                    blame[h, r] += weight * errors[o, r] * hidden[h, r] * (1 - hidden[h, r])
        loss += _step(first, inputs, blame, size, rate, momentum)
        loss += _step(second, hidden, errors, size, rate, momentum)
    return loss / len(order)


@kernel
def _forward(layer: Floats, inputs: Floats, out: Floats, size: int) -> None:
    for unit in range(len(out)):
        bias = layer[0, len(inputs), unit]
        for r in range(size):
            out[unit, r] = bias
        for source in range(len(inputs)):
            weight = layer[0, source, unit]
            for r in range(size):
                out[unit, r] += weight * inputs[source, r]


@kernel
def _to_errors(outputs: Floats, r: int, label: int) -> float:
    """Turn a row's logits into probability minus truth; return the true class's probability."""
    if len(outputs) == 1:
        outputs[0, r] = 1 / (1 + np.exp(-outputs[0, r])) - label
        return 1 - abs(outputs[0, r])
    largest, total = outputs[0, r], 0.0
    for o in range(len(outputs)):
        largest = max(largest, outputs[o, r])
    for o in range(len(outputs)):
        outputs[o, r] = np.exp(outputs[o, r] - largest)
        total += outputs[o, r]
    likelihood = outputs[label, r] / total
    for o in range(len(outputs)):
        outputs[o, r] = outputs[o, r] / total - (o == label)
    return likelihood


@kernel(fastmath={"reassoc"})
def _step(
    layer: Floats, inputs: Floats, errors: Floats, size: int, rate: float, momentum: float
) -> float:
    """Take a Nesterov step, and return the penalty on the weights before it."""
    penalty = 0.0
    for source in range(len(inputs) + 1):
        for unit in range(len(errors)):
            slope = 0.0
            if source < len(inputs):
                for r in range(size):
                    slope += inputs[source, r] * errors[unit, r]
                slope += PENALTY * layer[0, source, unit]
                penalty += PENALTY / 2 * layer[0, source, unit] * layer[0, source, unit]
            else:
                for r in range(size):
                    slope += errors[unit, r]
            push = rate * slope / size
            layer[1, source, unit] = momentum * layer[1, source, unit] - push
            layer[0, source, unit] += momentum * layer[1, source, unit] - push
    return penalty
