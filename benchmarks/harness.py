"""What every benchmark shares. Each ``bench_*.py`` has a ``rows()`` that yields ``Row``s."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Row:
    """One piece of work beside its peer. ``run.py`` times both and measures our memory."""

    work: str
    ours: Callable[[], object]
    peer_name: str = ""
    peer: Callable[[], object] | None = None
    agree: Callable[[object, object], bool] | None = None  # given our answer and the peer's
    own_clock: bool = False  # ``ours`` returns the seconds that count
    once: bool = False  # long work: each side runs one time, and memory is not measured
    warm_up: Callable[[], object] | None = None  # with ``once``: compiles both sides, untimed


BEFORE = os.environ.get("MAMMOCAD_BEFORE")  # a checkout of version 0.1.0, to time commands beside


def command(*arguments: object, before: bool = False) -> Callable[[], str]:
    """A call that runs ``mammocad`` with an empty cache, in a new folder, and gives its output."""

    def run() -> str:
        with tempfile.TemporaryDirectory() as folder:
            env = os.environ | {"MAMMOCAD_CACHE": f"{folder}/cache"}
            env |= {"PYTHONPATH": f"{BEFORE}/src"} if before else {}
            words = [sys.executable, "-m", "mammocad", *map(str, arguments)]
            return subprocess.check_output(words, cwd=folder, env=env, text=True)

    return run


def best_time(work: Callable[[], object], budget: float = 1.0) -> tuple[float, object]:
    """The least time over as many runs as fit in ``budget`` seconds, and the answer."""
    times = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer
