"""Time jaxevo and its peers in turn, check that their answers agree, and print Markdown tables."""

import argparse
import ast
import importlib
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from tools.benchmark import suites
from tools.benchmark.hardware import machine
from tools.benchmark.report import BenchmarkError

_COMMAND = "python -m tools.benchmark"
_COUNTS = {  # For each count in `Options`: its default, its default with --quick, and its help.
    "rounds": (9, 3, "timings of each contender"),
    "seeds": (5, 1, "searches of each contender"),
    "deap_seeds": (5, 1, "searches of DEAP, which is slow"),
}
_EXAMPLES = f"""examples:
  {_COMMAND} --quick
  {_COMMAND} evaluation --seed 1 > evaluation.md
  {_COMMAND} search --seeds 20 --deap-seeds 10

It runs on the device that JAX finds; set JAX_PLATFORMS=cpu to leave a GPU out. It needs the `test` extra, and a C
compiler with OpenMP (CC, or else cc). Tables go to standard output and progress to standard error."""


def main(arguments: Sequence[str]) -> None:
    names, options = _parse(arguments)
    _configure_jax()
    try:
        print(f"# Benchmark\n\n`{_COMMAND} {shlex.join(arguments)}`\n\n{machine()}\n", flush=True)
        for name in names:
            print(f"## {name.capitalize()}\n")
            for block in importlib.import_module(f"{suites.__name__}.{name}").run(options):
                print(block, end="\n\n", flush=True)
    except BenchmarkError as error:
        sys.exit(f"error: {error}")


def _configure_jax() -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # The commands that are timed need the GPU too.
    import jax

    from jaxevo.core import xla

    xla.make_cores_devices()
    jax.config.update("jax_enable_compilation_cache", False)  # So that a first call does compile.


def _parse(arguments: Sequence[str]) -> tuple[list[str], suites.Options]:
    known = _suites()
    listing = "\n".join(f"  {name:<12}{summary}" for name, summary in known.items())
    parser = argparse.ArgumentParser(
        _COMMAND,
        description=__doc__,
        epilog=f"suites:\n{listing}\n\n{_EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="which to run (default: all)")
    parser.add_argument("--seed", type=_whole(0), default=0, metavar="N", help="the first seed (default: 0)")
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it works")
    for name, (full, _, meaning) in _COUNTS.items():
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=_whole(1), metavar="N", help=f"{meaning} (default: {full})")
    given = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in given.suites if name not in known]:
        parser.error(f"unknown suite {unknown[0]!r}; choose from {', '.join(known)}")
    counts = {name: getattr(given, name) or defaults[given.quick] for name, defaults in _COUNTS.items()}
    return given.suites or list(known), suites.Options(given.seed, given.quick, **counts)


def _suites() -> dict[str, str]:
    """The first line of each suite's docstring. It is read, not imported, so that `--help` need not wait for JAX."""
    files = sorted(Path(suites.__file__).parent.glob("[!_]*.py"))
    return {file.stem: (ast.get_docstring(ast.parse(file.read_bytes())) or "").partition("\n")[0] for file in files}


def _whole(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) < 2**31):
            raise argparse.ArgumentTypeError(f"{text!r} must be a whole number from {least} to {2**31 - 1}")
        return int(text)

    return read


if __name__ == "__main__":
    main(sys.argv[1:])
