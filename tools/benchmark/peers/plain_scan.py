"""Automata on a tape as one would first write them in JAX: vmap(scan)."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from tools.benchmark.peers.fsa import DONE, LEFT, MARKER, RIGHT, WRITE
from tools.benchmark.peers.tape_arrays import Tapes
from tools.benchmark.timing import Contender


def in_plain_jax(automata: np.ndarray, tapes: Tapes, max_steps: int) -> Contender:
    """`automata` are those of fsa.c, whose last slot only ends each list."""
    evaluate = jax.jit(jax.vmap(jax.vmap(partial(_scan, max_steps), (None, 0)), (0, None)))
    return partial(evaluate, *jax.device_put((automata[:, :, :-1], tapes)))


def _scan(max_steps: int, transitions: Array, case: Tapes) -> tuple[Array, Array]:
    """One program on one case, for all of `max_steps` whether or not it halts: its wrong cells and its steps."""

    def step(carry: tuple[Array, ...], _: None) -> tuple[tuple[Array, ...], None]:
        tape, head, state, steps, running = carry
        symbol, row = tape[head], transitions[state].astype(jnp.int32)
        holds = row[:, 0] >> (symbol - MARKER) & 1 == 1
        _, target, action = row[jnp.argmax(holds)]
        fires = running & holds.any()
        writes = fires & (action >= WRITE) & (symbol != MARKER)
        tape = tape.at[head].set(jnp.where(writes, (action - WRITE).astype(tape.dtype), symbol))
        moved = head + (action == RIGHT) - (action == LEFT)
        running = fires & (action != DONE) & (moved >= 0) & (moved < case.cells)
        return (tape, jnp.where(running, moved, head), target, steps + fires, running), None

    start = (jnp.asarray(case.tapes), jnp.int32(1), jnp.int32(0), jnp.int32(0), jnp.bool_(True))
    tape, _, _, steps, _ = lax.scan(step, start, length=max_steps)[0]
    return (tape != case.wanted).sum(), steps
