"""Runs of unequal length side by side on a CPU core, each in a lane of its own.

After every round of steps, each lane whose run has ended hands in its result and takes the next run.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import MAX_INT32

LANES = 64  # Loops of 32 or fewer are not vectorised.


class Runner(NamedTuple):
    """How the runs in some lanes are started, advanced and ended. `lanes` is a pytree with the state of them all."""

    begin: Callable[[Any, Array, Array, Array, Array], Any]  # (lanes, lane, program, case, whether it runs) -> lanes
    advance: Callable[[Any, Array], tuple[Any, Array]]  # (lanes, how many just began) -> (lanes, which runs go on)
    result: Callable[[Any, Array, Array], Any]  # (lanes, lane, case) -> what to keep of its run


class _Work(NamedTuple):
    lanes: Any
    numbers: Array  # int32[lanes], program * cases + case; past the last run when the lane is idle
    free: Array  # int32[lanes]: first the lanes that can take a run, then anything
    frees: Array  # int32[], how many can
    waiting: Array  # int32[], the first run that no lane has taken
    results: Any  # By run.


def run_all(runner: Runner, lanes: Any, width: int, programs: int, cases: int) -> Any:
    """The result of every run, with the leading axes [programs, cases]. `lanes` has room for `width` runs."""
    runs, zero = programs * cases, jnp.int32(0)
    result = jax.jit(runner.result)  # Traced once, for its shapes and for the loop.

    def advance(work: _Work) -> _Work:
        """Each loop only writes the lanes or only reads them, so that XLA need not copy them."""

        def fill(turn: Array, carry: tuple[Any, Array]) -> tuple[Any, Array]:
            lane, number = _lane(work.free, turn), work.waiting + turn & MAX_INT32
            lanes = runner.begin(carry[0], lane, lax.div(number, cases), lax.rem(number, cases), number < runs)
            return lanes, arrays.put(carry[1], lane, number)

        def hand_in(turn: Array, results: Any) -> Any:
            lane = _lane(free, turn)
            number = arrays.at(numbers, lane) & MAX_INT32
            return arrays.put(results, number, result(lanes, lane, lax.rem(number, cases)))

        lanes, numbers = lax.fori_loop(0, work.frees, fill, (work.lanes, work.numbers))
        lanes, running = runner.advance(lanes, work.frees)
        free, frees = _places(~running & (numbers < runs))
        results = lax.fori_loop(0, frees, hand_in, work.results)
        return _Work(lanes, numbers, free, frees, work.waiting + work.frees, results)

    results = blank(runs, result.eval_shape(lanes, zero, zero))
    work = _Work(lanes, jnp.zeros(width, jnp.int32), jnp.arange(width), zero + width, zero, results)
    work = lax.while_loop(lambda work: work.waiting + work.frees < runs + width, advance, work)
    return jax.tree.map(lambda leaf: leaf.reshape(programs, cases, *leaf.shape[1:]), work.results)


def blank(length: int, item: Any) -> Any:
    """A batch of zeros, whose items have the shapes and dtypes of `item`."""
    return jax.tree.map(lambda leaf: jnp.zeros((length, *leaf.shape), leaf.dtype), item)


def _lane(lanes: Array, turn: Array) -> Array:
    """Masks change nothing here, but spare the checks of bounds wherever the result is an index."""
    return arrays.masked(arrays.look_up(lanes, turn), len(lanes))


def _places(flags: Array) -> tuple[Array, Array]:
    """Where the true flags stand, and how many they are."""

    def note(carry: tuple[Array, Array], item: tuple[Array, Array]) -> tuple[tuple[Array, Array], None]:
        (places, found), (place, flag) = carry, item
        return (arrays.put(places, arrays.masked(found, len(flags)), place), found + flag), None

    start = jnp.zeros(len(flags), jnp.int32), jnp.int32(0)
    return lax.scan(note, start, (jnp.arange(len(flags)), flags), unroll=8)[0]
