"""Weighted automata (the FSA paper's "HMM", 3.1): of the transitions that hold, one fires, drawn by weight."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import InputError, quoted
from jaxevo.core.registers import Readings, readings_of
from jaxevo.core.world import World
from jaxevo.genomes.direct import Weighing, choices_of, tests_of
from jaxevo.genomes.fsa import program as fsa
from jaxevo.genomes.fsa.program import ACTION, FIELDS, FSA, TARGET, is_frozen
from jaxevo.genomes.intervals import Listed, Probed, sets_for
from jaxevo.genomes.syntax import satisfied
from jaxevo.genomes.table import Drawing, pack
from jaxevo.genomes.validity import check_range

LIGHTEST, HEAVIEST = 1e-30, 1e30  # A weight is zero or between these, so that sums of them stay finite.


class Weighted(FSA):
    """An `FSA` whose transitions have two more columns: the halves of a float32 weight, which so moves with its row.

    `weights` and `with_weights` read and write them. A weight is 0 or from 1e-30 to 1e30, and 0 in the padding.
    """

    def weights(self) -> Array:
        """The weight of each transition, float32[max_states, max_transitions]."""
        return lax.bitcast_convert_type(self.transitions[..., FIELDS:].astype(jnp.int16), jnp.float32)

    def with_weights(self, weights: Array) -> "Weighted":
        """The same automaton with these `weights`, float32[max_states, max_transitions]."""
        return self._replace(transitions=jnp.concatenate([self.transitions[..., :FIELDS], halves(weights)], -1))

    def check(self, world: World) -> None:
        super().check(world)
        weights, low, high = self.numpy_weights(), np.float32(LIGHTEST), np.float32(HEAVIEST)
        check_range("weights()[{}]", weights, weights != 0, low, high, "weights other than 0")

    def numpy_weights(self) -> np.ndarray:
        """`weights` as a NumPy array, which needs no device. Not for use under `jit`."""
        return np.ascontiguousarray(np.asarray(self.transitions)[..., FIELDS:], np.int16).view(np.float32)[..., 0]

    def live(self, world: World) -> Array:
        def of_state(rows: Array) -> Array:
            sets = sets_for(rows, readings_of(world))
            return _holding(sets, sets.everything(), rows).any(1)

        return jax.vmap(of_state)(self.transitions) & (self.weights() > 0)

    def suffixes(self) -> np.ndarray:
        return np.char.add(" @ ", self.numpy_weights().astype(str))


def lower(program: Weighted, world: World, values: np.ndarray, seed: Array) -> Drawing:
    """The table of the transitions, with the chance of each in each reading."""
    transitions = program.transitions
    shares = satisfied(transitions, values) * program.weights()[..., None]  # [states, transitions, readings]
    entries = pack(transitions[..., TARGET], transitions[..., ACTION])[:, None]
    entries, edges = choices_of(entries, shares.swapaxes(0, 1))
    return Drawing(entries, edges, seed)


def direct(program: Weighted, world: World, seed: Array) -> Weighing:
    rows = program.transitions
    return Weighing(tests_of(rows), pack(rows[..., TARGET], rows[..., ACTION]), program.weights(), seed)


def halves(weights: Array) -> Array:
    return lax.bitcast_convert_type(jnp.float32(weights), jnp.int16)


def yield_to_frozen(readings: Readings, program: Weighted) -> Weighted:
    """Frozen transitions keep their precedence: a later one that could fire in their place gets no weight."""

    def rivals(rows: Array, frozen: Array) -> Array:
        sets = sets_for(rows, readings)
        holding = _holding(sets, sets.everything(), rows) & frozen[:, None]
        if isinstance(sets, Listed):  # These sets can be united.
            return _holding(sets, holding.any(0), rows).any(1)
        return lax.map(lambda possible: _holding(sets, possible, rows).any(1), holding).any(0)

    def silence() -> Weighted:
        frozen = is_frozen(program)
        return program.with_weights(program.weights() * (frozen | ~jax.vmap(rivals)(program.transitions, frozen)))

    return jax.lax.cond(arrays.reduce(jnp.maximum, program.frozen) > 0, silence, lambda: program)


def _holding(sets: Listed | Probed, possible: Array, rows: Array) -> Array:
    """For each row, the part of a set in which its condition holds."""
    return jax.vmap(lambda test: sets.split(possible, test)[0])(sets.tests(rows))


def parse(lines: list[tuple[int, str]], world: World) -> Weighted:
    return Weighted(*fsa.parse(lines, world, _split_weight, FIELDS + 2))


def _split_weight(line: str) -> tuple[str, list[int]]:
    """A transition without its weight, and the weight's two fields."""
    transition, at, text = line.partition("@")
    try:
        weight = float(text) if at else 1.0
    except ValueError:
        raise InputError(f"the weight {quoted(text.strip())} is not a number; write it as in '@ 0.5'") from None
    if not math.isfinite(weight) or weight < 0:
        raise InputError(f"the weight is {quoted(text.strip())}, but must be finite and not negative")
    if weight and not LIGHTEST <= weight <= HEAVIEST:
        raise InputError(f"the weight is {quoted(text.strip())}, but must be 0, or from {LIGHTEST} to {HEAVIEST}")
    return transition, np.array([abs(weight)], np.float32).view(np.int16).tolist()
