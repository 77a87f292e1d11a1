"""Full-batch training of a network with one hidden layer, compiled."""

import numpy as np
from numpy.typing import NDArray

from mammocad.compiled import kernel

Singles = NDArray[np.float32]

fast = kernel(fastmath=True)


@fast
def _multiply(weights: Singles, inputs: Singles, out: Singles) -> None:
    for unit in range(len(weights)):
        for k in range(out.shape[1]):
            out[unit, k] = 0
        for source in range(len(inputs)):
            weight = weights[unit, source]
            for k in range(out.shape[1]):
                out[unit, k] += weight * inputs[source, k]


@fast
def _adam_step(
    weights: Singles, moments: Singles, inputs: Singles, errors: Singles, decay: float, rate: float
) -> None:
    for unit in range(len(weights)):
        for source in range(len(inputs)):
            slope = np.float32(decay * weights[unit, source] if source < len(inputs) - 1 else 0)
            for k in range(inputs.shape[1]):
                slope += errors[unit, k] * inputs[source, k]
            mean = 0.9 * moments[0, unit, source] + 0.1 * slope
            square = 0.999 * moments[1, unit, source] + 0.001 * slope * slope
            moments[0, unit, source], moments[1, unit, source] = mean, square
            weights[unit, source] -= rate * mean / (np.sqrt(square) + 1e-8)


@fast
def descend(
    inputs: Singles,
    labels: NDArray[np.int64],
    shares: NDArray[np.float64],
    weights: tuple[Singles, Singles],
    moments: tuple[Singles, Singles],
    layers: tuple[Singles, Singles, Singles],
    decay: float,
    rate: float,
    epochs: int,
) -> None:
    """Adam on the weighted cross-entropy. ``inputs`` and the hidden layer end in a row of ones."""
    first, second = weights
    hidden, output, blame = layers
    for epoch in range(1, epochs + 1):
        _multiply(first, inputs, hidden)
        for unit in range(len(first)):
            for k in range(len(labels)):
                hidden[unit, k] = max(hidden[unit, k], np.float32(0))
        _multiply(second, hidden, output)
        for k in range(len(labels)):
            top, total = output[0, k], np.float32(0)
            for label in range(len(output)):
                top = max(top, output[label, k])
            for label in range(len(output)):
                output[label, k] = np.exp(max(output[label, k] - top, np.float32(-30)))
                total += output[label, k]
            for label in range(len(output)):
                output[label, k] = shares[k] * (output[label, k] / total - (label == labels[k]))
        for unit in range(len(first)):
            for k in range(len(labels)):
                blame[unit, k] = 0
            for label in range(len(output)):
                weight = second[label, unit]
                for k in range(len(labels)):
                    blame[unit, k] += weight * output[label, k] * np.float32(hidden[unit, k] > 0)
        corrected = rate * np.sqrt(1 - 0.999 ** float(epoch)) / (1 - 0.9 ** float(epoch))
        _adam_step(second, moments[1], hidden, output, decay, corrected)
        _adam_step(first, moments[0], inputs, blame, decay, corrected)
