"""Running independent tasks in this process, in local workers, or on a Dask cluster."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import joblib
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_TO_CONNECT = 15


def run_tasks(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: str | None = None,
    total: int | None = None,
    ordered: bool = True,
) -> Iterator[Result]:
    """Yield ``function(item)`` for each item, with only a few tasks in flight.

    Tasks run on the workers of the Dask ``scheduler`` if there is one, else in ``jobs`` processes.
    ``progress`` names a `progress_bar`. Unless ``ordered``, results come as they are ready.
    """
    if jobs == 0:
        raise ValueError("`jobs=` must be 1 or more, or -1 for one worker on each core.")
    if scheduler is None:
        pool = joblib.Parallel(jobs, return_as="generator" if ordered else "generator_unordered")
        results = pool(joblib.delayed(function)(item) for item in items)
    else:
        results = _on_cluster(function, iter(items), scheduler, ordered)
    yield from progress_bar(results, progress, total)


def progress_bar(
    items: Iterable[Any] | None = None, name: str | None = None, total: int | None = None
) -> tqdm:
    """A bar over ``items``, in a terminal or where ``MAMMOCAD_PROGRESS`` is set, if it is named."""
    shown = name and (os.environ.get("MAMMOCAD_PROGRESS") or sys.stderr.isatty())
    return tqdm(items, desc=name, total=total, disable=not shown)


def _on_cluster(
    function: Callable[[Item], Result], items: Iterator[Item], address: str, ordered: bool
) -> Iterator[Result]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise OSError('A scheduler needs Dask: pip install "dask[distributed]".') from error

    # Tasks carry their own arguments, so the scheduler can rerun those of a worker that dies.
    with Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False) as client:
        try:
            client.wait_for_workers(1, timeout=4 * _SECONDS_TO_CONNECT)
        except TimeoutError as error:
            raise OSError(f"{address} has no worker. Start one: dask worker {address}") from error
        window = 4 * sum(client.nthreads().values())
        running: deque[Any] = deque()
        while True:
            for item in islice(items, window - len(running)):
                # A closure keeps Dask from searching the item for its own keys and tasks.
                running.append(client.submit(lambda item=item: function(item), pure=False))
            if not running:
                return
            ready = running[0] if ordered else next(as_completed(running, loop=client.loop))
            running.remove(ready)
            yield ready.result()
