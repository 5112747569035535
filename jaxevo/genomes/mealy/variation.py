"""Random Mealy machines, their mutations and their crossover.

A search works on full tables, without `otherwise`; only trimming brings that in. With it, one gene would decide most
readings, and a population would settle on a crude strategy before it had tried any finer one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, within
from jaxevo.core.genome import Genome
from jaxevo.core.parameters import bind
from jaxevo.core.task import Task
from jaxevo.genomes.mealy.program import Mealy, columns_of, joined, shift_of, split
from jaxevo.genomes.syntax import Syntax, of_task

_MOST_STATES = 256
_EXCEPTIONS = 4  # In each state of a random machine, on average.
_MASKS = 1 << 14  # Places from which a crossover may take its mask.


@dataclass(frozen=True)
class Space:
    """The machines that a search may write."""

    syntax: Syntax
    states: int
    columns: int
    shift: int  # Of the target in an entry.

    @property
    def dtype(self) -> np.dtype:
        """Breeding is mostly copying, so the smallest type is the quickest."""
        return np.min_scalar_type((self.states << self.shift) - 1)

    def entry(self, key: Array, states: Array | int) -> Array:
        for_target, for_action = random.split(key, 2)
        return joined(random.below(for_target, states), self.syntax.action(for_action), self.shift).astype(self.dtype)


def mealy(
    task: Task,
    *,
    states: int = 12,
    copy: float = 0.7,
    action_weights: Mapping[str, float] = MappingProxyType({"nop": 0}),
) -> Genome:
    """The operators of Mealy machines for a task. configs/genome/mealy.yaml explains the settings."""
    columns = len(columns_of(task.world))
    within("genome.states", states, 1, _MOST_STATES)
    within("genome.copy", copy, 0, 1)
    space = Space(of_task(task, action_weights=action_weights), states, columns, shift_of(task.world))
    if len(space.syntax.registers) < len(task.world.registers):
        raise InputError("a mealy program reads every register, so task.registers cannot leave any out; try genome=fsa")
    return Genome(
        random=bind(random_program, space),
        mutate=bind(mutate, space, np.float32(copy)),
        cross=bind(cross),
        adopt=_adopt,
        simplify=bind(simplify, space),
    )


def _adopt(programs: Mealy) -> Mealy:
    """Full tables. The spare states are copies of the others, so a mutation that leads to one does little harm."""
    sources = np.arange(programs.table.shape[1]) % programs.states[:, None]
    tables = np.take_along_axis(programs.filled(), sources[..., None], 1)
    return Mealy(tables, np.zeros_like(programs.otherwise), np.full_like(programs.states, tables.shape[1]))  # type: ignore[arg-type]


def random_program(space: Space, key: Array) -> Mealy:
    """Each state does the same on all readings but a few."""
    for_usual, for_entries, for_exceptions = random.split(key, 3)
    shape = space.states, space.columns
    table = jnp.where(
        random.bernoulli(random.split_array(for_exceptions, *shape), _EXCEPTIONS / space.columns),
        space.entry(random.split_array(for_entries, *shape), space.states),
        space.entry(random.split_array(for_usual, space.states, 1), space.states),
    )
    return Mealy(table, jnp.zeros(space.states, space.dtype), jnp.int32(space.states))


def mutate(space: Space, copy: Array, key: Array, program: Mealy) -> Mealy:
    """One entry is drawn anew, or with probability `copy` is taken from another state's for the same reading.

    What suits a reading in one state often suits it in others, and a copy is far likelier than a draw to find that.
    """
    for_copy, for_states, for_column, for_entry = random.split(key, 4)
    (state, other), column = random.two_below(for_states, program.states), random.below(for_column, space.columns)
    copies = random.bernoulli(for_copy, copy) & (program.states > 1)
    entry = jnp.where(copies, arrays.at(program.table, other, column), space.entry(for_entry, program.states))
    return program._replace(table=arrays.put(program.table, (state, column), arrays.once(entry)))


def simplify(space: Space, key: Array, program: Mealy) -> Mealy:
    """A row is removed or changed, or all that lead to one state lead to another."""
    for_kind, for_place, for_states, for_entry = random.split(key, 4)
    entries, kind = jnp.column_stack(program[:2]), random.below(for_kind, 4)
    place = jnp.arange(entries.size) == random.masked_choice(for_place, entries.ravel() != 0)
    changed = jnp.where(place.reshape(entries.shape), space.entry(for_entry, program.states) * (kind == 1), entries)
    (old, new), (targets, actions) = (
        random.two_below(for_states, program.states),
        split(jnp.int32(entries), space.shift),
    )
    merged = jnp.where((targets == old) & (entries != 0), joined(new % program.states, actions, space.shift), entries)
    entries = jnp.where(kind == 0, merged, changed).astype(space.dtype)
    return Mealy(entries[:, :-1], entries[:, -1], program.states)


def cross(key: Array, mother: Mealy, father: Mealy) -> tuple[Mealy, Mealy]:
    """Uniform crossover: the children swap each entry with probability one half."""

    def swapped(key: Array, one: Array, other: Array) -> Array:
        """Drawing a bit for each entry would take longer than all else, so a stretch of fixed bits is drawn."""
        bits = np.random.RandomState(0).randint(2, size=_MASKS + one.size, dtype=bool)
        mask = jax.lax.dynamic_slice_in_dim(bits, random.below(key, _MASKS), one.size, allow_negative_indices=False)
        return jnp.where(mask.reshape(one.shape), one ^ other, 0)

    table, otherwise = map(swapped, random.split(key, 2), mother, father)
    states = jnp.maximum(mother.states, father.states)
    return Mealy(mother.table ^ table, mother.otherwise ^ otherwise, states), Mealy(
        father.table ^ table, father.otherwise ^ otherwise, states
    )
