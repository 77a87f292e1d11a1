"""Growing a tree on binned features, and following one, compiled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mammocad.arrays import Floats, Ints
from mammocad.compiled import kernel

BINS = 256
Codes = NDArray[np.uint8]


@kernel
def _best_cut(
    codes: Codes, rows: Ints, labels: Ints, weights: Floats, totals: Floats, counts: Floats
) -> tuple[float, int]:
    """The greatest purity (by Gini) that a cut of one feature gives, and its last bin on the left.

    ``counts`` is scratch space, zero before and after. Its last row holds the left side's classes.
    """
    low, high, whole = BINS, 0, totals.sum()
    for row in rows:
        code = int(codes[row])
        counts[code, labels[row]] += weights[row]
        counts[code, -1] += weights[row]
        low, high = min(low, code), max(high, code)
    best, cut, last, taken = -1.0, -1, low, 0.0
    for code in range(low, high + 1):
        if counts[code, -1] == 0:
            continue
        left = right = 0.0
        for label in range(len(totals)):
            left += counts[BINS, label] ** 2
            right += (totals[label] - counts[BINS, label]) ** 2
            counts[BINS, label] += counts[code, label]
            counts[code, label] = 0
        purity = left / taken + right / (whole - taken) if taken else -1.0
        if purity > best:
            best, cut = purity, (last + code - 1) // 2
        last, taken, counts[code, -1] = code, taken + counts[code, -1], 0
    for label in range(len(totals)):
        counts[BINS, label] = 0
    return best, cut


@kernel
def grow(
    codes: Codes, labels: Ints, weights: Floats, tried: int, random: np.random.Generator
) -> tuple[Any, ...]:
    """Split until every leaf is pure, each time on the best of ``tried`` random features.

    ``codes`` is features x rows. Gives each node's left child (-1 in a leaf; the right one comes
    next), feature, last bin on the left, and weight of each class.
    """
    rows, order = np.flatnonzero(weights), np.arange(len(codes))
    size, n_classes = 2 * len(rows), labels.max() + 1
    left, feature = np.full(size, -1, np.int32), np.zeros(size, np.int32)
    cut = np.zeros(size, np.uint8)
    starts, stops = np.zeros(size, np.int64), np.full(size, len(rows))
    totals, counts = np.zeros((size, n_classes)), np.zeros((BINS + 1, n_classes + 1))
    n_nodes = 1
    for node in range(size):
        if node == n_nodes:
            break
        own, best, usable = rows[starts[node] : stops[node]], -1.0, 0
        for row in own:
            totals[node, labels[row]] += weights[row]
        for k in range(len(order) if totals[node].max() < totals[node].sum() else 0):
            other = k + int(random.random() * (len(order) - k))
            order[k], order[other] = order[other], order[k]
            purity, at = _best_cut(codes[order[k]], own, labels, weights, totals[node], counts)
            if purity > best:
                best, feature[node], cut[node] = purity, order[k], at
            usable += at >= 0  # a constant feature does not count
            if usable == tried:
                break
        if usable:
            n_left = 0
            for k in range(len(own)):
                own[k], own[n_left] = own[n_left], own[k]
                n_left += codes[feature[node], own[n_left]] <= cut[node]
            starts[n_nodes], stops[n_nodes + 1] = starts[node], stops[node]
            stops[n_nodes] = starts[n_nodes + 1] = starts[node] + n_left
            left[node], n_nodes = n_nodes, n_nodes + 2
    return left[:n_nodes].copy(), feature[:n_nodes].copy(), cut[:n_nodes], totals[:n_nodes]


@kernel(boundscheck=True)  # the tree may come from a file
def leaves(
    X: Floats, left: Ints, right: Ints, feature: Ints, threshold: Floats, missing_left: Any
) -> Ints:
    """The leaf that each row reaches."""
    reached = np.zeros(len(X), np.int64)
    for row in range(len(X)):
        node = 0
        while left[node] != -1:
            value = X[row, feature[node]]
            goes_left = missing_left[node] if np.isnan(value) else value <= threshold[node]
            node = left[node] if goes_left else right[node]
        reached[row] = node
    return reached
