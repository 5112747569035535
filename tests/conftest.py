"""One JAX set-up for the whole session and its subprocesses: two CPU devices and a compilation cache of its own."""

import gc
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

# Most tests run so little that optimising it takes longer. These hold the interpreters' optimised code to the plain
# references, or run whole searches.
OPTIMISED = {"classify", "conformance", "evaluate", "interpreters", "native_loops", "robots", "sda", "sda_searches"}
OPTIMISED |= {"searches", "tartarus", "trees", "weighted"}


def pytest_configure(config):
    gc.set_threshold(100_000)  # As the commands do.
    if hasattr(config, "workerinput"):  # A worker inherits the controller's environment.
        return
    home = Path(tempfile.mkdtemp(prefix="jaxevo-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    os.environ.setdefault("JAX_PLATFORMS", "cpu")
    os.environ.update(
        JAX_NUM_CPU_DEVICES="2",
        JAX_COMPILATION_CACHE_DIR=str(home / "jax"),
        JAX_DISABLE_MOST_OPTIMIZATIONS="1",
        JAX_TRACEBACK_IN_LOCATIONS_LIMIT="0",
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.1",
        XDG_CACHE_HOME=str(home),
        XLA_PYTHON_CLIENT_PREALLOCATE="false",  # With JAX_PLATFORMS=cuda,cpu, workers and commands share a GPU.
    )


def pytest_collection_modifyitems(items):
    lines = (Path(__file__).parent / "slow.txt").read_text().splitlines()
    slow = re.compile("|".join(re.escape(line).replace(r"\*", ".*") for line in lines if not line.startswith("#")))
    for item in items:
        if not os.environ.get("TESTS_IN_FULL") and slow.search(item.nodeid):
            item.add_marker(pytest.mark.skip(reason="slow; TESTS_IN_FULL=1 runs it"))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Keep each file on one worker, so that its fixtures compile once."""
    from xdist.scheduler import LoadFileScheduling

    return LoadFileScheduling(config, log) if config.getvalue("dist") == "load" else None


@pytest.fixture(scope="module", autouse=True)
def optimisation(request):
    import jax

    jax.config.update("jax_disable_most_optimizations", request.path.stem.removeprefix("test_") not in OPTIMISED)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
