"""usage: python -m jaxevo.replay [key=value ...]

Run a program, as written, on inputs, and draw what it does.

  python -m jaxevo.replay run=runs/switch input=1002030
  python -m jaxevo.replay task=switch program=best.txt input=1002030
  python -m jaxevo.replay task=fill program=best.txt inputs=words.txt max_steps=300 format=json
  python -m jaxevo.replay program=dfa.txt input=abba
  python -m jaxevo.replay task=outside task.address=127.0.0.1:7000 program=best.txt
  python -m jaxevo.replay run=runs/dock to=run.gif
  python -m jaxevo.replay run=runs/dock view=map to=map.png

  run=DIR       that run's task and best program
  task=NAME     with settings such as task.symbols=3
  program=FILE  a program in text form; for a kind of your own, add genome=FILE.py
  input=TEXT    one case; input= alone is the empty word
  inputs=FILE   one case a line; with no input, the task's own cases are run
  max_steps=N   replaces the task's own step budget
  seed=0        for the task's own cases, and the draws of a weighted program
  format=       text, or json for one object a case
  to=FILE       also draw a picture: .png, .svg, .pdf or .gif
  view=         runs, of the first cases; or map, of a robot's final distance from every start;
                or generations, of the best programs that a run logged
  heading=0     of the starts of a map
"""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from jaxevo.commands import files, shell
from jaxevo.commands.request import KEYS, request_from
from jaxevo.core.checks import InputError, one_of
from jaxevo.core.files import numbered_lines, read_text
from jaxevo.core.kind import kind_in
from jaxevo.runs.store import folder, results

if TYPE_CHECKING:
    from jaxevo.pictures.history import History

_KEYS = ("run", "task", "genome", "program", "input", "inputs", "max_steps", "format", "seed", "experiment", *KEYS)


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        empty = {"input": ""} if "input=" in arguments else {}  # The empty word is the one value that may be empty.
        settings = empty | shell.settings_from([word for word in arguments if word != "input="], __doc__)
        for key in settings:
            one_of("setting", key.partition(".")[0], _KEYS)
        run, program, file = (shell.path_from(settings, key) for key in ("run", "program", "inputs"))
        form = settings.pop("format", "text").lower()
        one_of("format", form, ("text", "json"))
        request = request_from(settings, program, file, run and run / folder.BEST, *files.inputs_of(run))
        inputs = files.Inputs(settings.pop("input", None), file, read_text(file) if file else "")
        text = read_text(program) if program else ""
        if program and not run and "task" not in settings:
            with suppress(InputError):  # A text that names no kind is refused later, with its file's name.
                settings |= {"task": task} if (task := kind_in(numbered_lines(text)).task) else {}
        config = files.config_of(run, settings)
        history = _history(run, program) if request and request.view == "generations" else None
        source = program or (run if history else files.best_of(run))
        text = history.programs[max(history.programs)] if history else text if program else read_text(str(source))
        by_problem = results.best_programs(run) if run and not (program or history) else {}

        from jaxevo.commands.playback import draw, play, prepare
        from jaxevo.commands.startup import configure_jax_for_cpu
        from jaxevo.outside.session import session

        configure_jax_for_cpu()
        with session():
            playback = prepare(config, str(source), text, inputs, by_problem)
            picture = request and draw(playback, request, history)
            records = play(playback)
        if request and picture:
            files.write(request.target, picture, config)
        for record in records:
            title = f"{record.pop('problem')}\n" if playback.paired and form == "text" else ""
            print(json.dumps(record) if form == "json" else title + playback.task.layout(record))


def _history(run: Path | None, program: Path | None) -> "History":
    if run is None or program:
        raise InputError("view=generations draws the programs that a run logged: give run=DIR, and no program")
    from jaxevo.pictures.history import history_of

    return history_of(run)


if __name__ == "__main__":
    shell.run(main, sys.argv[1:])
