"""For a world or a fitness in ordinary Python, which scores programs between `ask` and `tell`."""

from collections.abc import Sequence
from types import ModuleType

import numpy as np

from jaxevo.config.contract import check_declarations
from jaxevo.core.registers import Declared
from jaxevo.core.task import Task, listed
from jaxevo.exporting.listing import listing
from jaxevo.genomes.named import Named


def plain_task(registers: Declared, actions: Sequence[str], restart: bool = False) -> Task:
    """A task that only names what programs sense and do, for `load_genome`, `parse`, `texts` and `as_python`.

    The arguments are the attributes of a `World` with those names.
    """
    world = Named((), ())
    world.registers, world.actions, world.restart = registers, actions, restart
    check_declarations(world)
    cases = listed(np.zeros(1, np.int32))
    why = "a plain_task has no rules to run; score its programs yourself, between ask and tell"
    return Task(world, cases, cases, lambda case, state: case, hopeless=why)


def as_python(text: str, task: Task | None = None) -> ModuleType:
    """The module that `export` would write for a program: with `Controller`, `write` or `classify`, by its kind.

    >>> as_python("fsa\\nstate 1\\n R1 == 0 -> 1 left").Controller().next([0])
    'left'
    """
    module = ModuleType("program")
    exec(listing(text, task and task.world).python(), vars(module))
    return module
