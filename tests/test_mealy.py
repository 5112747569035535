"""Mealy machines: interpreter, exports and the plain twin agree; their text, trimming and operators."""

import dataclasses
import os
import random
import re
from collections import Counter
from functools import partial

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import xla
from jaxevo.core.genome import fitted
from jaxevo.exporting.listing import listing
from jaxevo.genomes import mealy
from tests import reference
from tests.programs import random_mealy
from tests.test_export import CASES, STEPS, Script, braces, module, needs_gcc, run_c

LIGHTS = ["off", "dim", "on"]
READINGS = [(1, 2), (-1, 0), (0, 1), (2, 2), (0, 0)]  # In no order.
ACTIONS = ["nop", "done", *Script.actions]
C_PROGRAMS = 2003 if os.environ.get("TWINS_IN_FULL") else 300  # Compiling C is dear.
CORNERS = ["mealy\nstate 1", "mealy\nstate 1\notherwise -> 1 left", "mealy\nstate 1\n0 off -> 1 done"]


class Named(Script):
    registers, readings = {"level": (-1, 2), "light": LIGHTS}, READINGS


class PlainScript:
    ended = False

    def __init__(self, case):
        self.case, self.done = case, []

    def words(self):
        level, light = self.case[len(self.done)]
        return level, LIGHTS[light]

    def do(self, action):
        self.done.append(action)


SCRIPTS = np.int32(READINGS)[np.random.RandomState(0).randint(len(READINGS), size=(CASES, STEPS + 1))]
TASK = jaxevo.Task(Named(), jaxevo.listed(SCRIPTS), jaxevo.listed(SCRIPTS), lambda *_: 0, max_steps=STEPS)


def plain_runs(texts):
    """For each program and case, its actions and then its steps."""
    runs = []
    for machine in map(reference.parse, texts):
        for world in map(PlainScript, SCRIPTS.tolist()):
            steps = reference.run(machine, world, STEPS)
            runs.append([*world.done, str(steps)])
    return runs


@pytest.fixture(scope="module")
def twins():
    rng, readings = random.Random(0), [f"{level} {LIGHTS[light]}" for level, light in READINGS]
    texts = CORNERS + [random_mealy(rng, readings, ACTIONS) for _ in range(2000)]
    runs = plain_runs(texts)
    assert len({*map(tuple, runs)}) > len(texts)
    return texts, jaxevo.parse(texts, TASK), runs


@pytest.mark.parametrize("vectorised", [False, True])
def test_the_interpreter_acts_as_the_twin(twins, vectorised):
    _, programs, runs = twins
    with xla.vectorised(vectorised):
        outcome, (_, actions, _) = jax.device_get(jaxevo.finish(TASK, programs, SCRIPTS))
    assert runs == [
        [*(Script.actions[action] for action in row if action >= 0), str(steps)]
        for row, steps in zip(actions.reshape(-1, STEPS).tolist(), outcome.steps.ravel(), strict=True)
    ]


def test_python_acts_as_the_twin(twins):
    def play(controller, case):
        done = []
        while controller.steps < STEPS and (action := controller.next(case[len(done)])) != "done":
            done += [action] * (action != "nop")
        assert controller.steps == STEPS or controller.next(case[0]) == "done"
        return [*done, str(controller.steps)]

    made = [module(listing(text, TASK.world).python())["Controller"] for text in twins[0]]
    assert twins[2] == [play(controller(), case) for controller in made for case in SCRIPTS.tolist()]


@needs_gcc
def test_c_acts_as_the_twin(twins, tmp_path):
    """The states of all programs are alike, and their actions have the same numbers, so one loop serves them."""
    texts = twins[0][:C_PROGRAMS]
    code = [listing(text, TASK.world).c(f"p{n}") for n, text in enumerate(texts)]
    code += [f"static int go{n}(void *c, const int *r) {{ return (int)p{n}_next(c, r); }}" for n in range(len(texts))]
    code.append(f"""
    #include <stdio.h>
    static const int cases[][{STEPS + 1}][2] = {braces(SCRIPTS)};
    static int (*const programs[])(void *, const int *) = {{{", ".join(f"go{n}" for n in range(len(texts)))}}};
    int main(void) {{
        for (int run = 0; run < {len(texts) * CASES}; run++) {{
            p0_state c;
            int done = 0, action;
            for (p0_init(&c); c.steps < {STEPS};) {{
                if ((action = programs[run / {CASES}](&c, cases[run % {CASES}][done])) == P0_DONE) break;
                if (action != P0_NOP) done++, printf("%s ", p0_action_names[action]);
            }}
            printf("%lu\\n", c.steps);
        }}
    }}
    """)
    assert [line.split() for line in run_c(tmp_path, "\n".join(code)).splitlines()] == twins[2][: len(texts) * CASES]


def test_a_trimmed_machine_acts_alike_with_the_fewest_rows(twins):
    texts, programs, runs = twins
    trimmed = jax.jit(jax.vmap(partial(mealy.KIND.trim, world=TASK.world)))(jaxevo.arrays.first(programs, 500))
    shorter = jaxevo.texts(trimmed, TASK)
    assert plain_runs(shorter) == runs[: 500 * CASES]
    assert jaxevo.texts(jaxevo.parse(shorter, TASK), TASK) == shorter
    for text, machine, size in zip(texts, map(reference.parse, shorter), jax.vmap(mealy.Mealy.size)(trimmed)):  # noqa: B905
        assert size == machine.size <= reference.parse(text).size
        reached = [1]
        for state in reached:
            rows = machine.states[state]
            reached += {target for target, action in rows.values() if action != "done"} - {*reached}
            others = len(READINGS) - len(rows) + 1
            if ("otherwise",) in rows:
                assert others >= max(Counter(rows.values()).values())
            else:
                assert len(rows) < len(READINGS)
        assert sorted(reached) == [*machine.states]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mealy 2\nstate 1", "line 1: 'mealy' must stand alone"),
        ("mealy\n0 off -> 1 left", "line 2: a transition before the first state"),
        ("mealy\nstate 1\n0 -> 1 left", "line 3: .* one value for each of: level, light"),
        ("mealy\nstate 1\n0 of -> 1 left", "line 3: unknown value of light 'of'. Did you mean 'off'"),
        ("mealy\nstate 1\n0.5 off -> 1 left", "line 3: level needs a whole number"),
        ("mealy\nstate 1\n0 on -> 1 left", "line 3: the reading '0 on' cannot occur"),
        ("mealy\nstate 1\n0 off -> 1 left\n0 0 -> 1 right", "line 4: this state already has a row"),
        ("mealy\nstate 1\notherwise -> 2 left", "line 3: the target 2 is not declared"),
        ("mealy\nstate 1\notherwise -> 1 jump", "line 3: unknown action 'jump'"),
        ("mealy\nstate 1\notherwise left", "line 3: cannot read"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(jaxevo.InputError, match=message):
        jaxevo.parse([text], TASK)


@pytest.mark.parametrize(
    ("registers", "message"), [({"angle": (-0.2, 0.2)}, "angle is real"), ([(0, 1023)] * 2, "this world has 1,048,576")]
)
def test_a_world_without_a_table_is_refused_for_this_kind_alone(registers, message):
    world = Script()
    world.registers = registers
    task = jaxevo.Task(world, TASK.training, TASK.validation, TASK.errors)
    for refused in (partial(jaxevo.load_genome, "mealy"), partial(jaxevo.parse, CORNERS[:1])):
        with pytest.raises(jaxevo.InputError, match=message):
            refused(task)
    assert jaxevo.parse(["fsa\nstate 1\nR1 > 0 -> 1 left"], task).states == 1


def test_a_register_may_be_called_table():
    task = jaxevo.plain_task({"level": (0, 1), "table": ["bare", "laid"]}, ["eat"])
    exported = jaxevo.as_python("mealy\nstate 1\n0 laid -> 1 eat", task)
    assert exported.TABLE == 1 and exported.Controller().next([0, exported.TABLE_LAID]) == "eat"


def test_an_export_needs_no_list_of_readings():
    """The run of a task that was made in Python keeps only the registers, as a plain task does."""
    task = jaxevo.plain_task([(0, 1023)] * 2, ["go"])
    assert jaxevo.as_python("mealy\nstate 1\n5 900 -> 1 go", task).Controller().next([5, 900]) == "go"


def test_a_search_cannot_leave_a_register_out():
    with pytest.raises(jaxevo.InputError, match="reads every register"):
        jaxevo.load_genome("mealy", dataclasses.replace(TASK, vocabulary=jaxevo.Vocabulary(registers="light")))


def test_an_invalid_machine_is_explained():
    program = jaxevo.arrays.at(jaxevo.parse(CORNERS[1:2], TASK), 0)
    for entry, message in ((mealy.entry(1, 2, TASK.world), "target"), (mealy.entry(0, 5, TASK.world), "action")):
        with pytest.raises(jaxevo.InputError, match=rf"the {message} of table\[0, 3\]"):
            jaxevo.check_program(program._replace(table=program.table.at[0, 3].set(entry)), TASK.world)


def test_operators_vary_one_entry_or_share_out_their_parents(twins):
    genome = jaxevo.load_genome("mealy", TASK, states=40)  # Its entries do not fit a byte.
    mothers, fathers = (fitted(jaxevo.arrays.take(twins[1], np.arange(200) + first), genome) for first in (0, 200))
    keys = jaxevo.random.split_array(jaxevo.random.key(0), 200)
    mutants, children = jax.device_get(
        jax.jit(jax.vmap(lambda key, *pair: (genome.mutate(key, pair[0]), genome.cross(key, *pair))))(
            keys, mothers, fathers
        )
    )
    changes = (mutants.table != mothers.table).sum((1, 2)) + (mutants.otherwise != mothers.otherwise).sum(1)
    assert changes.max() == 1 and changes.mean() > 0.5
    assert plain_runs(jaxevo.texts(jaxevo.arrays.first(mothers, 50), TASK)) == twins[2][: 50 * CASES]
    np.testing.assert_array_equal(
        np.sort([one.table for one in children], 0), np.sort([mothers.table, fathers.table], 0)
    )
    assert 0.45 < (children[0].table == mothers.table)[mothers.table != fathers.table].mean() < 0.55
    for programs in (mutants, *children):
        for number in range(0, 200, 10):
            jaxevo.check_program(jax.tree.map(lambda leaf, number=number: leaf[number], programs), TASK.world)


def test_a_tape_is_run_as_by_the_twin():
    """Its shortcut asks for a table over more values than the world has."""
    rules, rng, task = reference.TASKS["switch"], random.Random(0), jaxevo.load_task("switch")
    texts = [random_mealy(rng, [*map(str, range(-1, 5))], rules.actions) for _ in range(60)]
    words = [rules.word(rng, length) for length in (1, 5, 12)]
    found = jaxevo.evaluate(task, jaxevo.parse(texts, task), task.cases_from(words))
    runs = [[rules.play(machine, word) for word in words] for machine in map(reference.parse, texts)]
    np.testing.assert_array_equal(found, [[[run[key] for run in row] for row in runs] for key in ("errors", "steps")])


def test_without_a_task_the_text_gives_the_values():
    text = "mealy\nstate 1\n  empty wall -> 2 left\n  otherwise -> 1 forward\nstate 2\n  box wall -> 1 done\n"
    labels = [edge.label for edge in listing(text).graph().edges]
    assert labels == ["empty wall / left", "otherwise / forward", "box wall / done"]
    names = module(listing(text).python())
    assert names["Controller"]().next([names["R1_EMPTY"], names["R2_WALL"]]) == "left"
    symbols = module(listing("mealy\nstate 1\n'b' -> 1 write_a\nblank -> 1 left\n'a' -> 1 right").python())
    assert [*map(symbols["Controller"]().next, [[ord("a")], [ord("b")], [0]])] == ["right", "write_a", "left"]


def test_the_diagram_of_a_large_table_counts_readings():
    task = jaxevo.load_task("tartarus")
    names = np.array(["empty", "box", "wall"])[task.world.readings]
    rows = (f"{' '.join(reading)} -> {min(number // 30, 5) + 1} left" for number, reading in enumerate(names[:300]))
    text = "\n".join(["mealy\nstate 1\notherwise -> 6 right", *rows, *(f"state {state}" for state in range(2, 7))])
    graph = listing(text, task.world).graph()
    assert [(edge.target, edge.label) for edge in graph.edges[:2]] == [(6, "150 / left"), (6, "83 / right")]
    assert len({edge.target for edge in graph.edges}) == 4 and re.search("only the 4 commonest", graph.caption)
