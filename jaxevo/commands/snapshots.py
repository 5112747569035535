"""Pictures of the current best for TensorBoard, rationed so that they never hold up a search for long."""

import threading
import time
from typing import Any

from jaxevo.core.task import Task

_FIRST_SECONDS = 10  # The first picture takes seconds, to load matplotlib and compile a recording.
_PAUSE = 20  # Times as long as the last picture took.


class Snapshots:
    def __init__(self) -> None:
        self._due, self._none_yet, self._lock = time.monotonic() + _FIRST_SECONDS, True, threading.Lock()

    def __call__(self, task: Task, program: Any, problem: int, final: bool) -> bytes | None:
        """A PNG, if it is time for one. A robot's search always gets one of its first result."""
        wanted = final and self._none_yet and task.world.pictured_at_end
        if not (wanted or time.monotonic() >= self._due) or not self._lock.acquire(blocking=False):
            return None
        try:
            from jaxevo.pictures.portrait import portrait

            began, picture = time.monotonic(), portrait(task, program, problem)
            self._none_yet &= not final
            self._due = time.monotonic() + _PAUSE * (time.monotonic() - began)
            return picture
        finally:
            self._lock.release()
