"""The `export` command: its C and Python act as the interpreter does."""

import dataclasses
import random
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo.evaluation.population import with_draws
from jaxevo.exporting.listing import listing
from tests import support
from tests.programs import FILL, random_condition, random_fsa
from tests.support import assert_refused, command

GCC = ["gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion"]
needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
STEPS, CASES, PROGRAMS = 60, 4, 30
HOSTILE = ["*/x", "/*", 'a"b', "c\\", "??/", '"""', "$name", "é", "a-b", "a_b", "A_B", "registers", "<b>&lt;", "\x01"]


class Script(jaxevo.World):
    """A case lists the registers after each action, and a state notes the actions."""

    registers = ((-1, 2), (0, 1))
    actions = ("left", "right", "stay")

    def __init__(self, restart=False):
        self.restart = restart

    def reset(self, case):
        return case, jnp.full(STEPS, -1), jnp.int32(0)

    def sense(self, state):
        return state[0][state[2]]

    def step(self, state, action):
        return state[0], state[1].at[state[2]].set(action), state[2] + 1


class Words:
    registers, actions = Script.registers, ["nop", "done", *Script.actions]


def random_weighted(rng, words):
    def weighed(line):
        return f"{line[0]} @ {rng.choice([0, 1e-30, 1e30, 1, 1, rng.random(), rng.random(), rng.random()])}"

    return re.sub(".*->.*", weighed, random_fsa(rng, words)).replace("fsa", "weighted")


def random_tree(rng, words):
    def subtree(depth):
        if rng.random() < depth / 5:
            return rng.choices(words.actions, (3, 1, 5, 5, 5))[0]
        condition = re.sub("R.*", r"(\g<0>)", random_condition(rng, words.registers))
        head = rng.choice(["seq", f"if {condition}", f"while {condition}", f"repeat {rng.randint(0, 3)}"])
        return f"({head} {subtree(depth + 1)} {subtree(depth + 1)})"

    return f"tree\n{subtree(0)}"


CORNERS = {
    random_fsa: ["fsa\nstate 1", "fsa\nstate 1\nalways -> 1 left"],
    random_weighted: ["weighted\nstate 1", "weighted\nstate 1\nalways -> 1 left @ 0"],
    random_tree: ["tree\nleft", "tree\n(while always nop left)", "tree\n(while always (repeat 0 left nop) left)"],
}


def module(code):
    exec(code, names := {})
    return names


def run_c(folder, code, given=""):
    (folder / "main.c").write_text(code)
    built = subprocess.run([*GCC, "main.c", "-o", "main"], cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return subprocess.run([folder / "main"], input=given.encode(), capture_output=True, check=True).stdout.decode()


@pytest.fixture(
    scope="module",
    params=[(random_fsa, False), (random_weighted, False), (random_tree, False), (random_tree, True)],
    ids=["fsa", "weighted", "tree", "restarting tree"],
)
def interpreted(request):
    """Programs, their world, the cases, the draws, and for each program and case the actions and steps."""
    make, restart = request.param
    rng, world, key = random.Random(0), Script(restart), jax.random.key(1)
    texts = CORNERS[make] + [make(rng, Words) for _ in range(PROGRAMS)]
    cases = np.random.RandomState(0).randint((-1, 0), (3, 2), (CASES, STEPS + 1, 2)).astype(np.int32)
    task = jaxevo.Task(world, jaxevo.listed(cases), jaxevo.listed(cases), lambda *_: 0, max_steps=STEPS)
    programs, draws = jaxevo.parse(texts, task), None
    outcome, (_, actions, _) = jax.device_get(jaxevo.finish(task, programs, cases, key))
    if make is random_weighted:
        seeds = jaxevo.random.fold_in(
            jaxevo.random.from_bits(with_draws(programs, key).seed[:, None]), np.arange(CASES)
        )
        draws = np.asarray(jaxevo.random.uniform(jaxevo.random.fold_in(seeds[..., None], np.arange(STEPS))))
    runs = [
        [*(world.actions[action] for action in row if action >= 0), str(steps)]
        for row, steps in zip(actions.reshape(-1, STEPS), outcome.steps.ravel(), strict=True)
    ]
    assert len({tuple(run) for run in runs}) > PROGRAMS
    return texts, world, cases, draws, runs


def python_run(controller, registers, draws=()):
    done = []
    while controller.steps < STEPS:
        action = controller.next(registers[len(done)], *draws[controller.steps :][:1])
        if action == "done":
            assert controller.next(registers[0], *draws[:1]) == "done"
            break
        done += [action] * (action != "nop" and controller.steps <= STEPS)
    return [*done, str(min(controller.steps, STEPS))]


def test_python_acts_as_the_interpreter(interpreted):
    texts, world, cases, draws, runs = interpreted
    for named in {world, world if world.restart else None}:
        made = [module(listing(text, named).python())["Controller"] for text in texts]
        assert runs == [
            python_run(controller(), registers, [] if draws is None else draws[number, case].tolist())
            for number, controller in enumerate(made)
            for case, registers in enumerate(cases.tolist())
        ]


@needs_gcc
def test_c_acts_as_the_interpreter(interpreted, tmp_path):
    texts, world, cases, draws, runs = interpreted
    code = [listing(text, world if world.restart else None).c(f"p{n}") for n, text in enumerate(texts)]
    code += ["#include <stdio.h>", f"static const int cases[][{STEPS + 1}][2] = {braces(cases)};"]
    if draws is not None:
        code.append(f"static const double draws[][{CASES}][{STEPS}] = {braces(draws)};")
    code.append("int main(void) {")
    for n in range(len(texts)):
        draw = "" if draws is None else f", (float)draws[{n}][i][c.steps]"
        code.append(f"""
        for (int i = 0, done = 0; i < {CASES}; i++, done = 0) {{
            p{n}_state c;
            for (p{n}_init(&c); c.steps < {STEPS};) {{
                p{n}_action action = p{n}_next(&c, cases[i][done]{draw});
                if (action == P{n}_DONE) break;
                if (action != P{n}_NOP && c.steps <= {STEPS}) done++, printf("%s ", p{n}_action_names[action]);
            }}
            printf("%lu\\n", c.steps < {STEPS} ? c.steps : {STEPS});
        }}""")
    assert [line.split() for line in run_c(tmp_path, "\n".join([*code, "}\n"])).splitlines()] == runs


def braces(array):
    return str(array.tolist()).replace("[", "{").replace("]", "}")


@needs_gcc
@pytest.mark.parametrize("alphabet", ["ACGT", '"\\?*/é$'])
def test_an_sda_writes_what_the_interpreter_does(alphabet, tmp_path):
    def random_sda(states, missing):
        lines = [f"sda {alphabet}", f"start {rng.choice(alphabet)}"]
        for state in range(1, states + 1):
            lines.append(f"state {state}")
            for read in alphabet:
                response = "".join(rng.choices(alphabet, k=rng.randint(1, 2)))
                lines += [f"{read} -> {rng.randint(1, states)} {response}"] * (rng.random() >= missing)
        return "\n".join(lines)

    rng, task = random.Random(0), jaxevo.generator_task(51, jnp.sum, alphabet)
    texts = [random_sda(rng.randint(1, 20), rng.choice((0, 0.1))) for _ in range(20)]
    outputs = jax.device_get(jaxevo.finish(task, jaxevo.parse(texts, task), task.training.sample(jax.random.key(0))))[1]
    wanted = [task.world.text(support.item(outputs, number, 0)) for number in range(len(texts))]
    assert min(map(len, wanted)) < 51 == max(map(len, wanted))
    assert [module(listing(text).python())["write"](51) for text in texts] == wanted
    code = [listing(text).c(f"p{n}") for n, text in enumerate(texts)]
    code.append("#include <stdio.h>\nint main(void) { unsigned char out[51];")
    for n in range(len(texts)):
        code.append(
            f'for (unsigned long i = 0, n = p{n}_write(out, 51); i < n; i++) printf("%s", p{n}_symbols[out[i]]);'
        )
        code.append('puts("");')
    assert run_c(tmp_path, "\n".join([*code, "}\n"])).splitlines() == wanted


@pytest.fixture
def hostile(here):
    states = "".join(f"state {n}\nalways -> {n % len(HOSTILE) + 1} {name}\n" for n, name in enumerate(HOSTILE, 1))
    (here / '*" x.txt').write_text(f"fsa # */ oops\n{states}", encoding="utf-8")
    return 'program=*" x.txt'


@needs_gcc
def test_names_cannot_break_out_of_c(here, hostile):
    assert command("export", hostile, "to=a b.c").returncode == 0
    main = f"""#include "a b.c"\n#include <stdio.h>
    int main(void) {{
        controller_state c;
        controller_init(&c);
        for (int i = 0; i < {len(HOSTILE)}; i++) puts(controller_action_names[controller_next(&c, 0)]);
    }}\n"""
    assert run_c(here, main).splitlines() == HOSTILE


def test_names_cannot_break_out_of_python_or_graphviz(here, hostile):
    assert command("export", hostile, "to=a.py").returncode == command("export", hostile, "to=a.dot").returncode == 0
    controller = runpy.run_path("a.py")["Controller"]()
    assert [controller.next([]) for _ in HOSTILE] == HOSTILE
    outside_strings = re.sub(r'"([^"\\]|\\.)*"', "", (here / "a.dot").read_text(encoding="utf-8"))
    assert re.fullmatch(r"digraph program \{[a-zLR0-9\s\[\]=;>-]*\}\n", outside_strings)


def test_the_deepest_tree_exports():
    controller = module(listing("tree\n" + "(seq " * 255 + "left" + " right)" * 255).python())["Controller"]()
    assert [controller.next([]) for _ in range(257)] == ["left", *["right"] * 255, "done"]


def test_a_task_gives_the_actions_and_restarts_a_tree(here):
    (here / "tree.txt").write_text("tree\n(if (R1 == 1) move LEFT)")
    command("export", "program=tree.txt", "to=alone.py")
    command("export", "program=tree.txt", "to=ant.py", "task=ant")
    alone, ant = runpy.run_path("alone.py"), runpy.run_path("ant.py")
    assert (alone["ACTIONS"], ant["ACTIONS"]) == (
        ("nop", "done", "LEFT", "move"),
        ("nop", "done", "move", "left", "right"),
    )
    assert list(map(alone["Controller"]().next, [[1], [0]])) == ["move", "done"]
    assert list(map(ant["Controller"]().next, [[1], [0]])) == ["move", "left"]


@pytest.mark.parametrize("task", ["fill", "own"])
def test_a_run_gives_its_best_program(task, here):
    (here / "config.yaml").write_text(f"task: {{name: {task}}}")
    (here / "best.txt").write_text(FILL)
    assert command("export", "run=.", "to=new/best.dot").returncode == 0
    assert '1 -> 1 [label="cell == 0 / write1\\ncell == 1 / right"];' in (here / "new/best.dot").read_text()


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("to=a.c", "program=FILE"),
        ("program=fill.c", "to=controller.c"),
        ("program=fill.c to=a.rs", ".c or .py or .dot"),
        ("program=fill.c to=./fill.c", "overwrite"),
        ("program=fill.c to=link.c", "overwrite"),
        ("program=fill.c to=fill.c/a.c", "cannot write"),
        ("program=fill.c to=a.c name=a;b", "name is"),
        ("program=fill.c too=a.c", "Did you mean 'to'"),
        ("program=fill.c to=a.c task=ant", "fill.c, line 3: unknown register"),
        ("program=absent to=a.c", "cannot read absent"),
        ("program=wide to=a.c", "R1 to R1024"),
    ],
)
def test_mistakes(words, mention, here):
    (here / "fill.c").write_text(FILL)
    (here / "link.c").symlink_to("fill.c")
    (here / "wide").write_text(FILL.replace("cell", "R999999999"))
    assert_refused(command("export", *words.split()), mention)
    assert (here / "fill.c").read_text() == FILL
    assert not (here / "a.c").exists()


def test_a_task_made_in_python_keeps_its_world_when_it_has_several_problems(here):
    lamps = runpy.run_path(str(Path(__file__).parents[1] / "docs/lamps.py"))["task"](lamps=2)
    cases = jaxevo.listed(np.array([[True, False], [False, True]]))
    task = dataclasses.replace(lamps, training=cases, validation=cases, problems=("first", "second"))
    jaxevo.evolve(task, generations=1, shrink=0, out="run")
    assert command("export", "run=run", "to=found.py").returncode == 0
    assert command("export", "run=run", "program=run/best.txt", "to=named.py").returncode == 0
    assert (here / "found.py").read_text() == (here / "named.py").read_text()
