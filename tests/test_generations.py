"""Whole generations as they are compiled: for a GPU, at any size, and on cases that change."""

import math
import re
from functools import partial

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import config
from jaxevo.core import xla
from jaxevo.search import loop
from tests.corridor import corridor


def before_start(task, name, population=300, kind="fsa", **settings):
    """An algorithm, a key, and the shapes of a run's state."""
    own = {"mutation": task.search["genome.mutation"]} if "genome.mutation" in task.search else {}
    genome, key = jaxevo.load_genome("sda" if hasattr(task.world, "alphabet") else kind, task, **own), jax.random.key(0)
    algorithm = jaxevo.load_algorithm(name, genome, population, **settings)
    return algorithm, key, jax.eval_shape(lambda: loop.start(algorithm, key))


@pytest.mark.parametrize(
    ("task", "name", "settings"),
    [("switch", name, {}) for name in config.options("algorithm")]
    + [("sequence", name, {}) for name in ("anneal", "steady_state")]
    + [("find_target", "lexicase", {}), ("dungeon", "anneal", {}), ("network", "generational", {})]
    + [("switch", "lexicase", {"kind": "tree"}), ("abcd", "lexicase", {"kind": "weighted", "refine": 2})]
    + [("pack", "generational", {"selection": "roulette", "broods": 2, "remove_after_select": True})],
)
def test_generations_lower_for_cuda_with_no_call_to_the_host(task, name, settings):
    with xla.vectorised(True):
        task = jaxevo.load_task(task)
        algorithm, key, progress = before_start(task, name, **settings)
        advance = jax.jit(partial(loop.advance, task, algorithm))
        exported = jax.export.export(advance, platforms=["cuda"])(key, progress, *np.int32([9, 0, 0]))
    code = exported.mlir_module()
    assert exported.platforms == ("cuda",)
    # In a CUDA graph, a condition that only hands on a flag of the loop is read too early, and the loop may never end.
    conditions = re.findall(r"stablehlo\.while.*\s+cond {\s+(\S+)", code)
    assert len(conditions) == code.count("stablehlo.while") > 0 and "stablehlo.return" not in conditions
    assert not re.findall(r"custom_call @\w*callback|stablehlo\.(?:send|recv|infeed|outfeed)|xla_cpu_small_call", code)


def test_code_does_not_grow_with_the_population_and_no_array_with_its_square():
    task, lines = jaxevo.load_task("fill"), {}
    for population in (301, 100_000):
        algorithm, key, progress = before_start(task, "lexicase", population)
        code = jax.jit(partial(loop.generation, task, algorithm)).lower(key, progress, np.int32(0)).as_text()
        lines[population] = code.count("\n")
    largest = max(math.prod(map(int, shape.split("x")[:-1])) for shape in re.findall(r"tensor<((?:\d+x)+)", code))
    assert 100_000 <= largest < 100_000**2 / 20
    assert lines[100_000] < 1.25 * lines[301]


@pytest.mark.parametrize("fresh", [True, False])
def test_old_scores_are_compared_with_new_ones_only_on_the_same_cases(fresh):
    """The errors are the corridor's length, whatever a program does, so a score kept from other cases would show."""
    task = corridor(errors=lambda length, position: length)
    weights = {"change": 0, "exchange": 1, "insert": 0, "remove": 0, "replace": 0}
    genome, key = jaxevo.load_genome("fsa", task, states=2, transitions=2, mutation_weights=weights), jax.random.key(0)
    algorithm = jaxevo.load_algorithm("generational", genome, 6, elites=2, fresh_cases=fresh)

    def step(progress, _):
        progress, report, _ = loop.generation(task, algorithm, key, progress, np.int32(0))
        return progress, (progress.best_fitness.loss, report.fitness.loss)

    def run():
        return jax.lax.scan(step, loop.start(algorithm, key), length=20)[1]

    best, losses = jax.device_get(jax.jit(run)())
    assert (losses == best[:, None]).all()
    assert (np.diff(best) > 0).any() == fresh
