"""usage: python -m jaxevo.show [key=value ...]

Draw a program as a state diagram or a tree, in SVG or PDF.

  python -m jaxevo.show run=runs/switch to=switch.svg
  python -m jaxevo.show program=best.txt > picture.svg

  program=FILE  a program in text form
  run=DIR       that run's best program
  to=FILE       ends in .svg or .pdf; without it SVG goes to standard output, or
                if that is a terminal to the program's file name with .svg added
  task=NAME     checks the program's registers and actions against the task
  counts=true   marks how often each transition fires in a run, on the task's validation cases
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from jaxevo.commands import files, shell
from jaxevo.core.checks import one_of
from jaxevo.runs.store.signature import signed


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        settings = shell.settings_from(arguments, __doc__)
        target, run = shell.path_from(settings, "to"), shell.path_from(dict(settings), "run")
        one_of("value of counts", choice := settings.pop("counts", "false").lower(), ("true", "false"))
        source = files.source_from(settings, ("to", "counts"), runs_task=(counts := choice == "true"))
        if counts:
            files.require_task(source, run or settings.keys() & {"task", "experiment"})
        target = target or (Path(f"{source.path}.svg") if sys.stdout.isatty() else None)
        form = target and files.format_of(target, ("svg", "pdf"), source.path, *files.inputs_of(run))
        picture = _diagram(source, counts)
        if form == "pdf":
            from jaxevo.pictures import pdf

            picture = pdf.of_diagram(picture.decode())
        if target:
            files.write(target, picture, source.config)
        else:
            print(signed(picture, ".svg").decode(), end="")


def _diagram(source: files.Source, counts: bool) -> bytes:
    """In ASCII, which every terminal and editor passes on unharmed."""
    from jaxevo.pictures.diagram import diagram

    if counts:
        from jaxevo.commands.counts import counted_graph
        from jaxevo.commands.startup import configure_jax_for_cpu

        configure_jax_for_cpu()
    graph = counted_graph(source) if counts else files.listing_of(source).graph()
    return diagram(graph).encode("ascii", "xmlcharrefreplace")


if __name__ == "__main__":
    shell.run(main, sys.argv[1:])
