"""Named, wide and real registers: every way to run a program against the reference, on and beside its thresholds."""

import itertools
import random
import re
import runpy
from functools import cache
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo.core import xla
from jaxevo.core.kind import trim
from jaxevo.evaluation.fast import lanes
from jaxevo.evaluation.interpreter import interpret
from jaxevo.evaluation.population import with_draws
from jaxevo.exporting.listing import listing
from jaxevo.outside.session import session
from tests import reference
from tests.programs import RANDOM, random_hybrid
from tests.support import PATIENCE, ROOT, item
from tests.test_export import needs_gcc, run_c
from tests.test_outside import serving

VALUES = ["empty", "box", "int"]
# Each register's declaration, and the constants that programs compare it with. Some names clash in an export.
WORLDS = {
    "real": {
        "angle": ((-0.2, 0.2), ["0.0", "0.03", "-0.1", "0.7", "1e-45", "-3.4028235e+38", "7.03853069e-26"]),
        "left": (VALUES, [*VALUES, "3"]),
        "actions": ((-5, 2**24 - 1), ["-5", "100", "101", "16777215", "16777216"]),
        "left-box": ((0.0, 1000.0), ["0.1", "500.0", "500.00003", "-1.0"]),
    },
    "whole": {
        "light": ((0, 1023), ["-1", "0", "511", "512", "513", "1023"]),
        "left": (VALUES, VALUES),
        "if": ((-(10**9), 10**9), ["-1000000000", "16777217", "40000", "1000000000", "1000000001"]),
    },
}
PROGRAMS, CASES, MOMENTS, BUDGETS = 600, 6, 24, np.array([1, 2, 7, 30, 61, 200], np.int32)
SETUPS = [("real", kind) for kind in ("fsa", "tree", "tree without repeats")] + [("whole", "fsa"), ("real", "hybrid")]


def candidates(declared, constants):
    """The values that a register takes: on and beside each constant."""
    if declared is VALUES:
        return [0, 1, 2]
    if isinstance(declared[0], int):
        return [int(np.clip(int(constant) + step, *declared)) for constant in constants for step in (-1, 0, 1)]
    on = np.array([float(constant) for constant in constants], np.float32)
    with np.errstate(over="ignore"):
        beside = [np.nextafter(on, np.float32(end)) for end in (-np.inf, np.inf)]
    return [*np.concatenate([on, *beside]).tolist(), -0.0, np.nan, -np.nan, np.inf]


class Script(jaxevo.World):
    """A case is a list of readings, which each action moves on in. The state keeps a digest of the actions."""

    actions, restart = ("left", "right", "stay"), True

    def __init__(self, name):
        self.constants = {register: constants for register, (_, constants) in WORLDS[name].items()}
        self.registers = {register: declared for register, (declared, _) in WORLDS[name].items()}
        self.candidates, rng = [candidates(*one) for one in WORLDS[name].values()], random.Random(0)
        self.script = [[[*map(rng.choice, self.candidates)] for _ in range(MOMENTS + 1)] for _ in range(CASES)]

    def reset(self, case):
        return case, jnp.int32(0), jnp.int32(0)

    def sense(self, state):
        return jaxevo.arrays.at(np.array(self.script, jaxevo.readings_of(self).dtype), state[0], state[1])

    def step(self, state, action):
        return state[0], state[1] + 1, (state[2] * 5 + action + 1) % 1_000_003

    def ended(self, state):
        return state[1] == MOMENTS

    def comparison(self, rng):
        name = rng.choice([*self.registers])
        return f"{name} {rng.choice([*reference.RELATIONS])} {rng.choice(self.constants[name])}"

    def numbered(self, text):
        """For the reference, which knows no names."""

        def plain(found):
            value = VALUES.index(found[3]) if found[3] in VALUES else found[3]
            return f"R{[*self.registers].index(found[1]) + 1} {found[2]} {value}"

        return re.sub(r"([\w-]+) ([=!<>]+) ([^\s)]+)", plain, text)


class Plain:
    """One case of a `Script`, for the reference and for exported Python."""

    def __init__(self, readings):
        self.readings, self.moment, self.digest, self.ended = readings, 0, 0, False

    def registers(self):
        return self.readings[self.moment]

    def do(self, action):
        self.moment, self.digest = self.moment + 1, (self.digest * 5 + Script.actions.index(action) + 1) % 1_000_003
        self.ended = self.moment == MOMENTS


def by_reference(world, text):
    machine = reference.parse(world.numbered(text))
    restarting = SimpleNamespace(
        actions=lambda plain: itertools.chain.from_iterable(map(machine.actions, itertools.repeat(plain)))
    )
    for readings, budget in zip(world.script, BUDGETS * machine.step_factor, strict=True):
        steps = reference.run(restarting if text.startswith("tree") else machine, plain := Plain(readings), budget)
        yield [plain.digest, steps]


@cache
def experiment(name, kind):
    world, rng, cases = Script(name), random.Random(kind), jaxevo.listed(range(CASES))
    task = jaxevo.Task(world, cases, cases, lambda _, state: state[2], lambda case: jnp.asarray(BUDGETS)[case])
    words = SimpleNamespace(registers=world.comparison, actions=jaxevo.action_names(world))
    texts = [RANDOM.get(kind, random_hybrid)(rng, words) for _ in range(PROGRAMS)]
    programs = jaxevo.parse(texts, task)
    texts = jaxevo.texts(programs, task) if kind == "hybrid" else texts  # They were not laid out as jaxevo prints them.
    found = np.stack(jax.jit(jaxevo.evaluate, static_argnums=0)(task, programs, jnp.arange(CASES)), -1)
    assert len(np.unique(found[..., 0])) > PROGRAMS // 3
    return task, texts, programs, found


def budgets_for(kind):
    return BUDGETS * (4 if kind.startswith(("tree", "hybrid")) else 1)


@pytest.mark.parametrize(("name", "kind"), SETUPS)
def test_evaluation_agrees_with_the_reference_and_texts_read_back(name, kind):
    task, texts, programs, found = experiment(name, kind)
    assert found.tolist() == [[*by_reference(task.world, text)] for text in texts]
    assert jaxevo.texts(programs, task) == texts


@pytest.mark.parametrize(("kind", "vectorised"), [("fsa", False), ("fsa", True), ("tree", True), ("weighted", True)])
def test_the_plain_interpreter_agrees_in_both_shapes(kind, vectorised):
    task, _, programs, found = experiment("real", kind)

    def run(programs):
        seeded = with_draws(programs, jax.random.key(0))
        return interpret(task.world, task.errors, seeded, jnp.arange(CASES), jnp.asarray(budgets_for(kind)))

    with xla.vectorised(vectorised):
        np.testing.assert_array_equal(np.stack(jax.jit(run)(programs), -1), found)


class Impatient(Script):
    """It takes over for good from a program that halts, or that waits for five steps."""

    def reset(self, case):
        return *super().reset(case), jnp.int32(0)

    def step(self, state, action):
        return *super().step(state, action), jnp.where(state[3] < 5, 0, 5)

    def intercept(self, state, action):
        waited = jnp.where(abs(action) == 1, 5, jnp.minimum(state[3] + (action == 0), 5))
        return (*state[:3], waited), jnp.where(waited == 5, 2, action)


@pytest.mark.parametrize("kind", ["fsa", "tree without repeats"])
def test_a_world_that_intercepts_sees_every_step_in_the_lanes_too(kind):
    _, _, programs, found = experiment("real", kind)
    arguments = Impatient("real"), lambda _, state: state[2], programs, jnp.arange(CASES), budgets_for(kind)
    assert lanes._suits(arguments[0], *arguments[2:4])
    plain, fast = (np.stack(jax.jit(run, static_argnums=(0, 1))(*arguments), -1) for run in (interpret, lanes.run_any))
    np.testing.assert_array_equal(fast, plain)
    assert (fast != found).mean() > 0.1


@pytest.mark.parametrize("kind", ["fsa", "tree", "weighted"])
def test_an_outside_world_agrees(kind):
    task, texts, programs, _ = experiment("real", kind)
    # An outside world may not say NaN.
    cases = [[[0.5 if value != value else value for value in row] for row in case] for case in task.world.script]

    def answers(requests):
        for name, declared in task.world.registers.items():
            yield f"{'world 1' * (name == 'angle')}\nregister {name} {' '.join(map(str, declared))}"
        yield f"actions {' '.join(Script.actions)}\nbudget 30\ncases {CASES}\nrestart\ndeterministic\nready"
        plain = None
        for word, *rest in map(str.split, requests):
            plain = Plain(cases[int(rest[0])]) if word == "reset" else plain
            if word == "action":
                plain.do(rest[0])
            angle, left, *others = plain.registers()
            said = "ended" if plain.ended else " ".join(map(str, ["registers", angle, VALUES[left], *others]))
            yield f"result {plain.digest}" if word == "result" else said

    with serving(answers) as address, session():
        outside = jaxevo.load_task("outside", address=address, timeout=PATIENCE)
        assert jaxevo.registers_of(outside.world) == jaxevo.registers_of(task.world)
        found = np.stack(jaxevo.evaluate(outside, jaxevo.arrays.first(programs, 100), jnp.arange(CASES)), -1)
    texts, draws = texts[:100], draws_for(programs, kind)
    budget = 120 if kind == "tree" else 30
    assert found.tolist() == [
        [by_export(made(), case, budget, drawn) for case, drawn in zip(cases, draws[number], strict=True)]
        for number, made in enumerate(jaxevo.as_python(text, task).Controller for text in texts)
    ]


def by_export(controller, readings, budget, draws):
    # A double that is no float32 must be rounded as jaxevo would round it.
    plain = Plain([[one * (1 + 1e-9) if isinstance(one, float) else one for one in row] for row in readings])
    while controller.steps < budget and not plain.ended:
        if (action := controller.next(plain.registers(), *draws[controller.steps :][:1].tolist())) == "done":
            break
        if action != "nop" and controller.steps <= budget:
            plain.do(action)
    return [plain.digest, min(controller.steps, budget)]


def draws_for(programs, kind):
    """float32[programs, cases, steps]; or with no steps, for a kind that does not draw."""
    if kind != "weighted":
        return np.zeros((PROGRAMS, CASES, 0))
    seeds = jaxevo.random.from_bits(with_draws(programs, jax.random.key(0)).seed[:, None])
    seeds = jaxevo.random.fold_in(seeds, np.arange(CASES))
    return np.asarray(jaxevo.random.uniform(jaxevo.random.fold_in(seeds[..., None], np.arange(BUDGETS.max()))))


@pytest.mark.parametrize(("name", "kind"), [*SETUPS, ("real", "weighted")])
def test_exported_python_agrees(name, kind):
    task, texts, programs, found = experiment(name, kind)
    for text, draws, wanted in zip(texts[:250], draws_for(programs, kind), found.tolist(), strict=False):
        made = jaxevo.as_python(text, task).Controller
        runs = zip(task.world.script, budgets_for(kind), draws, strict=True)
        assert [by_export(made(), *run) for run in runs] == wanted, text


C_MAIN = """
#include <stdio.h>
#include <string.h>
static const unsigned bits[][%(moments)d][%(registers)d] = %(bits)s, budgets[] = %(budgets)s;
static float draws[200];
#define PLAY(name, ...) for (int k = 0; k < %(cases)d; k++) { \\
    name##_state c; %(number)s r[%(registers)d]; int moment = 0, digest = 0, action = 0; \\
    for (int i = 0; i < %(draws)d; i++) if (scanf("%%a", &draws[i]) != 1) return 1; \\
    name##_init(&c); \\
    while (c.steps < budgets[k] && moment < %(moments)d - 1 && action != 1) { \\
        memcpy(r, bits[k][moment], sizeof r); \\
        action = (int)name##_next(&c, __VA_ARGS__); \\
        if (action > 1 && c.steps <= budgets[k]) moment++, digest = (digest * 5 + action - 1) %% 1000003; \\
    } \\
    printf("%%d %%lu ", digest, c.steps < budgets[k] ? c.steps : budgets[k]); }
int main(void) { %(calls)s return 0; }
"""


@needs_gcc
@pytest.mark.parametrize(("name", "kind"), [*SETUPS[:2], *SETUPS[3:], ("real", "weighted")])
def test_exported_c_agrees(name, kind, tmp_path):
    (task, texts, programs, found), count = experiment(name, kind), 150
    draws, script = draws_for(programs, kind)[:count], np.array(task.world.script, jaxevo.readings_of(task.world).dtype)
    main = C_MAIN % {
        "moments": MOMENTS + 1,
        "registers": script.shape[2],
        "cases": CASES,
        "bits": str(script.view(np.uint32).tolist()).translate(str.maketrans("[]", "{}")),
        "budgets": str(budgets_for(kind).tolist()).translate(str.maketrans("[]", "{}")),
        "number": "float" if name == "real" else "int",
        "draws": draws.shape[2],
        "calls": " ".join(f"PLAY(p{n}, r{', draws[c.steps]' * bool(draws.size)})" for n in range(count)),
    }
    code = "".join(listing(text, task.world).c(f"p{number}") for number, text in enumerate(texts[:count]))
    printed = run_c(tmp_path, code + main, " ".join(map(float.hex, draws.ravel().tolist())))
    assert [*map(int, printed.split())] == found[:count].ravel().tolist()


@pytest.mark.parametrize("kind", ["fsa", "weighted"])
def test_stepping_by_hand_agrees(kind):
    task, _, programs, found = experiment("real", kind)

    def play(program):
        def turn(carry, _):
            controller, state = carry
            later, action = jaxevo.step(controller, task.world.sense(state))
            moved = jaxevo.arrays.choose(action >= 0, task.world.step(state, action), state)
            return jaxevo.arrays.choose(task.world.ended(state), carry, (later, moved)), None

        first = jaxevo.start(program, task.world, jax.random.key(0)), task.world.reset(jnp.int32(CASES - 1))
        controller, state = jax.lax.scan(turn, first, length=BUDGETS[-1])[0]
        return jnp.stack([state[2], controller.steps])

    played = np.asarray(jax.jit(jax.vmap(play))(programs))
    # The draws are not those of `evaluate` for this case, so of weighted programs only the certain ones compare.
    certain = (draws_for(programs, kind).size == 0) | (np.asarray(programs.counts).max(1) == 1)
    assert certain.sum() > 20
    np.testing.assert_array_equal(played[certain], found[certain, -1])


@pytest.mark.parametrize(("name", "kind"), [*SETUPS[:2], *SETUPS[3:], ("real", "weighted")])
def test_trimming_keeps_what_a_program_does_and_nothing_that_cannot_fire(name, kind):
    task, texts, programs, _ = experiment(name, kind)
    world, few = task.world, jaxevo.arrays.first(programs, 200)
    short = jaxevo.texts(jax.jit(jax.vmap(lambda program: trim(program, world)))(few), task)
    assert sum(map(len, short)) < 0.9 * sum(map(len, texts[:200]))
    for before, after in zip(texts, short, strict=False):
        if kind != "weighted":
            assert [*by_reference(world, after)] == [*by_reference(world, before)], before
        rows = [reference.parse(world.numbered(text)).states for text in (before, after) if kind in ("fsa", "weighted")]
        if kind == "fsa":
            assert firing(world, rows[0][1]) == [one.condition for one in rows[1][1]], before
        if kind == "weighted":
            weighed = zip(rows[0][1], reference.parse(world.numbered(before)).weights[1], strict=True)
            assert [one.condition for one in rows[1][1]] == [
                condition for one, weight in weighed if weight for condition in firing(world, [one])
            ]


def firing(world, transitions):
    """The conditions that are the first to hold in some reading, found from each register's candidates."""
    left, found = [*world.candidates], []
    for condition, _, _ in transitions:
        number = condition[0] if condition else 0
        rest = [value for value in left[number] if not reference.holds(condition, {number: value})]
        found += [condition] * (all(left) and len(rest) < len(left[number]))
        left[number] = rest
    return found


def test_trimming_a_tree_follows_intervals_and_remembers_nan():
    task = experiment("real", "tree")[0]
    dead = [
        "(if (angle > 0.1) (if (angle < 0.03) {} left) right)",
        "(if (actions > 100) (if (actions < 101) {} left) right)",
    ]
    alive = [
        "(if (angle > 0.1) left (if (angle <= 0.1) right stay))",
        "(if (angle > 0.7) (if (left-box < 0.1) stay left) right)",
    ]
    programs = jaxevo.parse([f"tree\n{text.format('stay')}" for text in dead + alive], task)
    short = jaxevo.texts(jax.jit(jax.vmap(lambda program: trim(program, task.world)))(programs), task)
    assert short == [f"tree\n{text.format('nop')}\n" for text in dead + alive]


def test_a_users_kind_reads_real_registers():
    task = experiment("real", "fsa")[0]
    runpy.run_path(str(ROOT / "examples/new_kind.py"))
    rng = random.Random(0)
    rules = [[(task.world.comparison(rng), rng.choice(Script.actions)) for _ in range(4)] for _ in range(100)]
    programs = jaxevo.parse(["rules\n" + "".join(f"{c} -> {a}\n" for c, a in one) for one in rules], task)
    automata = ["fsa\nstate 1\n" + "".join(f"{c} -> 1 {a}\n" for c, a in one) for one in rules]
    found = np.stack(jaxevo.evaluate(task, programs, jnp.arange(CASES)), -1)
    assert found.tolist() == [[*by_reference(task.world, text)] for text in automata]
    jaxevo.check_program(item(programs, 0), task.world)


@pytest.mark.parametrize("readings", [None, [[0, 0], [7, 1], [8, 1], [200, 0], [255, 1]]], ids=["all", "listed"])
def test_a_users_kind_is_exported_in_intervals(readings):
    runpy.run_path(str(ROOT / "examples/new_kind.py"))
    task = jaxevo.plain_task({"light": (0, 255), "lamp": ["off", "on"]}, Script.actions)
    task.world.readings, text = readings, "rules\nlight < 8 -> left\nlamp == on -> right\nlight > 199 -> stay"
    made = jaxevo.as_python(text, task).Controller
    for light, lamp in readings or itertools.product(range(256), range(2)):
        wanted = "left" if light < 8 else "right" if lamp else "stay" if light > 199 else "done"
        assert made().next([light, lamp]) == wanted
    assert len(listing(text, task.world).graph().edges) <= 4
