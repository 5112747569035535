"""Pictures of the current best for TensorBoard, rationed so that they never hold up a search for long."""

import threading
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxevo.runs.schedule.stages import Stage

_FIRST_SECONDS = 10  # Of searching. The first picture takes seconds, to load matplotlib and compile a recording.
_PAUSE = 20  # Times as long as the last picture took.


class Snapshots:
    def __init__(self) -> None:
        self._due, self._lock = 0.0, threading.Lock()
        self._none_yet, self._warm = True, False  # No picture of a result; whether matplotlib has drawn any.

    def __call__(self, stage: "Stage", run: int, program: Any, final: bool) -> bytes | None:
        """A PNG, if it is time for one. A robot's search always gets one of its first result, if only a sketch."""
        self._due, world = self._due or time.monotonic() + _FIRST_SECONDS, stage.task.world
        is_due, wanted = time.monotonic() >= self._due, final and self._none_yet and world.pictured_at_end
        if not (wanted or is_due) or not self._lock.acquire(blocking=False):
            return None
        try:
            from jaxevo.pictures import portrait, sketch

            self._none_yet &= not final
            if not (is_due or self._warm or world.draw):
                return sketch.sketch(stage, run, program) if sketch.can_sketch(world) else None
            began, picture = time.monotonic(), portrait.portrait(stage.task, program, run)
            self._due, self._warm = time.monotonic() + _PAUSE * (time.monotonic() - began), True
            return picture
        finally:
            self._lock.release()
