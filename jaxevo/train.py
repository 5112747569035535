"""usage: python -m jaxevo.train [key=value ...]

Evolve a program for a task, print it, and keep the run in a folder.

  python -m jaxevo.train task=switch
  python -m jaxevo.train task=pack runs=50 seed=1 out=runs/pack
  python -m jaxevo.train task=switch task.symbols=3 algorithm=generational algorithm.broods=3
  python -m jaxevo.train task=sequence task.target=genes.fasta
  python -m jaxevo.train task=outside task.command="python -m jaxevo.simulator" task.copies=2
  python -m jaxevo.train experiment=sda_paper runs=50
  python -m jaxevo.train resume=runs/pack generations=2000
  python -m jaxevo.train config=runs/pack/config.yaml seed=2

  task=         {task}
  genome=       {genome}
  algorithm=    {algorithm}
  experiment=   {experiment}
  seed=0 runs=1 population=300 generations=1000
  max_steps=N   replaces the task's own step budget
  out=DIR       where to write; by default a new folder under runs/
  resume=DIR    go on with an interrupted or unsolved search
  initial=FILE  mix a program, or a folder of them, into the first population
  config=FILE   start from the settings of an earlier run

Keys such as task.symbols, genome.states and algorithm.elites are listed in docs/settings.md and in any run's
config.yaml.
"""

import math
import shlex
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from jaxevo import config as configs
from jaxevo.checks import InputError
from jaxevo.commands import shell
from jaxevo.config import Config
from jaxevo.runs import folder
from jaxevo.runs.evolve import resumed, started
from jaxevo.runs.results import Result, RunResult


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        choices = {group: ", ".join(configs.options(group)) for group in configs.CHOICES}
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
        from jaxevo.commands.snapshots import Snapshots
        from jaxevo.commands.startup import configure_jax
        from jaxevo.runs.driver import search

        configure_jax()
        return search(config, None, path, progress=True, paint=Snapshots())
    except KeyboardInterrupt:
        print(f"Stopped. {_way_on(config, path)}", file=sys.stderr)
        raise
    except InputError as error:
        if getattr(error, "resumable", False):
            raise InputError(f"{error}\n{_way_on(config, path)}") from None
        raise


def _way_on(config: Config, path: Path | None) -> str:
    places = {key: config["task"].get(key.removeprefix("task.")) for key in configs.PLACES}
    words = [f"resume={path}", *(f"{key}={value}" for key, value in places.items() if value)]
    return f"To go on: python -m jaxevo.train {shlex.join(words)}"


def _summary(result: Result) -> str:
    """The best program, then what is known of it in comments, so that the whole output is a program file."""
    problems, lines = result.by_problem(), []
    for name, part in problems.items():
        label = f"{name}: " * (len(problems) > 1)
        lines += [label + line for line in (*_statistics(part), _verdict(part.best_run), *_held_out(part.best_run))]
    if len(result.runs) > 1:
        lines.append(f"Shown is run {result.runs.index(result.best_run)}; result.json has every run's program.")
    lines.append(f"Written to {result.folder}")
    return result.best + "\n" + "\n".join(f"# {line}" for line in lines)


def _statistics(result: Result) -> list[str]:
    if len(result.runs) == 1:
        return []
    solved = [run.generations for run in result.runs if run.solved]
    median = f", in a median of {statistics.median(solved):g} generations" if solved else ""
    trained = sum(run.trained is not None for run in result.runs)
    training = f"; {trained} made no error in training" if trained > len(solved) else ""
    mean = statistics.mean(-math.inf if run.score is None else run.score for run in result.runs)
    return [f"{len(solved)} of {len(result.runs)} runs solved{median}{training}. Mean score {mean:.5g}."]


def _verdict(run: RunResult) -> str:
    cases, failed, fixed = run.validation.cases, run.validation.failed, run.validation.fixed
    checked = f"{cases:,} {'listed' if fixed else 'fresh validation'} case{'s' * (cases > 1)}"
    when = f"{run.generations} generation{'s' * (run.generations > 1)}"
    score = "not finite" if run.score is None else f"{run.score:.6g}"
    if run.solved:
        return f"Solved in {when}: no error on {checked}." + f" Score {score}, {run.states} states." * bool(run.score)
    trained = f" It first made no error in training in generation {run.trained}." * (run.trained is not None)
    return f"Not solved in {when}: wrong on {failed:,} of {checked}, score {score}.{trained}"


def _held_out(run: RunResult) -> list[str]:
    if not run.test:
        return []
    right = run.test.cases - run.test.failed
    return [
        f"Held out: right on {right:,} of {run.test.cases:,} unseen cases, an accuracy of {right / run.test.cases:.2%}."
    ]


if __name__ == "__main__":
    main(sys.argv[1:])
