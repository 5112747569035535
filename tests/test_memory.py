"""Large searches: what is refused, for which limit, and what must still compile."""

import resource
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import config
from jaxevo.config import loading
from jaxevo.core.genome import blank
from jaxevo.runs.compile import memory
from tests.support import assert_refused, command

GB = 10**9


def copies(**settings):
    composed = config.compose({"task": "dock"} | settings)
    task = loading.build_task(composed)
    return memory.check(composed, task, blank(loading.build_genome(composed, task)))


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Writes the files of a Linux system that has no others."""
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path / "cgroups")
    monkeypatch.setattr(memory, "_PROCESS", tmp_path / "process")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    "words", ["population=10000000", "population=1000 task.cases=100000 task.max_length=100000 task.padding=100000"]
)
def test_a_search_that_cannot_fit_is_refused_with_its_size(words, here, system):
    system({"process/cgroup": "0::/", "cgroups/memory.max": 2 * GB})
    assert_refused(command("train", "task=fill", *words.split()), "needs about", "GB", "2.0 GB")
    assert not list(here.glob("runs/*"))


@pytest.mark.parametrize(
    "files",
    [
        {"process/cgroup": "0::/job/step", "cgroups/job/memory.max": GB, "cgroups/job/step/memory.max": "max"},
        {"process/cgroup": "5:cpu:/\n4:memory:/docker/1", "cgroups/memory/memory.limit_in_bytes": GB},
    ],
    ids=["version 2, a parent's", "version 1, inside a container"],
)
def test_a_control_group_sets_the_limit(files, system):
    assert memory.available()[1] == "this machine has"
    system(files)
    assert memory.available() == (GB, "this container or job may use")


def test_addresses_that_are_taken_count_against_their_limit(system, monkeypatch):
    system({"process/statm": "3000 1000 0 0 0 0 0"})
    monkeypatch.setattr(resource, "getrlimit", lambda _: (GB, GB))
    assert memory.available()[0] == GB - 2000 * resource.getpagesize()


def test_an_accelerator_has_its_own_limit(monkeypatch):
    device = SimpleNamespace(device_kind="Card", memory_stats=lambda: {"bytes_limit": 6 * GB})
    monkeypatch.setattr(jax, "local_devices", lambda backend: [device])
    with pytest.raises(jaxevo.InputError, match=r"Card, 6\.0 GB"):
        copies(population=10**7)


def test_fewer_runs_go_at_once_where_memory_is_short_and_broods_count(system):
    system({"process/cgroup": "0::/", "cgroups/memory.max": 2 * GB})
    assert copies(population=20_000) > copies(population=100_000) > 0
    with pytest.raises(jaxevo.InputError, match="population=100000 needs"):
        copies(population=100_000, **{"algorithm.broods": 20})


def test_a_long_sum_of_floats_compiles():
    """XLA hands these to a library, which a native function cannot call. Every large population's mean loss is one."""
    task = jaxevo.generator_task(5000, lambda symbols: symbols.astype(jnp.float32).sum())
    ones = jaxevo.parse(["sda 01\nstart 1\nstate 1\n 1 -> 1 11"], task)
    np.testing.assert_array_equal(jaxevo.evaluate(task, ones, task.training.sample(jax.random.key(0))).errors, -5000)
