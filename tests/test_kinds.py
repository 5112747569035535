"""Kinds of program as records: the registry, a user's kind in every world and command, and what a kind may lack."""

import inspect
import json
import pkgutil
import runpy
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import yaml

import jaxevo
from jaxevo.core.genome import blank, fitted
from jaxevo.core.kind import bundled, kind_of
from jaxevo.core.parameters import partition
from jaxevo.exporting.listing import listing
from jaxevo.genomes import fsa
from tests.support import ROOT, assert_refused, command, replay

EXAMPLE = ROOT / "examples" / "new_kind.py"


class Turns(NamedTuple):
    """Takes its rows in turn. In a row, it does the first action if R1 is positive, and otherwise the second."""

    rows: jax.Array  # int32[3, 2]

    def size(self):
        return jnp.int32(self.rows.size)

    def text(self, world):
        return f"{type(self).__name__.lower()}\n" + "".join(f"{yes} {no}\n" for yes, no in self.rows.tolist())

    def as_fsa(self, world):
        names = jaxevo.action_names(world)
        return "fsa\n" + "".join(
            f"state {number}\nR1 > 0 -> {number % 3 + 1} {names[yes]}\nalways -> {number % 3 + 1} {names[no]}\n"
            for number, (yes, no) in enumerate(self.rows.tolist(), 1)
        )


class Clocked(Turns):
    """The same, but it remembers its turn in arrays of its own."""


def turn(program, state, registers):
    return (state + 1) % 3, program.rows[state, jnp.int32(registers[0] <= 0)]


def clocked(program, memory, registers):
    state, action = turn(program, jnp.argmax(memory["hand"]), registers)
    return {"hand": jax.nn.one_hot(state, 3)}, action


def rows_in(lines):
    return np.int32([line.split() for _, line in lines[1:]])


TURNS = jaxevo.Kind("turns", Turns, lambda lines, _: Turns(rows_in(lines)), turn, states=lambda _: 3)
CLOCKED = jaxevo.Kind(
    "clocked", Clocked, lambda lines, _: Clocked(rows_in(lines)), clocked, lambda _: {"hand": jnp.eye(3)[0]}
)


@pytest.fixture(autouse=True)
def registered():
    jaxevo.register_kind(TURNS)
    jaxevo.register_kind(CLOCKED)


@pytest.mark.parametrize("name", ["fill", "ant"])
def test_a_kind_that_only_says_how_it_acts_runs_as_the_same_automaton(name):
    task = jaxevo.load_task(name, max_steps=60)
    rows = np.random.default_rng(0).integers(len(jaxevo.action_names(task.world)), size=(20, 3, 2), dtype=np.int32)
    automata = jaxevo.parse([Turns(one).as_fsa(task.world) for one in rows], task)
    cases = task.training.sample(jax.random.key(0))
    wanted = jaxevo.evaluate(task, automata, cases)
    assert len(np.unique(wanted.steps)) > 2
    for kind in (Turns, Clocked):
        chex.assert_trees_all_equal(jaxevo.evaluate(task, kind(rows), cases), wanted)


def test_a_table_is_exported_as_it_acts():
    task, rng = jaxevo.plain_task([(-1, 1), (0, 2), (0, 1)], ["left", "right"]), np.random.default_rng(0)
    example = runpy.run_path(str(EXAMPLE))
    programs = jax.vmap(example["genome"](task).random)(jax.random.split(jax.random.key(0), 2))
    texts = [*jaxevo.texts(programs, task), "rules\nR1 < 0 -> left\nR2 == 2 -> right", "turns\n2 3\n0 2\n3 3\n"]
    for text in texts:
        lines = text.splitlines()[1:]
        same = "fsa\nstate 1\n" + "\n".join(line.replace("->", "-> 1") for line in lines)
        same = Turns(rows_in([*enumerate(text.splitlines())])).as_fsa(task.world) if "turns" in text else same
        ours, theirs = (jaxevo.as_python(one, task).Controller for one in (text, same))
        for run in rng.integers([-1, 0, 0], [2, 3, 2], size=(30, 5, 3)).tolist():
            assert [*map(ours().next, run)] == [*map(theirs().next, run)]
    assert "r[0] == 0 && r[1] == 2" in listing(texts[-2], task.world).c("p")


def test_the_example_trains_replays_resumes_and_is_shown(here):
    common = [f"genome={EXAMPLE}", "task=fill"]
    (here / "first.txt").write_text("rules\n  R1 == 1 -> right  # It still has to write.\n")
    done = command(
        "train",
        *common,
        "genome.rules=4",
        "algorithm=generational",
        "initial=first.txt",
        "generations=1",
        "population=8",
        "out=a",
    )
    assert done.returncode == 0, done.stderr
    done = command("train", "resume=a", "generations=2000")
    assert "Solved" in done.stdout and done.stdout.lstrip().startswith("rules\n"), done.stderr
    assert json.loads((here / "a/result.json").read_text())["runs"][0]["states"] is None
    assert [record["errors"] for record in replay("run=a", "input=0100")] == [0]
    assert [record["errors"] for record in replay(*common, "program=first.txt", "input=10")] == [1]
    assert command("export", "run=a", "to=rules.py").returncode == 0
    assert runpy.run_path("rules.py")["Controller"]().next([0]) == "write1"
    assert "write1" in command("show", "run=a", *common).stdout
    assert command("report", "a", "out=page.html").returncode == 0
    assert any("write1" in path.read_text() for path in (here / "page-files").rglob("*program.svg"))
    assert "No trajectories" not in (here / "page.html").read_text()
    assert_refused(command("train", *common, "study.connections=true", "out=b"), "study.connections", "rules")


def test_what_a_kind_lacks_is_refused_in_plain_words():
    task = jaxevo.load_task("fill")
    with pytest.raises(jaxevo.InputError, match="needs a `listing`"):
        jaxevo.as_python("clocked\n2 3\n0 2\n3 3\n", task)
    with pytest.raises(jaxevo.InputError, match="needs its task"):
        jaxevo.as_python("turns\n2 3\n0 2\n3 3\n")
    with pytest.raises(jaxevo.InputError, match=r"cannot read this turns program: .*test_kinds.py, line \d+: Value"):
        jaxevo.parse(["turns\nleft right"], task)
    with pytest.raises(jaxevo.InputError, match=r"unknown kind of program 'moore'.*genome=FILE\.py"):
        jaxevo.parse(["moore"], task)
    with pytest.raises(jaxevo.InputError, match="no registers or actions"):
        jaxevo.parse(["turns\n0 0"], jaxevo.generator_task(8, jnp.sum))


@pytest.mark.parametrize(
    ("changes", "mention"),
    [
        ({"name": "fsa"}, "bundled"),
        ({"name": "dfa", "program": Clocked}, "bundled"),
        ({"name": "mine", "program": fsa.FSA}, "write a subclass"),
        ({"name": "Two words"}, "one word"),
        ({"program": dict}, "NamedTuple"),
        ({"lower": turn}, "either"),
    ],
)
def test_a_faulty_record_is_refused(changes, mention):
    with pytest.raises(jaxevo.InputError, match=mention):
        jaxevo.register_kind(TURNS._replace(**changes))


def test_a_program_that_does_not_fit_names_the_setting():
    task = jaxevo.load_task("fill")
    genome = runpy.run_path(str(EXAMPLE))["genome"](task, rules=1)
    with pytest.raises(jaxevo.InputError, match=r"raise genome\.rules"):
        fitted(jaxevo.parse(["rules\nR1 == 0 -> left\nalways -> right"], task), genome)


def test_a_file_may_register_its_kind_twice():
    task = jaxevo.load_task("fill")
    earlier, later = (runpy.run_path(str(EXAMPLE)) for _ in range(2))
    programs = jaxevo.parse(["rules\nalways -> left"], task)
    assert type(programs) is later["Rules"] and kind_of(programs).name == "rules"
    assert jaxevo.texts(fitted(programs, earlier["genome"](task)), task) == ["rules\n  always -> left\n"]


def genome_of(task, kind):
    def random(key):
        return kind.program(jax.random.randint(key, (3, 2), 0, 4))

    return jaxevo.Genome(random, lambda key, program: random(key))


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (TURNS._replace(act=lambda program, state, registers: (0, 2 if registers[0] else 3)), r"line \d+: Python's if"),
        (TURNS._replace(act=lambda program, state, registers: 2), "must return the memory and an action"),
        (TURNS._replace(act=lambda program, state, registers: (0, 0.5)), "the action must be one whole number"),
        (TURNS._replace(act=lambda program, state, registers: (0, 9)), "action .* is 9, but actions are -1 to 5"),
        (TURNS._replace(act=lambda program, state, registers: (state + 1, 2)), "next state .* is 3"),
        (TURNS._replace(parse=lambda lines, _: Turns(rows_in(lines)[::-1])), "does not act as its text says"),
        (CLOCKED._replace(parse=lambda lines, _: Clocked(rows_in(lines) // 2)), "does not act as its text says"),
        (CLOCKED._replace(first_memory=lambda _: {"hand": jnp.ones(4)}), r"from float32\[4\] into float32\[3\]"),
    ],
)
def test_a_faulty_kind_is_explained(kind, message):
    task = jaxevo.load_task("fill")
    with pytest.raises(jaxevo.InputError, match=message):
        jaxevo.checked_genome(genome_of(task, jaxevo.register_kind(kind)), task)


@pytest.mark.parametrize("name", bundled())
def test_a_builder_has_the_defaults_of_its_config(name):
    config = yaml.safe_load((ROOT / f"configs/genome/{name}.yaml").read_text("utf-8"))
    parameters = inspect.signature(pkgutil.resolve_name(config["_target_"])).parameters
    settings = {key: value for key, value in config.items() if key != "defaults" and not key.startswith("_")}
    assert {key: parameters[key].default for key in settings} == settings


OTHER_WEIGHTS = {"mutation_weights": {"change": 0, "remove": 7}}
OTHER_COUNTS = {"target_mutations": 0, "response_mutations": 5, "most_changes": 1}
OTHER_SYMBOLS = {"first_symbol": 0.2, "last_symbol": 0.1, "echo": 0.3}
TRACED = [
    ("fsa", {}, OTHER_WEIGHTS | {"shuffle": 1.0}),
    ("weighted", {}, OTHER_WEIGHTS | {"shuffle": 0.0, "alter_weight": 0.0}),
    ("tree", {}, OTHER_WEIGHTS | {"insert_copy": 0.0, "max_repeat": 3, "combine": 0.0, "homologic": 1.0}),
    ("mealy", {}, {"copy": 0.0}),
    ("hybrid", {}, OTHER_WEIGHTS | {"insert_copy": 0.0, "max_repeat": 3, "homologic": 1.0}),
    ("sda", {"mutation": "paper"}, OTHER_COUNTS | dict.fromkeys(OTHER_SYMBOLS, 0.0)),
    ("sda", {"mutation": "older"}, OTHER_COUNTS | dict.fromkeys(OTHER_SYMBOLS, 0.0)),
    ("sda", {"mutation": "point"}, OTHER_COUNTS | OTHER_SYMBOLS),
]


@pytest.mark.parametrize(("name", "fixed", "traced"), TRACED)
def test_traced_settings_change_only_numbers(name, fixed, traced):
    assert {*traced} == {*yaml.safe_load((ROOT / f"configs/genome/{name}.yaml").read_text("utf-8"))["_traced_"]}
    usual, other = (
        jaxevo.load_genome(name, jaxevo.load_task("sequence" if name == "sda" else "fill"), **fixed, **settings)
        for settings in ({}, traced)
    )
    (numbers, static), (other_numbers, other_static) = partition(usual), partition(other)
    assert static == other_static and hash(static) == hash(other_static)
    chex.assert_trees_all_equal_shapes_and_dtypes(numbers, other_numbers)
    assert not all(map(np.array_equal, numbers, other_numbers))
    assert kind_of(blank(usual)).name == name


def test_a_kind_without_a_table_is_searched_too(here):
    task = jaxevo.load_task("fill", max_steps=30)
    result = jaxevo.evolve(task, genome=genome_of(task, CLOCKED), algorithm="map_elites", population=8, generations=3)
    assert result.runs[0].program.startswith("clocked\n") and result.runs[0].size == 6
