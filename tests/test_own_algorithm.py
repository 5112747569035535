"""A user's own algorithm or selection: what is derived for it, and how its faults are explained."""

import dataclasses
import runpy

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import arrays
from jaxevo.search.complete import completed, next_generation
from tests.corridor import corridor
from tests.support import ROOT, timeless
from tests.toy import DRIFTING, STILL, Number, Scorer, initial, values

KEY, TASK = jax.random.key(0), dataclasses.replace(corridor(), solvable=False)
one_plus_lambda = runpy.run_path(ROOT / "examples/one_plus_lambda.py")["algorithm"]


def init(key):
    return {"parent": DRIFTING.random(key), "age": 0}


def ask(key, state):
    return jax.vmap(DRIFTING.mutate, (0, None))(jax.random.split(key, 3), state["parent"]), state


def tell(key, state, programs, errors):
    return {"parent": arrays.at(programs, errors.mean(1).argmin()), "age": state["age"] + 1}


PLAIN = jaxevo.Algorithm(init, ask, tell)


def reports_of(algorithm, generations, first=None):
    algorithm = completed(algorithm)

    def step(state, key):
        return next_generation(algorithm, key, state, Scorer())

    state, reports = jax.lax.scan(step, algorithm.init(KEY, first), jax.random.split(KEY, generations))
    return algorithm.members(state), jax.device_get(reports)


def test_three_functions_are_enough_for_a_report_and_a_population():
    members, reports = reports_of(PLAIN, 20)
    assert (
        values(reports.best).tolist() == reports.best_fitness.loss.tolist() == values(reports.programs).min(1).tolist()
    )
    assert values(reports.best)[-1] < values(reports.best)[0] - 50
    assert (reports.evaluations == 3).all()
    assert values(members).tolist() == values(reports.programs)[-1].tolist()


def test_every_initial_program_is_scored_even_if_a_batch_is_smaller():
    scored = values(reports_of(PLAIN, 3, initial([500, 100, 400, 300]))[1].programs)
    assert scored.ravel()[:4].tolist() == [500, 100, 400, 300]
    assert (abs(scored[1, 1:] - 100) <= 20).all()


def test_it_can_be_the_base_of_islands_and_takes_in_migrants():
    algorithm = jaxevo.islands(STILL, 6, base=one_plus_lambda, count=3, interval=2, migrants=1)
    reached = (values(reports_of(algorithm, 5, initial([1] + [5] * 5))[1].programs).reshape(5, 3, 2) == 1).any(2)
    assert reached[:, 1:].tolist() == [[0, 0], [0, 0], [1, 0], [1, 0], [1, 1]]


def test_evolve_logs_its_metrics_obeys_its_stop_rule_and_gives_it_steps_and_standard_keys():
    def stopping(key, state, programs, errors, steps):
        metrics = {"own/age": state["age"], "own/steps": steps.min(), "own/noise": jax.random.poisson(key, 3.0)}
        report = jaxevo.report_of(programs, errors, steps, metrics=metrics, finished=state["age"] == 3)
        return tell(key, state, programs, errors), report

    seen = []
    result = jaxevo.evolve(TASK, genome=DRIFTING, algorithm=PLAIN._replace(tell=stopping), callback=seen.append)
    assert result.runs[0].evaluations == 4 * 3
    assert [generation.metrics["own/age"] for generation in seen] == [0, 1, 2, 3]
    assert all(generation.metrics["own/steps"] >= 1 for generation in seen)


def test_a_state_that_is_a_pair_with_a_dict_is_not_taken_for_metrics():
    pair = jaxevo.Algorithm(
        lambda key: (init(key), {"calls": 0}),
        lambda key, state: (ask(key, state[0])[0], state),
        lambda key, state, *scored: (tell(key, state[0], *scored), {"calls": state[1]["calls"] + 1}),
    )
    assert reports_of(pair, 2)[1].metrics == {}
    logging = PLAIN._replace(tell=lambda key, state, *scored: (tell(key, state, *scored), {"age": state["age"]}))
    assert reports_of(logging, 2)[1].metrics["age"].tolist() == [0, 1]


def changing_in_place(key, state, programs, errors):
    state["age"] = errors.mean()
    return state


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"tell": lambda key, state, programs, errors: state if errors.min() > 0 else None}, "Python's if"),
        ({"ask": lambda key, state: [None for _ in range(state["age"])]}, "range"),
        ({"tell": changing_in_place}, r"tell turns state\['age'\] from int32 into float32"),
        ({"tell": lambda key, state, programs, errors: state | {"parent": programs}}, r"int32\[1\] into int32\[3, 1\]"),
        ({"tell": lambda key, state, programs, errors: None}, "tell returns nothing"),
        ({"tell": lambda key, state, programs, errors: (state, {"all": errors})}, "metric 'all'"),
        ({"tell": lambda key, state, errors: state}, "tell: TypeError"),
        ({"ask": lambda key, state: ask(key, state)[0]}, "must return `programs, state`"),
        ({"ask": lambda key, state: ask(key, state)[::-1]}, "one Number of stacked arrays"),
        ({"ask": lambda key, state: ([state["parent"]] * 3, state)}, "one Number of stacked arrays"),
        ({"ask": lambda key, state: (state["parent"], state)}, r"must be int32\[programs, 1\]"),
        ({"ask": lambda key, state: (Number(jnp.ones((3, 1))), state)}, r"digits as float32\[3, 1\]"),
        ({"init": lambda key: init(key) | {"key": key}}, "a key in it"),
        ({"init": lambda key: init(key) | {"name": "mine"}}, "returns a str"),
        ({"members": lambda state: state["parent"]}, "members returns"),
    ],
)
def test_a_faulty_algorithm_is_explained_at_its_own_line(fault, message):
    with pytest.raises(jaxevo.InputError, match=rf"test_own_algorithm.py, line \d+: .*{message}"):
        jaxevo.check_algorithm(PLAIN._replace(**fault), DRIFTING, TASK)


@pytest.mark.parametrize("name", ["lexicase", "anneal", "steady_state", "novelty", "islands"])
def test_the_bundled_algorithms_pass_the_same_check(name):
    assert jaxevo.check_algorithm(getattr(jaxevo, name)(DRIFTING, 28), DRIFTING, TASK) is None


def test_a_selection_chooses_the_parents_and_never_sees_nan():
    def best(key, errors, count):
        return jnp.full(count, errors.sum(1).argmin()) + 0 * jax.random.poisson(key, 1.0)

    algorithm = jaxevo.load_algorithm("lexicase", STILL, 4, selection=best, elites=0, restart=0)
    programs, state = algorithm.ask(KEY, algorithm.init(KEY))
    state, _ = algorithm.tell(KEY, state, programs, [[np.nan, 0], [2, 2], [3, 0], [0, 4]])
    assert values(algorithm.ask(KEY, state)[0]).tolist() == [values(programs)[2]] * 4


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        (lambda key, errors, count: sorted(range(len(errors)), key=lambda row: errors[row, 0])[:count], "Python's if"),
        (lambda key, errors, count: jnp.argsort(errors.sum(1)), r"int32\[10\], but must return `count` indices"),
        (lambda key, errors, count: jnp.zeros(count), r"returns float32\[8\]"),
        (lambda key, errors, count: jax.random.randint(key, (count,), 0, len(errors) + 1), "index 10 for 10 programs"),
        (lambda key, errors, count: jnp.nonzero(errors[:, 0] > 0, size=count, fill_value=-1)[0], "index -1"),
    ],
)
def test_a_faulty_selection_is_explained_before_the_search(selection, message):
    with pytest.raises(jaxevo.InputError, match=rf"test_own_algorithm.py, line \d+: .*{message}"):
        jaxevo.evolve(TASK, genome=DRIFTING, population=10, **{"algorithm.selection": selection})


def test_the_example_selection_favours_low_errors():
    selection = runpy.run_path(ROOT / "examples/selection.py")["selection"]
    counts = np.bincount(selection(KEY, jnp.arange(20.0)[:, None] * jnp.ones(5), 2000), minlength=20)
    assert counts[0] / 2000 == pytest.approx(1 - (19 / 20) ** 8, abs=0.04)


def test_it_starts_from_initial_programs_and_resumes_as_if_never_stopped(tmp_path):
    (tmp_path / "first.txt").write_text("number 13\n")
    parts, seen = {"genome": DRIFTING, "algorithm": one_plus_lambda}, []
    settings = parts | {"population": 4, "initial": str(tmp_path / "first.txt"), "initial_share": 1}
    whole = jaxevo.evolve(TASK, generations=6, callback=seen.append, **settings)
    jaxevo.evolve(TASK, generations=3, out=tmp_path / "run", **settings)
    assert seen[0].best == "number 13\n"
    assert timeless(jaxevo.evolve(TASK, resume=tmp_path / "run", generations=6, **parts)) == timeless(whole)
