"""MAP-Elites, novelty search and descriptors, against plain Python."""

import dataclasses
import math
import random
import re
from functools import partial
from itertools import pairwise

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import xla
from jaxevo.core.algorithm import Newcomers
from jaxevo.core.genome import fitted
from jaxevo.evaluation import descriptors
from jaxevo.runs.schedule import archives
from jaxevo.search import archive_grid, loop, novelty
from tests import reference, reference_sda
from tests.corridor import PlainCorridor, corridor
from tests.toy import DRIFTING, Scorer, initial, values

KEY = jax.random.key(0)
WEIGHTS = {"change": 0, "exchange": 0, "insert": 1, "remove": 1, "replace": 0}  # Two kinds compile sooner than five.


def rounds(algorithm, count, scoring, first=None):
    """The numbers asked for, their errors, and the state and report, in each round of `ask` and `tell`."""
    state = algorithm.init(KEY, first)
    for turn in range(count):
        programs, state = algorithm.ask(jax.random.key(turn), state)
        errors, places = scoring(values(programs), turn)
        state, report = algorithm.tell(jax.random.key(~turn), state, programs, errors, descriptors=places)
        yield values(programs), errors, state, report


@pytest.mark.parametrize("wide", [False, True])
def test_a_cell_goes_to_the_last_of_its_best_and_never_to_nan(wide):
    homes = np.int32([0, 0, 0, 2, 2, 3, 3, archive_grid.NOWHERE, 4])
    losses = np.float32([1, 1, 2, np.nan, 7, np.nan, np.inf, 0, -3])
    with xla.vectorised(wide):
        assert jax.jit(lambda *both: archive_grid.holders(*both, 6))(homes, losses).tolist() == [1, -1, 4, -1, 8, -1]


@pytest.mark.parametrize("fresh", [False, True])
def test_the_archive_holds_the_best_of_each_cell_and_no_score_from_other_cases(fresh):
    def scoring(numbers, turn):
        """New cases are harder every time, so an old score would never be beaten."""
        return numbers + 100.0 * turn * fresh, np.stack([numbers % 3 / 3, numbers % 50 / 50], 1) + 0.001

    algorithm, expected = jaxevo.load_algorithm("map_elites", DRIFTING, 7, cells=10, fresh_cases=fresh), {}
    for numbers, errors, state, report in rounds(algorithm, 20, scoring):
        assert report.evaluations == len(numbers) == 7 + 10 * fresh
        if fresh:
            assert {number for _, number in expected.values()} <= set(numbers)
            expected = {}
        for number, error in zip(numbers, errors, strict=True):
            cell = number % 3 * 3 + number % 50 * 3 // 50
            expected[cell] = min(expected.get(cell, (np.inf,)), (error, number))
        archive = jax.device_get(algorithm.archive(state))
        held = enumerate(zip(archive.fitness.loss, values(archive.programs), strict=True))
        assert {cell: elite for cell, elite in held if not np.isnan(elite[0])} == expected
        assert values(report.best) == values(algorithm.members(state))[0] == min(expected.values())[1]
        assert report.metrics["archive/coverage"] == pytest.approx(len(expected) / 9)
        assert report.metrics["archive/qd_score"] == pytest.approx(sum(1 / (1 + e) for e, _ in expected.values()))
    assert len(expected) == 9


def test_pure_novelty_leaves_the_best_place_and_ranks_nan_last():
    algorithm = jaxevo.load_algorithm("novelty", DRIFTING, 7, quality=0, cells=10, fresh_cases=False)
    steps = list(rounds(algorithm, 80, lambda numbers, _: (abs(numbers), numbers / 4000 + 0.5), initial([0] * 7)))
    assert abs(steps[-1][0]).min() > 200
    assert values(steps[-1][3].best) == 0
    programs, state = algorithm.ask(KEY, algorithm.init(KEY))
    tell = partial(algorithm.tell, KEY, state, programs)
    state, report = tell([np.nan, 3, 1] + [np.inf] * 4, descriptors=np.arange(7) / 7)
    assert values(report.best) == values(programs)[2]
    assert np.argmin(state.memory.novelty) == 0
    for errors, places, message in [([np.nan] * 7, [0] * 7, "NaN"), ([0] * 7, None, "needs"), ([0] * 7, [0], "shape")]:
        with pytest.raises(jaxevo.InputError, match=message):
            tell(errors, descriptors=places)


def test_novelty_is_the_mean_distance_to_the_nearest_others():
    places = np.random.default_rng(0).random((70, 3), np.float32)
    others, owners = np.r_[places[60:], np.float32([[0, 0, 0], [np.nan] * 3])], np.r_[60:70, -1, -1]
    expected = [
        np.mean(sorted(math.dist(place, other) for other, o in zip(others[:-1], owners, strict=False) if o != own)[:4])
        for own, place in enumerate(places)
    ]
    assert jax.jit(partial(novelty.sparseness, neighbours=4))(places, others, owners) == pytest.approx(expected, 1e-5)


def test_novelty_has_no_array_of_the_population_squared():
    algorithm = jaxevo.load_algorithm("novelty", DRIFTING, 100_000)
    with xla.vectorised(True):  # Where loops over programs are axes of arrays.
        step = jax.jit(partial(algorithm.generation, score=Scorer()))
        code = step.lower(KEY, jax.eval_shape(algorithm.init, KEY)).as_text()
    assert max(math.prod(map(int, s.split("x")[:-1])) for s in re.findall(r"tensor<((?:\d+x)+)", code)) < 20 * 100_000


@pytest.mark.parametrize(("target", "halves"), [("GATTACAGATC", ("CG", "GT")), ("0010110", ("1",))])
def test_a_string_is_described_by_its_composition(target, halves):
    task, rng = jaxevo.load_task("sequence", target=target), random.Random(0)
    programs = jaxevo.parse([reference_sda.random_automaton(rng, task.world.alphabet).text() for _ in range(2)], task)
    cases = task.training.sample(KEY)
    _, places = jax.jit(partial(descriptors.described, task))(programs, cases, jaxevo.random.from_bits(np.uint32(0)))
    for text, place in zip(jaxevo.texts(programs, task), places, strict=True):
        word = reference_sda.parse(text).output(len(target))
        shares = [sum(letter in half for letter in word) / len(word) for half in halves]
        repeats = np.mean([one == other for one, other in pairwise(word)])
        assert place.tolist() == pytest.approx([*shares, repeats][:2])


def test_a_program_in_any_world_is_described_by_the_states_that_it_reaches_and_its_steps():
    task = corridor()
    walk = "fsa\nstate 1\n R2 == 1 -> 1 forward\n R2 == 0 -> 3 nop\nstate 2\nstate 3\n R2 == 0 -> 3 knock"
    programs = jaxevo.parse([walk], task)
    _, places = jax.jit(partial(descriptors.described, task))(
        programs, np.int32([3, 5]), jaxevo.random.from_bits(np.uint32(0))
    )
    states = descriptors.descriptors_of(task, programs)[0]
    assert states.low + places[0, 0] * (states.high - states.low) == pytest.approx(2)
    assert places[0, 1] == pytest.approx((5 / 8 + 7 / 10) / 2)


@pytest.mark.parametrize(
    ("descriptor", "message"),
    [
        (jaxevo.Descriptor("x", 1, 1, "steps"), "low below"),
        (jaxevo.Descriptor("x", 0, 1, "step"), "Did you mean"),
        (jaxevo.Descriptor("x", 0, 1, lambda case, state: np.zeros(2)), "one number"),
        (len, "list of jaxevo.Descriptor"),
    ],
)
def test_a_wrong_descriptor_is_refused(descriptor, message):
    task = dataclasses.replace(corridor(), descriptors=[descriptor])
    with pytest.raises(jaxevo.InputError, match=message):
        jax.eval_shape(
            partial(descriptors.described, task),
            jaxevo.parse(["fsa\nstate 1"], task),
            np.int32([3]),
            jaxevo.random.from_bits(np.uint32(0)),
        )


def test_saved_elites_have_the_cells_and_scores_that_they_claim_and_keep_what_is_frozen():
    ends = jaxevo.Descriptor("cells\nto go", -0.5, 4.5, lambda _, state: state.to_go, 5)
    task = dataclasses.replace(corridor(), training=jaxevo.listed([4]), descriptors=[ends])
    genome = jaxevo.load_genome("fsa", task, states=3, transitions=3, mutation_weights=WEIGHTS)
    algorithm = jaxevo.load_algorithm("map_elites", genome, 30, crossover=0, tournament_size=1)
    first = fitted(jaxevo.parse(["fsa\nstate 1\n R1 == 3 -> 2 forward\nstate 2"], task), genome).freeze()

    def run():
        progress = loop.start(algorithm, KEY, Newcomers(first, np.int32(30)))
        return loop.advance(task, algorithm, KEY, progress, *np.int32([60, 61, 0])).progress.algorithm

    state = jax.jit(run)()
    assert all("state 1\n  R1 == 3 -> 2 forward" in text for text in jaxevo.texts(state.programs, task))
    archive = jax.device_get(algorithm.archive(state))
    axes = descriptors.descriptors_of(task, archive.programs)
    heatmap, files = archives.heatmap_arrays(archive, axes), archives.elites(archive, axes, task)
    assert (heatmap["columns"].tolist(), heatmap["values"].shape) == (list("01234"), (1, 5))
    assert len(files) == np.isfinite(heatmap["values"]).sum() >= 3
    for stem, text in files.items():
        comment, program = text.split("\n", 1)
        reference.run(reference.parse(program), world := PlainCorridor(4), 9)
        cell = min(4, max(0, world.to_go))
        assert (stem, heatmap["values"][0, cell]) == (f"cell-{cell + 1}", -world.errors())
        assert comment == f"# cells to go {cell}: score {0 - world.errors():g}"


def test_the_states_used_by_a_hybrid_range_up_to_the_genomes_bound():
    task = jaxevo.load_task("fill")
    genome = jaxevo.load_genome("hybrid", task, states=5)
    programs = jax.eval_shape(lambda: jaxevo.random_population(genome, KEY, 2))
    assert descriptors.descriptors_of(task, programs, genome.most_states)[0] == ("states used", 0.5, 5.5, "states", 5)
