"""usage: python -m jaxevo.replay [key=value ...]

Run a program, as written, on inputs.

  python -m jaxevo.replay run=runs/switch input=1002030
  python -m jaxevo.replay task=switch program=best.txt input=1002030
  python -m jaxevo.replay task=fill program=best.txt inputs=words.txt max_steps=300 format=json

  run=DIR       that run's task and best program
  task=NAME     with settings such as task.symbols=3
  program=FILE  a program in text form
  input=TEXT    one case
  inputs=FILE   one case a line; with no input, the task's own cases are run
  max_steps=N   replaces the task's own step budget
  seed=0        for the task's own cases, and the draws of a weighted program
  format=       text, or json for one object a case
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from jaxevo import config as configs
from jaxevo.checks import InputError, numbered_lines, one_of, read_text
from jaxevo.commands import shell
from jaxevo.runs import folder


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        settings = shell.settings_from(arguments, __doc__)
        run, program, file = (shell.path_from(settings, key) for key in ("run", "program", "inputs"))
        form = settings.pop("format", "text").lower()
        one_of("format", form, ("text", "json"))
        inputs = _inputs(settings.pop("input", None), file)
        for key in settings:
            one_of("setting", key.partition(".")[0], _KEYS)
        config = configs.compose(configs.layered(folder.saved_settings(run), settings) if run else settings)
        program = program or _best_of(run)
        text = read_text(program)

        from jaxevo.commands.playback import play
        from jaxevo.commands.startup import configure_jax

        configure_jax()
        task, records = play(config, str(program), text, inputs)
        for record in records:
            print(json.dumps(record) if form == "json" else task.layout(record))


_KEYS = ("run", "task", "program", "input", "inputs", "max_steps", "format", "seed", "experiment")


def _inputs(one: str | None, file: Path | None) -> list[tuple[str, str]]:
    """Each input, after where it came from."""
    lines = numbered_lines(read_text(file)) if file else []
    if file and not lines:
        raise InputError(f"{file} has no inputs; write one a line")
    return [("", one)] * (one is not None) + [(f"{file}, line {number}: ", line) for number, line in lines]  # type: ignore[list-item]


def _best_of(run: Path | None) -> Path:
    if run is None:
        raise InputError("no program: give program=FILE, or run=DIR")
    if not (run / folder.BEST).exists():
        raise InputError(f"{run} has no {folder.BEST} yet; finish it with `train resume={run}`")
    return run / folder.BEST


if __name__ == "__main__":
    main(sys.argv[1:])
