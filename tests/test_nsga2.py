"""NSGA-II: its sorting against DEAP's, and the front that a run leaves."""

import csv
import dataclasses
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from deap import base, tools
from deap.tools.emo import assignCrowdingDist

import jaxevo
from jaxevo.core import xla
from jaxevo.search import pareto
from tests import reference, toy
from tests.corridor import PlainCorridor, corridor
from tests.support import command

KEY, LENGTHS = jax.random.key(0), [-4, -2, 1, 3]


def deaps_fronts(table):
    fitness = type("Fitness", (base.Fitness,), {"weights": (-1.0,) * table.shape[1]})
    points = [SimpleNamespace(fitness=fitness(tuple(row)), number=number) for number, row in enumerate(table.tolist())]
    return tools.sortNondominated(points, len(points))


@pytest.mark.parametrize(("objectives", "vectorised"), [(1, False), (2, False), (3, False), (2, True), (5, True)])
def test_fronts_agree_with_deap(objectives, vectorised):
    rng, ranks_of = np.random.default_rng(objectives), jax.jit(lambda table: jaxevo.pareto_ranks(table))
    for values in [1, 2, 3, 6, 20, 10**6] * 5:  # From all equal to all different.
        table = np.float32(rng.integers(values, size=(60, objectives)) - values // 2)
        table[rng.random(table.shape) < 0.02] = np.inf
        with xla.vectorised(vectorised):
            ranks = ranks_of(table)
        wanted = [{point.number for point in front} for front in deaps_fronts(table)]
        assert [{*np.flatnonzero(ranks == rank).tolist()} for rank in range(ranks.max() + 1)] == wanted


@pytest.mark.parametrize("objectives", [2, 3])
def test_crowding_and_survivors_agree_with_deap(objectives):
    table = np.random.default_rng(0).random((80, objectives), np.float32)
    fronts, ranks, distances = deaps_fronts(table), np.zeros(80, np.int32), np.zeros(80)
    for rank, front in enumerate(fronts):
        assignCrowdingDist(front)
        for point in front:
            ranks[point.number], distances[point.number] = rank, point.fitness.crowding_dist
    np.testing.assert_allclose(jax.jit(pareto.crowding)(table, ranks), distances, rtol=1e-4)
    count = len(fronts[0]) + len(fronts[1]) - 1
    wanted = {point.number for point in tools.selNSGA2([point for front in fronts for point in front], count)}
    assert {*jax.jit(pareto.ranked)(table)[0][:count].tolist()} == wanted


def test_older_copies_and_failed_programs_come_last():
    algorithm = jaxevo.nsga2(toy.STILL, 5)
    programs, state = algorithm.ask(KEY, algorithm.init(KEY, toy.initial(range(5))))
    table = [[5, 1], [np.nan, 0], [6, 9], [5, 1], [2, 3]]
    state, report = algorithm.tell(KEY, state, programs, [row[0] for row in table], objectives=table)
    assert toy.values(algorithm.members(state)).tolist() == [4, 3, 2, 1, 0]
    assert report.metrics["nsga2/front"] == 2


@pytest.mark.parametrize(
    ("own", "setting", "message"),
    [
        ({}, "errors,sise", "Did you mean"),
        ({}, "[errors, sise]", "unknown objective 'sise'"),
        ({}, "size,size", "from 2 to 16"),
        ([len], "auto", "must be a dict"),
        ({"size": len}, "auto", "another name"),
    ],
)
def test_wrong_objectives_are_refused(own, setting, message):
    genome = jaxevo.load_genome("fsa", dataclasses.replace(corridor(), objectives=own))
    with pytest.raises(jaxevo.InputError, match=message):
        jaxevo.load_algorithm("nsga2", genome, objectives=setting)


@pytest.mark.parametrize("search", [{"algorithm": "nsga2"}, {"algorithm": "islands", "algorithm.base": "nsga2"}])
def test_a_run_leaves_each_program_of_its_front_and_the_report_draws_it(search, here):
    cases, knocks = jaxevo.listed(LENGTHS), {"=knocks $": lambda length, state: state.knocked}
    task = dataclasses.replace(corridor(), training=cases, validation=cases, solvable=False, objectives=knocks)
    settings = {"algorithm.objectives": "errors, size, =knocks $", "genome.states": 2, "genome.transitions": 3}
    result = jaxevo.evolve(task, population=128, generations=60, shrink=0, out="run", **search | settings)
    front, files = result.runs[0].front, sorted((here / "run/front/run-000").iterdir())
    table = np.array([[*member.objectives.values()] for member in front])
    assert len(deaps_fronts(table)) == 1 and len(np.unique(table, axis=0)) == len(front) >= 4
    assert table[0].tolist() == [0, 3, 1]  # A transition for each side, and one to knock.
    for member, file in zip(front, files, strict=True):
        program, worlds = reference.parse(file.read_text().split("\n", 1)[1]), [*map(PlainCorridor, LENGTHS)]
        for world, length in zip(worlds, LENGTHS, strict=True):
            reference.run(program, world, abs(length) + 5)
        errors, knocked = np.mean([(world.errors(), world.ended) for world in worlds], 0)
        assert member.objectives == {"errors": errors, "size": program.size, "=knocks $": knocked}
    assert jaxevo.load_run("run").results[0].front == front

    assert command("report", "run").returncode == 0
    (listed,) = here.glob("report-files/*-front.csv")
    assert [float(row["score"]) for row in csv.DictReader(listed.open(encoding="utf-8-sig"))] == [*-table[:, 0]]
    assert "The front of run 0" in (here / "report.html").read_text()
