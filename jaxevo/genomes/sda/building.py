"""Run automata with the interpreter that suits their world, and let the world build its state from each output."""

from collections.abc import Callable
from typing import Any

from jax import Array

from jaxevo.genomes.sda import packed, running
from jaxevo.genomes.sda.program import SDA
from jaxevo.worlds.stream import Stream


def run(world: Stream, observe: Callable, programs: SDA, cases: Any, budgets: Array) -> tuple[Any, Array]:
    interpreter = packed if world.packed else running
    return interpreter.run(world, lambda case, out: observe(case, world.state_of(case, out)), programs, cases, budgets)
