"""Budgets of evaluations and seconds: how they are read, and that runs keep to them."""

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import config
from jaxevo.runs.schedule.state import Budget, RunState
from tests import toy
from tests.corridor import corridor
from tests.support import ROOT, STEADY, arguments, assert_refused, command, saved_runs, timeless

UNSOLVED = corridor(errors=lambda length, state: 1)


def bounds(settings):
    return tuple(settings[key] for key in Budget._fields)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ({}, (1000, None, None)),
        ({"evaluations": "1e10"}, (None, 10**10, None)),
        ({"seconds": "1.5", "task": "ant"}, (None, None, 1.5)),
        ({"evaluations": 500, "generations": 7}, (7, 500, None)),
        ({"evaluations": "null"}, (1000, None, None)),
    ],
)
def test_a_budget_lifts_the_bound_on_generations_unless_that_is_given_too(given, wanted):
    assert bounds(config.compose(given)) == wanted


def test_only_a_first_budget_lifts_a_saved_bound_on_generations():
    for before, wanted in [({"generations": 7}, None), ({"generations": 7, "seconds": 2}, 7)]:
        saved = config.compose(before)
        assert config.override(saved, {"evaluations": 9})["generations"] == wanted
        assert config.layered(config.flattened(saved), {"evaluations": 9})["generations"] == wanted


@pytest.mark.parametrize(
    ("word", "mention"),
    [
        ("evaluations=0", "from 1"),
        ("evaluations=1.5", "whole"),
        ("seconds=-1", "seconds is -1"),
        ("seconds=1h", "a number"),
        ("generations=null", "needs one of them"),
        ("stages=[{seconds: 1}]", "cannot differ"),
    ],
)
def test_a_budget_that_cannot_be_is_refused(word, mention, here):
    assert_refused(command("train", word), mention)


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "anneal", "algorithm.moves": 1000},
        {"algorithm": "islands", "algorithm.base": "steady_state", "algorithm.count": 2},
        {"algorithm": "generational", "algorithm.broods": 3},
        {"algorithm": ROOT / "examples" / "one_plus_lambda.py"},
    ],
    ids=["anneal", "islands", "broods", "own"],
)
def test_a_run_ends_within_about_a_batch_of_its_evaluations(settings):
    result = jaxevo.evolve(UNSOLVED, genome=toy.DRIFTING, population=16, evaluations=25_001, **settings)
    assert abs(result.runs[0].evaluations - 25_001) <= 40


def test_programs_that_a_users_ask_scores_are_counted():
    def ask(key, programs, score=None):
        def turn(_, total):
            return total + score(programs).errors.sum()

        if score is None:
            return programs, programs
        score(jaxevo.arrays.first(programs, 2))
        jax.lax.fori_loop(0, 10, turn, 0)
        jax.vmap(lambda program: score(jaxevo.arrays.stack(program)))(programs)
        jax.lax.cond(programs.digits.any(), lambda: turn(0, 0), lambda: 0)
        return programs, programs

    def algorithm(genome, population):
        return jaxevo.Algorithm(
            lambda key: jaxevo.random_population(genome, key, population),
            ask,
            lambda key, state, programs, errors: state,
        )

    run = jaxevo.evolve(UNSOLVED, genome=toy.STILL, algorithm=algorithm, population=5, evaluations=620).runs[0]
    assert (run.generations, run.evaluations) == (10, 10 * (2 + 10 * 5 + 5 + 5))


def test_a_sweep_keeps_to_its_evaluations_and_goes_on_with_more(here):
    words = arguments({key: value for key, value in STEADY.items() if key != "generations"})
    first = ["-m", *words, "algorithm.crossover=0,1", "evaluations=2000", "out=sweep"]
    for words, wanted in [(first, 2000), (["resume=sweep", "evaluations=5000"], 5000), (first, 5000)]:
        done = command("train", *words)
        assert done.returncode == 0, done.stderr
        for path in (here / "sweep").glob("00*"):
            saved = jaxevo.load_run(path)
            assert [run["evaluations"] for run in saved_runs(path)] == pytest.approx([wanted] * 2, abs=26)
            assert saved.history["evaluations"][-1] == saved.results[1].evaluations
            assert np.all(np.diff(saved.history["fitness/best"][saved.history["run"] == 0]) >= 0)


def test_a_run_in_whole_generations_is_the_same_with_its_evaluations_in_two_parts(tmp_path):
    parts = {"task": UNSOLVED, "genome": toy.DRIFTING}
    whole = jaxevo.evolve(**parts, population=16, evaluations=1000, algorithm="generational")
    jaxevo.evolve(**parts, population=16, evaluations=300, algorithm="generational", out=tmp_path)
    assert timeless(jaxevo.evolve(**parts, resume=tmp_path, evaluations=1000)) == timeless(whole)
    assert (whole.runs[0].generations, whole.runs[0].evaluations) == (62, 992)


def test_seconds_add_up_over_a_resume(here):
    assert command("train", *arguments(STEADY | {"generations": "null", "seconds": 0.02}), "out=run").returncode == 0
    before = jaxevo.load_run("run").results[0]
    assert 0.02 <= before.search_seconds <= before.seconds
    assert command("train", "resume=run", "seconds=0.01").returncode == 0
    assert jaxevo.load_run("run").results[0].evaluations == before.evaluations


def test_the_time_left_is_turned_into_evaluations():
    state = RunState(evaluations=900, seconds=8.0)
    assert Budget(None, None, 10.0).allowance(state, speed=100) == 200
    assert Budget(None, 1000, 10.0).allowance(state, speed=100) == 100
    assert Budget(5, None, None).allowance(state, speed=100) == 2**31 - 1
    assert [Budget(None, None, limit).is_spent(state, 3) for limit in (8.05, 8.2)] == [True, False]


def test_a_run_that_simplifying_solved_stays_solved_with_a_larger_budget(tmp_path):
    """The last transition is wrong only at the end of the word, and nothing else is."""
    nearly = "fsa\nstate 1\n R1 == 0 -> 1 write1\n R1 == 1 -> 1 right\n R1 == -1 -> 2 left\n"
    nearly += "state 2\n always -> 3 write0\nstate 3\n"
    (start := tmp_path / "nearly.txt").write_text(nearly)
    settings = {"population": 4, "initial": start, "initial_share": 1, "generations": 1, "out": tmp_path / "run"}
    first = jaxevo.evolve("fill", **settings).runs[0]
    assert first.solved and first.trained is None
    assert jaxevo.evolve(resume=tmp_path / "run", generations=5).runs[0] == first
