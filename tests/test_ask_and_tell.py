"""`evolve` and a caller's own loop of `ask` and `tell` drive the same algorithm, and so give the same run."""

import dataclasses
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import config
from jaxevo.core.algorithm import without_scratch
from jaxevo.runs.store import checkpoint
from tests.corridor import corridor
from tests.support import ROOT
from tests.toy import DRIFTING, STILL

END = jaxevo.Descriptor("end", -8, 8, lambda case, state: state.to_go, bins=4)
TASK = dataclasses.replace(corridor(), solvable=False, descriptors=[END])  # Its cases change every generation.
SEED, GENERATIONS = 5, 6
ISLANDS = {"count": 2, "interval": 2, "migrants": 1}
STEADY = {"events": 5, "tournament_size": 4, "adjuster": "d3", "cull_every": 2}
SEARCHES = [
    ("generational", {"elites": 2}),
    ("lexicase", {"restart": 2}),
    ("anneal", {"moves": 3, "cycle": 2}),
    ("steady_state", STEADY | {"spare_best": False}),
    ("map_elites", {"cells": 6}),
    ("nsga2", {}),
    ("novelty", {"cells": 6, "fresh_cases": False}),
    ("islands", ISLANDS | {"base": "lexicase"}),
    ("islands", ISLANDS | {"base": "anneal", "moves": 2}),
    ("islands", ISLANDS | {"base": "steady_state"} | STEADY),
    ("islands", ISLANDS | {"base": "map_elites", "cells": 6}),
    ("islands", ISLANDS | {"base": str(ROOT / "examples/one_plus_lambda.py")}),
]


@jax.jit
def scored(programs, cases):
    outcome, states = jaxevo.finish(TASK, programs, cases)
    return outcome, (states.to_go.astype(jnp.float32).mean(1) - END.low) / (END.high - END.low)


def by_hand(algorithm):
    """The last state, and each generation's best loss."""
    state, losses = algorithm.init(jaxevo.draws_of(TASK, algorithm, SEED).init), []
    while len(losses) < GENERATIONS:
        draws = jaxevo.draws_of(TASK, algorithm, SEED, generation=len(losses))
        programs, state = algorithm.ask(draws.ask, state)
        outcome, places = scored(programs, draws.cases)
        more = {"descriptors": places, "bins": [END.bins]} if algorithm.archive else {}
        state, report = algorithm.tell(draws.tell, state, programs, *outcome, **more)
        losses += [float(report.best_fitness.loss)] * bool(report.ends_generation)
    return state, losses


def test_every_bundled_algorithm_is_compared():
    assert {name for name, _ in SEARCHES} == set(config.options("algorithm"))


@pytest.mark.parametrize(("name", "settings"), SEARCHES, ids=lambda value: str(value)[-30:])
def test_evolve_and_ask_and_tell_give_the_same_run(name, settings, tmp_path):
    population = 9 if settings.get("base", "").endswith(".py") else 8  # With 9, the islands differ in size.
    algorithm, scores = jaxevo.load_algorithm(name, DRIFTING, population, **settings), []
    limits = {"seed": SEED, "population": population, "generations": GENERATIONS, "out": tmp_path}
    jaxevo.evolve(TASK, genome=DRIFTING, algorithm=algorithm, callback=scores.append, **limits)
    state, losses = by_hand(algorithm)
    path, state = checkpoint.path_of(tmp_path, 0), {"progress": {"algorithm": without_scratch(state)}}
    saved = checkpoint.shaped(path, checkpoint.load(path)[0], state)
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-6), jax.device_get(state), saved)
    assert [-generation.metrics["fitness/best"] for generation in scores] == losses


@pytest.mark.parametrize("settings", [{"name": "anneal"}, {"name": "islands", "base": "anneal", "count": 2}])
def test_anneal_runs_out_of_patience_inside_a_callers_own_compiled_loop(settings):
    algorithm = jaxevo.load_algorithm(genome=STILL, population=4, moves=2, patience=1, **settings)

    def step(state, key):
        programs, state = algorithm.ask(key, state)
        state, report = algorithm.tell(key, state, programs, jnp.ones(4))
        return state, report.finished

    keys = jax.random.split(jax.random.key(0), 4)  # The chains, the best, and two moves.
    assert jax.lax.scan(step, algorithm.init(keys[0]), keys)[1].tolist() == [False, False, False, True]
