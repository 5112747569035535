"""The contract between programs and worlds: integer registers one way, named actions the other."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

Case = Any  # A pytree of arrays: one problem instance.
State = Any  # A pytree of arrays: the world at one moment of one case.

# Every world has these two actions, ahead of its own.
NOP, DONE, FIRST_OWN = 0, 1, 2


class World(ABC):
    """The rules of one case, one step at a time. Batching, budgets and halting are the evaluator's job."""

    registers: Sequence[tuple[int, int]]  # The lowest and highest value of R1, R2, ...
    actions: Sequence[str]  # Without `nop` and `done`.
    restart = False  # Whether a tree runs its root again when that is finished.
    tape_alphabet = ""  # If given, a register holds 0 for a blank or n for the n-th of these, and programs name them.

    @abstractmethod
    def reset(self, case: Case) -> State:
        """The state before the first step."""

    @abstractmethod
    def sense(self, state: State) -> Array:
        """The registers, int32[len(registers)]."""

    @abstractmethod
    def step(self, state: State, action: Array) -> State:
        """Do `actions[action]`."""

    def ended(self, state: State) -> Array:
        """Whether the world ends the run here."""
        return jnp.bool_(False)


def with_arguments(name: str, *ranges: Iterable[int]) -> tuple[str, ...]:
    """The names of an action for every value of its arguments, the last changing fastest.

    >>> with_arguments("write", range(3)), with_arguments("go", (1, 2), (5,))
    (('write0', 'write1', 'write2'), ('go1_5', 'go2_5'))
    """
    return tuple(name + "_".join(map(str, arguments)) for arguments in itertools.product(*ranges))


def action_names(world: World) -> tuple[str, ...]:
    """Every action, in the numbering that programs use."""
    return ("nop", "done", *world.actions)


def readings(world: World) -> np.ndarray:
    """Every combination of register values, int32[readings, registers], the last register changing fastest."""
    lows, sizes = _ranges(world)
    return (np.indices(sizes).reshape(len(sizes), math.prod(sizes)).T + lows).astype(np.int32)


def reading_index(world: World, registers: Array) -> Array:
    """The row of `readings` that holds these values."""
    lows, sizes = _ranges(world)
    return sum(((registers[i] - lows[i]) * math.prod(sizes[i + 1 :]) for i in range(len(sizes))), jnp.int32(0))


def _ranges(world: World) -> tuple[list[int], list[int]]:
    return [low for low, _ in world.registers], [high - low + 1 for low, high in world.registers]
