"""The two contracts of a kind of program: what one program can do, and how a search varies it."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import dice, kernel
from jaxevo.checks import InputError, numbered_lines, one_of
from jaxevo.task import Task
from jaxevo.worlds.base import World

KINDS = ("fsa",)  # Each is a module here, with `parse(lines, world)`.

Programs = Any  # A population: `Program`s of one kind, stacked along a leading axis.


class Program(Protocol):
    """One program, as a pytree of fixed-shape arrays whose padding is all zeros."""

    def size(self) -> Array:
        """int32[]; among programs of equal loss, the smaller is better."""

    def lower(self, values: np.ndarray) -> Any:
        """The machine that the interpreter runs, for the readings `values: int32[readings, registers]`."""

    def trim(self, world: World) -> Self:
        """The same actions and steps, without what cannot run."""

    def text(self, world: World) -> str:
        """The text form. Not for use under `jit`."""


class Genome(NamedTuple):
    """A search space. Each function takes a `dice` seed first and returns valid programs within the bounds."""

    random: Callable[[Array], Program]
    mutate: Callable[[Array, Any], Program]
    cross: Callable[[Array, Any, Any], tuple[Program, Program]]
    simplify: Callable[[Array, Any], Program]  # A change that tends to leave a program that trims smaller.


def blank(genome: Genome) -> Any:
    """Zeros in the shape of a program: a place to be filled."""
    one = jax.eval_shape(genome.random, np.uint32(0))
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), one)


def parse(texts: Sequence[str], task: Task) -> Programs:
    """A population from programs of one kind in text form, in arrays sized to fit the largest."""
    if isinstance(texts, str) or not texts:
        raise InputError("parse takes a list of one or more programs, each a string")
    programs = []
    for number, text in enumerate(texts, 1):
        try:
            programs.append(_parse_one(text, task.world))
            if type(programs[-1]) is not type(programs[0]):
                raise InputError("it is of another kind than the first, but a population has one kind")
        except InputError as error:
            raise InputError(f"program {number}: {error}" if len(texts) > 1 else str(error)) from None
    return jax.device_put(jax.tree.map(_stack_padded, *programs))


def texts(programs: Programs, task: Task) -> list[str]:
    """The text form of each program of a population."""
    leaves, structure = jax.tree.flatten(jax.device_get(programs))
    return [structure.unflatten(program).text(task.world) for program in zip(*leaves, strict=True)]


def fingerprints(items: Any) -> Array:
    """A uint32 for each item of a stacked pytree: equal for equal items, and almost never for others."""

    def one(leaves: list[Array]) -> Array:
        total = jnp.uint32(0)
        for number, leaf in enumerate(leaves):
            floats = jnp.issubdtype(leaf.dtype, jnp.floating)
            words = dice.mix(leaf.astype(jnp.float32).view(jnp.uint32)) if floats else leaf.astype(jnp.uint32)
            total += kernel.reduce(
                jnp.add, words * (np.random.RandomState(number).randint(2**32, size=len(words), dtype=np.uint32) | 1)
            )
        return total

    return kernel.each(one, [leaf.reshape(len(leaf), -1) for leaf in jax.tree.leaves(items)])


def _parse_one(text: str, world: World) -> Program:
    lines = numbered_lines(text)
    if not lines:
        raise InputError(f"the program is empty; its first word must name its kind: {', '.join(KINDS)}")
    number, header = lines[0]
    kind = header.split()[0].lower()
    try:
        one_of("kind of program", kind, KINDS)
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None
    return importlib.import_module(f"jaxevo.genomes.{kind}").parse(lines, world)


def _stack_padded(*arrays: np.ndarray) -> np.ndarray:
    shape = np.max([array.shape for array in arrays], axis=0).astype(int)
    stacked = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for index, array in enumerate(arrays):
        stacked[(index, *map(slice, array.shape))] = array
    return stacked
