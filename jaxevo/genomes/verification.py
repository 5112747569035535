"""Whether programs are valid: they pass their kind's check, and their text form says exactly what they do."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import InputError, prefixed
from jaxevo.core.files import numbered_lines
from jaxevo.core.genome import Program, Programs, members, parsed, resized
from jaxevo.core.kind import Seeded, kind_of, trim
from jaxevo.core.registers import readings_of
from jaxevo.core.user_errors import explaining
from jaxevo.core.world import DONE, World, action_names
from jaxevo.genomes.table import STUCK, has_table, lower, unpack
from jaxevo.genomes.validity import check_range

_STEPS = 64  # On random readings, to see the actions of a program that has no table.
_COLUMNS = 1024


def check_program(program: Program, world: Any) -> None:
    """Raise an `InputError` that names the fault, unless a program is valid for the world of its task.

    A valid program passes its kind's `check`, names only actions and states that exist, and acts exactly as the
    program that its text is read as. Not for use under `jit`.
    """
    program, kind = jax.device_get(program), kind_of(program)
    with explaining(f"the kind {kind.name}"):
        if kind.check:
            kind.check(program, world)
        if not (kind.act or kind.lower):
            return
        if kind.act or not kind.check:
            _check_actions(program, world)
        lines = numbered_lines(text := program.text(world))
        if not lines or lines[0][1].split()[0].lower() != kind.name:
            raise InputError(f"its text must begin with the name of its kind, {kind.name}")
        with prefixed("its text cannot be read again: "):
            (read,) = members(resized(jax.tree.map(lambda leaf: leaf[None], parsed(kind, lines, world)), program))
        if not _equal(program, read) and not _equal(*map(_compiled(_behaviour, world), (program, read))):
            raise InputError(f"it does not act as its text says:\n{text[:1000].rstrip()}")


def check_programs(programs: Programs, world: Any) -> None:
    """`check_program` for each of a population."""
    distinct = {b"".join(leaf.tobytes() for leaf in jax.tree.leaves(one)): one for one in members(programs)}
    for program in distinct.values():
        check_program(program, world)


def _check_actions(program: Program, world: World) -> None:
    kind, last = kind_of(program), len(action_names(world)) - 1
    if not has_table(program):
        seen = _compiled(_some_actions, world)(program)
        return check_range("one of its actions", seen, True, STUCK, last, "actions")
    targets, actions = unpack(jax.device_get(_compiled(_machine, world)(program).entries))
    states = int(kind.states(program)) if kind.states and kind.act else len(targets)
    check_range("Kind.states", states, True, 1, len(targets), "the numbers within Kind.capacity")
    targets, actions = targets[:states], actions[:states]
    check_range("its action in [state, reading] = [{}]", actions, True, STUCK, last, "actions")
    goes_on = (actions != STUCK) & (actions != DONE)
    check_range("its next state in [state, reading] = [{}]", targets, goes_on, 0, states - 1, "its states")


def _some_actions(world: World, program: Program) -> Array:
    machine = lower(program, world)
    return lax.scan(machine.decide, machine.start(0), _some_readings(world, _STEPS))[1]


def _some_readings(world: World, count: int) -> np.ndarray:
    generator, readings = np.random.default_rng(0), readings_of(world)
    if readings.listed is not None:
        return generator.choice(readings.rows, count)
    columns = [
        generator.uniform(one.low, one.high, count) if one.real else generator.integers(one.low, one.high + 1, count)
        for one in readings.registers
    ]
    return np.array(columns, readings.dtype).T


def _machine(world: World, program: Program) -> Any:
    """A table, if the kind has tables: over all readings, or over some where they are many."""
    kind, readings = kind_of(program), readings_of(world)
    seeded = Seeded(program, np.uint32(0)) if kind.draws else program
    if readings.count <= _COLUMNS:
        return lower(seeded, world, readings.rows)
    return lower(seeded, world, _some_readings(world, _COLUMNS) if kind.act or kind.direct else None)


def _behaviour(world: World, program: Program) -> Any:
    """Arrays that are equal for two programs only if these act alike. What no run can reach is left out."""
    machine = _machine(world, trim(program, world))
    kind = kind_of(program)
    if kind.act and kind.states and has_table(program):
        return arrays.choose(np.arange(len(machine.entries)) < kind.states(program), machine.entries, 0)
    return machine


def _compiled(function: Callable, world: World) -> Callable:
    return _compiled_for(id(world)).setdefault(function, jax.jit(partial(function, world)))


@lru_cache(maxsize=8)
def _compiled_for(world: int) -> dict[Callable, Callable]:
    """By `id`, since a world need not be hashable. The functions keep it alive."""
    return {}


def _equal(one: Any, other: Any) -> bool:
    return all(map(np.array_equal, jax.tree.leaves(one), jax.tree.leaves(other)))
