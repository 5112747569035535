"""The accelerator's shape, run on the CPU: every world's conformance cases, chunks, and what it asks of a GPU."""

import json
import math
import random
import re
import shutil
from collections import defaultdict
from functools import partial

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import config
from jaxevo.config import loading
from jaxevo.core import arrays, chunks, xla
from jaxevo.core import fitness as ranking
from jaxevo.core.genome import blank
from jaxevo.evaluation.population import finish
from jaxevo.search import selection
from tests import reference
from tests.programs import RANDOM
from tests.support import SHARED, limited, record
from tests.test_conformance import assert_conforms, inputs_of
from tools.benchmark import native
from tools.benchmark.peers import switch, tape_arrays

FILES = [f"{world}_{kind}" for world in ("tape", "arena", "floor", "grid") for kind in ("fsa", "tree")]
# These tests run their code once or so, and would spend their time optimising it.
jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


@pytest.fixture(autouse=True)
def wide():
    with xla.vectorised(True):
        yield


def grouped(name, key):
    path, groups = SHARED / "conformance" / f"{name}.jsonl", defaultdict(list)
    if not path.exists():
        pytest.skip("the conformance files are not beside this checkout")
    for entry in map(json.loads, path.read_text().splitlines()):
        groups[key(entry)].append(entry)
    return list(groups.values())


@pytest.mark.parametrize("name", FILES)
def test_programs_conform(name, monkeypatch):
    """On the task or arena with the most entries; the others differ in their data alone."""
    group = max(grouped(name, lambda entry: str(entry["settings"] | {"max_steps": None})), key=len)
    monkeypatch.chdir(SHARED)  # Paths in the settings start there.
    task = loading.build_task(config.compose(group[0]["settings"] | {"max_steps": None}))
    run = jit(lambda limit, *rest: finish(limited(task, limit), *rest))
    programs = jaxevo.parse([entry["program"] for entry in group], task)
    inputs = [text for entry in group for text in inputs_of(entry)]
    cases = jax.device_get(
        task.cases_from(inputs) if inputs else task.training.sample(jax.random.key(0), np.int32([0]))
    )
    for number, entry in enumerate(group):
        program = jax.tree.map(lambda leaf, number=number: np.asarray(leaf)[number, None], programs)
        finished = jax.device_get(run(entry["settings"].get("max_steps", 0), program, cases))
        places = map(inputs.index, inputs_of(entry)) if inputs else [0]
        assert_conforms(entry, [record(task, cases, finished, 0, place) for place in places])


def test_self_driving_automata_conform():
    for group in grouped("sequence_sda", lambda entry: entry["program"].split()[1]):
        targets = [entry["settings"]["task.target"] for entry in group]
        task = jaxevo.load_task("sequence", target=max(targets, key=len), alphabet=group[0]["program"].split()[1])
        cases = task.cases_from(targets)
        programs = jaxevo.parse([entry["program"] for entry in group], task)
        finished = jax.device_get(jit(partial(finish, task))(programs, cases))
        for number, entry in enumerate(group):
            assert_conforms(entry, [record(task, cases, finished, number, number)])


def test_chunks_change_no_draw_and_long_tapes_no_result(monkeypatch):
    rules, rng, task = reference.TASKS["fill"], random.Random(0), jaxevo.load_task("fill")
    wanderer = "weighted\nstate 1\n always -> 1 right @3\n always -> 1 left @1\n always -> 1 write1 @2\n"
    programs = jaxevo.parse([wanderer] * 12 + [RANDOM["weighted"](rng, rules) for _ in range(11)], task)
    with xla.vectorised(False):
        cases = task.cases_from([rules.word(rng, length) for length in (1, 31, 100)])
        whole = jaxevo.evaluate(task, programs, cases)
    monkeypatch.setattr(chunks, "ARRAY_BYTES", 10_000)
    traced = jit(partial(jaxevo.evaluate, task)).trace(programs, cases)
    assert chunks.largest_array(traced.jaxpr.jaxpr) <= max(10_000, programs.transitions.nbytes)
    np.testing.assert_array_equal(traced.lower().compile()(programs, cases), whole)
    assert len(np.unique(whole.steps[:12, 2])) > 6


@pytest.mark.parametrize("cases", [1, 7, 65])
def test_lexicase_in_chunks_picks_the_parents_that_a_cpu_does(cases, monkeypatch):
    errors = np.random.default_rng(0).integers(3, size=(1100, cases)).astype(np.int32)
    fitness = ranking.Fitness(*[errors.mean(1, dtype=np.float32)] * 3)

    def parents():
        select = partial(selection.select, selection.lexicase(False), count=90, remove=False)
        return jit(select)(jaxevo.random.from_bits(np.uint32(1)), fitness, errors)

    monkeypatch.setattr(chunks, "ARRAY_BYTES", 100_000)
    in_chunks = parents()
    with xla.vectorised(False):
        np.testing.assert_array_equal(in_chunks, parents())


@pytest.mark.parametrize(
    "settings",
    [
        {"task": "switch", "task.cases": 32},
        {"task": "find_target", "task.arena": "random", "task.cases": 32},
        {"task": "ant", "genome": "fsa"},
        {"task": "sequence"},
        {"task": "tartarus"},
    ],
    ids=lambda settings: settings["task"],
)
def test_a_large_population_is_evaluated_without_scatter_and_with_little_for_each_run(settings):
    """A GPU writes a loop's carry to memory at every turn, so ponds, trails and byte tapes must stay out of it."""
    settings, size = config.compose(settings), 65_536
    task = loading.build_task(settings)
    program = blank(loading.build_genome(settings, task))
    programs = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((size, *leaf.shape), leaf.dtype), program)
    cases = jax.eval_shape(task.training.sample, jax.random.key(0))
    code = jax.export.export(jax.jit(partial(jaxevo.evaluate, task)), platforms=["cuda"])(programs, cases).mlir_module()
    # Only the gathering of runs into a smaller batch scatters, and it scatters nothing but their numbers.
    scattered = re.findall(r"}\) : \(tensor<(\d+)xi32>, tensor<\d+x1xi32>, tensor<\d+xi32>\) ->", code)
    assert code.count('"stablehlo.scatter"') == len(scattered) == len({*scattered}) <= 2
    by_run = re.compile(rf"tensor<{size}x{arrays.count(cases)}x((?:\d+x)*)u?[if](\d+)>")
    for loop in re.findall(r"stablehlo\.while.*", code):
        bits = sum(math.prod(map(int, shape.split("x")[:-1])) * int(width) for shape, width in by_run.findall(loop))
        assert bits <= 8 * 64


def test_the_function_of_a_cuda_thread_agrees_with_the_reference():
    """The benchmark's CUDA C has the same function for a case as its host build."""
    rules, rng, task = reference.TASKS["switch"], random.Random(0), jaxevo.load_task("switch")
    texts = jaxevo.texts(jaxevo.parse([RANDOM["fsa"](rng, rules) for _ in range(60)], task), task)
    words = [rules.word(rng, length) for length in (1, 7, 60)]
    tapes = tape_arrays.pack_cases([switch.case_of(list(map(int, word))) for word in words])
    found = tape_arrays.in_c("fsa.c", tape_arrays.pack_automata(texts), tapes, 99, 1)()
    runs = [[rules.play(machine, word, 99) for word in words] for machine in map(reference.parse, texts)]
    np.testing.assert_array_equal(found, [[[run[key] for run in row] for row in runs] for key in ("errors", "steps")])
    if shutil.which("nvcc"):
        assert native.library("fsa.cu").evaluate
