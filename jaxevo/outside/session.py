"""The outside worlds of one command or search: opened once, closed at its end, and their errors shown as they are."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from jaxevo.core.world import BaseWorld
from jaxevo.outside.links import StoppedError, WorldError
from jaxevo.outside.pool import ConnectionPool, Source

_POOLS: ContextVar[dict[Any, Any]] = ContextVar("pools")


def pool_at(source: Source) -> ConnectionPool:
    """Within a session, tasks with one source share their links, since a robot may take only one connection."""
    pools = _POOLS.get({})
    if source not in pools:
        pools[source] = ConnectionPool(source)
    return pools[source]


def adopt(world: BaseWorld) -> None:
    """Treat a world as if it had been opened within the current session, if there is one."""
    pools, pool = _POOLS.get({}), world.connection_pool
    if pool and pool not in pools.values():
        pools[pool] = pool


@contextmanager
def session(world: BaseWorld | None = None) -> Iterator[Callable[[Exception], BaseException]]:
    """A context at whose end every outside world that was opened within is closed.

    Tasks within it that name the same command or address share their connections. If such a world fails, its own
    error is raised in place of JAX's report of a failed callback.

    Args:
        world: A world that was made before, to be treated in the same way. It may be of any sort.

    Yields:
        A function from an exception to its real cause, for errors that are caught within the context.
    """
    pools: dict[Any, ConnectionPool] = {}
    token = _POOLS.set(pools)
    if world:
        adopt(world)

    def cause(error: Exception) -> BaseException:
        failures = (pool.failure for pool in pools.values())
        return next((failure for failure in failures if isinstance(failure, WorldError | KeyboardInterrupt)), error)

    try:
        yield cause
    except Exception as error:
        if cause(error) is not error:
            raise cause(error) from None
        raise
    finally:
        _POOLS.reset(token)
        with ExitStack() as closing:
            for pool in pools.values():
                closing.callback(pool.close)


def interrupt() -> None:
    """Stop waiting for this session's worlds, whose generation may take hours."""
    for pool in _POOLS.get({}).values():
        pool.interrupt()


def _unexpected(record: logging.LogRecord) -> bool:
    """JAX logs a traceback for whatever a callback raises, besides raising an error of its own."""
    return not (record.exc_info and isinstance(record.exc_info[1], WorldError | StoppedError | KeyboardInterrupt))


logging.getLogger("jax._src.callback").addFilter(_unexpected)
