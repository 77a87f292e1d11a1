"""Compiling hot loops, and running them on threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

import joblib
import numba

Item = TypeVar("Item")
Result = TypeVar("Result")


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile with numba, free of the GIL, and cached wherever a folder can be written.

    numba's cache misses edits to a callee in another file: keep a kernel's callees in its file.
    """
    if function is None:
        return partial(kernel, **options)
    compile_with = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return compile_with(cache=True)(function)
    except RuntimeError:  # no cache folder is writable
        return compile_with(cache=False)(function)


@cache
def _cores() -> int:
    # numba's count follows NUMBA_NUM_THREADS, which joblib lowers in its workers.
    return min(joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def thread_count(n_jobs: int | None = None) -> int:
    """The threads to use: ``n_jobs`` if it is positive, otherwise this process's cores."""
    return n_jobs if n_jobs is not None and n_jobs > 0 else _cores()


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """``[function(item) for item in items]``, on threads."""
    items = list(items)
    threads = min(thread_count(n_jobs), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
