"""usage: python -m jaxevo.train [key=value ...]

Evolve a program for a task, print it, and keep the run in a folder.

  python -m jaxevo.train task=switch
  python -m jaxevo.train task=pack runs=50 seed=1 out=runs/pack
  python -m jaxevo.train task=switch task.symbols=3 algorithm=generational algorithm.broods=3
  python -m jaxevo.train resume=runs/pack generations=2000
  python -m jaxevo.train config=runs/pack/config.yaml seed=2

  task=         {task}
  genome=       {genome}
  algorithm=    {algorithm}
  seed=0 runs=1 population=300 generations=1000
  max_steps=N   replaces the task's own step budget
  out=DIR       where to write; by default a new folder under runs/
  resume=DIR    go on with an interrupted or unsolved search
  config=FILE   start from the settings of an earlier run

Keys such as task.symbols, genome.states and algorithm.elites are listed in docs/settings.md and in any run's
config.yaml.
"""

import shlex
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from jaxevo import config as configs
from jaxevo.commands import shell
from jaxevo.config import Config
from jaxevo.runs import folder
from jaxevo.runs.evolve import resumed, started
from jaxevo.runs.results import Result


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        choices = {group: ", ".join(configs.options(group)) for group in configs.GROUPS}
        settings = shell.settings_from(arguments, __doc__.format(**choices))
        shell.interrupt_on_sigterm()
        print(_summary(_train(settings)))


def _train(settings: dict[str, str]) -> Result:
    if path := shell.path_from(settings, "resume"):
        return resumed(path, settings, _search)
    out, file = shell.path_from(settings, "out"), shell.path_from(settings, "config")
    config = configs.compose(configs.layered(configs.read_settings(file), settings) if file else settings)
    return started(out or folder.unused(Path("runs"), config["task"]["name"]), config, _search)


def _search(config: Config, path: Path | None) -> Result:
    try:
        from jaxevo.commands.startup import configure_jax
        from jaxevo.runs.driver import search

        configure_jax()
        return search(config, None, path, progress=True)
    except KeyboardInterrupt:
        print(f"Stopped. To go on: python -m jaxevo.train {shlex.quote(f'resume={path}')}", file=sys.stderr)
        raise


def _summary(result: Result) -> str:
    """The best program, then what is known of it in comments, so that the whole output is a program file."""
    best, lines = result.best_run, []
    if len(result.runs) > 1:
        solved = [run.generations for run in result.runs if run.solved]
        median = f", in a median of {statistics.median(solved):g} generations" if solved else ""
        lines.append(
            f"{len(solved)} of {len(result.runs)} runs solved{median}. The best is run {result.runs.index(best)}."
        )
    cases, failed = best.validation.cases, best.validation.failed
    kind = "listed" if best.validation.fixed else "fresh validation"
    if best.solved:
        lines.append(f"Solved in {best.generations} generations: no error on {cases:,} {kind} cases.")
    else:
        score = "not finite" if best.score is None else f"{best.score:.4g}"
        lines.append(
            f"Not solved in {best.generations} generations: wrong on {failed:,} of {cases:,} {kind} cases, score {score}."
        )
    lines.append(f"Written to {result.folder}")
    return result.best + "\n" + "\n".join(f"# {line}" for line in lines)


if __name__ == "__main__":
    main(sys.argv[1:])
