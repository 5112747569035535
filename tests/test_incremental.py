"""Frozen transitions, stages, and runs that start from given programs."""

import re
import signal

import jax
import numpy as np
import pytest
import yaml

import jaxevo
from jaxevo import config
from jaxevo.core.algorithm import Newcomers
from jaxevo.runs.schedule.search import Search
from jaxevo.runs.schedule.stages import Shared, next_population
from jaxevo.runs.store import checkpoint
from tests import reference
from tests.programs import FILL
from tests.support import arguments, assert_refused, batched, command, copies, item, machines, saved_runs, wait_for
from tests.test_genomes import fsa_bounds
from tests.test_interruption import kill, last_step, train

POPULATION = 200
# State 2 is full, and state 3 has nothing frozen but is a frozen transition's target.
FOUNDER = """fsa
state 1
  cell == 0 -> 2 write1
  cell <= 1 -> 1 right
state 2
  cell == 1 -> 1 right
  cell == 2 -> 3 left
  cell > 3 -> 2 nop
  cell < 0 -> 1 done
state 3
"""
FOUNDERS = {"fsa": FOUNDER, "weighted": re.sub(r"(->.*)", r"\1 @ 0.125", FOUNDER.replace("fsa", "weighted"))}


class Frozen:
    def __init__(self, kind):
        self.task, self.founder = jaxevo.load_task("switch"), reference.parse(FOUNDERS[kind])
        self.genome = jaxevo.load_genome(kind, self.task, shuffle=0.3, **fsa_bounds(1, 6, 0, 4))
        self.programs = copies(FOUNDERS[kind], self.task, self.genome, POPULATION).freeze()

    def check(self, programs):
        """Assert that all have the founder's transitions first, and obey them. Returns how many differ."""
        assert (np.asarray(programs.frozen) == self.programs.frozen[0]).all()
        for machine in machines(programs, self.task):
            assert 3 <= len(machine.states) <= 6
            for state, row in self.founder.states.items():
                assert machine.states[state][: len(row)] == row
                for symbol in range(-1, 5) if hasattr(machine, "weights") else ():
                    wanted, found = (one.shares(state, [symbol]) for one in (self.founder, machine))
                    assert found[: len(row)] == wanted
                    assert not (any(wanted) and any(found[len(row) :]))
        return len(set(jaxevo.texts(programs, self.task)))


@pytest.fixture(scope="module", params=FOUNDERS)
def frozen(request):
    return Frozen(request.param)


def test_no_operator_changes_a_frozen_transition_or_its_precedence(frozen):
    genome, programs = frozen.genome, frozen.programs
    mutate, cross, renew = (batched(operator, POPULATION) for operator in (genome.mutate, genome.cross, genome.renew))
    for turn in range(20):
        programs = mutate(turn, programs)
        variety = frozen.check(programs)
        if turn % 4 == 3:
            others, programs = cross(turn, programs, jax.tree.map(lambda leaf: np.roll(leaf, 1, 0), programs))
            frozen.check(others)
            frozen.check(programs)
    assert min(variety, frozen.check(renew(0, programs))) > 0.8 * POPULATION


RENEWING = {
    "lexicase": {"restart": 1},
    "steady_state": {"events": 1, "cull_share": 0.9, "patience": 0},
}


@pytest.mark.parametrize("name", RENEWING)
def test_restarts_and_culling_keep_what_is_frozen(frozen, name):
    """Children are copies, so all variety comes from members that were drawn anew."""
    genome = frozen.genome._replace(mutate=lambda _, one: one, cross=lambda _, *couple: couple)
    algorithm = jaxevo.load_algorithm(name, genome, 20, **RENEWING[name])
    state = algorithm.init(jax.random.key(0), Newcomers(item(frozen.programs, slice(1)), np.int32(20)))
    for number in range(6):
        programs, state = algorithm.ask(jax.random.key(2 * number + 1), state)
        frozen.check(programs)
        state, _ = algorithm.tell(jax.random.key(2 * number + 2), state, programs, np.ones(len(programs.states)))
    assert frozen.check(algorithm.members(state)) > 10


ONE_SYMBOL = "fsa\nstate 1\n  cell == 0 -> 1 write1\n  cell == 1 -> 1 right\n"
# The first stage is given its solution. The last is never solved, as no program crosses 500 cells in 40 steps.
STAGED = {
    "task": "switch",
    "task.symbols": 2,
    "max_steps": 40,
    "population": 20,
    "genome.states": 3,
    "genome.transitions": 4,
    "freeze": True,
    "extra_generations": 6,
    "stages": "[{task.symbols: 1, genome.states: 1, genome.transitions: 2, max_steps: null}]",
}


def test_a_seeded_stage_is_frozen_into_the_next_however_the_run_is_interrupted(tmp_path):
    calm, paused, killed, seed = (tmp_path / name for name in ("calm", "paused", "killed", "seed.txt"))
    seed.write_text(ONE_SYMBOL)
    settings = STAGED | {"initial": seed}

    def finish(*words):
        done = command("train", *words)
        assert done.returncode == 0, done.stderr

    finish(*arguments(settings | {"generations": 3, "out": paused}))  # In the first stage, after its solution.
    assert [(run["solved"], run["stages"]) for run in saved_runs(paused)] == [(False, [])]

    with train(*arguments(settings | {"generations": 10**9, "checkpoint_seconds": 0, "out": killed})) as process:
        wait_for(lambda: last_step(killed) > 10, process)
        kill(process, signal.SIGKILL)
    generations, saved = last_step(killed) + 20, killed / "config.yaml"
    saved.write_text(yaml.safe_dump(yaml.safe_load(saved.read_text()) | {"generations": generations}))

    finish(*arguments(settings | {"generations": generations, "out": calm}))
    seed.unlink()  # A run's folder has all that it needs.
    finish(f"resume={killed}")
    finish(f"resume={paused}", "generations=7")  # Just as the first stage ends.
    finish(f"resume={paused}", f"generations={generations}")
    (run,) = saved_runs(calm)
    assert saved_runs(killed) == saved_runs(paused) == [run]
    assert (run["solved"], run["stages"], run["generations"]) == (False, [1 + 6], generations)
    assert set(reference.parse(run["program"]).states[1][:2]) == set(reference.parse(ONE_SYMBOL).states[1])
    arrays, _ = checkpoint.load(checkpoint.path_of(calm, 0))
    assert arrays["progress/algorithm/programs/frozen"].tolist() == [[2, 0, 0]] * 20


def search_of(settings):
    search = Search(config.compose({"task": "switch", "population": 10} | settings), None)
    search.build(Shared())
    return search


@pytest.mark.parametrize("kind", ["weighted", "tree"])
def test_without_freezing_a_whole_population_passes_to_the_next_stage(kind):
    smaller = {"genome.nodes": 9} if kind == "tree" else {"genome.states": 2}
    search = search_of({"genome": kind, "stages": [{"task.symbols": 2} | smaller]})
    first, last = search.stages
    members = batched(first.genome.random, 10)(0)
    first.members = lambda _: members
    seeds = next_population(first, last, None, item(members, 0))
    assert seeds.members == 10
    assert jaxevo.texts(seeds.programs, last.task) == jaxevo.texts(members, first.task)
    assert jax.tree.map(np.shape, item(seeds.programs, 0)) == jax.tree.map(np.shape, last.blank)


def test_a_folder_of_programs_supplies_its_share_of_the_first_population(tmp_path):
    texts = [FILL, FILL.replace("right", "left")]
    for name, text in zip(("a.txt", "b.txt", "notes.md"), [*texts, "not a program"], strict=True):
        (tmp_path / name).write_text(text)
    search = search_of({"initial": tmp_path, "initial_share": 0.4})
    (stage,), key = search.stages, jax.random.key(0)
    algorithm = jaxevo.load_algorithm("generational", stage.genome._replace(mutate=lambda _, one: one), 10)
    found = jaxevo.texts(algorithm.ask(key, algorithm.init(key, search.initial))[0], stage.task)
    assert [found.count(text) for text in texts] == [2, 2]
    assert len(set(found)) == 2 + 6


@pytest.mark.parametrize(
    ("text", "settings", "mention"),
    [
        (FILL, {"genome": "tree"}, "kind"),
        (FOUNDER, {"genome.states": 2}, "genome.states"),
        ("fsa\nstate 1\nstate 2\nstate 3", {"genome.states": 2}, "genome.states"),
        ("fsa\nstate 1\nalways -> 1 rigth", {}, "line 3"),
        ("tree\n(seq nop (seq nop nop))", {"genome": "tree", "genome.depth": 1}, "genome.depth"),
        ("tree\n(seq nop nop)", {"genome": "tree", "genome.nodes": 2}, "nodes"),
        ("tree\n(repeat 2 nop nop)", {"genome": "tree", "genome.node_weights.repeat": 0}, "repeat"),
    ],
)
def test_a_program_that_cannot_seed_the_search_is_refused(here, text, settings, mention):
    (here / "seed.txt").write_text(text)
    assert_refused(command("train", "task=switch", "generations=1", "initial=seed.txt", *arguments(settings)), mention)


@pytest.mark.parametrize(
    ("settings", "mentions"),
    [
        ({"initial": "missing.txt"}, ["missing.txt"]),
        ({"initial": "."}, [".txt"]),
        ({"stages": "3"}, ["list"]),
        ({"stages": "[{task.symbols: 2}, {task.symbol: 3}]"}, ["stage 2", "task.symbols"]),
        ({"stages": "[{population: 5}]"}, ["stage 1", "population"]),
        ({"stages": "[{task.symbols: 5}]"}, ["stage 1", "write5"]),
        ({"stages": "[{genome.states: 200}]"}, ["stage 1", "bounds"]),
        ({"stages": "[{task.symbols: 2}]", "freeze": True, "genome": "tree"}, ["freeze", "fsa"]),
    ],
)
def test_an_impossible_plan_is_refused(here, settings, mentions):
    assert_refused(command("train", "task=switch", "generations=1", *arguments(settings)), *mentions)
