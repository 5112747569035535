"""Where a self-driving automaton runs: it senses nothing but its own output, and a task scores that string."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jax import Array

MAX_SYMBOLS, MAX_LENGTH = 32, 100_000


@dataclass(frozen=True)
class Stream:
    """Its cases are pytrees with a field `length`, int32[]: how much of the output counts."""

    alphabet: str  # Symbol i is `alphabet[i]`.
    length: int  # Of the longest case.

    @property
    def width(self) -> int:
        """Room for the output and the last response, in whole vectors."""
        return (self.length + 2 + 63) // 64 * 64

    def text(self, output: "Output") -> str:
        return "".join(np.array(list(self.alphabet))[np.asarray(output.symbols)[: int(output.length)]])


class Output(NamedTuple):
    symbols: Array  # int8[width]; anything from `length` on
    length: Array  # int32[], the case's length, or less if the automaton read a transition that it lacks
