"""Random Mealy machines, their mutations and their crossover."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import weights_of, within
from jaxevo.core.genome import Genome
from jaxevo.core.parameters import bind
from jaxevo.core.task import Task
from jaxevo.genomes.mealy.program import Mealy, columns_of, joined, shift_of, split
from jaxevo.genomes.syntax import Syntax, of_task

MUTATIONS = ("change", "copy", "remove")
_CHANGE, _COPY, _REMOVE = range(3)
_MOST_STATES = 256
_FIRST_ROWS = 4  # In each state of a random machine, on average.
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
    mutation_weights: Mapping[str, float] = MappingProxyType({"change": 1, "copy": 2, "remove": 0.1}),
    action_weights: Mapping[str, float] = MappingProxyType({"nop": 0}),
) -> Genome:
    """The operators of Mealy machines for a task. configs/genome/mealy.yaml explains the settings."""
    columns = len(columns_of(task.world))
    within("genome.states", states, 1, _MOST_STATES)
    space = Space(of_task(task, action_weights=action_weights), states, columns, shift_of(task.world))
    weights = random.cumulative_weights(weights_of("genome.mutation_weights", mutation_weights, MUTATIONS))
    return Genome(
        random=bind(random_program, space),
        mutate=bind(mutate, space, weights),
        cross=bind(cross),
        simplify=bind(simplify, space),
    )


def random_program(space: Space, key: Array) -> Mealy:
    """A few rows and `otherwise` in each state. So readings are treated alike until the search tells them apart."""
    for_entries, for_rows = random.split(key, 2)
    shape = space.states, space.columns + 1
    entries = space.entry(random.split_array(for_entries, *shape), space.states)
    rows = random.bernoulli(random.split_array(for_rows, *shape), _FIRST_ROWS / space.columns)
    return Mealy((entries * rows)[:, :-1], entries[:, -1], jnp.int32(space.states))


def mutate(space: Space, cumulative: Array, key: Array, program: Mealy) -> Mealy:
    """One entry is drawn anew, is copied from what another state does on the same reading, or is removed.

    What suits a reading in one state often suits it in others, and a copy is far likelier than a draw to find that.
    """
    for_kind, for_states, for_column, for_entry = random.split(key, 4)
    # A smaller machine, such as one of `initial`, grows by a state that has no entry yet.
    states = jnp.minimum(program.states + 1, space.states)
    kind, (state, other) = random.cumulative_choice(for_kind, cumulative), random.two_below(for_states, states)
    column, drawn = random.below(for_column, space.columns + 1), space.entry(for_entry, states)
    entry = jnp.where(kind == _CHANGE, drawn, _entry_at(program, other, column) * (kind == _COPY))
    return _with_entry(program, state, column, entry)._replace(
        states=jnp.maximum(program.states, jnp.maximum(state, jnp.int32(entry) >> space.shift) + 1)
    )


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


def _entry_at(program: Mealy, state: Array, column: Array) -> Array:
    """What a state does on a reading. The column after the last stands for `otherwise`."""
    own = arrays.at(program.table, state, column) * (column < program.table.shape[1])
    return jnp.where(own != 0, own, arrays.at(program.otherwise, state))


def _with_entry(program: Mealy, state: Array, column: Array, entry: Array) -> Mealy:
    """The machine with this entry. One that equals its state's `otherwise` needs no row."""
    last, otherwise = program.table.shape[1] - 1, arrays.at(program.otherwise, state)
    own = jnp.where(column > last, arrays.at(program.table, state, last), entry * (entry != otherwise))
    own, otherwise = arrays.once((own, jnp.where(column > last, entry, otherwise)))
    table = arrays.put(program.table, (state, jnp.minimum(column, last)), own)
    return Mealy(table, arrays.put(program.otherwise, state, otherwise), program.states)
