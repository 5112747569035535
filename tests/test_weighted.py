"""Weighted automata: their draws, the change of a weight, validation, and the policy gradient."""

import random
from collections import Counter
from functools import partial

import chex
import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.search import refinement
from jaxevo.search.scoring import Scorer
from jaxevo.search.validation import validate
from tests import reference
from tests.programs import random_weighted
from tests.support import batched, copies, item, limited, machines, python
from tests.test_fsa_operators import FAMILIES
from tests.test_interpreters import accelerator, generic
from tests.test_text_form import RULES, reprinted

PROGRAMS, CASES, LENGTH = 256, 16, 12
DEVIATIONS = 4.5  # Of a sum of independent draws; a right program exceeds this once in 150,000 times.

# Writes a random symbol in every cell. The heaviest transition never holds, and those around it have no weight.
SCRIBBLE = """weighted
state 1
  cell >= 0 -> 2 write0 @ 0
  cell >= 0 -> 2 write1 @ {}
  cell == 4 -> 2 write4 @ 1e30
  cell > -1 -> 2 write2 @ {}
  cell != -1 -> 2 write3 @ {}
  always -> 2 write4 @ 0
state 2
  always -> 1 right @ 0.3
"""
CHANCES = {1: 0.1, 2: 0.3, 3: 0.6}


@pytest.fixture(scope="module")
def task():
    return jaxevo.load_task("switch")


def scribbled(task, seed=0, scale=1):
    """The outputs, int[programs, cases, cells], and the steps."""
    programs = jaxevo.parse([SCRIBBLE.format(*(scale * chance for chance in CHANCES.values()))] * PROGRAMS, task)
    cases = task.cases_from(["1" * LENGTH] * CASES)
    outcome, tapes = jax.device_get(jaxevo.finish(task, programs, cases, jax.random.key(seed)))
    return tapes.cells[..., int(cases.start[0]) :][..., :LENGTH], outcome.steps


def assert_share(hits, chance):
    assert abs(hits.mean() - chance) < DEVIATIONS * np.sqrt(chance * (1 - chance) / hits.size)


@pytest.mark.parametrize("scale", [1, 7, 1e-28, 1e29])
def test_transitions_that_hold_fire_in_proportion_to_their_weights(task, scale):
    outputs, _ = scribbled(task, scale=scale)
    assert set(np.unique(outputs)) == set(CHANCES)
    for symbol, chance in CHANCES.items():
        assert_share(outputs == symbol, chance)


@pytest.mark.parametrize("axis", range(4), ids=["keys", "programs", "cases", "steps"])
def test_draws_are_independent(task, axis):
    outputs = np.moveaxis(np.stack([scribbled(task, seed)[0] for seed in range(2)]), axis, 0)
    for one, first in CHANCES.items():
        for other, second in CHANCES.items():
            assert_share((outputs[::2] == one) & (outputs[1::2] == other), first * second)


def test_where_only_weightless_transitions_hold_the_run_ends_without_a_step(task):
    assert (scribbled(task)[1] == 2 * LENGTH).all()


@pytest.fixture(scope="module")
def crowd(task):
    rng = random.Random(3)
    texts, words = [random_weighted(rng, RULES) for _ in range(601)], [RULES.word(rng, n) for n in (1, 2, 5, 9, 16)]
    return texts, words, jaxevo.parse(texts, task), task.cases_from(words)


def test_the_same_key_gives_the_same_runs_in_threads_and_under_jit(task, crowd):
    evaluate, given = partial(jaxevo.evaluate, task), (*crowd[2:], jax.random.key(5))
    chex.assert_trees_all_equal(evaluate(*given), evaluate(*given), jax.jit(evaluate)(*given))
    assert (evaluate(*given).steps != evaluate(*crowd[2:], jax.random.key(6)).steps).any()


def test_a_users_jit_may_close_over_programs_and_cases():
    """In a process of its own, since a compiler that fails at this aborts."""
    script = f"""
import jax, jaxevo
task = jaxevo.load_task("fill")
programs, cases = jaxevo.parse([{gambler(1, 0, 0)!r}] * 601, task), task.cases_from(["0", "010"])
print(jax.jit(lambda key: jaxevo.evaluate(task, programs, cases, key))(jax.random.key(0)).steps[-1].tolist())
"""
    done = python("-c", script)
    assert done.stdout == "[2, 5]\n", done.stderr[:1000]


def test_every_interpreter_makes_the_same_draws(task, crowd):
    def compiled(interpreter):
        return jax.jit(lambda limit, *both: interpreter(limited(task, limit), *both))

    interpreters = list(map(compiled, (jaxevo.finish, generic, accelerator)))
    for limit in (*range(15), 23, 24, 25, 33, 1001):
        runs = [interpreter(limit, *crowd[2:]) for interpreter in interpreters]
        chex.assert_trees_all_equal(*((*outcome, tapes.cells) for outcome, tapes in runs))


def test_random_programs_agree_with_the_reference_in_distribution(task, crowd):
    texts, words, programs, cases = crowd

    def play(text, word, seed):
        machine = reference.parse(text)
        machine.seed = seed
        run = RULES.play(machine, word)
        return run["errors"], run["steps"]

    plain = np.array([[play(text, word, f"{text}{word}") for word in words] for text in texts])
    for ours, theirs in zip(jaxevo.evaluate(task, programs, cases), np.moveaxis(plain, -1, 0), strict=True):
        differences = np.asarray(ours, float) - theirs  # Each is as likely to have either sign.
        assert abs(differences.sum()) < DEVIATIONS * np.linalg.norm(differences)
        assert np.mean(differences == 0) > 0.6


def test_printing_keeps_every_bit_of_a_weight(task):
    weights = np.float32([1e-30, 1e30, 1 / 3, 0, *np.exp(np.random.default_rng(0).uniform(-60, 60, 100))])
    lines = [f"always -> 1 nop @ {float(weight)!r}" for weight in weights[2:]]
    text = "\n".join(["weighted", "state 1", "always -> 1 nop @ 1e-30", "always -> 1 nop @ 1e30", *lines])
    printed = reprinted(reprinted(text, task), task)
    assert (np.float32(reference.parse(printed).weights[1]) == weights).all()


def test_a_change_alters_one_weight_as_often_as_it_is_told_to(task):
    text, count = "weighted\nstate 1\n" + "always -> 1 left @ 2\n" * 3, 2000
    only_change = {family: int(family == "change") for family in FAMILIES}
    genome = jaxevo.load_genome(
        "weighted", task, states=2, transitions=3, alter_weight=0.3, mutation_weights=only_change
    )
    children = machines(batched(genome.mutate, count)(0, copies(text, task, genome, count)), task)
    altered = [child for child in children if child.weights[1] != [2] * 3]
    assert_share(np.arange(count) < len(altered), 0.3)
    assert all(child.states == reference.parse(text).states for child in altered)
    assert Counter(child.weights[1].count(2) for child in altered).keys() == {2}
    assert {int(np.argmin(child.weights[1])) for child in altered} == {0, 1, 2}


def gambler(write, skip, stop):
    """For `fill`: at each zero it writes, skips it or stops."""
    choices = zip(("write1", "right", "done", "left"), (write, skip, stop, 0), strict=True)
    return (
        "weighted\nstate 1\n" + "".join(f"cell == 0 -> 1 {a} @ {w}\n" for a, w in choices) + "cell == 1 -> 1 right @ 1"
    )


def expected_errors(weights, zeros):
    write, skip, stop = weights / weights.sum()
    return zeros and (write + skip) * expected_errors(weights, zeros - 1) + skip + stop * zeros


def test_a_program_that_is_almost_always_right_is_no_solution():
    task = jaxevo.load_task("fill", validation_length=3)
    programs = jaxevo.parse([gambler(1, 0, 0), gambler(1, 0.002, 0)], task)
    verdict = jax.jit(lambda program: validate(task, jax.random.key(0), program, np.float32(np.inf), np.int32(0)))
    certain, lucky = (verdict(item(programs, number)) for number in range(2))
    assert certain.cases >= 2 * task.validation.size
    assert certain.failed == 0 < lucky.failed < 0.01 * lucky.cases


WEIGHTS = np.array([0.5, 0.8, 0.2])


def gambler_on_three_zeros(cases):
    task = jaxevo.load_task("fill")
    return item(jaxevo.parse([gambler(*WEIGHTS)], task), 0), Scorer(
        task, task.cases_from(["000"] * cases), jaxevo.random.from_bits(np.uint32(0))
    )


def test_the_policy_gradient_is_that_of_finite_differences():
    gradient = np.array(
        jax.jit(refinement.loss_gradient)(jaxevo.random.from_bits(np.uint32(1)), *gambler_on_three_zeros(8000))
    )
    nudges = np.exp(1e-5 * np.eye(3))
    wanted = [(expected_errors(WEIGHTS * nudge, 3) - expected_errors(WEIGHTS / nudge, 3)) / 2e-5 for nudge in nudges]
    assert gradient[0, :3] == pytest.approx(wanted, abs=0.02)
    assert min(map(abs, wanted)) > 0.1
    assert not gradient[0, 3:].any()
    assert not gradient[1:].any()


def test_refinement_lowers_the_loss_but_leaves_zeros_and_frozen_weights():
    program, score = gambler_on_three_zeros(16)
    refine = jax.jit(partial(refinement.refine, steps=40, rate=0.2))
    weights = np.array(refine(jaxevo.random.from_bits(np.uint32(1)), program, score).weights())[0]
    assert expected_errors(weights[:3], 3) < 0.1 * expected_errors(WEIGHTS, 3)
    assert weights[3] == 0
    weights = np.array(
        refine(jaxevo.random.from_bits(np.uint32(1)), program._replace(frozen=np.int32([2, 0, 0, 0])), score).weights()
    )[0]
    assert (weights[:2] == np.float32(WEIGHTS[:2])).all()
    assert weights[2] < WEIGHTS[2] / 2
