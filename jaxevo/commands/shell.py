"""A command's dealings with the shell: its arguments, its help, its errors and its exit status."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jaxevo.config import groups, user_files
from jaxevo.core import memo
from jaxevo.core.checks import MAX_KEY, InputError, quoted
from jaxevo.core.user_errors import explanation


def run(main: Callable[[Sequence[str]], None], arguments: Sequence[str]) -> None:
    """Be a command's process. After a signal all is saved, so it does not wait for threads that still compute."""
    gc.set_threshold(100_000)  # Importing and tracing make a million objects that last, which it would search often.
    atexit.register(gc.freeze)  # And again at exit.
    groups.cache_folder = memo.home(os.environ.get("JAX_COMPILATION_CACHE_DIR"))
    try:
        main(arguments)
    except SystemExit as stop:
        if stop.code not in (128 + signal.SIGINT, 128 + signal.SIGTERM):
            raise
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(int(stop.code))


def settings_from(arguments: Sequence[str], help_text: str) -> dict[str, str]:
    """The `key=value` arguments, with each value exactly as typed. Answers `--help` and exits."""
    if {"-h", "--help"} & set(arguments):
        print(help_text.strip())
        sys.exit(0)
    settings = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not (key and equals) or key.startswith("-") or len(key) > MAX_KEY:
            raise InputError(f"cannot read {quoted(argument)}; write key=value, with no spaces, or see --help")
        if not value:
            raise InputError(f"{key}= has no value")
        settings[key.lstrip("+")] = value  # Hydra's users write `+key=` for a key without a default.
    return settings


def path_from(settings: dict[str, str], key: str) -> Path | None:
    """Take a path out of the settings. Some shells leave the `~` of `key=~/file` for the program to expand."""
    if key not in settings:
        return None
    value = settings.pop(key)
    return Path(value).expanduser() if value.startswith("~/") else Path(value)


@contextmanager
def reporting_mistakes() -> Iterator[None]:
    """Turn a user's mistake into one message and status 2, and an interruption into the usual status."""
    user_files.before_running[:] = [_configure_jax]
    if isinstance(sys.stdout, io.TextIOWrapper):  # A user's words may be beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt as interruption:
        sys.exit(128 + (interruption.args or (signal.SIGINT,))[0])
    except BrokenPipeError:  # As in `replay ... | head`. Python would flush the closed pipe again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + 13)
    except Exception as error:
        if not (message := explanation(error)):  # No code of the user's led to it, so it is a fault of ours.
            raise
        print(f"error: {message}", file=sys.stderr)
        sys.exit(2)
    finally:
        user_files.before_running.clear()


def _configure_jax() -> None:
    from jaxevo.commands.startup import configure_jax

    configure_jax()


def interrupt_on_sigterm() -> None:
    """Let SIGTERM unwind the program as Ctrl-C does, so that runs are checkpointed."""

    def interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    def repeat(lost: Any) -> None:
        """Python drops an exception from a callback of the garbage collector, and JAX has one that runs often."""
        if isinstance(lost.exc_value, KeyboardInterrupt) and lost.exc_value.args:
            threading.Timer(0.01, os.kill, (os.getpid(), *lost.exc_value.args)).start()
        else:
            sys.__unraisablehook__(lost)

    sys.unraisablehook = repeat
    signal.signal(signal.SIGTERM, interrupt)
    signal.signal(signal.SIGINT, interrupt)  # A shell starts background jobs with it ignored.
