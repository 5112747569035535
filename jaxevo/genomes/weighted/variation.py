"""The operators of weighted automata: those of plain ones, and a change of weight."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import within
from jaxevo.core.genome import Genome
from jaxevo.core.parameters import bind
from jaxevo.core.registers import Readings, readings_of
from jaxevo.core.task import Task
from jaxevo.genomes.fsa import variation as fsa_variation
from jaxevo.genomes.fsa.mutation import Edit
from jaxevo.genomes.fsa.program import FIELDS, FSA
from jaxevo.genomes.weighted.program import Weighted, halves, yield_to_frozen

_STEPS = 100  # Weights are drawn from 0.01, 0.02, ... 1, which read well.
_SILENCED = 0.25  # The share of weight changes that go to zero, without which no choice could become certain.
_ROUNDED = 0.2  # The share of simplifying edits that round weights, and of those, the share that round all.


def weighted(task: Task, *, alter_weight: float = 0.2, **settings: Any) -> Genome:
    """The operators of weighted automata for a task: `alter_weight` of configs/genome/weighted.yaml, and fsa's."""
    within("genome.alter_weight", alter_weight, 0, 1)
    plain = fsa_variation.fsa(task, **settings, further=_random_weight, alter=(change_weight, alter_weight))
    readings = readings_of(task.world)
    plain = plain._replace(simplify=bind(_simplify, plain.simplify))
    return Genome._make(bind(_lifted, readings, field) if callable(field) else field for field in plain)


def _lifted(readings: Readings, operator: Callable, key: Array, *programs: Weighted) -> Any:
    """An operator of plain automata, on weighted ones."""
    made = operator(key, *(FSA(*program) for program in programs))
    return jax.tree.map(lambda one: yield_to_frozen(readings, Weighted(*one)), made, is_leaf=lambda x: type(x) is FSA)


def _simplify(plain: Callable, key: Array, program: FSA) -> FSA:
    """An edit of plain automata; or one weight, or all, rounded to at most two decimals."""
    for_kind, for_place, for_all, for_scale, for_plain = random.split(key, 5)
    weights = Weighted(*program).weights()
    scale = arrays.at(np.array([1, 10, 100], np.float32), random.below(for_scale, 3))
    chosen = jnp.arange(weights.size).reshape(weights.shape) == random.masked_choice(for_place, weights.ravel() > 0)
    chosen = (chosen | random.bernoulli(for_all, _ROUNDED)) & (weights > 0) & (weights < 1e6)
    rounded = Weighted(*program).with_weights(
        jnp.where(chosen, jnp.maximum(jnp.rint(weights * scale), 1) / scale, weights)
    )
    return jax.lax.cond(random.bernoulli(for_kind, _ROUNDED), lambda: FSA(*rounded), lambda: plain(for_plain, program))


def change_weight(space: object, key: Array, program: FSA, edit: Edit) -> Edit:
    for_silence, for_weight = random.split(key, 2)
    weight = _random_weight(for_weight) * ~random.bernoulli(for_silence, _SILENCED)
    return edit._replace(transition=arrays.concatenate(edit.transition[:FIELDS], weight).astype(edit.transition.dtype))


def _random_weight(key: Array) -> Array:
    return halves(arrays.at(jnp.asarray(np.arange(1, _STEPS + 1) / _STEPS), random.below(key, _STEPS)))
