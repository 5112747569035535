"""Conditions and actions, which the kinds that act on a world are made of: as numbers, as text, and drawn at random.

A condition is three numbers: REGISTER, which counts from 0, RELATION, a value of `RELATIONS`, and CONSTANT. An action
is an index into `action_names(world)`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, one_of, quoted, weights_of
from jaxevo.core.task import Task
from jaxevo.core.world import World, action_names
from jaxevo.genomes.validity import check_range
from jaxevo.worlds.symbols import BLANK, spelled, unspelled

REGISTER, RELATION, CONSTANT = range(3)

# A relation is the set of outcomes that it accepts, a bit each. So zero, which fills padding, never holds.
LESS, EQUAL, GREATER = 1, 2, 4
ALWAYS = LESS | EQUAL | GREATER
SIGNS = {"==": EQUAL, "!=": LESS | GREATER, "<": LESS, ">": GREATER, "<=": LESS | EQUAL, ">=": GREATER | EQUAL}
RELATIONS = dict(zip(("eq", "ne", "lt", "gt", "le", "ge", "always"), (*SIGNS.values(), ALWAYS), strict=True))
MAX_CONSTANT = 2**15 - 1  # Registers stay inside this, so a larger constant acts just as it does.

_ARGUMENTS = re.compile(r"-?[0-9]+(_-?[0-9]+)*$")  # As `with_arguments` writes them.
_COMPARISON = re.compile(r"r(\d{1,9})\s*([=!<>]+)\s*([-+]?\d{1,99})", re.IGNORECASE | re.ASCII)
_OF_SYMBOL = re.compile(rf"r([0-9]{{1,9}})\s*([=!<>]+)\s*(?:'([^\s']+)'|{BLANK})", re.IGNORECASE)


def satisfied(rows: Array, values: np.ndarray | Array) -> Array:
    """Whether the condition that each row begins with holds in each of the readings `values`: bool[..., readings]."""
    register, relation, constant = (rows[..., field, None].astype(jnp.int32) for field in range(3))
    value = jnp.asarray(values[:, 0]) if values.size else 0
    for number in range(1, values.shape[1]):
        value = jnp.where(register == number, values[:, number], value)
    return relation & jnp.where(value < constant, LESS, jnp.where(value > constant, GREATER, EQUAL)) != 0


def holds(rows: Array, registers: Array) -> Array:
    """Whether the condition that each row begins with holds for these registers, int32[registers]: bool[...]."""
    return satisfied(rows, registers[None])[..., 0]


@dataclass(frozen=True)
class Syntax:
    """What a search may write, and how often. `of_task` makes one."""

    registers: tuple[tuple[int, int, int], ...]  # Each one's number, and its lowest and highest constant.
    relation_weights: tuple[float, ...]
    action_weights: tuple[float, ...]
    families: tuple[str, ...]  # Each action's name without its arguments.

    def condition(self, key: Array) -> Array:
        """A random condition, int32[3]."""
        for_register, for_relation, for_constant = random.split(key, 3)
        register, low, high = arrays.at(
            np.array(self.registers, np.int32), random.below(for_register, len(self.registers))
        )
        relation = arrays.at(
            np.array([*RELATIONS.values()], np.int32), random.weighted_choice(for_relation, self.relation_weights)
        )
        constant = random.between(for_constant, low, high)
        return arrays.concatenate(register * (relation != ALWAYS), relation, constant * (relation != ALWAYS))

    def action(self, key: Array) -> Array:
        """A random action, int32[]."""
        return random.weighted_choice(key, self.action_weights)

    def argument(self, key: Array, action: Array) -> tuple[Array, Array]:
        """The same action with random arguments, and whether it has a choice of them."""
        families = np.array([self.families.index(family) for family in self.families], np.int32)
        kin = (families == arrays.at(families, action)) & (np.array(self.action_weights) > 0)
        return random.masked_choice(key, kin), kin.sum() > 1

    def with_always(self) -> "Syntax":
        """The same, but with at least half of all conditions `always`."""
        return replace(self, relation_weights=(*self.relation_weights[:-1], sum(self.relation_weights)))


def of_task(
    task: Task,
    relation_weights: Mapping[str, float] = MappingProxyType({}),
    action_weights: Mapping[str, float] = MappingProxyType({}),
) -> Syntax:
    """What the task's vocabulary allows. Weights go by name, as in the genomes' settings, and are 1 if not given."""
    world, allowed = task.world.as_acting(), task.vocabulary
    names = action_names(world)
    families = [name.partition("_")[0] if world.tape_alphabet else _ARGUMENTS.sub("", name) or name for name in names]
    weights_of("genome.action_weights", action_weights, dict.fromkeys([*names, *families]), 1)
    actions = [
        action_weights.get(name, action_weights.get(family, 1)) for name, family in zip(names, families, strict=True)
    ]
    relations = weights_of("genome.relation_weights", relation_weights, RELATIONS)
    return Syntax(
        _registers(world, allowed.registers, allowed.constants),
        _restricted("task.relations", allowed.relations, [*zip(RELATIONS, [*SIGNS, "always"], strict=True)], relations),
        _restricted("task.actions", allowed.actions, [*zip(names, families, strict=True)], actions),
        tuple(families),
    )


def _restricted(setting: str, listed: str, choices: list[tuple[str, str]], weights: list[float]) -> tuple[float, ...]:
    """No weight for a choice that is listed under neither of its names, and some for each that is."""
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


def _registers(world: World, listed: str, constants: str) -> tuple[tuple[int, int, int], ...]:
    names = [(f"R{number + 1}", f"r{number + 1}") for number in range(len(world.registers))]
    used = _restricted("task.registers", listed, names, [1] * len(names))
    ranges = list(world.registers)
    if constants != "all" and world.tape_alphabet:
        raise InputError("task.constants has no meaning here: conditions compare with the task's own symbols")
    if constants != "all":
        match = re.fullmatch(r"(-?[0-9]{1,4})\s*\.\.\s*(-?[0-9]{1,4})", constants)
        if not match or int(match[1]) > int(match[2]):
            raise InputError(f"task.constants is {quoted(constants)}, but must be all, or a range such as 0..3")
        ranges = [(int(match[1]), int(match[2]))] * len(ranges)
    return tuple((number, *ranges[number]) for number in range(len(ranges)) if used[number])


def parse_condition(text: str, world: World) -> tuple[int, int, int]:
    """The numbers of a condition such as `R1 == 0` or `always`; an `InputError` if the world has no such one."""
    if text.lower() == "always":
        return 0, ALWAYS, 0
    if not world.tape_alphabet and _OF_SYMBOL.fullmatch(text):
        raise InputError(f"{quoted(text)} names a symbol, but this task has numbers; it needs task=examples")
    if not (match := (_OF_SYMBOL if world.tape_alphabet else _COMPARISON).fullmatch(text)):
        example = f"R1 == {BLANK} or R1 == '{spelled(world.tape_alphabet[0])}'" if world.tape_alphabet else "'R1 == 0'"
        raise InputError(f"{quoted(text)} is not a condition; write 'always', or a comparison such as {example}")
    one_of("register", f"R{int(match[1])}", (f"R{number + 1}" for number in range(len(world.registers))))
    one_of("relation", match[2], SIGNS)
    constant = _symbol(match[3], world) if world.tape_alphabet else max(-MAX_CONSTANT, min(int(match[3]), MAX_CONSTANT))
    return int(match[1]) - 1, SIGNS[match[2]], constant


def _symbol(name: str | None, world: World) -> int:
    if name is None:
        return 0
    one_of("symbol", unspelled(name), world.tape_alphabet)
    return 1 + world.tape_alphabet.index(unspelled(name))


def condition_text(condition: Sequence[int], world: World) -> str:
    """The text of a condition's three numbers."""
    register, relation, constant = map(int, condition)
    if relation == ALWAYS:
        return "always"
    value = str(constant)
    if world.tape_alphabet:
        value = f"'{spelled(world.tape_alphabet[constant - 1])}'" if constant else BLANK
    return f"R{register + 1} {next(sign for sign, bits in SIGNS.items() if bits == relation)} {value}"


def check_conditions(name: str, rows: np.ndarray, used: np.ndarray, world: World) -> None:
    """Raise an `InputError` unless each row that is `used` begins with a condition that the text form can say."""
    check_range(f"{name}[{{}}, RELATION]", rows[..., RELATION], used, LESS, ALWAYS, "relations")
    compares = used & (rows[..., RELATION] != ALWAYS)
    check_range(f"{name}[{{}}, REGISTER]", rows[..., REGISTER], compares, 0, len(world.registers) - 1, "registers")
    low, high = (0, len(world.tape_alphabet)) if world.tape_alphabet else (-MAX_CONSTANT, MAX_CONSTANT)
    check_range(f"{name}[{{}}, CONSTANT]", rows[..., CONSTANT], compares, low, high, "constants")


def parse_action(text: str, world: World) -> int:
    """The number of the action of this name; an `InputError` if the world has none."""
    names = action_names(world)
    # The case of a user's symbol counts, that of a keyword does not.
    lower = {name.lower(): name for name in names if not world.tape_alphabet or name.partition("_")[2] in ("", BLANK)}
    name = text if text in names else lower.get(text.lower(), text)
    one_of("action", name, names)
    return names.index(name)
