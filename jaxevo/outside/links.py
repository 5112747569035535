"""Lines of text to and from one outside world. No wait is longer than the timeout, and no line than the limit."""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from jaxevo.core.checks import InputError, quoted

MAX_LINE = 16384  # Bytes, without the line break.
_GLANCE = 100  # Milliseconds between looks at the clock and at whether to stop.
_GRACE = 1.0  # Seconds that a child has to end by itself once its input is closed.

# Leads a child's process group, and ends the group when its own input closes, as it does however jaxevo dies.
_KEEPER = f"import os, time; os.read(0, 1); time.sleep({_GRACE}); os.killpg(0, 9)"


class WorldError(InputError):
    """An outside world cannot be reached, hangs, dies or breaks the protocol."""

    resumable = False  # Whether it ended a search that has a checkpoint.


class StoppedError(Exception):
    """A wait was given up, because its answer is no longer wanted."""


class Manner(NamedTuple):
    """How to talk to a world."""

    timeout: float  # Seconds, for the greeting and for each answer.
    echo: bool  # Show every line on standard error.


class Link(ABC):
    """A conversation in lock step. Blank lines and `#` comments from the world are passed over."""

    def __init__(self, name: str, manner: Manner, stop: threading.Event) -> None:
        self.name, self._manner, self._stop = name, manner, stop
        self._buffer, self._request, self._deadline = b"", "", time.monotonic() + manner.timeout

    def ask(self, request: str) -> str:
        """Send a line, and return the answer."""
        self._request, self._deadline = request, time.monotonic() + self._manner.timeout
        self._echo("<", request)
        rest = f"{request}\n".encode()
        while rest:
            try:
                rest = rest[os.write(self._outgoing, rest) :]
            except BlockingIOError:
                self._wait(self._writable)
            except OSError:
                break  # It has gone. Reading tells what it said last.
        return self.receive()

    def receive(self) -> str:
        """The next line that says something, by the deadline of the last request or of the greeting."""
        while not (line := self._line()) or line.startswith("#"):
            if b"\n" not in self._buffer:
                self._check_patience()
        word, _, reason = line.partition(" ")
        if word == "error":
            raise self.fault(f"it reports the error {quoted(reason)}")
        return line

    def fault(self, problem: str) -> WorldError:
        moment = f"after {quoted(self._request)}" if self._request else "at the start"
        return WorldError(f"outside world {self.name}, {moment}: {problem}")

    def await_greeting(self) -> None:
        self._deadline = time.monotonic() + self._manner.timeout

    @abstractmethod
    def hang_up(self) -> None:
        """Tell the world that nothing more will come, without waiting."""

    @abstractmethod
    def close(self) -> None:
        """After `hang_up`: release everything."""

    @abstractmethod
    def _farewell(self) -> str:
        """What is known of why the world's lines have ended."""

    def _attach(self, incoming: int, outgoing: int) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(incoming, select.POLLIN)
        self._writable.register(outgoing, select.POLLOUT)
        os.set_blocking(outgoing, False)

    def _line(self) -> str:
        while (end := self._buffer.find(b"\n")) < 0 and len(self._buffer) <= MAX_LINE:
            self._read_more()
        if not 0 <= end <= MAX_LINE:
            raise self.fault(f"its line {quoted(_decoded(self._buffer))} is longer than {MAX_LINE} bytes")
        line, self._buffer = _decoded(self._buffer[:end]), self._buffer[end + 1 :]
        self._echo(">", line)
        return line

    def _read_more(self) -> None:
        self._wait(self._readable)
        try:
            chunk = os.read(self._incoming, 4096)
        except OSError:
            chunk = b""
        if not chunk:
            raise self.fault(self._farewell())
        self._buffer += chunk
        if b"\n" not in chunk:
            self._check_patience()

    def _wait(self, ready: "select.poll") -> None:
        while not self._stop.is_set() and not ready.poll(_GLANCE):
            self._check_patience()
        if self._stop.is_set():
            raise StoppedError

    def _check_patience(self) -> None:
        if time.monotonic() > self._deadline:
            seen = f"only {quoted(_decoded(self._buffer))} without a line break" if self._buffer else "no answer"
            hint = "" if self._request else "; is each line flushed, and is the last one 'ready'?"
            raise self.fault(f"{seen} within task.timeout={self._manner.timeout:g} seconds{hint}")

    def _echo(self, direction: str, line: str) -> None:
        if self._manner.echo:
            sys.stderr.write(f"{self.name} {direction} {line if line.isprintable() else ascii(line)}\n")


class Child(Link):
    """A process of our own, on its standard input and output. It and its descendants end when this one does."""

    def __init__(self, words: Sequence[str], name: str, manner: Manner, stop: threading.Event) -> None:
        super().__init__(name, manner, stop)
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        self._keeper = subprocess.Popen([sys.executable, "-ISc", _KEEPER], 0, None, pipe, null, null, process_group=0)
        try:
            self._process = subprocess.Popen(words, 0, None, pipe, pipe, pipe, process_group=self._keeper.pid)
        except (OSError, ValueError) as error:
            self._end_group()
            raise self.fault(f"cannot run {quoted(words[0])}: {getattr(error, 'strerror', error)}") from None
        assert self._process.stdin and self._process.stdout
        self._attach(self._process.stdout.fileno(), self._process.stdin.fileno())
        self._last_words = ""
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def hang_up(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._deadline = time.monotonic() + _GRACE

    def close(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0, self._deadline - time.monotonic()))
        self._end_group()
        self._process.kill()  # In case it has left the group.
        self._process.wait()
        assert self._process.stdout
        self._process.stdout.close()

    def _end_group(self) -> None:
        with suppress(OSError):
            os.killpg(self._keeper.pid, signal.SIGKILL)
        self._keeper.communicate()

    def _listen(self) -> None:
        """Drain the child's standard error, so that it never blocks, and keep the last line."""
        assert self._process.stderr
        with open(self._process.stderr.fileno(), "rb", closefd=False) as lines, self._process.stderr:
            while line := lines.readline(MAX_LINE):
                self._last_words = _decoded(line) or self._last_words
                self._echo("!", _decoded(line))

    def _farewell(self) -> str:
        try:
            status = self._process.wait(self._manner.timeout)
        except subprocess.TimeoutExpired:
            return "it closed its standard output"
        self._listener.join(self._manner.timeout)
        ending = f"it was killed by signal {-status}" if status < 0 else f"it exited with status {status}"
        return ending + f", saying {self._last_words[-200:]!r}" * bool(self._last_words)


class Connection(Link):
    """A TCP connection to a world that somebody else started."""

    def __init__(self, address: tuple[str, int], name: str, manner: Manner, stop: threading.Event) -> None:
        super().__init__(name, manner, stop)
        try:
            self._socket = socket.create_connection(address, manner.timeout)
        except (OSError, ValueError) as error:
            raise self.fault(f"cannot connect: {getattr(error, 'strerror', None) or error}") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._attach(self._socket.fileno(), self._socket.fileno())

    def hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._socket.close()

    def _farewell(self) -> str:
        return "it closed the connection"


def _decoded(line: bytes) -> str:
    return line.decode(errors="replace").strip()
