"""Running independent tasks in this process, in local workers, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import joblib
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_tasks(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: str | None = None,
    total: int | None = None,
) -> Iterator[Result]:
    """Yield ``function(item)`` for each item, in order, with only a few tasks in flight."""
    results: Any = joblib.Parallel(jobs, return_as="generator")(
        joblib.delayed(function)(item) for item in items
    )
    yield from tqdm(results, desc=progress, total=total, disable=None if progress else True)
