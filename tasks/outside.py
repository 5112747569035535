"""`outside`: whatever a simulator or a robot declares in its greeting. See docs/howto/outside.md."""

import re
from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import Ending, Greeting, InputError, OutsideWorld, Sampler, Task, quoted, within

_MOST_CASES = 100_000


def outside(
    command: str,
    address: str,
    copies: int,
    timeout: float,
    echo: bool,
    cases: int,
    validation: int,
    max_steps: int | None,
) -> Task:
    within("task.cases", cases, 1, _MOST_CASES)
    within("task.validation", validation, 1, _MOST_CASES)
    world = OutsideWorld(command, address, copies, timeout, echo)
    greeting = world.greeting
    return Task(
        world,
        training=_sampler(greeting, min(cases, greeting.cases)),
        # Where a case may go differently each time, passing it once says little.
        validation=_sampler(greeting, min(validation, greeting.cases) if greeting.deterministic else validation),
        errors=lambda _, ending: ending.errors,
        budget=lambda _: greeting.budget,
        max_steps=max_steps,
        read=partial(_read, greeting),
        describe=partial(_describe, greeting),
    )


def _sampler(greeting: Greeting, size: int) -> Sampler:
    """Every case in turn if there is room for all, and else random ones."""
    if size < greeting.cases:
        return Sampler(size, lambda key, _: jax.random.randint(key, (), 0, greeting.cases))
    return Sampler(size, lambda _, index: index % greeting.cases, fixed=greeting.deterministic)


def _read(greeting: Greeting, inputs: Sequence[str]) -> Array:
    for item, text in enumerate(inputs):
        if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) >= greeting.cases:
            raise InputError(f"{quoted(text)} must be the number of a case, from 0 to {greeting.cases - 1}", item)
    return jnp.array([int(text) for text in inputs], jnp.int32)


def _describe(greeting: Greeting, case: Array, ending: Ending) -> dict[str, float]:
    numbers = (float(str(figure)) for figure in np.asarray(ending.figures))  # As short as float32 allows.
    figures = (int(number) if number.is_integer() else number for number in numbers)
    return {"case": int(case)} | dict(zip(greeting.figures, figures, strict=True))
