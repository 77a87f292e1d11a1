import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from jupyter_client.manager import run_kernel

from mammocad import jobs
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


def test_other_cores_join_only_long_work_and_never_inside_a_worker(monkeypatch):
    def where(item):
        time.sleep(0.005)
        return item, os.getpid(), os.environ.get("LOKY_MAX_CPU_COUNT")

    monkeypatch.setattr(jobs, "cpu_count", lambda: 2)
    assert {pid for _, pid, _ in run_tasks(where, range(20), jobs=None)} == {os.getpid()}
    monkeypatch.setattr(jobs, "_SECONDS_WORTH_SHARING", 0.01)
    items, pids, cores = zip(*run_tasks(where, range(20), jobs=None), strict=True)
    assert items == tuple(range(20)) and len(set(pids)) == 2 and "1" in cores


def test_helpers_that_start_early_share_from_the_first_task_and_end_at_once(monkeypatch):
    def where(item):
        return os.getpid(), "colorsys" in sys.modules

    monkeypatch.setattr(jobs, "cpu_count", lambda: 2)
    with jobs.helpers_importing("colorsys"):
        (pid, imported), *_ = list(run_tasks(where, range(5), jobs=None))
    assert pid != os.getpid() and imported and not psutil.pid_exists(pid)


def test_cores_are_limited_by_memory(monkeypatch):
    monkeypatch.setattr(jobs, "cpu_count", lambda: 64)
    memory = psutil.virtual_memory()._replace(available=int(1.9 * 2**30))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    assert jobs.usable_cores() == 1


def test_a_killed_local_worker_is_an_error_that_does_not_last():
    with pytest.raises(OSError, match="was killed"):
        list(run_tasks(os._exit, [1], jobs=2))
    assert sorted(run_tasks(abs, range(-9, 0), jobs=2, ordered=False)) == list(range(1, 10))


def test_workers_end_with_a_killed_parent():
    script = """if True:
        import os, time
        from mammocad.jobs import run_tasks
        for pid in run_tasks(lambda n: time.sleep(n) or os.getpid(), [0, 90, 90], jobs=2):
            print(pid, flush=True)"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        parent.communicate(timeout=30)  # its output stays open for as long as any worker lives
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


def test_progress_shows_in_a_watched_kernel_only(monkeypatch):
    monkeypatch.delenv("MAMMOCAD_PROGRESS", raising=False)
    code = "import time; from mammocad.jobs import run_tasks\n"
    code += "_ = list(run_tasks(time.sleep, [1.1, 0], progress='Measuring'))"
    with run_kernel() as kernel:
        for as_jupyterlab in (True, False):
            messages = []
            reply = kernel.execute_interactive(
                code, allow_stdin=as_jupyterlab, output_hook=messages.append, timeout=60
            )
            text = "".join(message["content"].get("text", "") for message in messages)
            assert reply["content"]["status"] == "ok"
            assert "Measuring: 100%" in text if as_jupyterlab else text == ""
