"""Simplifying programs, and counting how often their parts fire, against the plain-Python reference."""

import dataclasses
import random
import re
from collections import Counter
from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo.core.genome import members
from jaxevo.core.kind import kind_of
from jaxevo.evaluation.firing import mean_counts, most_parts
from jaxevo.genomes.constants import significant_digits
from jaxevo.search import shrinking
from tests import programs, reference
from tests.corridor import Corridor, PlainCorridor, corridor, distance
from tests.support import ROOT, assert_refused, command, replay

TASK, LENGTHS = dataclasses.replace(corridor(), budget=lambda length: 2 * abs(length) + 9), range(-20, 21)
WORDS = SimpleNamespace(registers=Corridor.registers, actions=["nop", "done", *Corridor.actions])
RANDOM = {
    "fsa": partial(programs.random_fsa, task=WORDS),
    "tree": partial(programs.random_tree, task=WORDS),
    "hybrid": partial(programs.random_hybrid, task=WORDS),
    "mealy": partial(
        programs.random_mealy, readings=[f"{a} {b}" for a in (3, 4) for b in (-1, 0, 1)], actions=WORDS.actions
    ),
}
WORDY = """fsa
state 1
  R1 == 3 -> 2 nop
  R2 == 1 -> 1 forward
  R2 == -1 -> 1 back
  R2 == 0 -> 3 nop
state 2
  R2 == 1 -> 1 forward
  R2 == -1 -> 2 back
  always -> 3 nop
state 3
  R1 == 4 -> 1 forward
  always -> 3 knock
"""


def random_programs(kind):
    population = jaxevo.parse([RANDOM[kind](random.Random(seed)) for seed in range(40)], TASK)
    return population, jaxevo.texts(population, TASK)


def runs(text):
    """The errors and the steps on each of the corridor's validation cases."""
    machine, worlds = reference.parse(text), [*map(PlainCorridor, LENGTHS)]
    steps = [reference.run(machine, world, (2 * abs(world.to_go) + 9) * machine.step_factor) for world in worlds]
    return np.array([world.errors() for world in worlds]), np.array(steps)


def deletions(text):
    """The text without each of its transitions or rows."""
    lines = text.splitlines(keepends=True)
    return ["".join(lines[:place] + lines[place + 1 :]) for place, line in enumerate(lines) if "->" in line]


def without_each(population, most):
    def one(program, number):
        return kind_of(program).remove(program, jnp.arange(most_parts(program)) == number)

    made = jax.jit(jax.vmap(lambda program: jax.vmap(partial(one, program))(jnp.arange(most))))(population)
    return [jaxevo.texts(variants, TASK) for variants in members(made)]


@pytest.mark.parametrize("kind", ["fsa", "mealy"])
def test_removing_a_transition_deletes_its_line(kind):
    population, texts = random_programs(kind)
    for text, variants in zip(texts, without_each(population, 12), strict=True):
        assert variants[: len(deletions(text))] == deletions(text)[:12]


def test_removing_a_node_puts_its_sibling_in_the_place_of_its_parent():
    def pruned(node):
        """For each node below this one, in prefix order."""
        for side, child in enumerate(node.subtrees):
            yield node.subtrees[1 - side]
            for new in pruned(child):
                yield node._replace(subtrees=(new, node.subtrees[1]) if side == 0 else (node.subtrees[0], new))

    population, texts = random_programs("tree")
    for text, variants in zip(texts, without_each(population, 12), strict=True):
        wanted = [root := reference.parse(text).root, *pruned(root)][:12]
        assert [reference.parse(variant).root for variant in variants[: len(wanted)]] == wanted


@pytest.mark.parametrize("kind", RANDOM)
def test_counts_add_up_to_the_steps_and_each_transition_has_its_own(kind):
    (population, texts), key = random_programs(kind), jax.random.key(0)
    count = jax.jit(lambda program: mean_counts(TASK, key, program, jnp.array(LENGTHS)))
    for program, text in zip(members(population), texts, strict=True):
        counts = np.rint(np.asarray(count(program))[: program.size()] * len(LENGTHS))
        assert counts.sum() == runs(text)[1].sum()
        if kind in ("fsa", "mealy"):
            actions, taken = re.findall(r"-> \d+ (\w+)", text), Counter()
            for world in map(PlainCorridor, LENGTHS):
                world.do = lambda action, do=world.do, taken=taken: (taken.update([action]), do(action))
                reference.run(reference.parse(text), world, 2 * abs(world.to_go) + 9)
            assert all(counts[np.array(actions, str) == name].sum() == taken[name] for name in Corridor.actions)


def test_the_worth_of_a_row_is_what_deleting_it_costs():
    population, texts = random_programs("mealy")
    worths = jax.jit(lambda program: shrinking.worths(TASK, jax.random.key(0), program, jnp.int32(0)))
    for program, text in zip(members(population)[:12], texts, strict=False):
        wanted = [(runs(other)[0] - runs(text)[0]).mean() for other in deletions(text)]
        assert np.nan_to_num(worths(program)[: len(wanted)], neginf=0) == pytest.approx(wanted, abs=1e-4)


def test_digits_are_those_that_a_number_is_written_with():
    numbers = {0: 0, 1: 1, -0.3: 1, 0.001: 1, 1000: 1, 0.25: 2, 990: 2, -0.0312: 3, 4.0625: 5, 0.1234567: 6}
    assert jax.vmap(significant_digits)(jnp.array([*numbers], jnp.float32)).tolist() == [*numbers.values()]


def test_a_solution_loses_its_detours_and_stays_one():
    result = jaxevo.simplified(WORDY, TASK, shrink=1)
    errors, steps = runs(result.program)
    assert (result.size_before, result.size, result.solved) == (9, 3, True) and result.score_before == 0
    assert not errors.any() and steps.tolist() == [abs(length) + 1 for length in LENGTHS]


def test_no_transition_of_a_scored_program_can_go_without_lowering_its_score():
    task = dataclasses.replace(TASK, solvable=False, training=TASK.validation)
    result = jaxevo.simplified(WORDY, task)
    assert result.score == result.score_before == 0 and not result.solved and result.size < 6
    assert all(runs(text)[0].mean() > 0 for text in deletions(result.program))


def test_a_tolerance_is_spent_on_what_costs_least_and_the_reported_cases_play_no_part():
    """A knock saves an error of 0.5. Training never has the door behind, and validation mostly has."""
    task = dataclasses.replace(TASK, solvable=False, training=jaxevo.listed(range(1, 9)))
    result = jaxevo.simplified(WORDY, task, tolerance=0.6)
    assert re.findall(r"-> \d+ (\w+)", result.program) == ["forward"]
    assert result.score == pytest.approx(-runs(result.program)[0].mean()) and result.score < -5


def test_constants_are_rounded():
    class Gauge(Corridor):
        registers = {"gap": (-30.0, 30.0)}

        def sense(self, state):
            return jnp.float32(state.to_go)[None] * 3

    text = "fsa\nstate 1\n gap > 1.2345 -> 1 forward\n gap < -2.71828 -> 1 back\n always -> 1 knock"
    task = jaxevo.Task(Gauge(), TASK.validation, TASK.validation, distance, TASK.budget, solvable=False)
    result = jaxevo.simplified(text, task)
    assert result.score == 0 and all(
        re.fullmatch(r"-?\d\.0", one) for one in re.findall(r"(\S+) ->", result.program)[:2]
    )


def test_the_command_makes_room_for_a_large_program_and_prefers_one_that_halts(here):
    chain = "".join(
        f"state {n}\n cell == 0 -> {n % 12 + 1} write1\n cell == 1 -> {n % 12 + 1} right\n" for n in range(1, 13)
    )
    (here / "long.txt").write_text("fsa\n" + chain + " always -> 12 nop\n")
    done = command("simplify", "task=fill", "program=long.txt", "to=short.txt")
    assert "Size 2, where it was 25" in done.stdout and "It is a solution" in done.stdout
    (record,) = replay("task=fill", "program=short.txt", "input=0100")
    assert record["output"] == "1111" and record["steps"] == 7


def test_a_kind_of_the_users_is_simplified_with_its_mutation():
    text = "rules\n cell == 0 -> write1\n cell > 3 -> left\n cell == 1 -> right\n cell == -1 -> done"
    assert jaxevo.simplified(text, "fill", genome=ROOT / "examples/new_kind.py").size == 2


def test_a_default_solution_of_switch_has_at_most_eleven_transitions():
    assert [run.solved and run.size <= 11 for run in jaxevo.evolve("switch", runs=2).runs] == [True, True]


def test_show_marks_how_often_each_transition_fires(here):
    (here / "count.txt").write_text(
        "fsa\nstate 1\n cell == 7 -> 1 left\n always -> 2 nop\nstate 2\n always -> 1 done\n"
    )
    picture = command("show", "program=count.txt", "task=fill", "counts=true").stdout
    assert all(label in picture for label in ("left [0]", "nop [1]", "done [1]", "the mean of 2,044"))


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        (["simplify"], "task=NAME"),
        (["simplify", "task=fill", "tolerance=-1"], "tolerance"),
        (["simplify", "task=fill", "to=a.txt"], "overwrite an input"),
        (["simplify", "task=ant"], "a.txt, line 3"),
        (["show", "counts=true"], "task=NAME"),
        (["show", "task=fill", "counts=maybe"], "counts"),
    ],
)
def test_mistakes_are_named(here, words, mention):
    (here / "a.txt").write_text("fsa\nstate 1\n cell == 0 -> 1 write1\n")
    assert_refused(command(*words, "program=a.txt"), mention)
