"""SIR epidemics on a weighted network, many at once: bit b of an array's last axis belongs to epidemic b.

Each edge is tried at most once, so an epidemic is a breadth-first search over edges that are drawn beforehand. A step
of all the epidemics is then a few operations on bits for each contact, and all programs can meet the same draws.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo import arrays, random

MAX_NODES = 1024
SHORTEST, ATTEMPTS = 3, 5  # A shorter epidemic is run again, and the last attempt counts whatever it gives.
_DIGITS = 24  # Binary places of a chance.
_ROW = 32  # Bytes that a processor works on at once.
_EDGE, _SLOTS = 10, 2  # The bit at which an edge's number begins; the neighbours that one pass looks at.


class Epidemics(NamedTuple):
    """All that is random in some epidemics."""

    passes: Array  # uint8[weights, edges, bytes], whether an edge of this weight and number passes an infection on
    counted: Array  # uint8[bytes], the bits that are epidemics


class Contacts(NamedTuple):
    """A network as lists of neighbours. The node itself fills its list up, since infecting itself changes nothing."""

    table: Array  # int32[slots, nodes]: a node's kth neighbour in the lowest 10 bits, and above them the edge
    degrees: Array  # int32[nodes]
    weights: Array  # int32[edges + 1]
    edges: Array  # int32[]


def pairs_of(nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The two nodes of each symbol of the output, which goes by diagonals."""
    distance, first = np.nonzero(np.add.outer(np.arange(1, nodes), np.arange(nodes)) < nodes)
    return first.astype(np.int32), (first + distance + 1).astype(np.int32)


def row_bytes(epidemics: int) -> int:
    return -(-epidemics // (8 * _ROW)) * _ROW


def draw_epidemics(key: Array, count: int, edges: int, heaviest: int, rate: float) -> Epidemics:
    """`count` epidemics for networks of at most `edges` edges. An edge passes with the chance 1 - (1 - rate)^weight."""
    chances = np.round((1 - (1 - rate) ** np.arange(heaviest + 1)) * 2**_DIGITS).astype(np.int32)[:, None, None]
    shape = (arrays.padded(edges), row_bytes(count) // 4)

    def add_digit(digit: Array, below: Array) -> Array:
        """Whether a random number is below the chance, in their lowest digits. All weights share the number."""
        bits = random.bits(random.split_array(random.fold_in(key, digit), *shape))
        return jnp.where(chances >> digit & 1 == 1, below | bits, below & bits)

    words = lax.fori_loop(0, _DIGITS, add_digit, jnp.zeros((heaviest + 1, *shape), jnp.uint32))
    passes = lax.bitcast_convert_type(jnp.where(chances >> _DIGITS, ~np.uint32(0), words), jnp.uint8)
    counted = np.packbits(np.arange(8 * row_bytes(count)) < count)
    return Epidemics(passes.reshape(*words.shape[:2], -1), jnp.asarray(counted))


def contacts_of(weights: Array, nodes: int, edges: Array, room: int) -> Contacts:
    """The first `edges` edges, which must be at most `room`, of a network with these `weights`, int8[pairs]."""
    first, second = pairs_of(nodes)
    ends = jnp.asarray(first << _EDGE | second)

    def add(pair: Array, now: Contacts) -> Contacts:
        """Without an edge it writes only filling, in places that are still free."""
        weight, both = jnp.int32(arrays.at(weights, pair)) * (now.edges < edges), arrays.at(ends, pair)
        one, other, is_edge = both >> _EDGE, both & MAX_NODES - 1, jnp.int32(weight > 0)
        table, degrees, _, edge = now
        slots = arrays.once((arrays.at(degrees, one), arrays.at(degrees, other)))
        for node, neighbour, slot in zip((one, other), (other, one), slots, strict=True):
            table = arrays.scatter_one(table, (slot, node), jnp.where(is_edge, edge << _EDGE | neighbour, node))
            degrees = arrays.scatter_one(degrees, node, slot + is_edge)
        return Contacts(table, degrees, arrays.scatter_one(now.weights, edge, weight), edge + is_edge)

    table = lax.broadcasted_iota(jnp.int32, (min(nodes, room) + _SLOTS, nodes), 1)
    empty = Contacts(table, *(jnp.zeros(shape, jnp.int32) for shape in (nodes, arrays.padded(room) + 1, ())))
    return arrays.sparse_loop(
        len(ends), add, empty, lambda pair, _: arrays.at(weights, pair) != 0, lambda now: now.edges >= edges
    )


def simulate(
    contacts: Contacts, draws: Epidemics, patient_zero: int, steps: int, note: Callable, notes: Any
) -> tuple[Any, Array]:
    """Run the epidemics for at most `steps` steps. Returns the notes, and who has been ill: uint8[nodes, bytes].

    `note(notes, step, alive, infectious)` is called at each step while any epidemic is alive.
    """
    nodes, rows, most = len(contacts.degrees), draws.passes.shape[1], arrays.reduce(jnp.maximum, contacts.degrees)
    seed: Any = np.where(np.arange(nodes)[:, None] == patient_zero, np.uint8(255), np.uint8(0))

    def drawn(attempt: Array) -> Array:
        """Each attempt has the draws of another epidemic, for other edges. So those of one epidemic are independent."""
        numbers = (np.arange(rows, dtype=np.int32) + attempt * (rows // ATTEMPTS)) % rows
        bits = arrays.take(
            draws.passes.reshape(-1, len(draws.counted)), arrays.once(contacts.weights[:rows] * rows + numbers)
        )
        return bits << attempt.astype(jnp.uint8) | bits >> 1 >> (7 - attempt).astype(jnp.uint8)

    def spread(passes: Array, infectious: Array, ill: Array) -> tuple[Array, Array]:
        def expose(turn: Array, exposed: Array) -> Array:
            for slot in range(_SLOTS):
                row = arrays.at(contacts.table, turn * _SLOTS + slot)
                sources = arrays.take(infectious, row & arrays.padded(nodes) - 1)
                exposed |= sources & arrays.look_up(passes, row >> _EDGE)
            return exposed

        after = lax.fori_loop(0, (most + _SLOTS - 1) // _SLOTS, expose, ill)
        return after ^ ill, after

    def retry(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        attempt, short, passes = carry
        passes, start = passes & ~short | drawn(attempt) & short, seed & short
        last = lax.fori_loop(1, SHORTEST, lambda _, now: spread(passes, *now), (start, start))[0]
        return attempt + 1, short & ~anyone(last), passes

    def step(carry: tuple) -> tuple:
        time, notes, alive, infectious, ill = carry
        after = spread(passes, infectious, ill)
        return time + 1, note(notes, time, alive, infectious), anyone(after[0]), *after

    first = jnp.int32(0), draws.counted * (most > 0), jnp.zeros_like(draws.passes[0])
    passes = lax.while_loop(lambda carry: (carry[0] < ATTEMPTS) & _any(carry[1]), retry, first)[2]
    start = jnp.int32(0), notes, draws.counted, seed & draws.counted, seed & draws.counted
    _, notes, *_, ill = lax.while_loop(lambda carry: (carry[0] < steps) & _any(carry[2]), step, start)
    return notes, ill


def anyone(infectious: Array) -> Array:
    """uint8[bytes], the epidemics in which some node is."""
    return arrays.reduce(jnp.bitwise_or, infectious)


def total(bits: Array) -> Array:
    """How many bits are set, int32[]."""
    return arrays.reduce(jnp.add, lax.population_count(bits).astype(jnp.int32).ravel())


def counts(infectious: Array) -> Array:
    """How many nodes are, in each epidemic: int16[8, bytes], in the order of `bits_of`."""
    return arrays.reduce(jnp.add, bits_of(infectious).astype(jnp.int16))


def bits_of(row: Any) -> Any:
    """uint8[..., 8, bytes], from uint8[..., bytes]."""
    return row[..., None, :] >> np.arange(8, dtype=np.uint8)[:, None] & 1


def _any(row: Array) -> Array:
    return arrays.reduce(jnp.bitwise_or, row) != 0
