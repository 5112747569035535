"""usage: python -m jaxevo.show [key=value ...]

Draw a program as a state diagram or a tree, in SVG or PDF.

  python -m jaxevo.show run=runs/switch to=switch.svg
  python -m jaxevo.show program=best.txt > picture.svg

  program=FILE  a program in text form
  run=DIR       that run's best program
  to=FILE       ends in .svg or .pdf; without it SVG goes to standard output, or
                if that is a terminal to the program's file name with .svg added
  task=NAME     checks the program's registers and actions against the task
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from jaxevo.commands import files, shell
from jaxevo.runs.store.signature import signed


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        settings = shell.settings_from(arguments, __doc__)
        target, run = shell.path_from(settings, "to"), shell.path_from(dict(settings), "run")
        source = files.source_from(settings, ("to",), runs_task=False)
        target = target or (Path(f"{source.path}.svg") if sys.stdout.isatty() else None)
        form = target and files.format_of(target, ("svg", "pdf"), source.path, *files.inputs_of(run))
        picture = _diagram(source)
        if form == "pdf":
            from jaxevo.pictures import pdf

            picture = pdf.of_diagram(picture.decode())
        if target:
            files.write(target, picture, source.config)
        else:
            print(signed(picture, ".svg").decode(), end="")


def _diagram(source: files.Source) -> bytes:
    """In ASCII, which every terminal and editor passes on unharmed."""
    from jaxevo.pictures.diagram import diagram

    return diagram(files.listing_of(source).graph()).encode("ascii", "xmlcharrefreplace")


if __name__ == "__main__":
    shell.run(main, sys.argv[1:])
