"""What a later start may take from the cache, and what it must not."""

import dataclasses
import io
import os
import sys
import threading

import jax
import numpy as np
import pytest
import yaml
from PIL import Image, ImageColor

import jaxevo
from jaxevo import config
from jaxevo.config import groups, loading
from jaxevo.core.genome import fitted
from jaxevo.pictures.palette import INK, ORANGE, PALE_BLUE, line_colour
from jaxevo.pictures.sketch import sketch
from jaxevo.runs.compile.fingerprint import fingerprint
from jaxevo.runs.compile.parts import Parts, taken_apart
from jaxevo.runs.schedule.stages import Shared, stages_of
from jaxevo.search.validation import compare, most_runs, runs_of
from tests.support import ROOT, item, python

TASK = """
import io
import os
import jaxevo
import starts_helper

def score(symbols):
    return 0 * symbols.sum() + 1 + starts_helper.BONUS + float(open({data!r}).read()) + float(os.environ["BONUS"])

task = jaxevo.generator_task(4, score)
"""
TINY = {"population": 1, "algorithm.moves": 1, "genome.states": 2, "generations": 1, "shrink": 0}
PROGRAMS = {
    "fsa": "fsa\nstate 1\n cell == 'a' -> 1 write_b\n cell == 'b' -> 1 right",
    "weighted": "weighted\nstate 1\n always -> 1 write_b @ 1\n always -> 1 right @ 1",
}
SOURCE = """
import dataclasses, enum, functools, typing
import jax, numpy as np

LIMIT, TABLE = 3, np.arange(4)

class Side(enum.Enum):
    LEFT = 5

class Pair(typing.NamedTuple):
    first: int = 6

@dataclasses.dataclass
class Base:
    size: int = 7

    @property
    def twice(self):
        return self.size * 2

class Thing(Base):
    names = {"a", "b", "c"}

    def deep(self, factor=8):
        return [LIMIT * TABLE * helper(Side.LEFT, Pair()) for _ in "x"]

@jax.jit
def helper(*_):
    return 9

def make(number):
    return lambda: number

value = Thing(), make(10), functools.partial(make, 11), jax.random.key(12)
"""


@pytest.fixture
def traces(tmp_path, monkeypatch):
    """Lists the stored traces, in a folder to which no other test writes."""
    (folder := tmp_path / "traces").mkdir()
    monkeypatch.setattr("jaxevo.runs.compile.cache._directory", lambda: str(folder))
    return lambda: {*folder.glob("*-trace")}


def identity(settings):
    return stages_of(config.compose(settings), Shared())[0].compiled._identity


def test_a_users_task_is_traced_again_after_any_edit_to_what_it_imports_or_reads_and_only_then(
    tmp_path, monkeypatch, traces
):
    (file := tmp_path / "own" / "mine.py").parent.mkdir()
    helper, data = tmp_path / "starts_helper.py", tmp_path / "data.txt"  # Both outside its folder.
    file.write_text(TASK.format(data=str(data))), helper.write_text("BONUS = 10"), data.write_text("100")
    monkeypatch.syspath_prepend(tmp_path), monkeypatch.setenv("BONUS", "1000")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def afresh(function):
        sys.modules.pop("starts_helper", None)
        return function({"task": file} | TINY)

    def score(settings):
        return jaxevo.evolve(**settings).best_run.score

    assert afresh(score) == 1111
    before, identities = traces(), [afresh(identity)]
    assert before and afresh(score) == 1111 and traces() == before
    for edit in (
        lambda: file.write_text(file.read_text().replace("+ 1 +", "+ 2 +")),
        lambda: helper.write_text("BONUS = 20"),
        lambda: data.write_text("200"),
        lambda: monkeypatch.setenv("BONUS", "2000"),
    ):
        edit()
        identities.append(afresh(identity))
        assert identities[-1] not in identities[:-1]
    assert afresh(score) == 2222


def test_a_task_that_calls_back_into_python_is_still_searched():
    bonus = [1.0]

    def score(symbols):
        return jax.pure_callback(lambda _: np.float32(bonus[0]), jax.ShapeDtypeStruct((), np.float32), symbols)

    assert jaxevo.evolve(jaxevo.generator_task(4, score), **TINY).best_run.score == 1


@pytest.mark.parametrize("number", [lambda: jaxevo.random.key(0), lambda: jax.numpy.asarray(2)], ids=["key", "weak"])
def test_bound_values_keep_their_types_in_the_cache(number):
    def errors(number, case, output):
        is_key = jax.dtypes.issubdtype(number.dtype, jax.dtypes.prng_key)
        return 1 + jaxevo.random.below(number, 1) if is_key else np.int32((number * output.symbols).itemsize)

    task = jaxevo.generator_task(4, lambda symbols: symbols.sum())
    assert jaxevo.evolve(dataclasses.replace(task, errors=jaxevo.bind(errors, number())), **TINY).best_run.loss == 1


def test_a_fingerprint_changes_with_every_number_that_a_value_can_reach():
    def of(source):
        exec(source, names := {"__name__": "mine"})
        return fingerprint(names["value"])

    edits = [("3,", "0,"), ("(4)", "(0)"), ("* 2", "* 0"), ('"c"', '"d"'), *((f" {n}", " 0") for n in (5, 6, 7, 9, 11))]
    edits += [("=8", "=0"), ("(10)", "(0)"), ("(12)", "(0)")]
    found = [of(SOURCE), *(of(SOURCE.replace(*edit)) for edit in edits)]
    assert None not in found and len({*found}) == len(found) and of(SOURCE) == found[0]
    assert fingerprint([threading.Lock()]) is None


def test_bundled_parts_have_the_same_fingerprints_in_every_process():
    code = "from tests.test_starts import bundled; print(bundled())"
    assert None not in bundled()
    assert (
        python("-c", code, env=os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": str(ROOT)}).stdout == f"{bundled()}\n"
    )


def bundled():
    needs_more = ("classify", "examples", "gym", "outside")
    choices = [{group: name} for group in ("task", "algorithm") for name in config.options(group)]
    choices += [{"genome": name} for name in ("weighted", "tree", "hybrid", "mealy")]
    return [fingerprint(taken_apart(parts_of(one))[0]) for one in choices if one.get("task") not in needs_more]


def parts_of(settings):
    task = loading.build_task(whole := config.compose(settings))
    return Parts(task, genome := loading.build_genome(whole, task), loading.build_algorithm(whole, genome))


def test_hydras_defaults_are_the_same_from_the_cache(tmp_path, monkeypatch):
    composed, wanted = groups._composed.__wrapped__, groups._by_hydra(("task=ant",))
    monkeypatch.setattr(groups, "cache_folder", tmp_path)
    assert composed(("task=ant",)) == wanted
    monkeypatch.setattr(groups, "_by_hydra", None)
    assert composed(("task=ant",)) == wanted


def with_file(task, number, folder):
    """Settings with a file that differs by `number`, in its content and a little in its size."""
    random, file, letters = np.random.default_rng(number), folder / f"{number}.txt", ("ab", "xy")[number]
    if task == "sequence":
        return {"task": task, "task.target": "".join(random.choice([*"ACGT"], 900 + 50 * number))}
    if task in ("find_target", "dock"):
        name, obstacles = ("complex", "ponds") if task == "find_target" else ("dock", "black")
        arena = yaml.safe_load((ROOT / f"tasks/arenas/{name}.yaml").read_text("utf-8"))
        arena[obstacles] = (arena[obstacles] * 2)[: (35 if task == "find_target" else 3) + number]
        arena["target"][0] += number
        file.write_text(yaml.safe_dump(arena))
        return {"task": task, "task.arena": str(file), "task.starts": "random"}
    words = [*dict.fromkeys("".join(random.choice([*letters], random.integers(8, 14))) for _ in range(400))]
    words = words[: 130 + 20 * number]
    answers = [word[::-1] if task == "examples" else word.count(letters[0]) % (2 + number) == 0 for word in words]
    head = "input,output\n" if task == "examples" else "word,label\n"
    file.write_text(head + "".join(f"{word},{answer}\n" for word, answer in zip(words, answers, strict=True)))
    return {"task": task, "task.file": str(file)}


@pytest.mark.parametrize("task", ["classify", "examples", "sequence", "find_target", "dock"])
def test_files_of_a_similar_size_share_their_code(task, tmp_path):
    first, second = (identity(with_file(task, number, tmp_path)) for number in range(2))
    assert first and first == second


@pytest.mark.parametrize(("genome", "runs"), [("fsa", 104), ("weighted", 40 * 104)])
def test_the_padding_of_a_validation_set_changes_no_verdict(genome, runs, tmp_path):
    parts, key = parts_of(with_file("examples", 0, tmp_path) | {"genome": genome, "max_steps": 9}), jax.random.key(0)
    plain = dataclasses.replace(parts.task, validation=jaxevo.listed(parts.task.validation.sample(key)))
    template, *arguments = taken_apart(parts)
    program = item(jaxevo.parse([PROGRAMS[genome]], plain), 0)

    def verdict(task):
        return compare(task, key, program, np.inf, np.full(most_runs(task, program), np.inf), np.int32(0))

    wanted, errors = jax.jit(lambda: verdict(plain))()
    found, padded = jax.jit(lambda *arguments: verdict(template.filled(*arguments).task))(*arguments)
    assert found == wanted and found.cases == runs_of(parts.task, program) == runs < len(padded)
    assert np.array_equal(padded[:runs], errors) and np.isnan(padded[runs:]).all() and len({*errors.tolist()}) > 5


def test_a_small_test_set_counts_only_its_own_cases(tmp_path):
    settings = with_file("classify", 0, tmp_path) | {"generations": 1, "shrink": 0, "algorithm.moves": 1}
    run = jaxevo.evolve(**settings).best_run
    task = jaxevo.load_task("classify", file=settings["task.file"])
    errors = jaxevo.evaluate(task, jaxevo.parse([run.program], task), task.test.sample(jax.random.key(0))).errors
    assert (run.validation.cases, run.test.cases, run.test.failed) == (104, 26, errors.sum())


@pytest.mark.parametrize("task", ["find_target", "dock"])
def test_the_padding_of_an_arena_changes_no_run(task, tmp_path):
    parts = parts_of(with_file(task, 0, tmp_path))
    template, *arguments = taken_apart(parts)
    padded, key = template.filled(*arguments).task, jax.random.key(0)
    assert max(np.size(one) for one in arguments[0] if one is not None) >= (3 * 40 if task == "find_target" else 4 * 4)

    def drive(task):
        def run(case, actions):
            return jax.lax.scan(
                lambda state, action: (task.world.step(state, action),) * 2, task.world.reset(case), actions
            )

        actions = jax.random.randint(key, (task.training.size, 200), 0, len(task.world.actions))
        return jax.vmap(run)(task.training.sample(key), actions)[1]

    plain, found = jax.jit(lambda: (drive(parts.task), drive(padded)))()
    assert plain.hits.any() and jaxevo.arrays.same(plain, found)


@pytest.mark.parametrize(("task", "scenery"), [("ant", ORANGE), ("dock", INK), ("find_target", PALE_BLUE)])
def test_a_sketch_shows_the_scene_and_the_way_taken(task, scenery):
    stage, forward = stages_of(config.compose({"task": task}), Shared())[0], "move" if task == "ant" else "longfd"

    def pixels(action, colour):
        program = fitted(jaxevo.parse([f"fsa\nstate 1\n always -> 1 {action}"], stage.task), stage.genome)
        picture = np.asarray(Image.open(io.BytesIO(sketch(stage, 0, item(program, 0)))))
        return (picture == ImageColor.getrgb(colour)).all(-1).sum()

    assert pixels("nop", scenery) > 500 and pixels(forward, line_colour(0)) > pixels("nop", line_colour(0)) + 100
