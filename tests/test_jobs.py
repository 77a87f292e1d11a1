import os
import signal

import pytest

from mammocad.jobs import run_tasks


def test_order_survives_a_killed_worker(dask_cluster, tmp_path):
    def square(item):
        if item["n"] == 11 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return item["n"] ** 2

    items = ({"n": n} for n in range(40))
    results = run_tasks(square, items, scheduler=dask_cluster.scheduler_address)
    assert list(results) == [n**2 for n in range(40)]
    assert (tmp_path / "killed").exists()


def test_items_are_taken_only_as_they_are_needed():
    items = iter(range(-1, -10_000, -1))
    results = run_tasks(abs, items)
    assert next(results) == 1
    assert next(items) > -10


def test_no_workers_is_an_error():
    with pytest.raises(ValueError, match="must be 1 or more"):
        list(run_tasks(abs, [1], jobs=0))
