"""Tasks that score a string, for self-driving automata."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core.checks import InputError, quoted, within
from jaxevo.core.task import Task, listed
from jaxevo.core.world import Case, State
from jaxevo.worlds.stream import MAX_LENGTH, MAX_SYMBOLS, Output, Stream


class Length(NamedTuple):
    length: Array  # int32[]


def stream(
    alphabet: str,
    length: int,
    *,
    build: Callable[[Case, Output], State] | None = None,
    packed: bool = False,
    draw: Callable[[Any, Case, State], None] | None = None,
    exports: Mapping[str, Callable[[Case, State], str]] | None = None,
) -> Stream:
    """Make the world in which a self-driving automaton writes a string, for a `Task` of your own.

    The task's cases must have a field `length`, int32[], and its `errors` gets an `Output` as the state.

    Args:
        alphabet: The symbols, a character each, as in "ACGT".
        length: The most symbols that any case asks for.
        build: `(case, output) -> state`, a JAX function that makes something of the string, such as a map. It runs
            once for each run, and all the task's functions get its result in place of the `Output`.
        packed: Whether `build` gets the string as bits, which is several times as quick for a long one. It needs an
            alphabet of two symbols.
        draw: `(axes, case, state)`, which draws a state in NumPy arrays on matplotlib axes, for `replay to=`,
            TensorBoard and reports.
        exports: For each suffix of a file, such as "json", a function `(case, state) -> str` on NumPy arrays.
            `export to=map.json` then writes its text.
    """
    if not 2 <= len(alphabet) <= MAX_SYMBOLS:
        raise InputError(
            f"the alphabet {quoted(alphabet)} has {len(alphabet)} symbols, but must have 2 to {MAX_SYMBOLS}"
        )
    for letter in alphabet:
        if letter == "#" or letter.isspace() or not letter.isprintable():
            raise InputError(f"{letter!r} cannot be a symbol: a program's text could not hold it")
        if alphabet.count(letter) > 1:
            raise InputError(f"the alphabet {quoted(alphabet)} has {letter!r} twice")
    within("the length of the output", length, 1, MAX_LENGTH)
    if packed and (len(alphabet) != 2 or not build):
        raise InputError("a packed stream needs an alphabet of two symbols, and a `build` function to read its bits")
    suffixes = {suffix.lower().removeprefix("."): write for suffix, write in (exports or {}).items()}
    return Stream(alphabet, length, build, packed, draw, suffixes)


def generator_task(
    length: int, score: Callable[[Array], Array], alphabet: str = "01", goal: float | None = None
) -> Task:
    """Make a task that searches for a self-driving automaton whose string scores highest.

    Args:
        length: How many symbols of the string are scored.
        score: A JAX function from int32[length], indices into `alphabet`, to one number. Higher is better.
        alphabet: The symbols, a character each.
        goal: The score at which a run is solved. Without one, a run uses all its generations.
    """
    world, full = stream(alphabet, length), goal or 0

    def errors(_: Length, output: Output) -> Array:
        value = jnp.asarray(score(output.symbols[:length].astype(jnp.int32)), jnp.float32)
        if value.shape:
            raise InputError(f"the score has the shape {value.shape}, but must be one number")
        return jnp.where(output.length < length, jnp.inf, full - value)

    cases = listed(Length(np.int32([length])))  # type: ignore[arg-type]
    return Task(
        world=world,
        training=cases,
        validation=cases,
        errors=errors,
        full_score=lambda _: full,
        solvable=goal is not None,
        describe=lambda _, output: {"output": world.text(output)},
        search={
            "genome": "sda",
            "algorithm": "anneal",
            "anneal": {"population": 16, "generations": 100, "algorithm.moves": 1000},
        },
    )
