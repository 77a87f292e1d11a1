"""Long batches survive a kill and a lost worker."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from pandas.testing import assert_frame_equal
from PIL import Image

import mammocad
from mammocad.datasets import batch
from mammocad.imaging.phantoms import breast_phantom

FILMS = 16
WORK = {
    "features": lambda folder, **how: mammocad.extract_features(folder, "film", **how),
    "detect": lambda folder, **how: mammocad.detect(folder, spacing=0.8, **how),
}


@pytest.fixture
def films(tmp_path, monkeypatch):
    monkeypatch.setenv("MAMMOCAD_CACHE", str(tmp_path / "cache"))
    (tmp_path / "in").mkdir()
    film = breast_phantom(size=256).image
    for number in range(FILMS):
        film[0, 0] = number
        Image.fromarray(film).save(tmp_path / f"in/{number}.png")
    return tmp_path / "in"


def finished(films):
    return len(list(films.parent.glob("cache/films/[!.]*.json")))


def kill_once_begun(pid, films):
    deadline = time.monotonic() + 120
    while finished(films) < 3 and time.monotonic() < deadline:
        time.sleep(0.005)
    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    "command", [["features", "--set", "film"], ["detect", "--spacing", "0.8"]], ids=list(WORK)
)
def test_a_killed_command_resumes(films, command, monkeypatch):
    output = films.with_name("out.csv")
    with subprocess.Popen([sys.executable, "-m", "mammocad", *command, films, "-o", output]) as run:
        kill_once_begun(run.pid, films)
    done, opened, load = finished(films), [], batch.load_image
    assert 3 <= done < FILMS and not output.exists()
    monkeypatch.setattr(batch, "load_image", lambda p, **how: opened.append(p) or load(p, **how))
    assert WORK[command[0]](films, jobs=1)["image"].nunique() == FILMS
    assert len(opened) == FILMS - done


def test_a_lost_dask_worker_costs_nothing(films, dask_cluster):
    for name, work in WORK.items():
        worker = dask_cluster.workers[name == "detect"].pid
        killer = threading.Thread(target=kill_once_begun, args=(worker, films))
        killer.start()
        remote = work(films, scheduler=dask_cluster.scheduler_address)
        assert not killer.is_alive()
        for entry in films.parent.glob("cache/films/*"):
            entry.unlink()
        assert_frame_equal(remote, work(films, jobs=1), check_exact=True)
        for entry in films.parent.glob("cache/films/*"):
            entry.unlink()
