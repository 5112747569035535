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
from jaxevo.genomes.fsa.program import FIELDS, FSA
from jaxevo.genomes.weighted.program import Weighted, halves, yield_to_frozen

_STEPS = 100  # Weights are drawn from 0.01, 0.02, ... 1, which read well.
_SILENCED = 0.25  # The share of weight changes that go to zero, without which no choice could become certain.


def weighted(task: Task, *, alter_weight: float = 0.2, **settings: Any) -> Genome:
    """The operators of weighted automata for a task: `alter_weight` of configs/genome/weighted.yaml, and fsa's."""
    within("genome.alter_weight", alter_weight, 0, 1)
    plain = fsa_variation.fsa(task, **settings, further=_random_weight, alter=(change_weight, alter_weight))
    readings = readings_of(task.world)
    return Genome._make(bind(_lifted, readings, field) if callable(field) else field for field in plain)


def _lifted(readings: Readings, operator: Callable, key: Array, *programs: Weighted) -> Any:
    """An operator of plain automata, on weighted ones."""
    made = operator(key, *(FSA(*program) for program in programs))
    return jax.tree.map(lambda one: yield_to_frozen(readings, Weighted(*one)), made, is_leaf=lambda x: type(x) is FSA)


def change_weight(space: object, key: Array, program: FSA, state: Array, slot: Array) -> FSA:
    for_silence, for_weight = random.split(key, 2)
    old = arrays.at(program.transitions, state, slot)
    new = jnp.concatenate([old[:FIELDS], _random_weight(for_weight) * ~random.bernoulli(for_silence, _SILENCED)])
    return program._replace(transitions=arrays.put(program.transitions, (state, slot), new))


def _random_weight(key: Array) -> Array:
    return halves(arrays.at(jnp.asarray(np.arange(1, _STEPS + 1) / _STEPS), random.below(key, _STEPS)))
