"""The contract of every algorithm, through `init`, `ask` and `tell`, with errors that the test makes up."""

import inspect
from functools import cache

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import config
from jaxevo.core.parameters import partition
from jaxevo.search.complete import next_generation
from tests import reference

NAN, INF = np.nan, np.inf
SIZES = [("lexicase", 2), ("generational", 7)]
# These ask for a few changed programs at a time, and keep the best aside.
STEPWISE = [("anneal", 3, {}), ("steady_state", 7, {"events": 20})]
ELSEWHERE = {"islands", "map_elites", "novelty", "nsga2"}  # In test_islands.py, test_archives.py and test_nsga2.py.
STILL = {"crossover": 0, "mutation": 0}  # Children are copies, which shows who their parents were.


@cache
def task_and_genome():
    task = jaxevo.load_task("fill")
    # Two kinds of mutation compile sooner than all five.
    weights = {"change": 0, "exchange": 0, "insert": 1, "remove": 1, "replace": 0}
    bounds = {"min_states": 2, "states": 3, "min_transitions": 1, "transitions": 3}
    return task, jaxevo.load_genome("fsa", task, mutation_weights=weights, **bounds)


def load(name, population, **settings):
    return jaxevo.load_algorithm(name, task_and_genome()[1], population, **settings)


def texts(programs):
    return jaxevo.texts(programs, task_and_genome()[0])


def key(number):
    return jax.random.key(number)


def first_programs(algorithm):
    return algorithm.ask(key(1), algorithm.init(key(0)))


def test_every_algorithm_is_under_contract():
    assert {name for name, *_ in SIZES + STEPWISE} | ELSEWHERE == set(config.options("algorithm"))


@pytest.mark.parametrize("name", config.options("algorithm"))
def test_a_builders_defaults_are_those_of_its_file(name):
    genome = task_and_genome()[1]
    (numbers, static), expected = (
        partition(getattr(jaxevo, name)(genome, 300)),
        partition(load(name, 300)._replace(made_with=None)),
    )
    assert static == expected[1]
    jax.tree.map(np.testing.assert_array_equal, numbers, expected[0])
    if name not in ("lexicase", "islands"):  # These pass keywords on.
        settings = {key for key in config.compose({"algorithm": name})["algorithm"] if not key.startswith("_")}
        assert {*inspect.signature(getattr(jaxevo, name)).parameters} == settings - {"name"} | {"genome", "population"}


@pytest.mark.parametrize(("name", "population"), SIZES)
def test_programs_scored_in_plain_python_get_better(name, population):
    algorithm = load(name, population)
    state, best = algorithm.init(key(0)), []
    for number in range(200):
        programs, state = algorithm.ask(key(2 * number + 1), state)
        errors = [9 - reference.parse(text).size for text in texts(programs)]
        state, report = algorithm.tell(key(2 * number + 2), state, programs, errors)
        assert len(errors) == report.evaluations == population
        assert report.best_fitness.loss == min(errors) == 9 - report.best.size()
        best.append(min(errors))
    assert best == sorted(best, reverse=True)
    assert best[0] > best[-1]


@pytest.mark.parametrize(("name", "population", "settings"), STEPWISE)
def test_a_stepwise_search_scored_in_plain_python_keeps_its_best(name, population, settings):
    algorithm = load(name, population, **settings)
    state, least = algorithm.init(key(0)), []
    for number in range(200):
        programs, state = algorithm.ask(key(2 * number + 1), state)
        errors = [9 - reference.parse(text).size for text in texts(programs)]
        if number == 0:
            with pytest.raises(jaxevo.InputError, match="NaN"):
                algorithm.tell(key(2), state, programs, [NAN] * len(errors))
        state, report = algorithm.tell(key(2 * number + 2), state, programs, errors)
        least.append(min(errors))
        assert report.evaluations == len(errors)
        assert report.best_fitness.loss == min(least) == 9 - report.best.size()
    assert least[0] > min(least)


@pytest.mark.parametrize(("name", "population", "settings"), STEPWISE)
def test_a_stepwise_search_ranks_nan_last(name, population, settings):
    algorithm = load(name, population, **settings)
    programs, state = first_programs(algorithm)
    _, report = algorithm.tell(key(2), state, programs, [NAN, 3, 1] + [INF] * (len(texts(programs)) - 3))
    assert report.best.text(task_and_genome()[0].world) == texts(programs)[2]


@pytest.mark.parametrize("name", config.options("algorithm"))
@pytest.mark.parametrize("shortfall", [1, 2, 10])
def test_an_impossible_population_is_refused_with_the_minimum(name, shortfall):
    minimum = {"anneal": 1, "steady_state": 7, "islands": 8, "map_elites": 1, "novelty": 1}.get(name, 2)
    with pytest.raises(jaxevo.InputError, match=rf"population.* {minimum}\b"):
        load(name, minimum - shortfall)


@pytest.fixture(scope="module")
def four():
    """Four different programs, and an algorithm's state that awaits their errors."""
    programs, state = first_programs(load("generational", 4, elites=2, broods=1, **STILL))
    assert len(set(texts(programs))) == 4
    return programs, state


@pytest.mark.parametrize("rule", ["tournament", "roulette", "lexicase"])
def test_nan_is_last_and_all_nan_is_refused(four, rule):
    (programs, state), algorithm = four, load("generational", 4, selection=rule, elites=2, restart=0)
    state, report = algorithm.tell(key(2), state, programs, [NAN, 3, 1, INF])
    assert report.best.text(task_and_genome()[0].world) == texts(programs)[2]
    assert state.elites.tolist() == [2, 1]
    with pytest.raises(jaxevo.InputError, match="NaN"):
        algorithm.tell(key(2), state, programs, [NAN] * 4)


@pytest.mark.parametrize("errors", [[1, 2, 3], 5, np.zeros((4, 0)), np.zeros((4, 2, 2))])
def test_errors_of_the_wrong_shape_are_refused(four, errors):
    with pytest.raises(jaxevo.InputError, match="shape"):
        load("generational", 4, elites=2).tell(key(2), four[1], four[0], errors)


def test_under_lexicase_the_elite_has_the_best_mean_but_a_specialist_breeds():
    algorithm = load("lexicase", 2, elites=1, restart=0, **STILL)
    programs, state = first_programs(algorithm)
    children = set()
    for number in range(30):
        told, _ = algorithm.tell(key(number), state, programs, [[0, 9, 9], [1, 0, 0]])
        elite, child = texts(algorithm.ask(key(number), told)[0])
        assert elite == texts(programs)[1]
        children.add(child)
    assert children == set(texts(programs))


@pytest.mark.parametrize(("distinct", "elites"), [(True, [0, 2]), (False, [0, 1])])
def test_elites_may_be_required_to_differ(four, distinct, elites):
    twins = jax.tree.map(lambda leaf: np.asarray(leaf)[[0, 0, 2, 3]], four[0])
    algorithm = load("generational", 4, elites=2, restart=0, distinct_elites=distinct)
    state, _ = algorithm.tell(key(2), four[1], twins, [1, 1, 2, 3])
    assert state.elites.tolist() == elites


def test_a_stalled_population_is_drawn_anew_but_its_best_is_kept():
    algorithm = load("lexicase", 7, restart=3, **STILL)
    programs, state = first_programs(algorithm)
    founders, newcomers = texts(programs), []
    for number in range(6):
        errors = [1 if text == founders[2] else 2 for text in texts(programs)]
        state, report = algorithm.tell(key(2 * number + 2), state, programs, errors)
        assert report.best_fitness.loss == 1
        programs, state = algorithm.ask(key(2 * number + 3), state)
        newcomers.append(sum(text not in founders for text in texts(programs)))
    assert newcomers == [0, 0, 0, 6, 6, 6]


def test_brood_children_are_scored_on_a_share_of_the_cases_and_counted():
    settings = {"elites": 0, "crossover": 1, "mutation": 0, "broods": 3, "brooding": 1, "brood_cases": 0.25}
    algorithm, asked = load("generational", 7, strict_brooding=False, **settings), set()

    @jax.tree_util.Partial
    def score(programs, share=1.0):
        sizes = jax.vmap(lambda program: program.size())(programs)[:, None]
        asked.add((len(sizes), share))
        return jaxevo.Outcome(sizes, sizes)

    generation = jax.jit(lambda key, state: next_generation(algorithm, key, state, score))
    state, first = generation(key(1), algorithm.init(key(0)))
    _, second = generation(key(2), state)
    assert asked == {(7, 1.0), (4 * 3 * 2, 0.25)}
    assert (first.evaluations, second.evaluations) == (7, 7 + 4 * 3 * 2)
    with pytest.raises(jaxevo.InputError, match="broods"):
        algorithm.ask(key(2), state)
