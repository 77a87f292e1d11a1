"""The compiled search for a mass's outline."""

import numpy as np
from numpy.typing import NDArray

from mammocad.compiled import kernel


@kernel
def best_round_path(merit: NDArray[np.float64], stiffness: float) -> NDArray[np.int64]:
    """For each ray (row), the column on the path of most merit, less ``stiffness * jump ** 2``.

    A jump between neighbouring rays is at most two columns. The path goes round twice and
    the middle turn is kept, by which time it has forgotten its start and so joins up.
    """
    n_rays, n_columns = merit.shape
    lead_in = n_rays // 2
    total = np.zeros((2 * n_rays + 1, n_columns))
    came_from = np.zeros((2 * n_rays, n_columns), np.int64)
    for step in range(2 * n_rays):
        ray = (step - lead_in) % n_rays
        for column in range(n_columns):
            best = -np.inf
            for before in range(max(0, column - 2), min(n_columns, column + 3)):
                offer = total[step, before] - stiffness * (before - column) ** 2
                if offer > best:
                    best = offer
                    came_from[step, column] = before
            total[step + 1, column] = best + merit[ray, column]

    column = 0
    for other in range(n_columns):
        if total[-1, other] > total[-1, column]:
            column = other
    path = np.zeros(n_rays, np.int64)
    for step in range(2 * n_rays - 1, lead_in - 1, -1):
        if step < lead_in + n_rays:
            path[step - lead_in] = column
        column = came_from[step, column]
    return path
