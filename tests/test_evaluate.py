"""`jaxevo.evaluate` gives the same outcome however it is called."""

import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh

import jaxevo
from jaxevo.core import xla
from tests import reference
from tests.programs import FILL, RANDOM
from tests.support import compilations, item

RULES, RNG = reference.TASKS["fill"], random.Random(0)
TEXTS = [RANDOM["fsa"](RNG, RULES) for _ in range(331)]
WORDS = [RULES.word(RNG, length) for length in (1, 2, 3, 4, 7, 9, 11, 12, 13, 15, 16)]


def right_outcome(texts, words, max_steps=None):
    """Errors and steps, int[2, programs, cases]."""
    runs = [[RULES.play(machine, word, max_steps) for word in words] for machine in map(reference.parse, texts)]
    return np.array([[[run[field] for run in row] for row in runs] for field in ("errors", "steps")])


@pytest.fixture(scope="module")
def task():
    return jaxevo.load_task("fill")


@pytest.fixture(scope="module")
def batch(task):
    return *jax.device_get((jaxevo.parse(TEXTS, task), task.cases_from(WORDS))), right_outcome(TEXTS, WORDS)


@pytest.mark.parametrize("cores", [1, 3])
def test_on_any_number_of_cores(task, batch, cores, monkeypatch):
    programs, cases, right = batch
    monkeypatch.setattr(xla, "cores", lambda: cores)
    outcome = jaxevo.evaluate(task, programs, cases)
    np.testing.assert_array_equal([outcome.errors, outcome.steps], right)


def test_inside_jit_and_without_tracing_again(task, batch):
    programs, cases, right = batch
    run = jax.jit(lambda programs, cases: jaxevo.evaluate(task, programs, cases))
    np.testing.assert_array_equal(run(programs, cases), right)
    with compilations() as seen:
        run(item(programs, slice(None, None, -1)), cases)
    assert not seen


def test_inside_vmap(task, batch):
    programs, cases, right = batch
    picks = np.arange(15).reshape(3, 5)
    outcome = jax.jit(jax.vmap(lambda few: jaxevo.evaluate(task, few, cases)))(item(programs, picks))
    np.testing.assert_array_equal(outcome, right[:, picks])


@pytest.mark.parametrize("size", [1, 331])
def test_under_a_mesh_that_does_not_divide_the_population(task, batch, size):
    programs, cases, right = batch
    devices = jax.devices("cpu")
    assert len(devices) == 2
    with jax.default_device(devices[0]), jax.set_mesh(Mesh(np.array(devices), "devices")):
        outcome = jaxevo.evaluate(task, *jax.device_get((item(programs, slice(size)), cases)))
    np.testing.assert_array_equal(outcome, right[:, :size])


def test_runs_do_not_affect_their_neighbours(task, batch):
    programs, cases, right = batch
    rng = np.random.default_rng(0)
    jaxevo.evaluate(task, programs, cases)
    with compilations() as seen:
        for _ in range(10):
            rows, columns = rng.choice(len(TEXTS), len(TEXTS)), rng.choice(len(WORDS), len(WORDS))
            outcome = jaxevo.evaluate(task, item(programs, rows), item(cases, columns))
            np.testing.assert_array_equal(outcome, right[:, rows][:, :, columns])
    assert not seen


def test_tapes_too_long_for_one_block(task):
    texts, words = [FILL, *TEXTS[:6]], ["10" * 20_000, "0"]
    short = jaxevo.load_task("fill", max_steps=3001)
    outcome = jaxevo.evaluate(short, jaxevo.parse(texts, task), short.cases_from(words))
    np.testing.assert_array_equal(outcome, right_outcome(texts, words, 3001))


def test_a_program_far_larger_than_a_genome(task):
    shadowed = "".join(f"  R1 > {constant} -> 1 done\n" for constant in range(2, 22))
    states = (f"state {n}\n{shadowed}  always -> {n % 301 + 1} {('write1', 'right')[n % 2]}\n" for n in range(1, 302))
    texts, words = ["fsa\n" + "".join(states)], ["0" * 200]
    outcome = jaxevo.evaluate(task, jaxevo.parse(texts, task), task.cases_from(words))
    np.testing.assert_array_equal(outcome, right_outcome(texts, words))


def test_the_first_transition_that_holds_fires_in_lists_of_any_length(task):
    def state(number):
        rows = [f"R1 > {rng.randint(1, 9)} -> 1 done" for _ in range(rng.randint(0, 36))]
        for symbol in (0, 1, 0, 1):
            row = f"R1 == {symbol} -> {rng.randint(1, 3)} {rng.choice(('write0', 'write1', 'right', 'right'))}"
            rows.insert(rng.randint(0, len(rows)), row)
        return "\n".join([f"state {number}", *rows])

    rng, words = random.Random(0), ["0110100", "1001"]
    texts = ["\n".join(["fsa", *map(state, (1, 2, 3))]) for _ in range(100)]
    outcome = jaxevo.evaluate(task, jaxevo.parse(texts, task), task.cases_from(words))
    np.testing.assert_array_equal(outcome, right_outcome(texts, words))


def test_the_largest_step_limit_is_counted_exactly():
    task = jaxevo.load_task("fill", max_steps=2**31 - 1)
    programs = jaxevo.parse(["fsa\nstate 1\nalways -> 1 nop", FILL], task)
    outcome = jaxevo.evaluate(task, programs, task.cases_from(["00"]))
    assert outcome.steps.tolist() == [[2**31 - 1], [4]]
    assert jnp.array_equal(outcome.errors, jnp.array([[2], [0]]))
