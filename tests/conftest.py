"""One JAX set-up for the whole session and its subprocesses: two CPU devices and a compilation cache of its own."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # A worker inherits the controller's environment.
        return
    home = Path(tempfile.mkdtemp(prefix="jaxevo-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    os.environ.setdefault("JAX_PLATFORMS", "cpu")
    os.environ.update(
        JAX_NUM_CPU_DEVICES="2",
        JAX_COMPILATION_CACHE_DIR=str(home / "jax"),
        JAX_COMPILATION_CACHE_MAX_SIZE=str(1 << 30),  # With a limit, JAX locks the cache against other processes.
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.1",
        XDG_CACHE_HOME=str(home),
        XLA_PYTHON_CLIENT_PREALLOCATE="false",  # With JAX_PLATFORMS=cuda,cpu, workers and commands share a GPU.
    )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Keep each file on one worker, so that its fixtures compile once."""
    from xdist.scheduler import LoadFileScheduling

    return LoadFileScheduling(config, log) if config.getvalue("dist") == "load" else None


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
