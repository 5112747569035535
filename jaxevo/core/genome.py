"""The two contracts of a kind of program: what one program can do, and how a search varies it."""

import importlib
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, at_line, numbered_lines, one_of, prefixed
from jaxevo.core.task import Task

KINDS = ("fsa", "weighted", "tree", "sda", "dfa")  # Each is a module here, with `parse(lines, world)`.
MUTATIONS = ("change", "exchange", "insert", "remove", "replace")  # The FSA paper's, for automata and trees.
ATTEMPTS = 4  # A mutation that cannot apply is replaced by another at most three times.

Programs = Any  # A population: `Program`s of one kind, stacked along a leading axis.


class Program(Protocol):
    """One program, as a pytree of fixed-shape arrays whose padding is all zeros.

    A kind that acts on a `World` also has `lower(world, readings)`, which gives the machine that is run.
    """

    def size(self) -> Array:
        """int32[]; among programs of equal loss, the smaller is better."""

    def trim(self, world: Any, cases: Any) -> Self:
        """The same actions and steps, without what cannot run. Only an SDA needs the cases, for their length."""

    def text(self, world: Any) -> str:
        """The text form. Not for use under `jit`."""


class Genome(NamedTuple):
    """A search space. Each function takes a JAX key first and returns valid programs within the bounds."""

    random: Callable[[Array], Program]
    mutate: Callable[[Array, Any], Program]
    cross: Callable[[Array, Any, Any], tuple[Program, Program]]
    # The rest are optional, and serve the searches that can use them.
    adopt: Callable[[Programs], Programs] | None = None  # Makes given programs its own, or refuses them.
    simplify: Callable[[Array, Any], Program] | None = None  # A change that tends to leave less after trimming.
    tighten: Callable[[Array, Any], Program] | None = None  # From a trimmed program, one with a state less.
    renew: Callable[[Array, Any], Program] | None = None  # As `random`, but keeping what is frozen in a program.
    mutate_at: Callable[[Array, Any, Array], Program] | None = None  # Aimed at the focus of the task's `Guide`.
    mutate_by: Callable[[Array, Any, Array], Program] | None = None  # With the counts (m_t, m_r) given.
    initial: Callable[[], Programs] | None = None  # Called on the host; they join the first population.
    strength: tuple[int, int] = (2, 2)  # Those counts, at first.


def blank(genome: Genome) -> Any:
    """Zeros in the shape of a program: a place to be filled."""
    one = jax.eval_shape(lambda: genome.random(jax.random.key(0)))
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), one)


def renewed(genome: Genome, key: Array, programs: Programs) -> Programs:
    """A random program in place of each."""
    renew = genome.renew or (lambda key, _: genome.random(key))
    return arrays.sharded_map(lambda item: renew(*item), (random.split_array(key, arrays.count(programs)), programs))


def parse(texts: Sequence[str], task: Task) -> Programs:
    """A population from programs of one kind in text form, in arrays sized to fit the largest."""
    if isinstance(texts, str) or not texts:
        raise InputError("parse takes a list of one or more programs, each a string")
    programs = []
    for number, text in enumerate(texts, 1):
        with prefixed(f"program {number}: " * (len(texts) > 1)):
            lines = numbered_lines(text)
            programs.append(kind_of(lines).parse(lines, task.world))
            if type(programs[-1]) is not type(programs[0]):
                raise InputError("it is of another kind than the first, but a population has one kind")
    return jax.device_put(jax.tree.map(_stack_padded, *programs))


def fitted(programs: Programs, genome: Genome) -> Programs:
    """A population in NumPy arrays of a genome's shape, to be bred by it."""
    model = blank(genome)
    if type(programs) is not type(model):
        raise InputError("it is of another kind than the genome; set genome= to its first word")

    def fit(leaf: Array, like: np.ndarray) -> np.ndarray:
        inside = np.asarray(leaf)[(slice(None), *map(slice, like.shape))]
        if np.count_nonzero(inside) != np.count_nonzero(leaf):
            raise InputError(
                "it does not fit the genome; raise genome.states, transitions, nodes or node_weights.repeat"
            )
        return np.pad(
            inside, [(0, 0), *((0, want - have) for want, have in zip(like.shape, inside.shape[1:], strict=True))]
        )

    programs = jax.tree.map(fit, programs, model)
    if np.max(getattr(programs, "states", 0)) > len(model[0]):  # Empty states are all zeros, but may be targets.
        raise InputError("it does not fit the genome; raise genome.states")
    return genome.adopt(programs) if genome.adopt else programs


def texts(programs: Programs, task: Task) -> list[str]:
    """The text form of each program of a population."""
    leaves = jax.device_get(jax.tree.leaves(programs))
    return [arrays.rebuilt(programs, program).text(task.world) for program in zip(*leaves, strict=True)]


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


def kind_of(lines: list[tuple[int, str]]) -> ModuleType:
    """The module of the kind that a program's numbered lines name."""
    if not lines:
        raise InputError(f"the program is empty; its first word must name its kind: {', '.join(KINDS)}")
    number, header = lines[0]
    kind = header.split()[0].lower()
    with at_line(number):
        one_of("kind of program", kind, KINDS)
    return importlib.import_module(f"jaxevo.genomes.{kind}.program")


def _stack_padded(*leaves: np.ndarray) -> np.ndarray:
    shape = np.max([array.shape for array in leaves], axis=0).astype(int)
    stacked = np.zeros((len(leaves), *shape), leaves[0].dtype)
    for index, array in enumerate(leaves):
        stacked[index, ...][tuple(map(slice, array.shape))] = array
    return stacked
