"""Conditions and actions, the words that every kind of program with a world is made of."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import dice, kernel
from jaxevo.checks import InputError, one_of, quoted, weights_of
from jaxevo.worlds.base import World, action_names

# A relation is the set of outcomes that it accepts, a bit each. So zero, which fills padding, never holds.
LESS, EQUAL, GREATER = 1, 2, 4
ALWAYS = LESS | EQUAL | GREATER
SIGNS = {"==": EQUAL, "!=": LESS | GREATER, "<": LESS, ">": GREATER, "<=": LESS | EQUAL, ">=": GREATER | EQUAL}
RELATIONS = dict(zip(("eq", "ne", "lt", "gt", "le", "ge", "always"), (*SIGNS.values(), ALWAYS), strict=True))
MAX_CONSTANT = 2**15 - 1  # Registers stay inside this, so a larger constant acts just as it does.

_COMPARISON = re.compile(r"r(\d{1,9})\s*([=!<>]+)\s*([-+]?\d{1,99})", re.IGNORECASE | re.ASCII)


def holds(relation: Array, value: Array, constant: Array) -> Array:
    outcome = jnp.where(value < constant, LESS, jnp.where(value > constant, GREATER, EQUAL))
    return relation & outcome.astype(relation.dtype) != 0


class Syntax(NamedTuple):
    """What a search may write, and how often."""

    world: World
    relation_weights: list[float]
    action_weights: list[float]

    def condition(self, seed: Array) -> Array:
        """int32[3]: register, relation and constant."""
        for_register, for_relation, for_constant = dice.split(seed, 3)
        register = dice.below(for_register, len(self.world.registers))
        relation = kernel.at(np.int32(list(RELATIONS.values())), dice.weighted(for_relation, self.relation_weights))
        low, high = kernel.at(np.int32(self.world.registers), register)
        constant = dice.between(for_constant, low, high)
        return jnp.stack([register * (relation != ALWAYS), relation, constant * (relation != ALWAYS)])

    def action(self, seed: Array) -> Array:
        return dice.weighted(seed, self.action_weights)

    def with_always(self) -> "Syntax":
        """The same, but with at least half of all conditions `always`."""
        return self._replace(relation_weights=[*self.relation_weights[:-1], sum(self.relation_weights)])


def acting(world: object) -> World:
    if not isinstance(world, World):
        raise InputError("this task scores a string, which only an sda writes; it has no registers or actions")
    return world


def syntax(world: World, relation_weights: Mapping[str, float], action_weights: Mapping[str, float]) -> Syntax:
    return Syntax(
        acting(world),
        weights_of("genome.relation_weights", relation_weights, RELATIONS),
        weights_of("genome.action_weights", action_weights, action_names(world)),
    )


def parse_condition(text: str, world: World) -> tuple[int, int, int]:
    if text.lower() == "always":
        return 0, ALWAYS, 0
    if not (match := _COMPARISON.fullmatch(text)):
        raise InputError(f"{quoted(text)} is not a condition; write 'always', or a comparison such as 'R1 == 0'")
    one_of("register", f"R{int(match[1])}", (f"R{number + 1}" for number in range(len(world.registers))))
    one_of("relation", match[2], SIGNS)
    return int(match[1]) - 1, SIGNS[match[2]], max(-MAX_CONSTANT, min(int(match[3]), MAX_CONSTANT))


def condition_text(register: int, relation: int, constant: int) -> str:
    if relation == ALWAYS:
        return "always"
    return f"R{register + 1} {next(sign for sign, bits in SIGNS.items() if bits == relation)} {constant}"


def parse_action(text: str, world: World) -> int:
    names = action_names(world)
    name = text if text in names else {name.lower(): name for name in names}.get(text.lower(), text)
    one_of("action", name, names)
    return names.index(name)
