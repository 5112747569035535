"""A user's own world and task, through the API."""

import random
import tracemalloc
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo.core import xla
from jaxevo.evaluation.fast import lanes
from jaxevo.exporting.listing import listing
from jaxevo.runs.schedule.run import Run
from tests import reference
from tests.corridor import Corridor, PlainCorridor, corridor
from tests.programs import RANDOM
from tests.support import command, saved_runs, timeless

# Two kinds of mutation compile sooner than all five.
SETTINGS = {
    "population": 31,
    "generations": 300,
    "genome.states": 2,
    "genome.transitions": 4,
    "genome.mutation_weights": {"change": 0, "exchange": 0, "insert": 1, "remove": 0, "replace": 1},
}
TINY = {"population": 1, "algorithm.moves": 1, "genome.states": 2}


def plain(text, length):
    world, machine = PlainCorridor(length), reference.parse(text)
    steps = reference.run(machine, world, (abs(length) + 5) * machine.step_factor)
    return world.errors(), steps


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return jaxevo.evolve(corridor(), runs=2, out=tmp_path_factory.mktemp("corridor"), **SETTINGS)


@pytest.mark.parametrize("kind", ["fsa", "tree", "tree without repeats"])
def test_random_programs_agree_with_the_reference(kind):
    rng, rules = random.Random(0), SimpleNamespace(registers=Corridor.registers, actions=["nop", *Corridor.actions])
    task, texts, lengths = corridor(), [RANDOM[kind](rng, rules) for _ in range(200)], range(-3, 4)
    programs, cases = jaxevo.parse(texts, task), np.int32(lengths)
    assert lanes._suits(task.world, programs, cases) == (kind != "tree")
    outcome = jaxevo.evaluate(task, programs, cases)
    np.testing.assert_array_equal(np.stack(outcome, -1), [[plain(text, n) for n in lengths] for text in texts])


def test_it_is_solved_and_the_result_says_that_the_cases_were_a_list(result):
    for run in result.runs:
        assert run.solved
        assert (run.validation.fixed, run.validation.cases) == (True, 41)
        assert [plain(run.program, length)[0] for length in range(-20, 21)] == [0] * 41
    assert [run["program"] for run in saved_runs(result.folder)] == [run.program for run in result.runs]


def test_an_accelerators_batch_of_runs_that_end_apart_gives_the_same_runs(result):
    assert result.runs[0].generations != result.runs[1].generations
    with xla.vectorised(True):
        assert timeless(jaxevo.evolve(corridor(), runs=2, **SETTINGS)) == timeless(result)


def test_resuming_without_the_task_asks_for_it(result):
    with pytest.raises(jaxevo.InputError, match="pass it again"):
        jaxevo.evolve(resume=result.folder)


def test_settings_that_cannot_reach_a_made_task_are_refused():
    with pytest.raises(jaxevo.InputError, match="max_steps"):
        jaxevo.evolve(corridor(), max_steps=5)


def test_nan_errors_are_never_a_solution(tmp_path):
    """A string's score gets no trial at the door, so the search itself must notice."""
    task = jaxevo.generator_task(4, lambda symbols: jnp.nan, goal=1)
    with pytest.raises(jaxevo.InputError, match="NaN"):
        jaxevo.evolve(task, out=tmp_path, **TINY)
    assert not (tmp_path / "result.json").exists()


def test_memory_is_level_over_20_000_unsolved_generations(monkeypatch):
    """Of what Python and NumPy hold, and in arrays on the device."""
    held, take = [], Run.take

    def measured(run, *block):
        take(run, *block)
        if run.generation > 2000:
            tracemalloc.start()
            held.append((tracemalloc.get_traced_memory()[0], len(jax.live_arrays())))

    monkeypatch.setattr(Run, "take", measured)
    try:
        assert not jaxevo.evolve(jaxevo.generator_task(4, jnp.sum), generations=20_000, **TINY).solved
    finally:
        tracemalloc.stop()
    early, late = (np.max(half, axis=0) for half in np.array_split(held, 2))
    assert (late - early < (500_000, 50)).all()


def test_it_is_exported_with_its_own_registers_and_actions(result, here):
    assert command("export", f"run={result.folder}", "to=corridor.py").returncode == 0
    assert (here / "corridor.py").read_text().startswith(listing(result.best, corridor().world).python())


def test_a_reading_that_only_a_good_program_meets_is_refused():
    class Lock(jaxevo.World):
        registers, actions = ((0, 1),), ("turn", "drop")
        reset = staticmethod(lambda case: case)
        sense = staticmethod(lambda turns: jnp.array([2 * (turns > 300)]))
        step = staticmethod(lambda turns, action: (turns + 1) * (action == 0))
        ended = staticmethod(lambda turns: turns == 302)

    task = jaxevo.Task(Lock(), jaxevo.listed([0]), jaxevo.listed([0]), lambda case, turns: 302 - turns)
    settings = {"algorithm": "anneal", "algorithm.moves": 1, "population": 1, "generations": 1, "shrink": 0}
    with pytest.raises(jaxevo.InputError, match="R1 = 2 in a run of the best program"):
        jaxevo.evolve(task, initial="fsa\nstate 1\n always -> 1 turn", **settings)
