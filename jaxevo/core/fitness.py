"""Which program is better: by loss, then size, then steps, strictly in that order."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxevo.core import arrays, xla
from jaxevo.core.checks import MAX_INT32, InputError
from jaxevo.core.genome import Programs

LAST = MAX_INT32  # The ordinal of NaN.
ALL_NAN = "every program has NaN errors, so none can be called better; check how the errors are computed"


class Fitness(NamedTuple):
    """What programs are ranked by: the loss, then the size, then the steps. Lower is better, and NaN is last.

    Each field has the shape [programs], or none for one program.

    Attributes:
        loss: float32, the mean of the errors over the cases.
        size: int32, the program's transitions or nodes.
        steps: float32, the mean of the steps over the cases.
    """

    loss: Array
    size: Array
    steps: Array


def unscored_fitness() -> Fitness:
    """Worse than any other."""
    return Fitness(jnp.float32(jnp.nan), jnp.int32(LAST), jnp.float32(0))


def checked_outcome(
    errors: ArrayLike, steps: ArrayLike | None, programs: int, everyone: bool = True
) -> tuple[Array, Array]:
    """A caller's errors and steps as [programs, cases]; one number a program is one case."""
    table = jnp.asarray(errors)
    if table.ndim not in (1, 2) or len(table) != programs or not table.size:
        raise InputError(f"errors have the shape {table.shape}, but must be ({programs},) or ({programs}, cases)")
    table = table.reshape(programs, -1)
    unranked = jnp.isnan(table).any(1).all()
    if everyone and not isinstance(unranked, jax.core.Tracer) and unranked:
        raise InputError(ALL_NAN)
    return table, (jnp.zeros(programs) if steps is None else jnp.asarray(steps)).reshape(programs, -1)


def fitness_of(programs: Programs, errors: Array, steps: Array | None = None) -> Fitness:
    """The `Fitness` of each program of a batch, from `errors` and, if given, `steps`, both [programs, cases]."""

    def one(item: tuple) -> Fitness:
        program, errors, steps = item
        return Fitness(errors.astype(jnp.float32).mean(), program.size(), steps.astype(jnp.float32).mean())

    return arrays.batch_map(one, (programs, errors, jnp.zeros(len(errors)) if steps is None else steps))


def ordinal(values: Array) -> Array:
    """int32 in the order of the values, with NaN after infinity. Integers compare faster and have no NaN rules."""
    if not jnp.issubdtype(values.dtype, jnp.floating):
        return values.astype(jnp.int32)
    bits = values.astype(jnp.float32).view(jnp.int32)
    return jnp.where(jnp.isnan(values), LAST, jnp.where(bits < 0, -(bits & MAX_INT32), bits))


def beats(one: Fitness, other: Fitness) -> Array:
    """Whether `one` is strictly better than `other`: bool, element by element."""
    return precedes([*map(ordinal, one)], [*map(ordinal, other)])


def precedes(one: Sequence[Array], other: Sequence[Array]) -> Array:
    """Whether `one` is less than `other` at the first place where the two lists differ, element by element."""
    less = jnp.bool_(False)
    for mine, theirs in zip(one[::-1], other[::-1], strict=True):
        less = (mine < theirs) | (mine == theirs) & less
    return less


@jax.jit
def best_of(fitness: Fitness, allowed: Array | bool = True) -> Array:
    """The index, int32[], of the best `fitness` among those `allowed: bool[programs]`. The first of equals wins."""
    tied = jnp.broadcast_to(allowed, fitness.loss.shape)
    for key in map(ordinal, fitness):
        tied &= key == jnp.where(tied, key, LAST).min()
    return jnp.where(tied, jnp.arange(len(tied)), len(tied) - 1).min()


def best_few(fitness: Fitness, count: int, identities: Array) -> Array:
    """The indices of the best `count` programs with different identities. If those run out, the best repeats."""

    def search(fitness: Fitness, identities: Array) -> Array:
        def pick(allowed: Array, _: None) -> tuple[Array, Array]:
            index = best_of(fitness, allowed | ~allowed.any())
            return allowed & (identities != arrays.at(identities, index)), index

        return lax.scan(pick, jnp.ones(len(identities), bool), length=count)[1]

    return xla.native(search)(fitness, identities)
