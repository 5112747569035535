"""An outside world as a `World`: programs are lowered under JAX as ever, and their machines run in a host callback."""

from functools import partial
from typing import Any, NamedTuple, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays
from jaxevo.core.checks import MAX_INT32, InputError
from jaxevo.core.genome import Programs, members
from jaxevo.core.kind import kind_of
from jaxevo.core.registers import MAX_READINGS, Readings, readings_of
from jaxevo.core.world import World
from jaxevo.evaluation.continuation import Continued, Errors, continue_program
from jaxevo.evaluation.interpreter import Observe, tuned
from jaxevo.genomes.table import has_table, lower
from jaxevo.outside.links import Manner
from jaxevo.outside.pool import ConnectionPool, Source
from jaxevo.outside.session import pool_at
from jaxevo.outside.stepping import play

_EXTRA_STEPS = np.array([1, 2, 3, 7], np.int32)  # Tried beyond a budget, and after them the whole budget again.


class Ending(NamedTuple):
    """The final state of a run in an `OutsideWorld`: the numbers of the world's `result` line.

    Attributes:
        errors: float32[], which is 0 if the case is solved.
        figures: float32[figures], in the order of `Greeting.figures`.
    """

    errors: Array
    figures: Array


class OutsideWorld(World):
    """A world in another process, which speaks the protocol of docs/reference/protocol.md.

    Making one starts or connects to that process, and keeps its `Greeting` as `greeting`. A case is its number,
    int32[], and a final state an `Ending`.

    Args:
        command: A program to start, which speaks on its standard input and output.
        address: Or HOST:PORT of one that is running; several with commas between.
        copies: Children, or connections to each address.
        timeout: Seconds for the greeting, and for each answer.
        echo: Whether to show every line of the conversation on standard error.
    """

    driven_from_host = True

    def __init__(
        self, command: str = "", address: str = "", copies: int = 1, timeout: float = 10.0, echo: bool = False
    ) -> None:
        self.connection_pool = pool_at(Source(command, address, copies, Manner(timeout, echo)))
        self.greeting = greeting = self.connection_pool.greeting
        self.registers, self.actions, self.restart = greeting.registers, greeting.actions, greeting.restart

    def declarations(self) -> tuple:
        return tuple(self.greeting)

    def close(self) -> None:
        """End the children and connections. Running a program opens them again."""
        self.connection_pool.close()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "an outside world gives only each run's result, but algorithm.refine and pictures need its steps"
        )

    reset = sense = step = _refuse


@tuned.register
def run_outside(
    world: OutsideWorld, observe: Observe, programs: Programs, cases: Array, budgets: Array
) -> tuple[Any, Array]:
    if not has_table(programs):
        raise InputError("an outside world is driven from a program's table, which a Kind with `first_memory` lacks")
    readings, kind = readings_of(world), kind_of(programs)
    if kind.act and readings.count > MAX_READINGS:
        raise InputError(
            f"an outside world is driven from a {kind.name} program's table, so it can have no real register, and at "
            f"most {MAX_READINGS:,} readings"
        )
    machines = arrays.batch_map(lambda program: lower(program, world, readings.rows if kind.act else None), programs)
    runs = arrays.count(programs), len(budgets)
    shapes = (
        jax.ShapeDtypeStruct((*runs, 1 + len(world.greeting.figures)), np.float32),
        jax.ShapeDtypeStruct(runs, np.int32),
    )
    host = partial(_play_all, world.connection_pool, readings)
    results, steps = jax.pure_callback(host, shapes, machines, cases, budgets, vmap_method="sequential")
    return jax.vmap(jax.vmap(observe), (None, 0))(cases, Ending(results[..., 0], results[..., 1:])), steps


@continue_program.register
def continue_outside(
    world: OutsideWorld, errors: Errors, program: Any, chosen: Array, cases: Array, budgets: Array, _: Array
) -> Continued:
    """Asking for the errors ends a run, so it is done again with a few larger budgets, until one shows an error."""

    def attempt(carry: tuple[Array, Continued]) -> tuple[Array, Continued]:
        turn, before = carry
        extra = jnp.where(turn < len(_EXTRA_STEPS), arrays.at(_EXTRA_STEPS, turn), budgets + 1)
        longer = jnp.where(chosen, budgets + jnp.minimum(extra, MAX_INT32 - budgets), 1)
        found = Continued(*arrays.at(run_outside(world, errors, arrays.stack(program), cases, longer), 0))
        return turn + 1, arrays.choose(chosen, found, before)

    def undecided(carry: tuple[Array, Continued]) -> Array:
        return (carry[0] <= len(_EXTRA_STEPS)) & (carry[1].errors <= 0).all()

    start = Continued(jnp.zeros(len(cases), jnp.float32), jnp.zeros_like(budgets))
    return lax.while_loop(undecided, attempt, (jnp.int32(0), start))[1]


def _play_all(
    pool: ConnectionPool, readings: Readings, stacked: Any, cases: Array, budgets: Array
) -> tuple[np.ndarray, np.ndarray]:
    """Every machine on every case. In a deterministic world, equal machines are run once."""
    machines: list[Any] = members(jax.tree.map(np.asarray, stacked))
    firsts: dict[Any, int] = {}
    twins = [
        firsts.setdefault(
            b"".join(field.tobytes() for field in jax.tree.leaves(machine)) if pool.greeting.deterministic else row, row
        )
        for row, machine in enumerate(machines)
    ]
    rows, places = np.unique(twins, return_inverse=True)
    orders = list(enumerate(zip(np.asarray(cases).tolist(), np.asarray(budgets).tolist(), strict=True)))
    jobs = [
        partial(play, machine=machines[row], readings=readings, case=case, budget=budget, index=index)
        for row in rows
        for index, (case, budget) in orders
    ]
    results, steps = zip(*pool.run(jobs), strict=True)
    shape = len(rows), len(orders)
    return np.array(results, np.float32).reshape(*shape, -1)[places], np.array(steps, np.int32).reshape(shape)[places]
