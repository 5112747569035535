"""A robot in a winding corridor, as an outside world for jaxevo. It must walk to the end and dock there.

  python -m jaxevo.simulator               speak on standard input and output
  python -m jaxevo.simulator --port 7000   listen on 127.0.0.1

  python -m jaxevo.train task=outside task.command="python -m jaxevo.simulator"
  python -m jaxevo.train task=outside task.address=127.0.0.1:7000

This file needs only the standard library. For a world of your own, copy it and change GREETING and Robot.
"""

import argparse
import contextlib
import random
import socketserver
import sys
from collections.abc import Iterable, Iterator
from io import BufferedIOBase

# R1 is 1 with a wall ahead, R2 is the side that the corridor opens to (-1 left, 1 right), and R3 is 1 on the dock.
GREETING = """\
world 1
register 0 1
register -1 1
register 0 1
actions forward left right dock
budget 40
cases 64
figures x y hits
deterministic
restart
ready"""

MAX_LINE = 1024


class Robot:
    """One case. Places and headings are complex numbers, so multiplying by 1j is a left turn."""

    def __init__(self, case: int) -> None:
        self.corridor = corridor(random.Random(case))
        self.place, self.heading, self.hits, self.docked = 0j, 1 + 0j, 0, False

    def registers(self) -> list[int] | None:
        """None once the run has ended."""
        if self.docked or self.hits:
            return None
        ahead, left, right = (self.place + self.heading * turn in self.corridor for turn in (1, 1j, -1j))
        return [int(not ahead), right - left, int(self.place == self.corridor[-1])]

    def act(self, action: str) -> None:
        if action == "forward" and self.place + self.heading in self.corridor:
            self.place += self.heading
        elif action == "forward":
            self.hits += 1
        elif action in ("left", "right"):
            self.heading *= 1j if action == "left" else -1j
        elif action == "dock":
            self.docked = True
        else:
            raise ValueError(f"unknown action {action!a}")

    def result(self) -> list[float]:
        """The errors, which are 0 only for docking at the end; then the figures."""
        to_go = len(self.corridor) - 1 - self.corridor.index(self.place)
        return [to_go + (not self.docked), int(self.place.real), int(self.place.imag), self.hits]


def corridor(dice: random.Random) -> list[complex]:
    """Its cells in order. It runs east, with stretches north or south in between, and so never meets itself."""
    cells = [0j]
    for stretch in range(dice.randint(2, 5)):
        heading = dice.choice((1j, -1j)) if stretch % 2 else 1
        for _ in range(dice.randint(2, 4)):
            cells.append(cells[-1] + heading)
    return cells


def answers(requests: Iterable[str]) -> Iterator[str]:
    """The world's side of the protocol."""
    yield GREETING
    robot = None
    try:
        for request in requests:
            match request.split():
                case ["reset", number]:
                    robot = Robot(int(number))
                case ["action", name] if robot:
                    robot.act(name)
                case ["result"] if robot:
                    yield line("result", robot.result())
                    continue
                case _:
                    raise ValueError("expected 'reset CASE', and after that 'action NAME' or 'result'")
            registers = robot.registers()
            yield "ended" if registers is None else line("registers", registers)
    except ValueError as error:
        yield f"error {error}"


def line(word: str, numbers: Iterable[float]) -> str:
    return " ".join([word, *map(str, numbers)])


def converse(incoming: BufferedIOBase, outgoing: BufferedIOBase) -> None:
    """Answer until the other side hangs up."""
    requests = (request.decode(errors="replace") for request in iter(lambda: incoming.readline(MAX_LINE), b""))
    with contextlib.suppress(ConnectionError):
        for answer in answers(requests):
            outgoing.write(f"{answer}\n".encode())
            outgoing.flush()  # Or jaxevo would wait for a line that is still in the buffer.


class Visit(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        converse(self.rfile, self.wfile)


class Server(socketserver.ThreadingTCPServer):
    """Each connection has a robot of its own."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 256


def listen(host: str, port: int) -> None:
    try:
        server = Server((host, port), Visit)
    except (OSError, OverflowError) as error:
        sys.exit(f"error: cannot listen on {host}:{port}: {error}")
    with server:
        print("listening on {}:{}".format(*server.server_address), flush=True)
        server.serve_forever()


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, help="listen on this TCP port; 0 picks a free one")
    parser.add_argument("--host", default="127.0.0.1", help="listen on this interface; whoever reaches it can drive")
    options = parser.parse_args(arguments)
    with contextlib.suppress(KeyboardInterrupt):
        if options.port is None:
            converse(sys.stdin.buffer, sys.stdout.buffer)  # type: ignore[arg-type]
        else:
            listen(options.host, options.port)


if __name__ == "__main__":
    main(sys.argv[1:])
