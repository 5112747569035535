"""A clock for the time that a run takes, which stands still while its thread waits for the compiler."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Waited(threading.local):
    seconds = 0.0


_WAITED = _Waited()


def now() -> float:
    """In seconds. Only the difference of two readings in one thread has a meaning."""
    return time.monotonic() - _WAITED.seconds


@contextmanager
def paused() -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    finally:
        _WAITED.seconds += time.monotonic() - began
