"""The interpreter of DFAs. Their runs have no steps to count."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.genomes.dfa.program import DFA
from jaxevo.inference.sample import table_length
from jaxevo.worlds.reader import Answer, Batch, Fit, Reader, Row, Word


def run(world: Reader, observe: Callable, programs: DFA, cases: Any, _: Array) -> tuple[Any, Array]:
    observed = arrays.batch_map(partial(_fit if isinstance(cases, Batch) else _answer, world, observe), programs, cases)
    return observed, jnp.zeros((arrays.count(programs), arrays.count(cases)), jnp.int32)


def _answer(world: Reader, observe: Callable, program: DFA, cases: Word | Row) -> Any:
    labels = program.labelled(world).labels

    def read(case: Word | Row) -> Any:
        text, start = (world.words.text, case.start) if isinstance(case, Row) else (case.symbols, 0)

        def step(place: Array, state: Array) -> Array:
            return arrays.at(program.table, state, arrays.at(text, start + place))

        return observe(case, Answer(arrays.at(labels, lax.fori_loop(0, case.length, step, jnp.int32(0)))))

    return arrays.inner_map(read, cases)


def _fit(world: Reader, observe: Callable, program: DFA, cases: Batch) -> Any:
    xlogy = jax.scipy.special.xlogy  # Loaded only here, so that `show` and `export` start sooner.
    counts, places = world.tally(program.table)
    labels = jnp.where(program.labels > 0, program.labels, world.majority(counts))
    kinds = np.arange(len(counts), dtype=np.int32)[:, None]
    mistaken = xla.fusion_barrier(arrays.widened(((kinds > 0) & (kinds != labels)).astype(jnp.int32).ravel()))
    wrong = xla.fusion_barrier(arrays.reduce(jnp.add, xla.fusion_barrier(arrays.look_up(mistaken, places))))
    seen = counts[1:].astype(jnp.float32)
    ending = arrays.reduce(jnp.add, seen)
    surprise = arrays.reduce(
        jnp.add, xla.fusion_barrier(xlogy(ending, ending) - arrays.reduce(jnp.add, xlogy(seen, seen)))
    )
    length = arrays.at(np.float32(table_length(np.arange(len(labels) + 1), world.training)), program.states)
    whole = xla.fusion_barrier(
        (arrays.reduce(jnp.add, wrong), surprise, program.states, length, _is_guess(world, program))
    )
    return jax.vmap(lambda case, own: observe(case, Fit(own, *whole)))(cases, arrays.take(wrong, cases.number))  # type: ignore[arg-type]


def _is_guess(world: Reader, program: DFA) -> Array:
    """Both number their states breadth first, so equal automata have equal tables."""
    (table, states, *_), room = world.rival, len(program.table)
    same = (program.table[: len(table)] == table[:room]) | (table[:room] < 0)
    return arrays.reduce(jnp.logical_and, same.ravel()) & (states <= room)
