"""`jaxevo NAME key=value ...` is `python -m jaxevo.NAME key=value ...`."""

import importlib
import sys

from jaxevo import __version__
from jaxevo.commands.shell import reporting_mistakes, run
from jaxevo.core.checks import one_of

COMMANDS = {
    "train": "evolve a program for a task",
    "replay": "run a program on inputs, and draw its runs",
    "show": "draw a program as a state diagram or a tree",
    "simplify": "make a program smaller, without making it worse",
    "export": "write a program as C, Python or Graphviz",
    "report": "make a page of tables and figures from runs and sweeps",
}


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("-h", "--help"):
        lines = "".join(f"  {command:10}{purpose}\n" for command, purpose in COMMANDS.items())
        print(f"usage: jaxevo COMMAND [key=value ...]\n\n{lines}\n`jaxevo COMMAND --help` has examples.")
    elif name == "--version":
        print(f"jaxevo {__version__}")
    else:
        with reporting_mistakes():
            one_of("command", name, COMMANDS)
        run(importlib.import_module(f"jaxevo.{name}").main, arguments)


if __name__ == "__main__":
    main()
