"""The population of the steady-state algorithm, and the best program that it has ever had."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.algorithm import CROSSOVER, RANDOM, Newcomers, replace_worst
from jaxevo.core.fitness import ordinal
from jaxevo.core.genome import Programs
from jaxevo.search import mating

_MARKED = 64  # Improvements of one interval that are reported singly. Of any more, only the last is.


class Record(NamedTuple):
    """The best program ever seen, kept aside from culling."""

    program: Any
    loss: Array
    origin: Array
    improvements: Array  # int32[3] since the last report: by a new random program, by crossover, by mutation


class Pool(NamedTuple):
    """What mating events change."""

    programs: Programs
    losses: Array  # float32[population]
    leading: Array  # float32[], the least of them
    record: Record


def with_migrants(pool: Pool, migrants: Newcomers | None) -> Pool:
    """The migrants in the places of the worst members. They have yet to be scored."""
    return pool._replace(programs=replace_worst(pool.programs, migrants, pool.losses))


def everyone(pool: Pool) -> Programs:
    """The population and, last, the best program so far."""
    return arrays.join(pool.programs, arrays.stack(pool.record.program))


def rescored(pool: Pool, losses: Array) -> Pool:
    """The pool with new losses for `everyone`, since the cases may have changed and members may have been culled."""
    leader = jnp.argmin(ordinal(losses[:-1]))
    kept = jnp.where(jnp.isnan(pool.record.loss), jnp.nan, losses[-1])  # At first there is no record.
    record = _recorded(
        pool.record._replace(loss=kept), arrays.at(pool.programs, leader), losses[leader], jnp.int32(RANDOM)
    )
    return Pool(pool.programs, losses[:-1], losses[leader], record)


def with_children(pool: Pool, brood: mating.Brood, losses: Array, origins: Array, unmutated: Array | None) -> Pool:
    """The end of a mating event: its two children, with these `losses`, take the losers' places.

    Given their `unmutated` losses, a child that crossover lifted above all members is spared a harmful mutation.
    """
    spare, unmutated = unmutated is not None, losses if unmutated is None else unmutated

    def improve() -> tuple[Programs, Array, Record]:
        lifted = ordinal(unmutated) < ordinal(pool.leading)
        spared = lifted & (ordinal(losses) > ordinal(unmutated))
        children, final = arrays.choose(spared, (brood.crossed, unmutated), (brood.mutated, losses))
        makers = jnp.where(lifted & (final == unmutated) & (origins >= CROSSOVER) & spare, CROSSOVER, origins)
        record = pool.record
        for index in range(2):
            record = _recorded(record, *arrays.at((children, final, makers), index))
        return children, final, record

    # Few events bring anything above the population's best, and the others need not look at the record.
    promising = (ordinal(jnp.fmin(unmutated, losses)) < ordinal(pool.leading)).any()
    children, losses, record = lax.cond(promising, improve, lambda: (brood.mutated, losses, pool.record))
    members = pool.programs, pool.losses
    for index in range(2):
        members = arrays.put(members, brood.losers[index], arrays.at((children, losses), index))
    return Pool(*members, jnp.fmin(pool.leading, jnp.fmin(losses[0], losses[1])), record)


def improvements_of(first: Record, losses: Array, origins: Array) -> Array:
    """The rows of `Report.improvements`, from the record before an interval and after each of its events."""
    losses, origins = jnp.append(first.loss, losses), jnp.append(first.origin, origins)

    def find(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        row, event, rows = carry
        found = jnp.stack([event / (len(losses) - 1), arrays.at(losses, event), arrays.at(origins, event)])
        rows = arrays.put(rows, jnp.minimum(row, _MARKED - 1), found)
        return row + 1, following(event), rows

    def following(event: Array) -> Array:
        """The record never worsens, so this is the number of events at which it is no better than at `event`."""
        return (ordinal(losses) >= ordinal(arrays.at(losses, event))).sum(dtype=jnp.int32)

    event = jnp.where(first.improvements.any(), 0, following(jnp.int32(0)))
    start = jnp.int32(0), event, jnp.full((_MARKED, 3), jnp.nan)
    return lax.while_loop(lambda carry: carry[1] < len(losses), find, start)[2]


def _recorded(record: Record, program: Any, loss: Array, origin: Array) -> Record:
    """Keep a program if it improves on the record, and count that for whatever made it."""
    maker = jnp.array([origin == RANDOM, origin == CROSSOVER, (origin != RANDOM) & (origin != CROSSOVER)])
    better = Record(program, loss, origin, record.improvements + maker)
    return arrays.choose(ordinal(loss) < ordinal(record.loss), better, record)
