"""The operators of weighted automata: those of plain ones, and a change of weight."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import dice, kernel
from jaxevo.checks import within
from jaxevo.genomes import fsa_variation
from jaxevo.genomes.base import Genome
from jaxevo.genomes.fsa import FIELDS, FSA
from jaxevo.genomes.weighted import Weighted, halves, yield_to_frozen
from jaxevo.task import Task

_STEPS = 100  # Weights are drawn from 0.01, 0.02, ... 1, which read well.
_SILENCED = 0.25  # The share of weight changes that go to zero, without which no choice could become certain.


def weighted(task: Task, *, alter_weight: float, **settings: Any) -> Genome:
    """The genome of configs/genome/weighted.yaml."""
    within("genome.alter_weight", alter_weight, 0, 1)
    plain = fsa_variation.fsa(task, **settings, further=_random_weight, alter=(change_weight, alter_weight))

    def lifted(operator: Callable) -> Callable:
        def operate(seed: Array, *programs: Weighted) -> Any:
            made = operator(seed, *(FSA(*program) for program in programs))
            return jax.tree.map(
                lambda one: yield_to_frozen(task.world, Weighted(*one)), made, is_leaf=lambda x: isinstance(x, FSA)
            )

        return jax.jit(operate)

    operators: list[Any] = [lifted(value) if callable(value) else value for value in plain]
    return Genome(*operators)


def change_weight(space: object, seed: Array, program: FSA, state: Array, slot: Array) -> FSA:
    for_silence, for_weight = dice.split(seed, 2)
    old = kernel.at(program.transitions, state, slot)
    new = jnp.concatenate([old[:FIELDS], _random_weight(for_weight) * ~dice.chance(for_silence, _SILENCED)])
    return program._replace(transitions=kernel.put(program.transitions, (state, slot), new))


def _random_weight(seed: Array) -> Array:
    return halves(kernel.at(jnp.asarray(np.arange(1, _STEPS + 1) / _STEPS), dice.below(seed, _STEPS)))
