"""What every benchmark shares. Each ``bench_*.py`` has a ``rows()`` that yields ``Row``s."""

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
    speedup: float | None = None  # target for peer time / our time; 0.5 is "at most 2x its time"
    megabytes: float | None = None  # target for our peak memory
    seconds: float | None = None  # target for our time
    own_clock: bool = False  # ``ours`` returns the seconds that count


def best_time(work: Callable[[], object], budget: float = 1.0) -> tuple[float, object]:
    """The least time over as many runs as fit in ``budget`` seconds, and the answer."""
    times = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer
