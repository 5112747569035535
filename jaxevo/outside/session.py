"""The outside worlds of one command or search: opened once, closed at its end, and their errors shown as they are."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from jaxevo.outside.fleet import Fleet, Source
from jaxevo.outside.links import StoppedError, WorldError

_FLEETS: ContextVar[dict[Source | None, Fleet]] = ContextVar("fleets")


def fleet_at(source: Source) -> Fleet:
    """Within a session, tasks with one source share their links, since a robot may take only one connection."""
    fleets = _FLEETS.get({})
    if source not in fleets:
        fleets[source] = Fleet(source)
    return fleets[source]


@contextmanager
def session(adopted: Fleet | None = None) -> Iterator[Callable[[Exception], BaseException]]:
    """Close every world that is opened within, and `adopted`.

    JAX's error for a failed world becomes the world's own, also through the function that is yielded.
    """
    fleets: dict[Source | None, Fleet] = {None: adopted} if adopted else {}
    token = _FLEETS.set(fleets)

    def cause(error: Exception) -> BaseException:
        failures = (fleet.failure for fleet in fleets.values())
        return next((failure for failure in failures if isinstance(failure, WorldError | KeyboardInterrupt)), error)

    try:
        yield cause
    except Exception as error:
        if cause(error) is not error:
            raise cause(error) from None
        raise
    finally:
        _FLEETS.reset(token)
        with ExitStack() as closing:
            for fleet in fleets.values():
                closing.callback(fleet.close)


def interrupt() -> None:
    """Stop waiting for this session's worlds, whose generation may take hours."""
    for fleet in _FLEETS.get({}).values():
        fleet.interrupt()


def _unexpected(record: logging.LogRecord) -> bool:
    """JAX logs a traceback for whatever a callback raises, besides raising an error of its own."""
    return not (record.exc_info and isinstance(record.exc_info[1], WorldError | StoppedError | KeyboardInterrupt))


logging.getLogger("jax._src.callback").addFilter(_unexpected)
