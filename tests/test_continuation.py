"""A solution stays right with more steps, and no budget of training makes a right program lose."""

import dataclasses
import random
import sys

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import arrays, xla
from jaxevo.evaluation.continuation import later_errors
from jaxevo.search.scoring import Scorer
from jaxevo.search.validation import validate
from tests import programs, reference
from tests.support import ROOT, replay
from tools import languages

KEY = jax.random.key(0)
WALKS_ON = "fsa\nstate 1\n always -> 1 fd"
STAYS = "fsa\nstate 1\n R3 == 1 -> 1 fd\n always -> 2 bk\nstate 2\n always -> 3 lt\nstate 3\n always -> 2 rt"
# The target is reached with the last step of a budget of 10.
ROOM = "{size: [900, 900], turn: 90, short: 20, long: 100, target: [450, 305], starts: [[450, 100, 0]], ponds: []}"
FILL = "state 1\n R1 == 0 -> 1 write1\n R1 == 1 -> 1 right\n"
TO_BINARY = """fsa
state 1
  R1 == 'x' -> 2 write_blank
state 2
  always -> 3 right
state 3
  R1 == 'x' -> 3 right
  R1 == '1' -> 2 write_0
  always -> 4 write_1
state 4
  R1 == blank -> 1 right
  always -> 4 left
"""


def failures(task, text):
    program = arrays.at(jaxevo.parse([text], task), 0)
    return int(jax.jit(lambda program: validate(task, KEY, program, np.inf, np.int32(0)))(program).failed)


def training_errors(task, *texts):
    score = jax.jit(lambda population: Scorer(task, task.training.sample(KEY), KEY)(population).errors)
    return np.asarray(score(jaxevo.parse(texts, task)))


@pytest.fixture
def room(here):
    (here / "room.yaml").write_text(ROOM)
    return {"arena": "room.yaml", "max_steps": 10}


@pytest.mark.parametrize(("kind", "limit", "wide"), [("fsa", 5, False), ("tree", 7, True), ("fsa", 1001, False)])
def test_the_first_later_error_is_that_of_the_reference(kind, limit, wide):
    rules, rng, words = reference.TASKS["pack"], random.Random(0), ["1", "011", "0000"]
    task, texts = jaxevo.load_task("pack", max_steps=limit), [programs.RANDOM[kind](rng, rules) for _ in range(300)]
    population, cases = jaxevo.parse(texts, task), task.cases_from(words)
    outcome = jax.device_get(jaxevo.finish(task, population, cases)[0])
    with xla.vectorised(wide):
        later = later_errors(task, population, cases, outcome, KEY)
    cut_off = (outcome.errors == 0) & (outcome.steps == limit)
    assert later.errors.any(where=cut_off) and not later.errors.all(where=cut_off)
    assert not later.errors.any(where=~cut_off)
    for number, place in np.argwhere(cut_off)[: 20_000 // limit]:
        runs = (rules.play(reference.parse(texts[number]), words[place], limit + extra) for extra in range(1, 40))
        if wrong := next((run for run in runs if run["errors"]), None):
            assert (later.errors[number, place], later.step[number, place]) == (wrong["errors"], wrong["steps"])
        else:
            assert not later.errors[number, place] or later.step[number, place] >= limit + 40


def test_a_robot_that_passes_by_fails_and_one_that_stays_passes(room):
    task = jaxevo.load_task("find_target", **room)
    assert [failures(task, text) for text in (WALKS_ON, STAYS)] == [1, 0]
    assert training_errors(task, WALKS_ON, STAYS).tolist() == [[1], [0]]


def test_the_paper_s_formula_trains_as_the_paper_does_and_is_validated_as_ours(room):
    task = jaxevo.load_task("find_target", formula="paper", **room)
    assert not training_errors(task, WALKS_ON).any()
    assert failures(task, WALKS_ON) == 1


@pytest.mark.parametrize(
    ("text", "added"), [(WALKS_ON, {"solved": False, "wrong_at_step": 12, "errors_then": 15}), (STAYS, {})]
)
def test_replay_says_when_a_run_goes_wrong(text, added, room, here):
    (here / "program.txt").write_text(text)
    (record,) = replay("task=find_target", "task.arena=room.yaml", "max_steps=10", "program=program.txt")
    end = {"input": "450,100,0", "x": 450, "y": 300, "heading": 0, "hits": 0, "distance": 5, "steps": 10, "errors": 0}
    assert record == end | added


def test_a_search_from_a_lucky_program_shows_one_that_stays(room):
    result = jaxevo.evolve("find_target", initial=[WALKS_ON], max_steps=10, **{"task.arena": "room.yaml"})
    assert result.solved
    task = jaxevo.load_task("find_target", **room)
    program, cases = jaxevo.parse([result.best], task), task.training.sample(KEY)
    run = jax.jit(lambda limit: jaxevo.finish(dataclasses.replace(task, max_steps=limit), program, cases)[0].errors)
    assert not any(run(limit).any() for limit in [*range(10, 200), 10_000])
    assert result.best_run.test.cases == 2048


@pytest.mark.parametrize(
    ("ending", "right"),
    [
        ("R1 == -1 -> 1 nop @ 1\n R1 == -1 -> 1 write0 @ 1", True),
        ("R1 == -1 -> 1 nop @ 1\n R1 == -1 -> 2 left @ 0.00002\nstate 2\n always -> 3 write0\nstate 3", False),
    ],
)
def test_a_state_that_repeats_proves_nothing_where_chance_decides(ending, right):
    task = jaxevo.load_task("fill")
    population, cases = jaxevo.parse([f"weighted\n{FILL} {ending}"], task), task.cases_from(["01"])
    outcome = jaxevo.finish(task, population, cases, KEY)[0]
    assert not outcome.errors.any()
    assert later_errors(task, population, cases, outcome, KEY).errors.any() != right


def test_laps_within_a_huge_budget_are_counted():
    task = jaxevo.load_task("fill", max_steps=2**31 - 1, validation_length=8)
    assert failures(task, f"fsa\n{FILL} R1 == -1 -> 1 left") == 0


def test_a_user_s_world_is_held_to_the_same_rule():
    """This program lights the one lamp at every other step."""
    task = jaxevo.load_task(ROOT / "docs" / "lamps.py", lamps=1, share_lit=0.0)
    flickers = "fsa\nstate 1\n always -> 1 toggle"
    assert not jaxevo.evaluate(task, jaxevo.parse([flickers], task), task.training.sample(KEY)).errors.any()
    assert failures(task, flickers) == 500
    assert failures(task, "fsa\nstate 1\n R1 == 0 -> 1 toggle\n always -> 1 nop") == 0


def test_an_outside_world_is_held_to_the_same_rule(here):
    (here / "world.py").write_text(
        "import sys\n"
        "print('world 1\\nregister 0 1\\nactions up\\nbudget 3\\ncases 1\\ndeterministic\\nready', flush=True)\n"
        "for line in sys.stdin:\n"
        "    place = 0 if 'reset' in line else place + ('up' in line)\n"
        "    print(f'result {abs(place - 3)}' if 'result' in line else f'registers {int(place == 3)}', flush=True)\n"
    )
    task = jaxevo.load_task("outside", command=f"{sys.executable} world.py")
    passes, waits = "fsa\nstate 1\n always -> 1 up", "fsa\nstate 1\n R1 == 0 -> 1 up\n always -> 1 nop"
    try:
        assert [failures(task, text) for text in (passes, waits)] == [1, 0]
        assert training_errors(task, passes, waits).tolist() == [[1], [0]]
    finally:
        task.world.close()


@pytest.mark.parametrize("shortest", [1, 30])
def test_a_slow_right_program_makes_no_error_in_training(shortest, tmp_path):
    rows = [("x" * count, f"{count:b}"[::-1]) for count in range(shortest, 50)]
    file = languages.write(tmp_path / "unary.csv", ("input", "output"), rows)
    task = jaxevo.load_task("examples", file=file, padding=8)
    cases = task.training.sample(KEY)
    assert (jaxevo.evaluate(task, jaxevo.parse([TO_BINARY], task), cases).steps > cases.quick_budget).any()
    errors = training_errors(task, TO_BINARY, TO_BINARY.replace("write_0", "write_1"), "fsa\nstate 1\nalways -> 1 nop")
    assert errors.any(1).tolist() == [False, True, True]
