"""The SDA paper's loop, piece by piece, through `ask` and `tell` with errors that the test makes up."""

import itertools
from functools import cache

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.search import mating

ERRORS = [13, 10, 16, 11, 15, 12, 14]  # Of seven members, who all enter every tournament.


@cache
def task():
    return jaxevo.load_task("sequence")


@cache
def load(population=7, **settings):
    genome = jaxevo.load_genome("sda", task(), states=5, mutation="paper", target_mutations=3, response_mutations=4)
    return jaxevo.load_algorithm("steady_state", genome, population, **settings)


class Search:
    def __init__(self, errors=ERRORS, seed=0, **settings):
        self.algorithm, self.keys = load(len(errors), **settings), map(jax.random.key, itertools.count(1000 * seed))
        self.state = self.algorithm.init(next(self.keys))
        self.step(*errors, errors[0])

    def step(self, *errors):
        """The texts that were asked for: the members and the record, or two children and the same two unmutated."""
        programs, state = self.algorithm.ask(next(self.keys), self.state)
        self.state, self.report = self.algorithm.tell(next(self.keys), state, programs, list(errors))
        return jaxevo.texts(programs, task())

    def members(self):
        return jaxevo.texts(self.algorithm.members(self.state), task())

    def best(self):
        return self.report.best.text(task().world)


@pytest.mark.parametrize("population", [7, 50])
def test_entrants_are_distinct_and_uniform_and_the_chances_are_as_set(population):
    draws = jax.device_get(
        jax.jit(lambda key: mating.draw(key, np.arange(50_000), population, 7, 0.5, 0.8))(
            jaxevo.random.from_bits(np.uint32(1))
        )
    )
    assert np.diff(np.sort(draws.entrants)).all()
    for place in draws.entrants.T:
        assert np.bincount(place).tolist() == pytest.approx([50_000 / population] * population, rel=0.15)
    assert (draws.crossed.mean(), draws.mutated.mean()) == pytest.approx((0.5, 0.8), abs=0.01)


@pytest.mark.parametrize("errors", [ERRORS, [np.nan if error == 16 else error for error in ERRORS]])
def test_copies_of_the_best_two_replace_the_worst_two(errors):
    search = Search(errors, crossover=0, mutation=0)
    before = search.members()
    assert set(search.step(10, 11, 10, 11)) == {before[1], before[3]}
    after = search.members()
    assert [place for place in range(7) if after[place] != before[place]] == [2, 4]
    assert {after[2], after[4]} == {before[1], before[3]}


@pytest.mark.parametrize(
    ("mutated", "crossed", "spared", "improvements"),
    [
        (12, 9, True, [1, 0]),
        (9, 9, False, [1, 0]),
        (8, 9, False, [0, 1]),
        (12, 10, False, [0, 0]),  # Level with the best is not above it.
        (9, 12, False, [0, 1]),
    ],
)
def test_a_mutation_is_dropped_only_if_it_worsens_a_crossovers_new_best(mutated, crossed, spared, improvements):
    search = Search(crossover=1)
    asked = search.step(mutated, 20, crossed, 11)
    kept, dropped = (asked[2], asked[0]) if spared else (asked[0], asked[2])
    assert kept != dropped
    assert {search.members()[2], search.members()[4]} == {kept, asked[1]}
    assert search.report.best_fitness.loss == min(10, crossed if spared else mutated)
    assert (search.best() == kept) == any(improvements)
    assert search.state.pool.record.improvements[1:].tolist() == improvements


@pytest.mark.parametrize(
    ("adjuster", "strengths"),
    [
        ("static", [(3, 4)] * 7),
        ("d1", [(4, 3), (5, 2), (6, 1), (7, 1), (8, 1), (8, 1), (8, 1)]),
        ("d2", [(2, 5), (1, 6), (1, 7), (1, 8), (1, 8), (1, 8), (1, 8)]),
        ("d3", [(1, 2), (1, 1), (3, 3), (5, 5), (7, 7), (5, 5), (7, 7)]),
        ("d4", [(3, 4), (3, 4), (4, 5), (6, 7), (8, 8), (3, 4), (4, 5)]),
    ],
)
def test_adjusters_keep_their_bounds_and_idle_reports_stop_a_run(adjuster, strengths):
    search = Search(events=1, adjuster=adjuster, min_mutations=1, max_mutations=8, cull_every=0, patience=3)
    found, stopped = [], []
    for best in (9, 8, 8, 8, 8, 7, 7):
        search.step(best, 20, 20, 20)
        search.step(*[best] * 8)
        found.append(tuple(search.state.strength.tolist()))
        stopped.append(bool(search.report.finished))
        search.step(*[best] * 8)
    assert found == strengths
    assert stopped == [False, False, False, False, True, False, False]


@pytest.mark.parametrize("cull", ["random", "worst"])
def test_a_quarter_is_culled_at_every_other_report_and_the_best_is_kept_aside(cull):
    errors, culled = list(range(10, 22)), []
    for seed in range(20):
        search = Search(errors, seed, events=1, cull_every=2, cull=cull, crossover=0, mutation=0)
        founders = search.members()
        search.step(*[11] * 4)
        search.step(*errors, 10)
        assert set(search.members()) <= set(founders)
        search.step(*errors, 10)
        search.step(*[30] * 4)
        search.step(*errors, 10)
        losses, members = search.state.pool.losses, search.members()
        culled.append([place for place, text in enumerate(members) if text not in founders])
        assert len(culled[-1]) == 3
        assert cull == "random" or set(culled[-1]) == set(np.argsort(losses)[-3:].tolist())
        assert search.step(*[40] * 12, 10)[-1] == search.best() == founders[0]
    assert any(0 in places for places in culled) == (cull == "random")


@pytest.mark.parametrize(
    "setting", [{"adjuster": "d5"}, {"cull": "best"}, {"events": 0}, {"cull_share": 2}, {"tournament_size": 3}]
)
def test_impossible_settings_are_named(setting):
    with pytest.raises(jaxevo.InputError, match=f"algorithm.{next(iter(setting))}"):
        load(**setting)
