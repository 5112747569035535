"""Gathering the runs that go on into smaller batches, and an accelerator's other shortcuts, change no result."""

import random
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo.core import arrays, xla
from jaxevo.core.genome import varied
from jaxevo.evaluation import compaction
from jaxevo.genomes.tree import program as trees
from tests import reference
from tests.programs import RANDOM


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(compaction, "FEWEST", 8)
    monkeypatch.setattr(compaction, "_FEW", 3)


def collatz(factor, _, run):
    number, steps = run
    return arrays.choose(number > 1, (jnp.where(number % 2, factor * number + 1, number // 2), steps + 1), run)


def steps_to_one(factor, number):
    return 0 if number == 1 else 1 + steps_to_one(factor, factor * number + 1 if number % 2 else number // 2)


@pytest.mark.parametrize("searches", [1, 3])
def test_each_run_ends_as_it_would_alone(searches):
    numbers = np.random.default_rng(0).integers(1, 500, (searches, 10, 17), np.int32)
    factors = np.int32([1, 3] * 5)

    @compaction.as_one_batch
    def steps(factors, numbers):
        return compaction.run_to_end(collatz, lambda run: run[0] > 1, factors, None, (numbers, 0 * numbers))[1]

    found = jax.jit(jax.vmap(partial(steps, factors)))(numbers)
    np.testing.assert_array_equal(found, np.vectorize(steps_to_one)(factors[:, None], numbers))


@pytest.mark.parametrize("vectorised", [False, True])
def test_only_flagged_items_get_a_result(vectorised):
    flags = np.random.default_rng(0).random((4, 11)) < np.array([[0], [0.2], [0.7], [1]])
    with xla.vectorised(vectorised):
        squares = partial(compaction.where_flagged, lambda item, offset: item * item + offset)
        found = jax.jit(jax.vmap(squares, (0, None, None)))(flags, jnp.arange(11), 5)
    np.testing.assert_array_equal(found, flags * (np.arange(11) ** 2 + 5))


def test_laps_are_counted_to_the_step():
    rules, rng, task = reference.TASKS["switch"], random.Random(1), jaxevo.load_task("switch", max_steps=101)
    texts = [RANDOM["fsa"](rng, rules) for _ in range(40)]
    texts += ["fsa\nstate 1\n always -> 2 write1\nstate 2\n always -> 3 write2\nstate 3\n always -> 1 write3\n"]
    words = [rules.word(rng, length) for length in (2, 9, 30)]
    programs, cases = jaxevo.parse(texts, task), task.cases_from(words)
    with xla.vectorised(True):
        found = jaxevo.evaluate(task, programs, cases)
    runs = [[rules.play(machine, word, 101) for word in words] for machine in map(reference.parse, texts)]
    np.testing.assert_array_equal(found, [[[run[key] for run in row] for row in runs] for key in ("errors", "steps")])
    assert (found.steps == 101).sum() > 6


def test_trees_have_the_same_spans_depths_and_exits_in_both_shapes():
    task = jaxevo.load_task("switch")
    genome = jaxevo.load_genome("tree", task, node_weights={"seq": 1, "if": 1, "while": 1, "repeat": 1})
    programs = jax.jit(partial(arrays.batch_map, genome.random))(jaxevo.random.split_array(jaxevo.random.key(0), 40))

    def facts(tree):
        return trees.tree_of(tree.nodes, tree.size()), trees.depths(tree), tree.exits(task.world)[0] * (tree.spans > 0)

    with xla.vectorised(True):
        by_pairs = jax.jit(jax.vmap(facts))(programs)
    assert arrays.same(by_pairs, jax.jit(partial(arrays.batch_map, facts))(programs))
    assert by_pairs[1].max() >= 3


def test_automata_mutate_alike_in_both_shapes():
    genome, keys = (
        jaxevo.load_genome("fsa", jaxevo.load_task("switch")),
        jaxevo.random.split_array(jaxevo.random.key(0), 60),
    )

    def children():
        return jax.jit(partial(arrays.batch_map, lambda key: varied(genome.mutate, key, genome.random(key), 30)))(keys)

    with xla.vectorised(True):
        in_step = children()
    assert arrays.same(in_step, children())
