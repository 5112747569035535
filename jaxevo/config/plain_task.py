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
