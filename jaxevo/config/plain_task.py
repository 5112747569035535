"""For a world or a fitness in ordinary Python, which scores programs between `ask` and `tell`."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from jaxevo.config.contract import check_declarations
from jaxevo.core.registers import Declared, registers_of
from jaxevo.core.task import Task, listed
from jaxevo.core.world import Additions
from jaxevo.exporting.listing import listing
from jaxevo.genomes.named import Named

_PLACE = "<place>"  # Stands for a variable that each kind of program names in its own way.


def plain_task(registers: Declared, actions: Sequence[str], restart: bool = False) -> Task:
    """Make a `Task` that only names what programs sense and do, for programs that you run and score yourself.

    It serves `load_genome`, `parse`, `texts`, `as_python` and `start`. `evolve` refuses it, since it has no rules.
    `registers`, `actions` and `restart` are as in a `World`.
    """
    world = Named((), ())
    world.registers, world.actions, world.restart = registers, actions, restart
    check_declarations(world)
    cases = listed(np.zeros(1, np.int32))
    why = "a plain_task has no rules to run; score its programs yourself, between ask and tell"
    return Task(world, cases, cases, lambda case, state: case, hopeless=why)


def as_python(text: str, task: Task | None = None) -> ModuleType:
    """Turn a program's `text` into the Python module that `export` would write, to run it without JAX.

    The module has `Controller` for a program that acts, `write` for an `sda` and `classify` for a `dfa`. With a `task`
    it has that task's registers and actions, and otherwise those that the text names.

    >>> as_python("fsa\\nstate 1\\n R1 == 0 -> 1 left").Controller().next([0])
    'left'
    """
    module = ModuleType("program")
    exec(listing(text, task and task.world).python(), vars(module))
    return module


def declared(world: Any) -> dict[str, Any] | None:
    """What an export needs of a world, as JSON. A program on a tape of letters names all that it needs."""
    if not world.takes_actions or world.tape_alphabet:
        return None
    registers = {one.name: one.values or (one.low, one.high) for one in registers_of(world)}
    additions = [world.export_additions(_PLACE, draws) for draws in (False, True)]
    return {
        "registers": registers if isinstance(world.registers, Mapping) else [*registers.values()],
        "actions": [*world.actions],
        "restart": bool(world.restart),
    } | ({"additions": additions} if any(additions[0]) else {})


def declared_world(saved: Mapping[str, Any]) -> Named:
    """A world without rules that exports as the one does which `declared` described."""

    def export_additions(place: str, draws: bool) -> Additions:
        return Additions(*(text.replace(_PLACE, place) for text in saved.get("additions", [(), ()])[draws]))

    world = plain_task(saved["registers"], saved["actions"], saved["restart"]).world
    world.export_additions = export_additions
    return world
