"""Weighted automata (the FSA paper's "HMM", 3.1): of the transitions that hold, one fires, drawn by weight."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import InputError, quoted
from jaxevo.core.world import World, readings
from jaxevo.genomes.fsa import program as fsa
from jaxevo.genomes.fsa.program import ACTION, FIELDS, FSA, TARGET
from jaxevo.genomes.syntax import satisfied
from jaxevo.genomes.table import STUCK, Drawing, pack

LIGHTEST, HEAVIEST = 1e-30, 1e30  # A weight is zero or between these, so that sums of them stay finite.


class Weighted(FSA):
    """A transition has two more fields, the halves of its float32 weight, so every operator moves it along."""

    def weights(self) -> Array:
        """float32[states, transitions]"""
        return lax.bitcast_convert_type(self.transitions[..., FIELDS:], jnp.float32)

    def with_weights(self, weights: Array) -> "Weighted":
        return self._replace(transitions=jnp.concatenate([self.transitions[..., :FIELDS], halves(weights)], -1))

    def seeded(self, seed: Array) -> "Seeded":
        return Seeded(self, seed)

    def live(self, world: World) -> Array:
        return satisfied(self.transitions, readings(world)).any(-1) & (self.weights() > 0)

    def suffixes(self) -> np.ndarray:
        weights = np.ascontiguousarray(np.asarray(self.transitions)[..., FIELDS:]).view(np.float32)[..., 0]
        return np.char.add(" @ ", weights.astype(str))


class Seeded(NamedTuple):
    """A weighted automaton with the seed of its draws: what is run."""

    program: Weighted
    seed: Array  # uint32[]

    def lower(self, world: World, values: np.ndarray) -> Drawing:
        transitions = self.program.transitions
        shares = satisfied(transitions, values) * self.program.weights()[..., None]  # [states, transitions, readings]
        total, sums = lax.scan(
            lambda total, share: (total + share,) * 2, jnp.zeros_like(shares[:, 0]), shares.swapaxes(0, 1)
        )
        # From the last transition that can fire, the edge is exactly 1, which no draw reaches.
        edges = jnp.where(sums == total, 1, sums / total).transpose(1, 2, 0)
        entries = pack(transitions[..., TARGET], transitions[..., ACTION])[:, None]
        return Drawing(jnp.where(total[..., None] > 0, entries, pack(0, STUCK)), edges, self.seed)


def halves(weights: Array) -> Array:
    return lax.bitcast_convert_type(jnp.float32(weights), jnp.int16)


def yield_to_frozen(world: World, program: Weighted) -> Weighted:
    """Frozen transitions keep their precedence: a later one that could fire in their place gets no weight."""

    def silence() -> Weighted:
        holds = satisfied(program.transitions, readings(world))
        frozen = jnp.arange(holds.shape[1]) < program.frozen[:, None]
        rivals = ~frozen & (holds & (holds & frozen[..., None]).any(1, keepdims=True)).any(2)
        return program.with_weights(program.weights() * ~rivals)

    return jax.lax.cond(arrays.reduce(jnp.maximum, program.frozen) > 0, silence, lambda: program)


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
