"""Running independent tasks in this process, in local workers, or on a Dask cluster."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent import futures
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import psutil
from joblib import cpu_count
from joblib.externals import loky
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_TO_CONNECT = 15
_SECONDS_WORTH_SHARING = 3  # a worker takes about half of this to start
_BYTES_A_WORKER = 2**30
_MOST_WAITING = 256  # results held back by a slow one before them
_started_early = threading.Event()


def run_tasks(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = 1,
    scheduler: str | None = None,
    progress: str | None = None,
    total: int | None = None,
    ordered: bool = True,
) -> Iterator[Result]:
    """Yield ``function(item)`` for each item, with only a few tasks in flight.

    Tasks run on the workers of the Dask ``scheduler`` if there is one, else in ``jobs`` processes;
    -1 is one for each core. With None they start in this process, and the other cores join in if
    the ``total`` promises to take long. BLAS has one thread, so the results are the same each way.
    ``progress`` names a `progress_bar`. Unless ``ordered``, results come as they are ready.
    """
    if jobs == 0:
        raise ValueError("`jobs=` must be 1 or more, or -1 for one worker on each core.")
    total = len(items) if isinstance(items, Sized) else total
    task = partial(_on_one_thread, function)
    if scheduler is not None:
        results = _on_cluster(task, iter(items), scheduler, ordered)
    elif jobs is None:
        results = _on_demand(task, iter(items), total or 0, ordered)
    elif (workers := jobs if jobs > 0 else usable_cores() + 1 + jobs) > 1:
        results = _on_workers(task, iter(items), workers, ordered, helping=False)
    else:
        results = map(task, items)
    yield from progress_bar(results, progress, total)


@contextmanager
def helpers_importing(module: str) -> Iterator[None]:
    """For a command that will run long: its helpers import ``module`` while it does so itself.

    Inside the block, ``jobs=None`` shares tasks from the first. The helpers end with the block.
    """
    if count := usable_cores() - 1:
        pool = _pool(count, max(1, cpu_count() // (count + 1)), os.getcwd())
        for _ in range(count):
            pool.submit(_load, module)
        _started_early.set()
    try:
        yield
    finally:
        if count:
            _started_early.clear()
            pool.shutdown(kill_workers=True)
            _pool.cache_clear()


def progress_bar(
    items: Iterable[Any] | None = None, name: str | None = None, total: int | None = None
) -> tqdm:
    """A bar over ``items``, if it has a name, someone is watching and the work takes a second."""
    forced = bool(os.environ.get("MAMMOCAD_PROGRESS"))
    # JupyterLab lets a cell ask for input. nbval and papermill run unattended, and do not.
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    request = shell.kernel.get_parent() if hasattr(shell, "kernel") else {}  # type: ignore[union-attr]
    watched = forced or sys.stderr.isatty() or request.get("content", {}).get("allow_stdin")
    return tqdm(items, name, total, disable=not (name and watched), delay=0 if forced else 1)


def usable_cores() -> int:
    """The cores of this machine or container, as far as its free memory gives each a gigabyte."""
    free = psutil.virtual_memory().available
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):  # cgroups, versions 2 and 1
        with suppress(OSError, ValueError):
            free = min(free, int(Path("/sys/fs/cgroup", limit).read_text()))
    return max(1, min(cpu_count(), free // _BYTES_A_WORKER))


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    with _libraries(len(sys.modules)).limit(limits=1, user_api="blas"):
        return function(item)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding the BLAS libraries is slow, and only an import can add one."""
    return ThreadpoolController()


def _on_demand(
    task: Callable[[Item], Result], items: Iterator[Item], total: int, ordered: bool
) -> Iterator[Result]:
    # A Dask worker runs tasks on its threads; our own workers count only their share of the cores.
    helpers = usable_cores() - 1 if threading.current_thread() is threading.main_thread() else 0
    if helpers and _started_early.is_set():
        yield from _on_workers(task, items, helpers, ordered, helping=True)
    spent = 0.0
    for done, item in enumerate(items):
        start = time.perf_counter()
        result = task(item)
        spent += (time.perf_counter() - start) * (done > 0)  # the first also loads the code
        yield result
        if helpers and done and spent / done * (total - done - 2) > _SECONDS_WORTH_SHARING:
            yield from _on_workers(task, items, helpers, ordered, helping=True)


def _on_workers(
    task: Callable[[Item], Result], items: Iterator[Item], count: int, ordered: bool, helping: bool
) -> Iterator[Result]:
    """If ``helping``, this process takes tasks too, so no time is lost while the workers start."""
    pool = _pool(count, max(1, cpu_count() // (count + helping)), os.getcwd())
    waiting: deque[Any] = deque()
    most = _MOST_WAITING if helping else 4 * count
    try:
        for item in items:
            if helping and sum(not future.done() for future in waiting) >= 2 * count:
                waiting.append(futures.Future())
                waiting[-1].set_result(task(item))
            else:
                waiting.append(pool.submit(task, item))
            yield from _take(waiting, most, ordered, futures.as_completed)
        yield from _take(waiting, 0, ordered, futures.as_completed)
    except BaseException as error:
        if waiting or not isinstance(error, GeneratorExit):
            pool.shutdown(kill_workers=True)
            _pool.cache_clear()
        if isinstance(error, loky.process_executor.TerminatedWorkerError):
            raise OSError(
                "A worker was killed, perhaps for lack of memory. Try `jobs=1`."
            ) from None
        raise


@lru_cache(maxsize=1)
def _pool(workers: int, cores_each: int, folder: str) -> loky.ProcessPoolExecutor:
    """Workers stay a little while for the next call, unless that is made from another folder."""
    names = ("LOKY_MAX_CPU_COUNT", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
    env = dict.fromkeys(names, str(cores_each))
    watch = partial(_end_with, os.getpid())
    return loky.ProcessPoolExecutor(workers, timeout=20, env=env, initializer=watch)


def _load(module: str) -> None:
    import_module(module)


def _end_with(parent: int) -> None:
    """End this worker when its parent ends, even by ``kill -9``."""

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(
    task: Callable[[Item], Result], items: Iterator[Item], address: str, ordered: bool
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
        waiting: deque[Any] = deque()
        wait = partial(as_completed, loop=client.loop)
        for item in items:
            # A closure keeps Dask from searching the item for its own keys and tasks.
            waiting.append(client.submit(lambda item=item: task(item), pure=False))
            yield from _take(waiting, window, ordered, wait)
        yield from _take(waiting, 0, ordered, wait)


def _take(waiting: deque[Any], most: int, ordered: bool, wait: Callable[..., Any]) -> Iterator[Any]:
    """Yield the results that are ready, and wait for more until at most ``most`` are left."""
    while waiting:
        ready = next((f for f in islice(waiting, 1 if ordered else None) if f.done()), None)
        if ready is not None:
            waiting.remove(ready)
            yield ready.result()
        elif len(waiting) > most:
            next(wait(list(islice(waiting, 1 if ordered else None))))
        else:
            return
