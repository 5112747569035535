"""All the copies of one outside world, and how runs are shared out among them."""

import os
import re
import shlex
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from typing import NamedTuple, TypeVar

from jaxevo.core.checks import InputError, quoted, within
from jaxevo.outside.links import Child, Connection, Link, Manner, StoppedError
from jaxevo.outside.memory import Memory, Recall
from jaxevo.outside.protocol import Dialogue, Greeting
from jaxevo.outside.stepping import Partner

MAX_COPIES = 256
T = TypeVar("T")
Opener = Callable[[Manner, threading.Event], Link]


class Source(NamedTuple):
    """Where a world is, as the user typed it."""

    command: str
    address: str  # One or several HOST:PORT, with commas between.
    copies: int  # Children, or connections to each address.
    manner: Manner


class ConnectionPool:
    """Links that are opened when they are needed, and closed on a failure, on `close`, or when Python exits."""

    def __init__(self, source: Source) -> None:
        self.failure: BaseException | None = None  # Kept here, since JAX hands on only its text.
        self._openers, self._manner = _openers(source), source.manner
        self._links: list[Link] = []
        self._partners: list[Partner] = []
        self._lock, self._stop = threading.RLock(), threading.Event()
        weakref.finalize(self, _close, self._links)
        self.greeting: Greeting = self._open(None)

    def run(self, jobs: Sequence[Callable[[Partner], T]]) -> list[T]:
        """Do each job with whichever copy is free. The results are in the jobs' order.

        After a failure every batch fails in the same way, until `close`.
        """
        with self._lock:
            if self.failure:
                raise self.failure
            try:
                if not self._partners:
                    self._open(self.greeting)
                return self._share_out(jobs)
            except BaseException as failure:
                self.failure = failure
                self._disconnect()  # Its conversations are at unknown points.
                raise

    def interrupt(self) -> None:
        """From any thread: make this batch and all later ones fail at once, until `close`."""
        self._stop.set()

    def close(self) -> None:
        """End the children and connections. A later batch opens them again."""
        self.interrupt()
        with self._lock:
            self._disconnect()
            self.failure = None
            self._stop.clear()

    def _disconnect(self) -> None:
        self._partners = []
        _close(self._links)

    def _open(self, expected: Greeting | None) -> Greeting:
        if self._stop.is_set():
            raise StoppedError
        try:
            for opener in self._openers:  # All start up side by side, before any is waited for.
                self._links.append(opener(self._manner, self._stop))
            dialogues = [Dialogue(link) for link in self._links]
            greeting = expected or dialogues[0].greeting
            for dialogue in dialogues:
                _check_same(dialogue, greeting)
        except BaseException:
            self._disconnect()
            raise
        memory = Memory()
        self._partners = [Recall(one, memory) if greeting.deterministic else one for one in dialogues]
        return greeting

    def _share_out(self, jobs: Sequence[Callable[[Partner], T]]) -> list[T]:
        waiting, results = deque(enumerate(jobs)), {}

        def work(partner: Partner) -> None:
            while not self._stop.is_set():
                try:
                    number, job = waiting.popleft()
                except IndexError:
                    return
                results[number] = job(partner)
            raise StoppedError

        with ThreadPoolExecutor(len(self._partners), "jaxevo-outside") as pool:
            try:
                for worker in as_completed([pool.submit(work, partner) for partner in self._partners]):
                    worker.result()
            except BaseException:
                self.interrupt()  # The other copies need not finish.
                raise
        return [results[number] for number in range(len(jobs))]


def _close(links: list[Link]) -> None:
    for link in links:
        link.hang_up()
    while links:
        links.pop().close()


def _check_same(dialogue: Dialogue, expected: Greeting) -> None:
    for name, mine, theirs in zip(Greeting._fields, dialogue.greeting, expected, strict=True):
        if repr(mine) != repr(theirs):  # The order of named registers counts, as does 1 against 1.0.
            mine, theirs = quoted(str(mine)), quoted(str(theirs))
            raise dialogue.link.fault(f"it declares {name} {mine}, but the first greeting had {theirs}")


def _openers(source: Source) -> list[Opener]:
    within("task.copies", source.copies, 1, MAX_COPIES)
    within("task.timeout", source.manner.timeout, 0.001, 1_000_000)
    if source.command and source.address:
        raise InputError("give task.command or task.address, not both")
    places: list[tuple[Callable[..., Link], str]]
    if source.command:
        places = [(partial(Child, _words(source.command)), repr(source.command))]
    elif addresses := source.address.replace(",", " ").split():
        places = [(partial(Connection, _address(text)), text) for text in addresses]
    else:
        raise InputError(
            "say where the outside world is, with task.command='PROGRAM ...' or task.address=HOST:PORT. "
            "For safety, those in a config.yaml are never used: give them again"
        )
    within("the number of connections", len(places) * source.copies, 1, MAX_COPIES)
    labels = [f" (copy {number})" * (source.copies > 1) for number in range(1, source.copies + 1)]
    return [partial(link, name + label) for link, name in places for label in labels]


def _words(command: str) -> list[str]:
    if os.path.isfile(command):  # noqa: PTH113  Settings make a lone path absolute, which may bring in spaces.
        return [command]
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"cannot split task.command {quoted(command)} into words: {str(error).lower()}") from None
    if not words:
        raise InputError("task.command names no program")
    return words


def _address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[([^\[\]]+)\]|([^:\[\]]+)):([0-9]{1,5})", text)
    if not match or not 0 < int(match[3]) < 65536:
        raise InputError(f"task.address has {quoted(text)}, but must be HOST:PORT, as in 127.0.0.1:7000")
    return match[1] or match[2], int(match[3])
