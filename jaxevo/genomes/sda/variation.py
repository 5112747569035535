"""Random self-driving automata, the SDA paper's crossovers and mutations (III-A, III-B), and an aimed mutation."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, one_of, within
from jaxevo.core.genome import Genome
from jaxevo.core.parameters import bind
from jaxevo.core.task import Task
from jaxevo.genomes.sda import point
from jaxevo.genomes.sda.program import RESPONSE, SDA, TARGET, response, unfold
from jaxevo.genomes.states import MAX_STATES
from jaxevo.worlds.stream import Stream

_NEW_START = 0.1
_NEAR, _REACH = 0.8, 5.0  # The share of aimed changes near the first mistake, and how many symbols before it they fall.


def sda(
    task: Task,
    *,
    states: int = 20,
    crossover: str = "two_point",
    mutation: str = "aimed",
    target_mutations: int = 2,
    response_mutations: int = 2,
    most_changes: int = 5,
    first_symbol: float = 0.0,
    last_symbol: float = 0.0,
    echo: float = 0.0,
    shared_responses: bool = False,
) -> Genome:
    """The operators of self-driving automata for a task. configs/genome/sda.yaml explains the settings."""
    if not isinstance(world := task.world, Stream):
        raise InputError("genome=sda writes a string, which this task does not score; choose fsa, weighted or tree")
    within("genome.states", states, 1, MAX_STATES)
    within("genome.target_mutations", target_mutations, 0, 10_000)
    within("genome.response_mutations", response_mutations, 0, 10_000)
    within("genome.most_changes", most_changes, 1, 10_000)
    strength = (np.int32(target_mutations), np.int32(response_mutations))
    spans = {"two_point": _two_points, "one_state": _one_state}
    responses = point.responses(first_symbol, last_symbol, echo, shared_responses, mutation)
    mutations = {
        "aimed": bind(aimed, np.int32(world.length), world.width),
        "paper": bind(counted, strength),
        "older": bind(older, np.int32(most_changes)),
        "point": bind(point.anywhere, responses),
        "used": bind(point.used, responses, world),
    }
    one_of("genome.crossover", crossover, spans)
    one_of("genome.mutation", mutation, mutations)
    first = (point.random_program, responses) if mutation in point.MUTATIONS else (_random_complete,)
    return Genome(
        random=bind(*first, states, len(world.alphabet)),
        mutate=mutations[mutation],
        cross=bind(cross, spans[crossover]),
        strength=strength,
        mutate_by=bind(_counted_by) if mutation == "paper" else None,
        mutate_at=mutations[mutation] if mutation == "aimed" else None,
        adopt=_adopt,
        tighten=bind(tighten),
        simplify=bind(simplify),
    )


def _random_complete(states: int, symbols: int, key: Array) -> SDA:
    return random_program(key, (states, symbols), jnp.int32(states))


def _counted_by(key: Array, program: SDA, strength: Array) -> SDA:
    return counted(strength, key, program)


def _adopt(programs: SDA) -> SDA:
    return jax.device_get(jax.vmap(complete)(random.split_array(random.key(0), len(programs.start)), programs))


def random_program(key: Array, shape: tuple[int, ...], states: Array) -> SDA:
    for_targets, for_responses, for_start = random.split(key, 3)
    targets = random.below(random.split_array(for_targets, *shape), states)
    table = _random_response(random.split_array(for_responses, *shape), shape[1]) | targets << TARGET
    return SDA(jnp.where(jnp.arange(shape[0])[:, None] < states, table, 0), random.below(for_start, shape[1]), states)


def counted(strength: Array | tuple[Array, Array], key: Array, program: SDA) -> SDA:
    """The paper's operator: now and then a new start symbol, then m_t new targets and m_r new responses."""
    for_chance, for_start, for_changes = random.split(key, 3)
    start = jnp.where(
        random.bernoulli(for_chance, _NEW_START), random.below(for_start, program.table.shape[1]), program.start
    )

    def change(of_target: bool, turn: Array, table: Array) -> Array:
        for_place, for_value = random.split(random.fold_in(for_changes, turn), 2)
        return _change(for_value, program, table, _anywhere(for_place, program), jnp.bool_(of_target))

    table = lax.fori_loop(0, strength[0], partial(change, True), program.table.ravel())
    table = lax.fori_loop(strength[0], strength[0] + strength[1], partial(change, False), table)
    return SDA(table.reshape(program.table.shape), start, program.states)


def older(most: Array, key: Array, program: SDA) -> SDA:
    """From 1 to `most` single changes: of a target or a response, or now and then of the start symbol."""

    def change(turn: Array, program: SDA) -> SDA:
        for_start, for_place, for_change = random.split(random.fold_in(for_changes, turn), 3)
        return _change_one(for_change, program, _anywhere(for_place, program), random.bernoulli(for_start, _NEW_START))

    for_count, for_changes = random.split(key, 2)
    return lax.fori_loop(0, random.between(for_count, 1, most), change, program)


def aimed(length: Array, width: int, key: Array, program: SDA, focus: Array | None = None) -> SDA:
    """Change whatever wrote one symbol of the output, so that no change is wasted on a transition not in use.

    `focus` is the place of the first mistake. The symbol is then that one or an earlier one, mostly a near one.
    """
    for_kind, for_near, for_far, for_change = random.split(key, 4)
    symbol = random.below(for_far, length if focus is None else jnp.minimum(focus + 1, length))
    if focus is not None:
        near = focus + (_REACH * jnp.log1p(-random.uniform(for_near))).astype(jnp.int32)
        symbol = jnp.where(random.bernoulli(for_kind, _NEAR) & (near >= 0), near, symbol)
    # Stopped just short of that symbol, the automaton is about to read its writer, or the transition after it.
    place = unfold([program], symbol, width)[0].place
    return _change_one(for_change, program, place, symbol == 0)


def cross(span: Callable, key: Array, mother: SDA, father: SDA) -> tuple[SDA, SDA]:
    """The parents swap a range of states. The start symbol goes with state 1."""
    low, high = span(key, jnp.minimum(mother.states, father.states))
    states = lax.broadcasted_iota(jnp.int32, mother.table.shape, 0)

    def child(host: SDA, donor: SDA) -> SDA:
        table = jnp.where((states >= low) & (states <= high), donor.table, host.table)
        return SDA(table, jnp.where(low == 0, donor.start, host.start), jnp.maximum(host.states, donor.states))

    return arrays.choose(
        mother.states == father.states, (child(mother, father), child(father, mother)), (mother, father)
    )


def complete(key: Array, program: SDA) -> SDA:
    """An automaton with all the states that its table has room for, and random transitions where it lacks one."""
    filler = random_program(key, program.table.shape, jnp.int32(len(program.table)))
    return SDA(jnp.where(program.table == 0, filler.table, program.table), program.start, filler.states)


def simplify(key: Array, program: SDA) -> SDA:
    """A complete automaton, in which a transition, or all that lead where it does, lead to another state."""
    for_rest, for_place, for_target, for_all = random.split(key, 4)
    table = jnp.where(
        program.table == 0, random_program(for_rest, program.table.shape, program.states).table, program.table
    )
    place = random.masked_choice(for_place, program.table.ravel() != 0)
    alike = (table >> TARGET == arrays.at(table.ravel(), place) >> TARGET) & (table != 0)
    chosen = (jnp.arange(table.size) == place).reshape(table.shape) | alike & random.bernoulli(for_all, 0.5)
    redirected = table & RESPONSE | random.below(for_target, program.states) << TARGET
    return program._replace(table=jnp.where(chosen, redirected, table))


def tighten(key: Array, program: SDA) -> SDA:
    """From a trimmed automaton, a complete one without the state that it meets last."""
    states = jnp.maximum(program.states - 1, 1)
    filler = random_program(key, program.table.shape, states).table
    table = jnp.where(program.table >> TARGET < states, program.table, program.table & RESPONSE | filler & ~RESPONSE)
    return SDA(jnp.where((program.table == 0) | (filler == 0), filler, table), program.start, states)


def _two_points(key: Array, states: Array) -> tuple[Array, Array]:
    one, other = random.two_below(key, states)
    return jnp.minimum(one, other), jnp.maximum(one, other)


def _one_state(key: Array, states: Array) -> tuple[Array, Array]:
    return (random.below(key, states),) * 2


def _random_response(key: Array, symbols: int) -> Array:
    """One or two symbols, with equal probability."""
    drawn = random.below(key, 2 * symbols * symbols)
    return response(lax.rem(drawn >> 1, symbols), lax.div(drawn >> 1, symbols), 1 + (drawn & 1))


def _anywhere(key: Array, program: SDA) -> Array:
    return random.below(key, program.states * program.table.shape[1])


def _change(key: Array, program: SDA, table: Array, place: Array, of_target: Array) -> Array:
    """The flat table with a new target or response at one place."""
    target, answer = random.below(key, program.states) << TARGET, _random_response(key, program.table.shape[1])
    old = arrays.at(table, place)
    return arrays.put(
        table, place, jnp.where(of_target & (old != 0), old & RESPONSE | target, old & ~RESPONSE | answer)
    )


def _change_one(key: Array, program: SDA, place: Array, of_start: Array) -> SDA:
    for_kind, for_value = random.split(key, 2)
    table = _change(for_value, program, program.table.ravel(), place, random.bernoulli(for_kind, 0.5))
    changed = program._replace(table=table.reshape(program.table.shape))
    return arrays.choose(of_start, program._replace(start=random.below(for_value, program.table.shape[1])), changed)
