"""Where a self-driving automaton runs: it senses nothing but its own output, and a task scores that string."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays
from jaxevo.core.checks import InputError
from jaxevo.core.task import Descriptor
from jaxevo.core.world import BaseWorld, Case, State

MAX_SYMBOLS, MAX_LENGTH = 32, 1 << 20


@dataclass(frozen=True)
class Stream(BaseWorld):
    """The world of a task that scores a string. Make one with `jaxevo.stream`.

    Its cases are pytrees with a field `length`, int32[]: how much of the output counts. Its state is an `Output`,
    or what `build` makes of one.
    """

    alphabet: str  # Symbol i is `alphabet[i]`.
    length: int  # Of the longest case.
    build: Callable[[Case, "Output"], State] | None = None
    packed: bool = False
    draw: Any = None
    exports: Mapping[str, Callable[[Case, State], str]] = field(default_factory=dict, compare=False)
    rounded: bool = False  # Whether similar lengths get one `width`, and so share compiled code.

    registers = actions = ()
    instead_of_actions = "this task scores a string, which only an sda writes"

    @property
    def width(self) -> int:
        """Room for the output and the last response, in whole vectors."""
        return arrays.rounded_up(self.length + 2, 64) if self.rounded else (self.length + 2 + 63) // 64 * 64

    def without_data(self) -> tuple["Stream", dict]:
        """The cases say how much of the output counts."""
        return replace(self, length=self.width - 2) if self.rounded else self, {}

    @property
    def cost_of_run(self) -> float:
        return self.length / 100

    @property
    def replays_validation(self) -> bool:  # type: ignore[override]
        return bool(self.build)

    @property
    def pictured_at_end(self) -> bool:  # type: ignore[override]
        return bool(self.draw)

    @property
    def has_picture(self) -> bool:  # type: ignore[override]
        return bool(self.draw) or not self.build

    def declarations(self) -> list:
        return [None, None, None, self.alphabet]

    def default_descriptors(self) -> list[Descriptor]:
        return [] if self.build else composition(self.alphabet)

    def example_state(self, case: Case) -> State:
        if not hasattr(case, "length"):
            raise InputError("a case of a string task must be a NamedTuple with the field `length`; see generator_task")
        size, dtype = (self.width // 32, jnp.uint32) if self.packed else (self.width, jnp.int8)
        return self.state_of(case, Output(jnp.full(size, case.length, dtype), case.length))

    def state_of(self, case: Case, output: "Output") -> State:
        """What the task's functions get of a run."""
        return self.build(case, output) if self.build else output

    def text(self, output: "Output") -> str:
        """One run's output as a string. Not for use under `jit`."""
        return "".join(np.array(list(self.alphabet))[np.asarray(output.symbols)[: int(output.length)]])


class Output(NamedTuple):
    """The string that a self-driving automaton wrote on one case: the `state` that a string task's `errors` gets.

    Attributes:
        symbols: int8[width], indices into the alphabet. Those from `length` on may be anything. In a `packed`
            world they are uint32[width / 32], with 32 symbols each and the first in the highest bit.
        length: int32[], the case's length, or less if the automaton needed a transition that it lacks.
    """

    symbols: Array
    length: Array


def composition(alphabet: str) -> list[Descriptor]:
    """The shares of two overlapping halves of the alphabet; for DNA, of CG and of GT.

    With two symbols one share says all, so the second descriptor is how often a symbol repeats.
    """

    def share(places: tuple[int, int]) -> Descriptor:
        letters = "".join(letter for index, letter in enumerate(alphabet) if index % 4 in places)
        mask = np.int8(sum(1 << place for place in places))
        return Descriptor(f"share of {letters}", 0, 1, lambda _, out: _mean(mask >> (out.symbols & 3) & 1, out.length))

    def repeats(_: Case, output: Output) -> Array:
        return _mean(output.symbols[1:] == output.symbols[:-1], output.length - 1)

    return [share((1, 2)), share((2, 3)) if len(alphabet) > 2 else Descriptor("share of repeats", 0, 1, repeats)]


def _mean(flags: Array, length: Array) -> Array:
    """Of the first `length` flags."""
    counted = jnp.where(np.arange(len(flags), dtype=np.int32) < length, flags.astype(jnp.int32), 0)
    return arrays.reduce(jnp.add, counted) / jnp.maximum(length, 1)
