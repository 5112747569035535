"""Islands over every base: how a population is shared out, and who migrates where."""

from functools import partial

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import config
from jaxevo.core.fitness import Fitness
from jaxevo.search import migration
from tests.toy import DRIFTING, STILL, Scorer, initial, values

BASES = {
    "generational": {"elites": 1},
    "anneal": {"moves": 1},
    "steady_state": {"events": 1, "tournament_size": 4, "cull_every": 0},
    "map_elites": {"cells": 2, "fresh_cases": False},
}


def load(genome, population, **settings):
    return jaxevo.load_algorithm("islands", genome, population, **settings)


def search(algorithm, generations, first=None, mesh=None):
    """Every generation's report."""

    def run(key):
        def step(state, key):
            return algorithm.generation(key, state, Scorer())

        return jax.lax.scan(step, algorithm.init(key, first), jax.random.split(key, generations))[1]

    with jax.set_mesh(mesh):
        return jax.device_get(jax.jit(run)(jax.random.key(0)))


@pytest.mark.parametrize("base", BASES)
def test_the_best_goes_round_a_ring_one_island_at_each_exchange(base):
    algorithm = load(STILL, 12, base=base, count=3, interval=2, migrants=1, **BASES[base])
    reports = search(algorithm, 5, initial([1] + [5] * 10 + [75]))
    reached = (values(reports.programs).reshape(5, 3, 4) == 1).any(2)
    assert reached[:, 1:].tolist() == [[0, 0], [0, 0], [1, 0], [1, 0], [1, 1]]
    assert (values(reports.best) == 1).all()
    if base == "map_elites":  # Only the last island has the second cell at first.
        assert reports.metrics["archive/qd_score"] == pytest.approx(1 / 2 + 1 / 76)


def test_ask_and_tell_migrate_too_in_batches_of_any_size():
    base = "steady_state"
    algorithm, key = load(STILL, 8, base=base, count=2, interval=2, migrants=1, **BASES[base]), jax.random.key(0)
    state, arrived = algorithm.init(key, initial([1] + [5] * 7)), []
    for _ in range(7):  # A generation is the population, one event, and the population again.
        programs, state = algorithm.ask(key, state)
        state, report = algorithm.tell(key, state, programs, values(programs))
        arrived.append(1 in values(programs).reshape(2, -1)[1])
        assert report.evaluations == len(values(programs))
    assert arrived == [False] * 6 + [True]


def test_fully_connected_islands_take_in_the_best_of_all_the_others():
    losses = np.sort(np.random.default_rng(0).permutation(15).reshape(5, 3)).astype(np.float32)
    arrivals = jax.jit(migration.full)(losses, Fitness(losses, np.zeros((5, 3), np.int32), 0 * losses))
    assert arrivals.tolist() == [sorted(np.delete(losses, island, 0).ravel())[:3] for island in range(5)]


def test_301_programs_on_4_islands_are_301_and_nan_is_last():
    algorithm, key = load(STILL, 301, base="anneal"), jax.random.key(0)
    state = algorithm.init(key, initial(range(301)))
    assert values(algorithm.members(state)).tolist() == list(range(301))
    programs, state = algorithm.ask(key, state)
    assert sorted(values(programs)) == list(range(301))
    errors = np.r_[[np.nan] * 298, 3, 1, np.inf]  # Whole islands have nothing but NaN.
    _, report = algorithm.tell(key, state, programs, errors)
    assert (report.evaluations, values(report.best)) == (301, values(programs)[-2])
    np.testing.assert_array_equal(report.fitness.loss, errors)
    with pytest.raises(jaxevo.InputError, match="NaN"):
        algorithm.tell(key, state, programs, errors * np.nan)


def test_the_number_of_devices_changes_nothing():
    algorithm = load(DRIFTING, 6, base="anneal", count=3, interval=2, topology="full", moves=2)
    alone, shared = (search(algorithm, 6, mesh=mesh) for mesh in (None, jax.sharding.Mesh(jax.devices(), "devices")))
    jax.tree.map(np.testing.assert_array_equal, alone, shared)


def test_code_does_not_grow_with_the_number_of_islands():
    def lines(count):
        algorithm, key = load(STILL, 4 * count, base="anneal", count=count, topology="full"), jax.random.key(0)
        step = jax.jit(partial(algorithm.generation, score=Scorer()))
        return step.lower(key, jax.eval_shape(algorithm.init, key)).as_text().count("\n")

    assert lines(1000) < 1.1 * lines(3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base": "steady_state"}, "at least 28 for 4 islands"),
        ({"count": 1}, "algorithm.count"),
        ({"topology": "star"}, "ring, full"),
        ({"crossover": 2}, "algorithm.crossover"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(jaxevo.InputError, match=message):
        load(STILL, 27, **settings)


def test_no_key_of_a_base_is_one_of_the_islands_own():
    for base in set(config.options("algorithm")) - {"islands"}:
        assert not {"base", "count", "topology", "interval", "migrants"} & set(
            config.compose({"algorithm": base})["algorithm"]
        )
