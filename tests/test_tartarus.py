"""Tartarus against its plain twin, for every kind that acts; its starts, inputs, picture and search."""

import itertools
import random
from functools import partial

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import xla
from jaxevo.evaluation.interpreter import interpret
from jaxevo.evaluation.population import budgets_of, finish
from tests import programs, reference
from tests import reference_tartarus as plain
from tests.support import command, limited, record, replay

TASK = jaxevo.load_task("tartarus", validation=297_040)
READINGS = [" ".join(plain.VALUES[value] for value in reading) for reading in TASK.world.readings]
START = "....../.oo.../..^o../.o..o./...o../......"
PUSHER = "mealy\nstate 1\n  otherwise -> 1 forward\n"
# Most tests run their code once or so, and would spend their time optimising it.
jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


class Words:
    registers, actions = [(0, 2)] * 8, ["nop", "done", "forward", "forward", "left", "right"]


RANDOM = {
    "mealy": lambda rng: programs.random_mealy(rng, READINGS, Words.actions),
    "fsa": lambda rng: programs.random_fsa(rng, Words),
    "weighted": lambda rng: "weighted\nstate 1\nR1 != 2 -> 1 forward @ 1\nR1 == 2 -> 1 left @ 1\nalways -> 1 done @ 0",
    "tree": lambda rng: programs.random_tree(rng, Words),  # With repeats, so by the generic interpreter.
    "hybrid": lambda rng: programs.random_hybrid(rng, Words, ("seq", "if", "if", "while")),
}


@pytest.mark.parametrize(("kind", "vectorised"), [*((kind, False) for kind in RANDOM), ("mealy", True)])
def test_runs_are_those_of_the_twin(kind, vectorised):
    rng = random.Random(0)
    texts = [RANDOM[kind](rng) for _ in range({"weighted": 2, "mealy": 25}.get(kind, 70))]
    starts = [plain.random_start(rng) for _ in range(5)]
    population, cases = jaxevo.parse(texts, TASK), jax.device_get(TASK.cases_from(starts))
    run = jit(lambda limit, *given: finish(limited(TASK, limit), *given))
    for limit in (37, 300):
        with xla.vectorised(vectorised):
            finished = jax.device_get(run(limit, population, cases))
        found = [[record(TASK, cases, finished, row, case) for case in range(5)] for row in range(len(texts))]
        assert found == [[plain.play(reference.parse(text), start, limit) for start in starts] for text in texts]
    assert finished[0].errors.min() < 10 and finished[0].steps.max() >= 80


def test_many_cases_of_one_program_are_run_as_by_the_interpreter():
    population = jaxevo.parse([RANDOM["mealy"](random.Random(seed)) for seed in range(3)], TASK)
    cases = jax.jit(TASK.validation.sample)(jax.random.key(0), np.arange(0, 297_040, 97))
    generic = jax.jit(partial(interpret, TASK.world, TASK.errors))(
        population, cases, budgets_of(TASK, population, cases)
    )
    np.testing.assert_array_equal(jaxevo.evaluate(TASK, population, cases), generic)


def test_the_starts_are_all_there_once():
    layouts = [boxes for boxes in map(set, itertools.combinations(plain.INNER, 6)) if not plain.has_square(boxes)]
    every = jax.device_get(jax.jit(TASK.validation.sample)(jax.random.key(0)))
    free = every.south.astype(np.uint64) << 32 | every.north
    assert len(layouts) == 7426 and len(free) == 297_040
    floor = sum(1 << 8 * row + column for row in range(1, 7) for column in range(1, 7))
    assert {*free.tolist()} == {floor - sum(1 << 8 * row + column + 9 for row, column in boxes) for boxes in layouts}
    assert len(np.unique(free * 256 + every.robot.astype(np.uint64))) == 297_040
    assert (free >> every.cell().astype(np.uint64) & 1).all()
    assert {*zip(every.row().tolist(), every.column().tolist(), strict=True)} == {*plain.INNER}


def test_every_reading_on_a_walk_is_listed():
    rng, seen = random.Random(0), set()
    for room in (plain.Room(plain.random_start(rng)) for _ in range(300)):
        while not room.ended:
            seen.add(" ".join(room.words()))
            room.do(rng.choice(["forward", "forward", "left", "right"]))
    assert len(seen) > 250 and seen <= {*READINGS} and len({*READINGS}) == 383


def test_replay_prints_and_draws_a_run(tmp_path):
    (program := tmp_path / "pusher.txt").write_text(PUSHER)
    words = "task=tartarus", f"program={program}", f"input={START.replace('/', ' ')}"
    output = "..o.../.o^.../...o../.o..o./...o../......"
    assert replay(*words) == [{"input": START, "output": output, "score": 1, "steps": 80, "errors": 9}]
    assert command("replay", *words, f"to={tmp_path / 'run.svg'}").returncode == 0
    assert "box at the start" in (tmp_path / "run.svg").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START[:-1], "6 rows of 6 cells"),
        (START.replace("^", "x"), "6 rows of 6 cells"),
        (START.replace("^", "o"), "one robot and 6 boxes, not 0 and 7"),
        ("o" + START[1:].replace("o", ".", 1), "away from the walls"),
    ],
)
def test_a_wrong_start_is_refused(text, message):
    with pytest.raises(jaxevo.InputError, match=message):
        TASK.cases_from([START, text])


def test_a_short_search_learns_and_reports_its_score_over_all_starts():
    (run,) = jaxevo.evolve("tartarus", population=256, generations=150, **{"task.cases": 32}).runs
    machine, rng = reference.parse(run.program), random.Random(0)
    scores = [plain.play(machine, plain.random_start(rng), 1000)["score"] for _ in range(300)]
    assert run.metrics["score over all starts"] == pytest.approx(run.score, abs=0.06)
    assert run.score == pytest.approx(np.mean(scores), abs=0.4) and run.score > 3
