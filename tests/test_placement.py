"""Which device does what, on a machine that only seems to have a GPU."""

from types import SimpleNamespace

import jax
import pytest

from jaxevo.core import xla
from jaxevo.runs.compile import placement

GPU = SimpleNamespace(platform="gpu")


@pytest.fixture
def cpu(monkeypatch):
    cpu = jax.devices("cpu")[0]
    monkeypatch.setattr(jax, "local_devices", lambda backend=None: [cpu if backend == "cpu" else GPU])
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    return cpu


def platforms(monkeypatch, names):
    monkeypatch.setattr(type(jax.config), "values", {"jax_platforms": names})


def test_only_large_generations_go_to_the_gpu(cpu, monkeypatch):
    platforms(monkeypatch, None)
    small, large = [(300 * 24, 1), (400, 2000)], [(65_536 * 32, 1), (65_536, 20)]
    assert [placement.device_for(*generation) for generation in small + large] == [cpu] * 2 + [GPU] * 2
    assert xla.is_vectorised() and xla.compiler_options()
    with placement.on_host():
        assert not xla.is_vectorised() and not xla.compiler_options()


def test_a_platform_that_the_user_names_does_everything(cpu, monkeypatch):
    platforms(monkeypatch, "cuda")
    assert placement.device_for(8, 1) is placement.host() is GPU


def test_xla_knows_the_options_for_a_gpu(cpu):
    options = xla.compiler_options()
    assert jax.jit(lambda number: number + 1, compiler_options=options)(1) == 2
