"""Tasks whose programs play each other, and the prisoner's dilemma in examples/."""

import dataclasses
import runpy
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from tests.support import ROOT

EXAMPLE = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/prisoners_dilemma.py")))
TASK = EXAMPLE.task()
# Worked out by hand for 50 rounds: cooperator, defector, tit for tat, grudger and alternator, each against all.
POINTS = [
    [150, 0, 150, 150, 75],
    [250, 50, 54, 54, 150],
    [150, 49, 150, 150, 123],
    [150, 49, 150, 150, 147],
    [200, 25, 128, 32, 100],
]


def points(errors):
    return np.rint((5 - np.asarray(errors)) * 50).astype(int).tolist()


def test_the_round_robin_and_the_yardstick_give_the_known_scores():
    programs = jaxevo.parse(EXAMPLE.OPPONENTS, TASK)
    assert points(jax.jit(EXAMPLE.round_robin)(jax.random.key(0), programs, None)) == POINTS
    assert points(jaxevo.evaluate(TASK, programs, programs).errors) == POINTS


def sized(sign):
    """Selection for size or against it, which has nothing to do with the yardstick."""
    return lambda key, programs, cases: sign * jax.vmap(lambda program: program.size())(programs)


STUDY = {"study.offspring": True, "study.parents": 2, "study.children": 2}


@pytest.mark.parametrize("algorithm", [STUDY, {"algorithm": "islands", "algorithm.count": 2}])
def test_selection_follows_the_games_and_all_that_is_reported_the_yardstick(algorithm, tmp_path):
    """The games' errors are never above zero, and no program can reach zero on the yardstick."""
    task, seen = dataclasses.replace(TASK, population_errors=sized(-1), solvable=True, search={}), []
    settings = {"population": 24, "generations": 30, "shrink": 0} | algorithm
    result = jaxevo.evolve(task, callback=seen.append, out=tmp_path / "run", **settings)
    (run,), logs = result.runs, [generation.metrics for generation in seen]
    assert not run.solved and run.generations == 30
    assert logs[-1]["size/mean"] > logs[0]["size/mean"] + 3
    assert logs[-1]["population_errors/mean"] == pytest.approx(-logs[-1]["size/mean"])
    errors = jaxevo.evaluate(task, jaxevo.parse([result.best], task), task.validation.sample(jax.random.key(0))).errors
    assert run.score == pytest.approx(5 - errors.mean()) == max(log["fitness/best"] for log in logs)


@pytest.mark.parametrize(
    "settings",
    [{"algorithm": name} for name in ("anneal", "steady_state", "map_elites", "novelty")]
    + [{"algorithm.broods": 2}, {"algorithm.restart": 9}, {"algorithm.refine": 2, "genome": "weighted"}]
    + [{"algorithm": "islands", "algorithm.topology": "full"}, {"algorithm": "islands", "algorithm.base": "anneal"}],
    ids=str,
)
def test_what_compares_across_batches_is_refused(settings, monkeypatch):
    monkeypatch.setattr("jaxevo.runs.schedule.stages.check_rules", lambda task: None)  # It is slow, and tested below.
    with pytest.raises(jaxevo.InputError, match="programs play each other"):
        jaxevo.evolve(TASK, **settings)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (3, "must be a function"),
        (lambda programs: 0, "TypeError"),
        (lambda key, programs, cases: None, "returns NoneType"),
        (lambda key, programs, cases: programs.states > 1, "signed numbers"),
        (lambda key, programs, cases: jnp.zeros((3, 24)), r"must be \(24,\) or \(24, cases\)"),
        (lambda key, programs, cases: programs.states if programs.states[0] else 0, "Python's if"),
        (lambda key, programs, cases: jaxevo.Outcome(programs.states, jnp.zeros(2)), "steps of the shape"),
        (lambda key, programs, cases: programs.states * jnp.nan, "NaN for every program"),
    ],
)
def test_a_faulty_function_is_explained(function, message):
    with pytest.raises(jaxevo.InputError, match=message):
        jaxevo.check_task(dataclasses.replace(jaxevo.load_task("fill"), population_errors=function, search={}))


def test_the_example_passes_its_checks():
    assert jaxevo.check_task(TASK) is None
