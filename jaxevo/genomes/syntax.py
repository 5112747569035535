"""Conditions and actions, which the kinds that act on a world are made of: as numbers, as text, and drawn at random.

A condition is three numbers: REGISTER, which counts from 0, RELATION, a value of `RELATIONS`, and CONSTANT. They fit
in int32, and in `dtype_of(world)`. In a world with a real register, CONSTANT is the `ordinal` of a float32. An action
is an index into `action_names(world)`.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, one_of, prefixed, quoted, weights_of, within
from jaxevo.core.registers import Register, registers_of
from jaxevo.core.task import Task
from jaxevo.core.world import World, action_names
from jaxevo.genomes.conditions import (
    ALWAYS,
    CONSTANT,
    EQUAL,
    GREATER,
    LESS,
    REGISTER,
    RELATION,
    RELATIONS,
    SIGNS,
    check_conditions,
    condition_text,
    dtype_of,
    from_ordinal,
    holds,
    largest_constant,
    ordinal,
    parse_condition,
    parse_value,
    register_number,
    satisfied,
    value_text,
)
from jaxevo.genomes.constants import Constants
from jaxevo.worlds.declarations import NAME, NUMBER
from jaxevo.worlds.symbols import BLANK

__all__ = ["ALWAYS", "CONSTANT", "EQUAL", "GREATER", "LESS", "REGISTER", "RELATION", "RELATIONS", "SIGNS", "Syntax"]
__all__ += ["check_conditions", "condition_text", "dtype_of", "from_ordinal", "holds", "of_task", "ordinal"]
__all__ += ["parse_action", "parse_condition", "parse_value", "satisfied", "value_text"]

_NO_WEIGHTS: Mapping[str, float] = MappingProxyType({})
_THRESHOLDS = {"lt": 0.5, "gt": 0.5, "always": 0.15}  # The relations of a wide register, where the user names none.
_ARGUMENTS = re.compile(r"-?[0-9]+(_-?[0-9]+)*$")  # As `with_arguments` writes them.
_RANGE = re.compile(rf"(?:({NAME})\s*[=:]\s*)?({NUMBER}|{NAME})\s*\.\.\s*({NUMBER}|{NAME})")


@dataclass(frozen=True)
class Syntax:
    """What a search may write, and how often. `of_task` makes one, and its methods draw from it with a JAX key.

    Attributes:
        registers: The number of each register that may be read, and its lowest and highest constant.
        relation_weights: The weight of each of `RELATIONS`.
        action_weights: The weight of each action.
        families: Each action's name without its arguments.
        dtype: The narrowest dtype that holds a condition.
        constants: How constants are drawn. This and the next are set only in a world with a wide or a real register.
        wide: Which of `registers` are wide or real.
        wide_weights: The weights of their relations.
        moves: Whether `nudged` moves a constant, or only rounds it.
    """

    registers: tuple[tuple[int, int, int], ...]
    relation_weights: tuple[float, ...]
    action_weights: tuple[float, ...]
    families: tuple[str, ...]
    dtype: type[np.signedinteger] = np.int16
    constants: Constants | None = None
    wide: tuple[bool, ...] = ()
    wide_weights: tuple[float, ...] = ()
    moves: bool = True

    def condition(self, key: Array) -> Array:
        """A random condition, int32[3]."""
        for_register, for_relation, for_constant = random.split(key, 3)
        place, chosen = (
            random.below(for_register, len(self.registers)),
            random.weighted_choice(for_relation, self.relation_weights),
        )
        register, low, high = arrays.at(np.array(self.registers, np.int32), place)
        if self.constants:
            is_wide = arrays.at(np.array(self.wide), place)
            chosen = jnp.where(is_wide, random.weighted_choice(for_relation, self.wide_weights), chosen)
            constant = self.constants.drawn(for_constant, register)
        else:
            constant = random.between(for_constant, low, high)
        relation = arrays.at(np.array([*RELATIONS.values()], np.int32), chosen)
        return arrays.concatenate(register * (relation != ALWAYS), relation, constant * (relation != ALWAYS))

    def nudged(self, key: Array, row: Array) -> Array:
        """A row that begins with a condition, with its constant changed a little if the world has a wide register."""
        if not self.constants:
            return row
        register, relation, constant = row[:3].astype(jnp.int32)
        new = self.constants.nudged(key, register, constant, self.moves).astype(row.dtype)
        return jnp.where((jnp.arange(len(row)) == CONSTANT) & (relation > 0) & (relation != ALWAYS), new, row)

    def action(self, key: Array) -> Array:
        """A random action, int32[]."""
        return random.weighted_choice(key, self.action_weights)

    def argument(self, key: Array, action: Array) -> tuple[Array, Array]:
        """The same action with random arguments, and whether it has a choice of them."""
        families = np.array([self.families.index(family) for family in self.families], np.int32)
        kin = (families == arrays.at(families, action)) & (np.array(self.action_weights) > 0)
        return random.masked_choice(key, kin), kin.sum() > 1

    def rounding(self) -> "Syntax":
        """The same, but `nudged` only takes digits away. It suits a genome's `simplify`."""
        return replace(self, moves=False) if self.constants else self


def of_task(
    task: Task,
    relation_weights: Mapping[str, float] = _NO_WEIGHTS,
    action_weights: Mapping[str, float] = _NO_WEIGHTS,
    usual: Mapping[str, float] | None = None,
) -> Syntax:
    """What the task's vocabulary allows. Weights go by name, as in the genomes' settings.

    An action without a weight has 1. A relation without one has that of `usual`, where those not named have 0; by
    default all have 1. On a wide or real register, the relations without a weight are `<`, `>` and a few `always`.
    """
    world, allowed = task.world.as_acting(), task.vocabulary
    names, registers = action_names(world), registers_of(world)
    families = [name.partition("_")[0] if world.tape_alphabet else _ARGUMENTS.sub("", name) or name for name in names]
    weights_of("genome.action_weights", action_weights, dict.fromkeys([*names, *families]), 1)
    actions = [
        action_weights.get(name, action_weights.get(family, 1)) for name, family in zip(names, families, strict=True)
    ]

    def relations(defaults: Mapping[str, float]) -> tuple[float, ...]:
        weights = weights_of("genome.relation_weights", {**defaults, **relation_weights}, RELATIONS, 0)
        choices = [*zip(RELATIONS, [*SIGNS, "always"], strict=True)]
        return _restricted("task.relations", allowed.relations, choices, weights)

    spellings = [(one.name, f"R{n}", one.name.lower(), f"r{n}") for n, one in enumerate(registers, 1)]
    used = np.flatnonzero(_restricted("task.registers", allowed.registers, spellings, [1] * len(registers))).tolist()
    ranges, wide = _ranges(world, allowed.constants), [one.wide and not world.tape_alphabet for one in registers]
    narrow = _THRESHOLDS if all(wide[n] for n in used) else dict.fromkeys(RELATIONS, 1) if usual is None else usual
    words = Syntax(
        tuple((n, 0, 0) if any(wide) else (n, ranges[n].low, ranges[n].high) for n in used),
        relations(narrow),
        _restricted("task.actions", allowed.actions, [*zip(names, families, strict=True)], actions),
        tuple(families),
        dtype_of(world),
    )
    if not any(wide):
        return words
    flags = tuple(wide[n] for n in used)
    return replace(words, constants=Constants(ranges), wide=flags, wide_weights=relations(_THRESHOLDS))


def _restricted(setting: str, listed: str, choices: Sequence[Sequence[str]], weights: list[float]) -> tuple[float, ...]:
    """No weight for a choice that is listed under none of its names, and some for each that is."""
    if listed != "all":
        words = re.findall(r"[^\s,\[\]]+", listed)
        for word in words:
            one_of(f"item of {setting}", word, dict.fromkeys(name for choice in choices for name in choice))
        weights = [
            (weight or 1) * any(name in words for name in choice)
            for choice, weight in zip(choices, weights, strict=True)
        ]
    if not any(weights):
        raise InputError(f"{setting} and the genome's weights leave nothing to choose from")
    return tuple(weights)


def _ranges(world: World, constants: str) -> tuple[Register, ...]:
    """The registers with the ranges of their constants. A range without a name is for all that are not named."""
    registers = registers_of(world)
    if constants == "all":
        return registers
    if world.tape_alphabet:
        raise InputError("task.constants has no meaning here: conditions compare with the task's own symbols")
    matches = [_RANGE.fullmatch(item.strip()) for item in constants.strip("[] ").split(",")]
    with prefixed(f"task.constants is {quoted(constants)}, but "):
        if not all(matches):
            raise InputError("must be all, a range such as 0..3, or some such as angle=-0.1..0.1,light=0..99")
        given = {register_number(one[1], registers) if one[1] else None: one.groups()[1:] for one in matches if one}
        if len(given) < len(matches):
            raise InputError("gives one register two ranges")
        return tuple(
            _narrowed(register, ends, largest_constant(world)) if (ends := given.get(n, given.get(None))) else register
            for n, register in enumerate(registers)
        )


def _narrowed(register: Register, ends: Sequence[str], largest: int) -> Register:
    low, high = (float(end) if re.fullmatch(NUMBER, end) else parse_value(end, register) for end in ends)
    for end in (low, high):
        within(f"a constant of {register.name}", end, *((-1e30, 1e30) if register.real else (-largest, largest)))
    if not register.real:
        low, high = math.ceil(low), math.floor(high)
    if low > high:
        raise InputError(f"{'..'.join(ends)} leaves no constant for {register.name}")
    return register._replace(low=low, high=high)


def parse_action(text: str, world: World) -> int:
    """The number of the action of this name; an `InputError` if the world has none."""
    names = action_names(world)
    # The case of a user's symbol counts, that of a keyword does not.
    lower = {name.lower(): name for name in names if not world.tape_alphabet or name.partition("_")[2] in ("", BLANK)}
    name = text if text in names else lower.get(text.lower(), text)
    one_of("action", name, names)
    return names.index(name)
