"""The CPU's loops are each compiled to one native function. That rests on a mark which XLA does not document."""

import random
import re
import runpy
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import xla
from tests.programs import random_fsa
from tests.support import ROOT

pytestmark = pytest.mark.skipif(xla.platform() != "cpu", reason="only a CPU has native loops")


def compiled(task, programs, folder):
    """The outcome, and how many kernels XLA generated for it. Each is a piece of work that its runtime dispatches."""

    def never_cached(programs, cases):
        return jaxevo.evaluate(task, programs, cases)

    cases = task.training.sample(jax.random.key(0))
    executable = jax.jit(never_cached).lower(programs, cases).compile({"xla_dump_to": str(folder)})
    code = "".join(path.read_text() for path in folder.glob("*.ir-no-opt.ll"))
    return jax.device_get(executable(programs, cases)), len(re.findall(r"^define (?!internal|private)", code, re.M))


@pytest.mark.parametrize("name", ["fill", "docs/lamps.py"])
def test_evaluation_is_a_few_kernels_and_the_same_without_the_mark(name, tmp_path):
    task, rng = jaxevo.load_task(ROOT / name if "." in name else name), random.Random(0)
    rules = SimpleNamespace(registers=task.world.registers, actions=jaxevo.action_names(task.world))
    programs = jaxevo.parse([random_fsa(rng, rules) for _ in range(30)], task)
    with xla.native_loops(True):
        marked, few = compiled(task, programs, tmp_path / "marked")
    with xla.native_loops(False):
        plain, many = compiled(task, programs, tmp_path / "plain")
    assert 0 < few <= 4, "XLA no longer compiles a call marked xla_cpu_small_call to one function"
    assert many > 3 * few
    assert marked.steps.any()
    np.testing.assert_array_equal(marked, plain)


def test_the_environment_turns_the_mark_off(monkeypatch):
    monkeypatch.setenv("JAXEVO_NATIVE_LOOPS", "0")
    module = runpy.run_path(xla.__file__)
    doubled = jax.jit(module["native"](lambda value: 2 * value))
    assert "xla_cpu_small_call" not in doubled.lower(1).as_text()
    with module["native_loops"](True):
        assert "xla_cpu_small_call" in doubled.lower(1).as_text()
