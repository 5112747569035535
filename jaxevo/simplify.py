"""usage: python -m jaxevo.simplify [key=value ...]

Make a program as small and plain as it can be. A solution stays one, and any other program keeps its score.

  python -m jaxevo.simplify task=switch program=mine.txt
  python -m jaxevo.simplify run=runs/tartarus tolerance=0.2 to=small.txt

  program=FILE  a program in text form; for a kind of your own, add genome=FILE.py
  run=DIR       that run's task and best program; the folder is not changed
  task=NAME     with settings such as task.symbols=3
  tolerance=0   how much of its score a program that is no solution may lose
  shrink=4      how long to try: rounds without a smaller program
  seed=0        for the edits and the cases
  max_steps=N   replaces the task's own step budget
  to=FILE.txt   without it the program goes to standard output
"""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from jaxevo import config as configs
from jaxevo.commands import files, shell

if TYPE_CHECKING:
    from jaxevo.runs.standalone import Simplified

_KEYS = ("to", "tolerance", "shrink", "seed", "max_steps")


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        settings = shell.settings_from(arguments, __doc__)
        target, run = shell.path_from(settings, "to"), shell.path_from(dict(settings), "run")
        source = files.source_from(settings, _KEYS)
        files.require_task(source, run or settings.keys() & {"task", "experiment"}, "jaxevo.simplified")
        if target:
            files.format_of(target, ("txt",), source.path, *files.inputs_of(run))
        chosen = files.settings_of(run, settings)
        if "shrink" not in settings and not configs.compose(chosen)["shrink"]:  # The search was told only to trim.
            chosen["shrink"] = configs.compose({})["shrink"]

        from jaxevo.commands.startup import configure_jax_for_cpu
        from jaxevo.runs.standalone import of_text

        configure_jax_for_cpu()
        result = of_text(source.text, chosen, f"{source.path}, ")
        text = f"{result.program}\n{_comments(result)}"
        if target:
            files.write(target, text.encode(), source.config)
        print(_comments(result) if target else text, end="")


def _comments(result: "Simplified") -> str:
    cases = result.validation.cases
    checked = f"{cases:,} {'listed' if result.validation.fixed else 'fresh validation'} case{'s' * (cases > 1)}"
    score = f"Score {result.score:.6g} on {checked}, where it was {result.score_before:.6g}."
    return (
        f"# Size {result.size}, where it was {result.size_before}.\n# {score}{' It is a solution.' * result.solved}\n"
    )


if __name__ == "__main__":
    shell.run(main, sys.argv[1:])
