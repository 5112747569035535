"""Every two of kind, algorithm and tape task meet in a tiny search, whose best program the reference then scores."""

from itertools import combinations

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import config
from jaxevo.search import loop
from tests import reference
from tests.support import item, machines

# Two kinds of mutation compile sooner than all five.
MUTATIONS = {"change": 0, "exchange": 0, "insert": 1, "remove": 1, "replace": 0}
KINDS = {"fsa": {"states": 3, "transitions": 3}, "weighted": {"states": 3, "transitions": 3}, "tree": {"nodes": 15}}
# Islands and the archives share their parts, so between them they meet each kind; test_archives.py has the automata.
LATER = [("tree", "islands", "abcd"), ("weighted", "novelty", "switch"), ("tree", "nsga2", "fill")]
ALGORITHMS = [name for name in config.options("algorithm") if name not in ("islands", "map_elites", "novelty", "nsga2")]
TASKS = list(reference.TASKS)
BRIEF = {
    "anneal": {"moves": 4},
    "steady_state": {"events": 8},
    "islands": {"base": "map_elites", "interval": 3, "cells": 4},
}
TRIPLES = [
    (list(KINDS)[(row + column) % len(KINDS)], algorithm, task)
    for row, algorithm in enumerate(ALGORITHMS)
    for column, task in enumerate(TASKS)
]
POPULATION, GENERATIONS = 16, 12


def test_every_pair_is_tried():
    sizes = len(KINDS), len(ALGORITHMS), len(TASKS)
    for one, other in combinations(range(3), 2):
        assert len({(triple[one], triple[other]) for triple in TRIPLES}) == sizes[one] * sizes[other]


@pytest.mark.parametrize(("kind", "name", "task_name"), TRIPLES + LATER)
def test_a_search_breeds_valid_programs_and_scores_them_rightly(kind, name, task_name):
    task, key = jaxevo.load_task(task_name, cases=3, min_length=4, max_length=8, short=0), jax.random.key(0)
    genome = jaxevo.load_genome(kind, task, mutation_weights=MUTATIONS, **KINDS[kind])
    algorithm = jaxevo.load_algorithm(name, genome, POPULATION, fresh_cases=False, **BRIEF.get(name, {}))

    def step(progress, _):
        return loop.generation(task, algorithm, key, progress, np.int32(0))[:2]

    def search():
        cases = task.training.sample(loop.key_for(key, loop.FOR_CASES, 0))
        return cases, jax.lax.scan(step, loop.start(algorithm, key), length=GENERATIONS)[1]

    cases, reports = jax.device_get(jax.jit(search, compiler_options={"xla_backend_optimization_level": 0})())
    first, last = (jaxevo.texts(item(reports.programs, number), task) for number in (0, -1))
    assert set(last) - set(first)
    assert all(text.startswith(kind) and reference.parse(text) for text in last)
    words = [task.describe(item(cases, n), task.world.reset(item(cases, n)))["input"] for n in range(3)]
    for best, loss, size in zip(machines(reports.best, task), *reports.best_fitness[:2], strict=True):
        assert size == best.size
        assert 0 <= loss < np.inf
        if kind != "weighted":  # The reference makes other draws.
            assert loss == pytest.approx(np.mean([reference.TASKS[task_name].play(best, w)["errors"] for w in words]))
