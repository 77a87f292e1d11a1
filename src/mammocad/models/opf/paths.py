"""The compiled competition for rows that grows both forests."""

import numpy as np

from mammocad.arrays import Floats, Ints
from mammocad.compiled import kernel


@kernel
def _before(costs: Floats, a: int, b: int) -> bool:
    return costs[a] < costs[b] or (costs[a] == costs[b] and a < b)


@kernel
def conquer(sources: Ints, targets: Ints, arcs: Floats, costs: Floats, root_costs: Floats) -> Ints:
    """Lower ``costs`` to the least, over paths, of the longest arc; return the predecessors.

    The cheapest waiting row goes next, the earliest on a tie. If nothing conquered it, it is a
    root (predecessor -1) and takes its root cost. It offers max(its cost, arc) along its arcs,
    and a strictly lower offer wins.
    """
    n = len(costs)
    first_arc, next_arc = np.full(n, -1), np.empty(len(arcs), np.intp)
    for arc in range(len(arcs)):
        next_arc[arc], first_arc[sources[arc]] = first_arc[sources[arc]], arc
    # A tournament: row r is leaf n + r, a node holds its children's winner, and -1 is nobody.
    winner, predecessors = np.full(2 * n, -1), np.full(n, -1)
    for row in range(n):
        winner[n + row] = row
    for node in range(n - 1, 0, -1):
        a, b = winner[2 * node], winner[2 * node + 1]
        winner[node] = a if _before(costs, a, b) else b
    for _ in range(n):
        row = winner[1]
        node = n + row
        winner[node] = -1
        while node > 1:
            a, b = winner[node], winner[node ^ 1]
            node //= 2
            winner[node] = a if b < 0 or (a >= 0 and _before(costs, a, b)) else b
        if predecessors[row] < 0:
            costs[row] = root_costs[row]
        arc = first_arc[row]
        while arc >= 0:
            target, offer = targets[arc], max(costs[row], arcs[arc])
            if offer < costs[target] and winner[n + target] >= 0:
                costs[target], predecessors[target] = offer, row
                node = (n + target) // 2
                while node and not _before(costs, winner[node], target):
                    winner[node] = target
                    node //= 2
            arc = next_arc[arc]
    return predecessors
