"""`start` and `step` in a loop of the caller's own, against `finish`."""

import random
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jaxevo
from jaxevo import arrays
from tests.programs import RANDOM

BUDGET = 60


class Diary(jaxevo.World):
    """Its state is a hash of every action so far, and the registers follow from that."""

    registers = ((-1, 2), (0, 1))
    actions = ("left", "right", "write0")

    def __init__(self, restart):
        self.restart = restart

    def reset(self, case):
        return jnp.uint32(case)

    def sense(self, state):
        return jnp.array([state >> 30, state >> 29 & 1], int) - jnp.array([1, 0])

    def step(self, state, action):
        return (state + jnp.uint32(action) + 1) * jnp.uint32(2654435761)


def diary(restart=False):
    cases = jaxevo.listed(np.int32([7]))
    return jaxevo.Task(Diary(restart), cases, cases, lambda case, state: jnp.int32(0), max_steps=BUDGET)


def played(world, program, key, max_steps):
    def turn(carry, _):
        controller, state = carry
        controller, action = jaxevo.step(controller, world.sense(state), max_steps(controller))
        return (controller, jnp.where(action >= 0, world.step(state, action), state)), None

    return lax.scan(turn, (jaxevo.start(program, world, key), world.reset(7)), length=BUDGET)[0]


@pytest.mark.parametrize(
    ("kind", "restart"), [("fsa", False), ("weighted", False), ("tree", True), ("tree without repeats", False)]
)
def test_stepping_agrees_with_the_interpreter(kind, restart):
    task, rng = diary(restart), random.Random(kind)
    rules = SimpleNamespace(registers=Diary.registers, actions=[*jaxevo.action_names(task.world)])
    programs = jaxevo.parse([RANDOM[kind](rng, rules) for _ in range(200)], task)
    keys = jax.random.split(jax.random.key(3), 200)

    @jax.jit
    def both(programs, keys):
        def reference_run(item):
            outcome, states = jaxevo.finish(task, arrays.stack(item[0]), jnp.int32([7]), item[1])
            return outcome.steps[0, 0], states[0, 0]

        limits = (lambda _: 1), (lambda now: BUDGET - now.steps), (lambda now: jnp.minimum(3, BUDGET - now.steps))
        own = [jax.vmap(partial(played, task.world, max_steps=limit))(programs, keys) for limit in limits]
        return lax.map(reference_run, (programs, keys)), own

    (steps, states), own = both(programs, keys)
    assert 0 < (steps < BUDGET).sum() < 200
    for controller, state in own:
        assert controller.steps.tolist() == steps.tolist()
        assert state.tolist() == states.tolist()
        assert controller.halted[steps < BUDGET].all()


class Cycle(NamedTuple):
    """A user's kind whose memory is no state: it takes the actions in turn, after one `nop`."""

    stride: jax.Array

    def size(self):
        return self.stride

    def text(self, world):
        return f"cycle {self.stride}"


def test_a_kind_with_memory_of_its_own_is_stepped_too():
    def act(program, memory, registers):
        return {"turn": memory["turn"] + program.stride}, jnp.where(memory["turn"] > 0, 2 + memory["turn"] % 3, 0)

    jaxevo.register_kind(jaxevo.Kind("cycle", Cycle, None, act, first_memory=lambda program: {"turn": 0}))

    def actions(program):
        controller = jaxevo.start(program, Diary(False))
        return lax.scan(lambda controller, _: jaxevo.step(controller, [0, 0], 5), controller, length=4)[1]

    assert jax.vmap(actions)(Cycle(jnp.arange(3))).tolist() == [[-1] * 4, [1, 2, 0, 1], [2, 1, 0, 2]]


def first(text, key=None):
    task = diary()
    return jaxevo.start(arrays.at(jaxevo.parse([text], task), 0), task.world, key)


@pytest.mark.parametrize(
    ("rule", "action", "steps", "halted"),
    [
        ("always -> 1 right", 1, 2, False),
        ("always -> 1 nop", -1, 10, False),
        ("always -> 1 done", -1, 1, True),
        ("R1 == 2 -> 1 left", -1, 0, True),
    ],
)
def test_two_calls_of_five_steps(rule, action, steps, halted):
    controller = first(f"fsa\nstate 1\n{rule}")
    for _ in range(2):
        controller, found = jaxevo.step(controller, [0, 0], 5)
    assert (found, controller.steps, controller.halted) == (action, steps, halted)


def test_mistakes_are_explained():
    task, controller = diary(), first("tree\nleft")
    for text in ("tree\nleft", "fsa\nstate 1", "weighted\nstate 1"):
        for count in (1, 4):
            with pytest.raises(jaxevo.InputError, match="one program"):
                jaxevo.start(jaxevo.parse([text] * count, task), task.world, jax.random.key(0))
    with pytest.raises(jaxevo.InputError, match="needs a key"):
        first("weighted\nstate 1")
    with pytest.raises(jaxevo.InputError, match="no registers or actions"):
        jaxevo.start(arrays.at(jaxevo.parse(["tree\nleft"], task), 0), jaxevo.stream("01", 4))
    for registers, cause in (([0], "shape"), ([0.5, 1], "whole numbers"), ([3, 0], "declares")):
        with pytest.raises(jaxevo.InputError, match=cause):
            jaxevo.step(controller, registers)
    controller, action = jax.jit(jaxevo.step)(controller, jnp.array([0, 2]))
    assert controller.halted and action == -1
