"""The compiled support vector machine. It is one file because numba caches file by file.

With signed coefficients ``beta`` the dual problem is: minimise ``beta K beta / 2 - y beta`` subject
to ``sum(beta) = 0`` and ``low <= beta <= high``. Write ``residual = y - K beta``. At the optimum
one number, the bias, is at least the residual of every row whose coefficient can rise, and at most
that of every row whose coefficient can fall. A held-out row has ``low = high = 0``, so all folds
share one kernel matrix, and its decision value ``y - residual + bias`` comes for free.

Sequential minimal optimisation (SMO) moves two coefficients at a time, which crawls on kernels of
low rank. Pivoting moves all the free ones, those strictly between their bounds, at once. It only
shortens the way: a fit counts as converged when SMO finds the conditions above met.
"""

from typing import Any, NamedTuple

import numpy as np

from mammocad.arrays import Floats, Ints
from mammocad.compiled import kernel

LINEAR, QUADRATIC, POLYNOMIAL, RBF, MLP = range(5)  # the first three by degree
FAR = 1e200  # stands for infinity, which fastmath does not allow
ZERO = 1e-9  # a smaller decision value is a tie, and goes to the second class as in LIBSVM
INDEX_BITS = (1 << 20) - 1

# Nothing here allocates, so array views need no reference counts.
entry = kernel(fastmath=True, _nrt=False)
inner = kernel(fastmath=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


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
    settled: Floats  # the coefficients that the residual reflects
    residual: Floats


class Pairs(NamedTuple):
    """A problem for each pair of classes, on their own rows. The first axis counts the pairs."""

    edges: Ints  # where each class begins, as the rows of three classes or more come sorted
    members: Ints  # row numbers; a pair with fewer rows than the largest is padded
    sides: Floats  # 1 for the first class, -1 for the second, 0 for padding
    state: Floats  # each pair's Dual
    biases: Floats
    columns: Floats  # this and the rest are each pair's Gram
    diagonal: Floats
    rows: Floats
    slot_of: Ints
    row_in: Ints


class Basis(NamedTuple):
    """The free rows, in places 1 to size - 1; place 0 is the bias."""

    free: Ints
    inverse: Floats  # of the free rows' kernel matrix, bordered by ones
    pull: Floats
    direction: Floats


# The kernel matrix


@inner
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to 1e-12, in plain arithmetic so that loops over it vectorise."""
    x = max(x, -40.0) / 256
    x = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(8):
        x *= x
    return x


@inner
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


@inner
def _compute_row(gram: Gram, i: int) -> None:
    kind, columns, _, rows, slot_of, row_in = gram
    slot = row_in[-1] % len(rows)
    if row_in[-1] >= len(rows):
        slot_of[row_in[slot]] = -1
    row_in[-1] += 1
    row_in[slot], slot_of[i] = i, slot
    row = rows[slot]
    for k in range(len(row)):
        row[k] = 0.0
    for feature in range(len(columns)):
        column, own = columns[feature], columns[feature, i]
        for k in range(len(row)):
            row[k] += (column[k] - own) * (column[k] - own) if kind == RBF else column[k] * own
    _apply_kernel(kind, 1 / len(columns), row)


@inner
def _slot(gram: Gram, i: int) -> int:
    if gram.slot_of[i] < 0:
        _compute_row(gram, i)
    return gram.slot_of[i]


@inner
def _settle(gram: Gram, dual: Dual, i: int, j: int) -> None:
    """Bring the residual up to date with the coefficients of two rows, which may be one."""
    _, _, _, beta, settled, residual = dual
    change_i, settled[i] = beta[i] - settled[i], beta[i]
    change_j, settled[j] = beta[j] - settled[j], beta[j]
    while min(gram.slot_of[i], gram.slot_of[j]) < 0:  # one row may take the other's slot
        _compute_row(gram, i if gram.slot_of[i] < 0 else j)
    row_i, row_j = gram.rows[gram.slot_of[i]], gram.rows[gram.slot_of[j]]
    for k in range(len(residual)):
        residual[k] -= change_i * row_i[k] + change_j * row_j[k]


# Sequential minimal optimisation


@inner
def _key(value: float, index: int) -> Any:
    """An integer that sorts as a positive value does and ends in its index: a vectorised argmax."""
    return np.float64(value).view(np.int64) & ~INDEX_BITS | index


@inner
def _smo(gram: Gram, dual: Dual, tol: float, max_iter: int) -> tuple[bool, int]:
    """Move pairs chosen as by Fan, Chen and Lin (2005); return convergence and iterations."""
    _, low, high, beta, _, residual = dual
    diagonal, floor, spent = gram.diagonal, FAR, 0
    for k in range(len(beta)):
        floor = min(floor, residual[k] - 1)
    while True:
        best = -1
        for k in range(len(beta)):
            key = _key(residual[k] - floor, k)
            best = max(best, key if beta[k] < high[k] else -1)
        if best < 0:  # one class has no training rows
            return True, spent
        i = best & INDEX_BITS
        row, top, own = gram.rows[_slot(gram, i)], residual[i], diagonal[i]
        best = violations = 0
        for k in range(len(beta)):
            gap, falls = top - residual[k], beta[k] > low[k]
            key = _key(gap * abs(gap) / max(own + diagonal[k] - 2 * row[k], 1e-12), k)
            best = max(best, key if falls else 0)
            violations += falls & (gap >= tol)
        if not violations or spent >= max_iter:
            return not violations, spent
        spent += 1
        j = best & INDEX_BITS
        rise, fall = high[i] - beta[i], beta[j] - low[j]
        step = min((top - residual[j]) / max(own + diagonal[j] - 2 * row[j], 1e-12), rise, fall)
        beta[i] = high[i] if step == rise else beta[i] + step
        beta[j] = low[j] if step == fall else beta[j] - step
        _settle(gram, dual, i, j)
        floor = residual[j] - tol


@inner
def _bias(dual: Dual) -> float:
    """The mean residual of the free rows or, with none, the middle of the allowed range."""
    _, low, high, beta, _, residual = dual
    top, bottom, total, count = -FAR, FAR, 0.0, 0
    for k in range(len(beta)):
        slack, r = 1e-11 * min(high[k] - low[k], 1e3), residual[k]  # rounding frees no row
        rises, falls = beta[k] + slack < high[k], beta[k] - slack > low[k]
        top, bottom = max(top, r if rises else -FAR), min(bottom, r if falls else FAR)
        total += r if rises & falls else 0.0
        count += rises & falls
    return total / count if count else (top + bottom) / 2


# Pivoting


@inner
def _subtract(target: Floats, scale: float, source: Floats, size: int) -> None:
    for place in range(size):
        target[place] -= scale * source[place]


@inner
def _respond(basis: Basis, size: int) -> None:
    """Set the direction that cancels the pull on every free row."""
    _, inverse, pull, direction = basis
    for place in range(size):
        direction[place] = 0.0
    for place in range(size):
        _subtract(direction, pull[place], inverse[place], size)


@inner
def _aim(gram: Gram, basis: Basis, size: int, k: int) -> float:
    """Set how the free rows must move as row ``k`` rises; return the curvature that way, or 0."""
    free, _, pull, direction = basis
    row = gram.rows[_slot(gram, k)]
    pull[0] = 1.0
    for place in range(1, size):
        pull[place] = row[free[place]]
    _respond(basis, size)
    curvature = row[k]
    for place in range(size):
        curvature += pull[place] * direction[place]
    return curvature if curvature > 1e-10 * (1 + row[k]) else 0.0


@inner
def _admit(gram: Gram, basis: Basis, size: int, k: int, curvature: float) -> int:
    """Add the row just aimed at."""
    free, inverse, _, direction = basis
    free[size], direction[size] = k, 1.0
    if size == 1:
        inverse[0, 0], inverse[1, 1] = -gram.diagonal[k], 0.0
        inverse[0, 1] = inverse[1, 0] = 1.0
        return size + 1
    for place in range(size + 1):
        inverse[place, size] = inverse[size, place] = 0.0
    for place in range(size + 1):
        _subtract(inverse[place], -direction[place] / curvature, direction, size + 1)
    return size + 1


@inner
def _release(basis: Basis, size: int, gone: int) -> int:
    """Remove one place, and move the last into it."""
    free, inverse, pull, _ = basis
    last, corner = size - 1, inverse[gone, gone]
    if corner <= 0:  # the only row, or rounding has ruined the inverse
        return 1
    for place in range(size):
        if place != gone:
            _subtract(inverse[place], inverse[gone, place] / corner, inverse[gone], size)
    for place in range(size):
        inverse[gone, place] = inverse[last, place]
    for place in range(last):
        inverse[place, gone] = inverse[place, last]
    free[gone], pull[gone] = free[last], pull[last]
    return last


@inner
def _advance(dual: Dual, basis: Basis, size: int, step: float) -> tuple[float, int]:
    """Move the free rows by ``step`` or until one hits a bound: the step taken, and its place."""
    _, low, high, beta, _, _ = dual
    free, _, _, direction = basis
    blocker = 0
    for place in range(1, size):
        k, move = free[place], step * direction[place]
        room = (high[k] if move > 0 else low[k]) - beta[k]
        if abs(room) < abs(move):
            step, blocker = np.copysign(room / direction[place], step), place
    for place in range(1, size):
        k, move = free[place], direction[place] * np.copysign(1.0, step)
        move *= FAR if place == blocker else abs(step)
        beta[k] = min(max(beta[k] + move, low[k]), high[k])
    return step, blocker


@inner
def _level(gram: Gram, dual: Dual, basis: Basis) -> int:
    """Gather the free rows, and give them one residual by Newton steps."""
    _, low, high, beta, _, residual = dual
    free, _, pull, _ = basis
    size: Any = np.int64(1)  # a literal would compile each callee twice
    for k in range(len(beta)):
        if low[k] < beta[k] < high[k] and size < len(free):
            curvature = _aim(gram, basis, size, k)
            if size == 1 or curvature > 1e-7 * gram.diagonal[k]:
                size = _admit(gram, basis, size, k, curvature)
    pull[0] = 0.0
    for place in range(1, size):
        pull[place] = -residual[free[place]]
    while size > 1:
        _respond(basis, size)
        step, blocker = _advance(dual, basis, size, 1.0)
        if not blocker:
            break
        _subtract(pull, step, pull, size)
        _settle(gram, dual, free[blocker], free[blocker])
        size = _release(basis, size, blocker)
    return size


@inner
def _pivot(gram: Gram, dual: Dual, basis: Basis, tol: float, max_iter: int) -> int:
    """Move the worst row, with the free ones kept level, again and again; return how often."""
    _, low, high, beta, _, residual = dual
    free, size = basis.free, _level(gram, dual, basis)
    for iteration in range(max_iter):
        for place in range(1, size, 2):
            _settle(gram, dual, free[place], free[min(place + 1, size - 1)])
        bias, best = residual[free[1]] if size > 1 else _bias(dual), 0
        for k in range(len(beta)):
            gap = residual[k] - bias
            up, down = beta[k] < high[k], beta[k] > low[k]
            best = max(best, _key(abs(gap), k) if (up & (gap > 0)) | (down & (gap < 0)) else 0)
        k = best & INDEX_BITS
        gap, stuck = residual[k] - bias, size == len(free)
        for place in range(1, size):
            stuck |= free[place] == k
        if stuck or best < _key(tol, k):
            return iteration
        bound = high[k] if gap > 0 else low[k]
        while size > 1:
            curvature, room = _aim(gram, basis, size, k), bound - beta[k]
            inside = abs(gap) < abs(room) * curvature
            step, blocker = _advance(dual, basis, size, gap / curvature if inside else room)
            beta[k] = beta[k] + step if blocker or inside else bound
            gap -= step * curvature
            if not blocker:
                size = _admit(gram, basis, size, k, curvature) if inside else size
                break
            _settle(gram, dual, free[blocker], k)
            size = _release(basis, size, blocker)
        else:
            size = _admit(gram, basis, size, k, 0.0)
        if free[size - 1] != k:
            _settle(gram, dual, k, k)
    return max_iter


# Whole fits


@inner
def _balance(gram: Gram, dual: Dual) -> None:
    """Make the coefficients sum to zero where that costs least, and update the residual."""
    _, low, high, beta, settled, residual = dual
    excess = 0.0
    for k in range(len(beta)):
        beta[k] = min(max(beta[k], low[k]), high[k])
        excess += beta[k]
    while abs(excess) > 1e-12:
        cheapest, i = FAR, -1
        for k in range(len(beta)):
            can_move = beta[k] > low[k] if excess > 0 else beta[k] < high[k]
            if can_move and excess * residual[k] < cheapest:
                cheapest, i = excess * residual[k], k
        if i < 0:
            break
        wanted = beta[i] - excess
        beta[i] = min(max(wanted, low[i]), high[i])
        excess = beta[i] - wanted
    waiting: Any = np.int64(-1)
    for k in range(len(beta)):
        if beta[k] != settled[k]:
            if waiting >= 0:
                _settle(gram, dual, waiting, k)
            waiting = k if waiting < 0 else -1
    if waiting >= 0:
        _settle(gram, dual, waiting, waiting)


@inner
def _solve(
    gram: Gram, dual: Dual, basis: Basis, tol: float, max_iter: int, head: int
) -> tuple[bool, int]:
    """``head`` iterations of SMO, then pivoting and SMO by turns: convergence, and iterations."""
    _, low, high, beta, _, _ = dual
    spent, rank = 0, 1.0  # rank bounds how many rows the basis can hold
    for degree in range(1, gram.kind + 2):
        rank *= 1 + len(gram.columns) / degree if gram.kind < RBF else len(beta)
    while True:
        converged, used = _smo(gram, dual, tol, min(head, max_iter - spent))
        spent += used
        n_free, magnitude = 0, 0.0
        for k in range(len(beta)):
            n_free += (low[k] < beta[k]) & (beta[k] < high[k])
            magnitude += abs(beta[k] * gram.diagonal[k])
        if magnitude * 1e-15 > tol:  # rounding swamps the residual, so nothing can be certified
            return False, spent
        if converged or spent >= max_iter:
            return converged, spent
        n_free = int(min(n_free, rank))
        if n_free > 8:  # SMO gets about the time that inverting the free rows' matrix would take
            converged, used = _smo(gram, dual, tol, min(n_free**2 // 16, max_iter - spent))
            spent += used
        if not converged and n_free < len(basis.free):
            spent += _pivot(gram, dual, basis, tol / 100, min(4 * len(beta), max_iter - spent))
            _balance(gram, dual)
        head = 2 * head + 16


@inner
def _gram_of(kind: int, pairs: Pairs, pair: int) -> Gram:
    columns, diagonal, rows, slot_of, row_in = pairs[5:]
    return Gram(kind, columns[pair], diagonal[pair], rows[pair], slot_of[pair], row_in[pair])


@inner
def _dual_of(pairs: Pairs, pair: int) -> Dual:
    own = pairs.state[pair]
    return Dual(own[0], own[1], own[2], own[3], own[4], own[5])


@inner
def _reset(gram: Gram) -> None:
    gram.row_in[-1] = 0
    for k in range(len(gram.diagonal)):
        gram.slot_of[k], gram.diagonal[k] = -1, 0.0
        for feature in range(0 if gram.kind == RBF else len(gram.columns)):
            gram.diagonal[k] += gram.columns[feature, k] * gram.columns[feature, k]
    _apply_kernel(gram.kind, 1 / len(gram.columns), gram.diagonal)


@inner
def _pose(pairs: Pairs, pair: int, bounds: Floats, warm: bool, tol: float) -> None:
    """Set a fold's bounds. A warm start puts each row where the last fold's margin would."""
    y, low, high, beta, settled, residual = _dual_of(pairs, pair)
    for k in range(len(y)):
        y[k] = pairs.sides[pair, k]
        bound = y[k] * bounds[pairs.members[pair, k]]
        low[k], high[k] = min(bound, 0.0), max(bound, 0.0)
        if not warm:
            beta[k], settled[k], residual[k] = 0.0, 0.0, y[k]
        elif abs(residual[k] - pairs.biases[pair]) > tol:
            beta[k] = high[k] if residual[k] > pairs.biases[pair] else low[k]


@inner
def _duel(pairs: Pairs, row: Floats, one: int, other: int) -> int:
    """Which of two classes wins the test row that has these kernel values."""
    first, second, edges = min(one, other), max(one, other), pairs.edges
    pair = first * (2 * len(edges) - first - 5) // 2 + second - 1
    value, start = pairs.biases[pair], 0
    for label in (first, second):
        own, beta = row[edges[label] : edges[label + 1]], pairs.state[pair, 3, start:]
        for place in range(len(own)):
            value += beta[place] * own[place]
        start += len(own)
    return first if value > ZERO else second


@inner
def _vote(whole: Gram, pairs: Pairs, k: int) -> int:
    """The class that wins most duels for row ``k``, the first on a tie."""
    n_classes = len(pairs.edges) - 1
    if n_classes == 2:  # the one pair holds every row
        y, _, _, _, _, residual = _dual_of(pairs, 0)
        return 0 if y[k] - residual[k] + pairs.biases[0] > ZERO else 1
    row, most = whole.rows[_slot(whole, k)], -1
    winner: Any = np.int64(0)
    for label in range(1, n_classes):
        winner = _duel(pairs, row, winner, label)
    # The knockout's winner is counted first: most often it wins every duel, and that settles it.
    for turn in range(-1, n_classes):
        label, wins = winner if turn < 0 else turn, 0
        for rival in range(n_classes):
            wins += rival != label and _duel(pairs, row, label, rival) == label
        if wins == n_classes - 1:
            return label
        if turn >= 0 and wins > most:
            winner, most = label, wins
    return winner


@entry
def fit_folds(
    whole: Gram,
    pairs: Pairs,
    basis: Basis,
    labels: Ints,
    bounds: Floats,
    costs: Floats,
    limit: Floats,
    tol: float,
    max_iter: int,
    losses: Floats,
) -> tuple[float, int]:
    """Fit each fold, one class against another, until the summed loss passes ``limit[0]``.

    Returns the loss summed before the first fit that did not converge (``FAR`` if all did), and
    the most iterations that a fit took.
    """
    kind, size, total, doubt, longest = whole.kind, pairs.members.shape[1], 0.0, FAR, 0
    _reset(whole)
    for fold in range(len(bounds)):
        if total > limit[0]:
            break
        # The last fold trained on this one's test rows. A convex problem forgets where it began;
        # the MLP kernel's does not, so it starts from zero.
        warm = fold > 0 and kind != MLP and doubt == FAR
        head = 0 if warm else size // 2
        if kind >= RBF:  # of full rank: SMO seldom needs help, and pivoting needs convexity
            head = 2 * size if kind == RBF else max_iter
        if kind == RBF and len(pairs.biases) > 1:  # small problems, on which pivoting is cheap
            head = size // 8
        for pair in range(len(pairs.biases)):
            gram, dual = _gram_of(kind, pairs, pair), _dual_of(pairs, pair)
            if fold == 0:
                _reset(gram)
            _pose(pairs, pair, bounds[fold], warm, tol)
            _balance(gram, dual)
            converged, spent = _solve(gram, dual, basis, tol, max_iter, head)
            longest, pairs.biases[pair] = max(longest, spent), _bias(dual)
            if not converged:
                doubt = min(doubt, total)
        losses[fold] = 0.0
        for k in range(len(labels)):
            if costs[fold, k] > 0:
                losses[fold] += costs[fold, k] * (_vote(whole, pairs, k) != labels[k])
        total += losses[fold]
    return doubt, longest
