"""Functions that carry numbers, which reach compiled code as arguments and not as constants.

A search whose task, genome and algorithm keep their numbers this way is compiled once for all their values.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import numpy as np


def bind(function: Callable, *arguments: Any, jit: bool = True) -> Callable:
    """`function` with its first arguments given, like `functools.partial`, and compiled unless `jit` is false.

    NumPy and JAX values among the arguments, at any depth, are traced: a change of them needs no new compilation.
    All else, Python's own numbers included, is static and must be hashable.

    >>> scaled = bind(lambda factor, value: factor * value, np.float32(2))
    >>> float(scaled(3.0))
    6.0
    """
    arrays, static = partition((function, arguments))
    return Bound(arrays, static, jit)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Bound:
    """What `bind` returns: a callable pytree whose leaves are the traced arguments."""

    arrays: list[Any]
    static: Hashable = field(metadata={"static": True})
    jit: bool = field(metadata={"static": True})

    @property
    def __wrapped__(self) -> Callable:
        return combine(self.arrays, self.static)[0]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return (_compiled_call if self.jit else _call)(self.static, self.arrays, *arguments, **keywords)


def partition(tree: Any) -> tuple[list[Any], Any]:
    """The arrays of a pytree, each once however often it occurs, and all the rest."""
    leaves, structure = jax.tree.flatten(tree)
    # NumPy has only one True and one False, so two that are equal may still be different parameters.
    names = [
        (id(leaf), place * isinstance(leaf, np.bool_))
        if isinstance(leaf, jax.Array | np.ndarray | np.generic)
        else None
        for place, leaf in enumerate(leaves)
    ]
    arrays = {name: leaf for name, leaf in zip(names, leaves, strict=True) if name}
    numbers = {name: number for number, name in enumerate(arrays)}
    # With its type, since 1, 1.0 and True are equal.
    rest = tuple(numbers[name] if name else (type(leaf), leaf) for name, leaf in zip(names, leaves, strict=True))
    return [*arrays.values()], (structure, rest)


def combine(arrays: Sequence[Any], static: Any) -> Any:
    """The pytree that `partition` took apart, with these arrays in the places of its own."""
    structure, rest = static
    return structure.unflatten([arrays[leaf] if isinstance(leaf, int) else leaf[1] for leaf in rest])


def replaced(tree: Any, old: Any, new: Any) -> Any:
    """A pytree with `new` in place of the static value `old`, among the arguments of its bound functions too."""

    def one(leaf: Any) -> Any:
        if not isinstance(leaf, Bound):
            return new if leaf is old else leaf
        return Bound(*partition(replaced(combine(leaf.arrays, leaf.static), old, new)), leaf.jit)

    return tree if new is old else jax.tree.map(one, tree, is_leaf=lambda leaf: isinstance(leaf, Bound))


def _call(static: Hashable, arrays: list[Any], /, *arguments: Any, **keywords: Any) -> Any:
    function, given = combine(arrays, static)
    return function(*given, *arguments, **keywords)


_compiled_call = partial(jax.jit, static_argnums=0)(_call)
