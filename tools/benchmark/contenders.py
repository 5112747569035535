"""The contenders that every race of evaluation has."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax

from jaxevo.core.xla import cores
from tools.benchmark import timing

DIRECT, IN_JIT = "`jaxevo.evaluate`", "`jaxevo.evaluate` in `jit`"
ONE_THREAD, ALL_CORES = "C, one thread", "C, all cores"
LEGEND = f"On a CPU, `jaxevo.evaluate` may use every core when called directly, and one inside `jit`. {timing.LEGEND}"


def usual(
    evaluate: Callable, arguments: Sequence[Any], in_c: Callable[[int], timing.Contender]
) -> dict[str, timing.Contender]:
    """`in_c` takes the number of threads."""
    return {
        DIRECT: partial(evaluate, *arguments),
        IN_JIT: partial(jax.jit(evaluate), *arguments),
        ONE_THREAD: in_c(1),
        ALL_CORES: in_c(cores()),
    }
