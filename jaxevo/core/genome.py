"""Genomes, which are the operators that vary programs, and populations to and from their text form."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, at_line, prefixed
from jaxevo.core.files import numbered_lines
from jaxevo.core.kind import Kind, Lines, kind_in, kind_of
from jaxevo.core.task import Task
from jaxevo.core.user_errors import explanation

MUTATIONS = ("change", "exchange", "insert", "remove", "replace")  # The FSA paper's, for automata and trees.
ATTEMPTS = 4  # A mutation that cannot apply is replaced by another at most three times.

Program = Any  # One program: an instance of a `Kind`'s class.
Programs = Any  # A population: programs of one kind, stacked along a leading axis.

# Algorithms prefer each of these to the operator that it is a variant of.
_VARIANTS = {"mutate_at": "mutate", "mutate_by": "mutate", "renew": "random"}


@jax.tree_util.register_pytree_node_class
class Origin:
    """The task that a genome was made for, if known. It is an empty pytree, so it plays no part in compiling."""

    def __init__(self, task: Task | None = None) -> None:
        self.task = task

    def tree_flatten(self) -> tuple[tuple, None]:
        return (), None

    @classmethod
    def tree_unflatten(cls, *_: Any) -> "Origin":
        return cls()


def _copies(key: Array, mother: Program, father: Program) -> tuple[Program, Program]:
    return mother, father


class _Fields(NamedTuple):
    random: Callable[[Array], Program]
    mutate: Callable[[Array, Program], Program]
    cross: Callable[[Array, Program, Program], tuple[Program, Program]] = _copies
    adopt: Callable[[Programs], Programs] | None = None
    simplify: Callable[[Array, Program], Program] | None = None
    tighten: Callable[[Array, Program], Program] | None = None
    renew: Callable[[Array, Program], Program] | None = None
    mutate_at: Callable[[Array, Program, Array], Program] | None = None
    mutate_by: Callable[[Array, Program, Array], Program] | None = None
    initial: Callable[[], Programs] | None = None
    strength: tuple[Any, Any] = (2, 2)
    origin: Origin = Origin()
    most_states: int | None = None


class Genome(_Fields):
    """A search space: the operators that make and vary programs of one `Kind`.

    An operator is a pure JAX function of a key and single programs, and returns valid programs whose arrays have the
    shapes and dtypes that `random` gives. Only the first two are required. To change one operator of a bundled
    genome, write `load_genome("fsa", task)._replace(mutate=mine)`.

    Attributes:
        random: `(key) -> program`.
        mutate: `(key, program) -> program`.
        cross: `(key, mother, father) -> (child, child)`. By default the children are copies of their parents.
        adopt: `(programs) -> programs`, on NumPy arrays. It prepares the programs of `initial=`, or refuses them.
        simplify: `(key, program) -> program`, a change that tends to leave less after trimming. Programs are
            simplified with it. By default that is done with `Kind.remove`, or for a kind that acts with `mutate`.
        tighten: `(key, program) -> program`, with a state less than a trimmed one, for a task with `minimize`.
        renew: `(key, program) -> program`, a variant of `random` that keeps what is frozen in the program.
        mutate_at: `(key, program, focus) -> program`, a variant of `mutate` aimed at the focus of the task's `Guide`.
        mutate_by: `(key, program, counts) -> program`, a variant of `mutate` with its strength given, int32[2].
        initial: `() -> programs`, called outside `jit`. They join the first population.
        strength: the first counts of `mutate_by`.
        origin: set by `load_genome`, so that `load_algorithm` can check a replaced operator against the task.
        most_states: the most states that the operators give a program, if that is less than its `Kind.capacity`.
    """

    __slots__ = ()

    def _replace(self, **changes: Any) -> Self:
        """A copy with these fields changed. The variants of a changed operator go, so that no algorithm bypasses it."""
        dropped: dict[str, Any] = {name: None for name, plain in _VARIANTS.items() if plain in changes}
        return super()._replace(**dropped | changes)

    __replace__ = _replace


def blank(genome: Genome) -> Any:
    """NumPy zeros in the shape of a genome's programs."""
    one = jax.eval_shape(lambda: genome.random(jax.random.key(0)))
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), one)


def varied(operator: Callable[[Array, Program], Program], key: Array, program: Program, times: Array) -> Program:
    """The program after `times` uses of an operator such as `mutate`, each with a key of its own."""
    return jax.lax.fori_loop(0, times, lambda turn, one: operator(random.fold_in(key, turn), one), program)


def first_possible(key: Array, cumulative: Array, possible: Sequence[Any]) -> tuple[Array, Array]:
    """The first of `ATTEMPTS` mutations drawn by their cumulative weights that is `possible`, and whether any is."""
    flags = sum(jnp.int32(flag) << place for place, flag in enumerate(possible))
    *later, drawn = jnp.unstack(random.cumulative_choice(random.split_array(key, ATTEMPTS), cumulative)[::-1])
    for other in reversed(later):
        drawn = jnp.where(flags >> drawn & 1, drawn, other)
    return drawn, flags >> drawn & 1 == 1


def renewed(genome: Genome, key: Array, programs: Programs) -> Programs:
    """A random program in place of each, with what was frozen in it."""
    renew = genome.renew or (lambda key, old: kind_of(old).keep_frozen(old, genome.random(key)))
    return arrays.sharded_map(lambda item: renew(*item), (random.split_array(key, arrays.count(programs)), programs))


def parse(texts: Sequence[str], task: Task) -> Programs:
    """A population from a list of programs of one kind in text form, in arrays sized to fit the largest.

    The task gives the names of registers, actions and symbols. A mistake raises an `InputError` with its line.
    """
    if isinstance(texts, str) or not texts:
        raise InputError("parse takes a list of one or more programs, each a string")
    programs = []
    for number, text in enumerate(texts, 1):
        with prefixed(f"program {number}: " * (len(texts) > 1)):
            lines = numbered_lines(text)
            programs.append(parsed(kind_in(lines), lines, task.world))
            if type(programs[-1]) is not type(programs[0]):
                raise InputError("it is of another kind than the first, but a population has one kind")
    return jax.device_put(jax.tree.map(_stack_padded, *programs))


def parsed(kind: Kind, lines: Lines, world: Any) -> Program:
    """One program in NumPy arrays. Whatever goes wrong in a user's `parse` is an `InputError`."""
    if kind.act:
        with at_line(lines[0][0]):
            world.as_acting()
    try:
        program = kind.parse(lines, world)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot read this {kind.name} program: {explanation(error, 'Kind.parse')}") from error
    if type(program) is not kind.program:
        raise InputError(f"Kind.parse returns a {type(program).__name__}, but must return a {kind.program.__name__}")
    return jax.tree.map(np.asarray, program)


def fitted(programs: Programs, genome: Genome) -> Programs:
    """A population in NumPy arrays of a genome's shape, to be bred by it."""
    programs = resized(programs, blank(genome))
    return genome.adopt(programs) if genome.adopt else programs


def resized(programs: Programs, model: Program) -> Programs:
    """A population in NumPy arrays with the shapes of one program. Only padding is added or cut."""
    kind = kind_of(model)
    if kind_of(programs).name != kind.name:
        raise InputError("it is of another kind than the genome; set genome= to its first word")
    too_large = InputError(f"it does not fit the genome; raise {kind.bounds}")

    def fit(leaf: Array, like: np.ndarray) -> np.ndarray:
        inside = np.asarray(leaf, like.dtype)[(slice(None), *map(slice, like.shape))]
        if np.count_nonzero(inside) != np.count_nonzero(leaf):
            raise too_large
        return np.pad(inside, [(0, 0), *((0, room) for room in np.subtract(like.shape, inside.shape[1:]))])

    programs = arrays.rebuilt(model, [*map(fit, jax.tree.leaves(programs), jax.tree.leaves(model))])
    # An empty state is all zeros, but may be a target.
    if kind.states and max(map(kind.states, members(programs))) > kind.capacity(model):
        raise too_large
    return programs


def members(programs: Programs) -> list[Program]:
    """The programs of a population one by one, in NumPy arrays."""
    leaves, structure = jax.tree.flatten(jax.device_get(programs))
    return [jax.tree.unflatten(structure, program) for program in zip(*leaves, strict=True)]


def texts(programs: Programs, task: Task) -> list[str]:
    """The text form of each program of a population, in the task's names. Not for use under `jit`."""
    return [program.text(task.world) for program in members(programs)]


def fingerprints(items: Any) -> Array:
    """A uint32 for each item of a stacked pytree: equal for equal items, and almost never for others."""

    def one(leaves: list[Array]) -> Array:
        total = jnp.uint32(0)
        for number, leaf in enumerate(leaves):
            floats = jnp.issubdtype(leaf.dtype, jnp.floating)
            words = random.mix(leaf.astype(jnp.float32).view(jnp.uint32)) if floats else leaf.astype(jnp.uint32)
            total += arrays.reduce(
                jnp.add, words * (np.random.RandomState(number).randint(2**32, size=len(words), dtype=np.uint32) | 1)
            )
        return total

    return arrays.batch_map(one, [leaf.reshape(len(leaf), -1) for leaf in jax.tree.leaves(items)])


def _stack_padded(*leaves: np.ndarray) -> np.ndarray:
    shape = np.max([array.shape for array in leaves], axis=0).astype(int)
    stacked = np.zeros((len(leaves), *shape), leaves[0].dtype)
    for index, array in enumerate(leaves):
        stacked[index, ...][tuple(map(slice, array.shape))] = array
    return stacked
