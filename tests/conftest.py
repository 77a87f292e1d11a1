import gc
import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

from mammocad import jobs

matplotlib.use("agg")
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache, and leave the user's key alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAMMOCAD_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MAMMOCAD_KEY", "a key for the tests alone")
        yield


def release_memory():
    """Idle workers stay for a while, and each holds all the libraries."""
    jobs._pool.cache_clear()
    gc.collect()


@pytest.fixture(scope="module", autouse=True)
def lean_start():
    release_memory()


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("MAMMOCAD_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MAMMOCAD_SHARED does not name the folder of real data and reference answers")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def mias_archive(shared):
    return shared / "data/mias/all-mias.tar.gz"


@pytest.fixture
def dask_cluster():
    """A real scheduler with two worker processes, on loopback. ``workers[0].pid`` can be killed."""
    from distributed import LocalCluster

    release_memory()
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster
