"""usage: python -m jaxevo.export [key=value ...]

Write a program as C99, Python or Graphviz that does not need jaxevo. Or write what it makes, such as a map.

  python -m jaxevo.export run=runs/dock to=controller.c
  python -m jaxevo.export program=best.txt to=controller.py
  python -m jaxevo.export program=best.txt task=ant to=ant.c name=ant
  python -m jaxevo.export run=runs/dungeon to=map.tmx

  program=FILE     a program in text form
  run=DIR          that run's task and best program
  to=FILE          ends in .c, .py or .dot; only an earlier export, unedited, is ever replaced;
                   with task=dungeon also .json or .tmx, and with task=network .graphml or .edgelist
  task=NAME        gives the registers and actions, and says if a tree restarts;
                   without a task they are those that the program names
  name=controller  what the names in a C file begin with
"""

import re
import sys
from collections.abc import Sequence

from jaxevo.commands import files, shell
from jaxevo.core.checks import InputError, quoted
from jaxevo.runs.store import signature


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        settings = shell.settings_from(arguments, __doc__)
        target, name = shell.path_from(settings, "to"), settings.pop("name", "controller")
        run = shell.path_from(dict(settings), "run")
        source = files.source_from(settings, ("to", "name"))
        if target is None:
            raise InputError("no file to write: give to=controller.c, to=controller.py or to=controller.dot")
        inputs, forms = (source.path, *files.inputs_of(run)), ("c", "py", "dot")
        if source.config and target.suffix.lower().removeprefix(".") not in forms:
            from jaxevo.commands.playback import exported

            made = exported(source, lambda own: files.format_of(target, (*forms, *own), *inputs)).encode()
            return files.write(target, made, source.config, signature.takes_comment(made, target.suffix))
        form = files.format_of(target, forms, *inputs)
        if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
            raise InputError(f"name is {quoted(name)}, but must be a letter and then letters, digits or underscores")

        from jaxevo.exporting import dot

        program = files.listing_of(source)
        writers = {"dot": lambda: dot.write(program.graph()), "c": lambda: program.c(name), "py": program.python}
        files.write(target, writers[form]().encode(), source.config)


if __name__ == "__main__":
    shell.run(main, sys.argv[1:])
