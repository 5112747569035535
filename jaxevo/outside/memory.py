"""What a deterministic world has answered, so that programs that act alike on a case are sent only once."""

from typing import Any

from jaxevo.outside.protocol import Dialogue, Reading, Result

_MOST_MOMENTS = 1 << 19  # Of about 250 bytes each. Beyond this all is forgotten, which costs only time.
_READING, _RESULT = -1, -2

# A point in a run: its reading, its result if a run has stopped there, and the next moment under each action tried.
Moment = dict[int, Any]


class Memory:
    """A tree of moments for each case. All copies of a world share it."""

    def __init__(self) -> None:
        self.starts: Moment = {}  # By case.
        self._moments = 0

    def note(self, before: Moment, choice: int, reading: Reading) -> Moment:
        self._moments += 1
        if self._moments > _MOST_MOMENTS:
            self.starts, self._moments = {}, 0
        return before.setdefault(choice, {_READING: reading})


class Recall:
    """A `Dialogue` that answers from memory while it can. When it cannot, it first lets the world catch up."""

    def __init__(self, dialogue: Dialogue, memory: Memory) -> None:
        self._dialogue, self._memory = dialogue, memory

    def reset(self, case: int) -> Reading:
        self._moment, self._begun = self._memory.starts, False
        self._unsent: list[tuple[int, Moment]] = []
        return self.act(case)

    def act(self, choice: int) -> Reading:
        """`choice` is an action, or at first the case."""
        if moment := self._moment.get(choice):
            self._unsent.append((choice, moment))
        else:
            self._catch_up()
            reading = self._send(choice)
            moment = self._memory.note(self._moment, choice, reading)
            self._confirm(reading, moment[_READING])
        self._moment = moment
        return moment[_READING]

    def result(self) -> Result:
        if _RESULT not in self._moment:
            self._catch_up()
            result = self._dialogue.result()
            self._confirm(result, self._moment.setdefault(_RESULT, result))
        return self._moment[_RESULT]

    def _catch_up(self) -> None:
        for choice, moment in self._unsent:
            self._confirm(self._send(choice), moment[_READING])
        self._unsent.clear()

    def _send(self, choice: int) -> Reading:
        send, self._begun = self._dialogue.act if self._begun else self._dialogue.reset, True
        return send(choice)

    def _confirm(self, answer: object, remembered: object) -> None:
        if answer != remembered:
            raise self._dialogue.link.fault("it declared 'deterministic', but has answered the same run in two ways")
