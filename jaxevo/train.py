"""usage: python -m jaxevo.train [-m] [key=value ...]

Evolve a program for a task, print it, and keep the run in a folder.

  python -m jaxevo.train task=switch
  python -m jaxevo.train task=pack runs=50 seed=1 out=runs/pack
  python -m jaxevo.train task=switch task.symbols=3 algorithm=generational algorithm.broods=3
  python -m jaxevo.train task=sequence task.target=genes.fasta
  python -m jaxevo.train task=outside task.command="python -m jaxevo.simulator" task.copies=2
  python -m jaxevo.train experiment=sda_paper runs=50
  python -m jaxevo.train -m task=fill,pack algorithm.crossover=0,0.1,0.5 runs=20 out=runs/table
  python -m jaxevo.train resume=runs/pack generations=2000
  python -m jaxevo.train config=runs/pack/config.yaml seed=2

  task=         {task}, or your own FILE.py
  genome=       {genome}
  algorithm=    {algorithm}
  experiment=   {experiment}
  seed=0 runs=1 population=300 generations=1000
  max_steps=N   replaces the task's own step budget
  out=DIR       where to write; by default a new folder under runs/
  resume=DIR    go on with an interrupted or unsolved search
  initial=FILE  mix a program, or a folder of them, into the first population
  config=FILE   start from the settings of an earlier run
  -m            a sweep: every combination of key=a,b,c or key='range(0,5)'
  hydra/launcher=submitit_slurm                  send a sweep to Slurm
  coordinator=HOST:PORT processes=N process=I    one search over several hosts

Keys such as task.symbols, genome.states and algorithm.elites are listed in docs/settings.md and in any run's
config.yaml.
"""

import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from jaxevo.commands import hosts, shell, summary
from jaxevo.config import settings as configs
from jaxevo.config.settings import Config
from jaxevo.core.checks import InputError, read_text
from jaxevo.runs import folder
from jaxevo.runs.evolve import resumed, started
from jaxevo.runs.results import Result
from jaxevo.sweeps import sweep

_MULTIRUN = ("-m", "--multirun")


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        choices = {group: ", ".join(configs.options(group)) for group in configs.CHOICES}
        plain = [argument for argument in arguments if argument not in _MULTIRUN]
        settings = shell.settings_from(plain, __doc__.format(**choices))
        team, resume = hosts.wanted(settings), shell.path_from(settings, "resume")
        shell.interrupt_on_sigterm()
        if (resume / folder.SWEEP).exists() if resume else len(plain) < len(arguments):
            if team:
                raise InputError("a sweep is started by one process; hydra/launcher=submitit_slurm shares it out")
            return _sweep(resume, settings)
    with hosts.joined(team) as leading, shell.reporting_mistakes():
        if leading:
            print(summary.of_search(_train(resume, settings)))
        else:
            _search(None, None)


def _train(resume: Path | None, settings: dict[str, str]) -> Result:
    if resume:
        return resumed(resume, settings, _search)
    out, compose = shell.path_from(settings, "out"), _composer(settings)
    try:
        config = compose(settings)
    except InputError as error:
        listed = any(
            key.startswith("hydra") or re.fullmatch(r"range\(.*|[\w.-]+(,[\w.-]+)+", text)
            for key, text in settings.items()
        )
        raise InputError(f"{error}" + "\nFor a sweep over several values, add -m." * listed) from None
    return started(out or folder.unused(Path("runs"), Path(config["task"]["name"]).stem), config, _search)


def _composer(settings: dict[str, str]) -> Callable[[dict], Config]:
    saved = configs.read_settings(file) if (file := shell.path_from(settings, "config")) else {}
    return lambda given: configs.compose(configs.layered(saved, given))


def _search(config: Config | None, path: Path | None) -> Result:
    """A process that follows another has neither a config of its own nor a folder."""
    with _advising(path, sweep.places_of(config) if config else {}):
        from jaxevo.commands.snapshots import Snapshots
        from jaxevo.commands.startup import configure_jax
        from jaxevo.runs.driver import search

        configure_jax()
        return search(hosts.leaders_config(config), None, path, progress=bool(path), paint=Snapshots())


def _sweep(resume: Path | None, settings: dict[str, str]) -> None:
    launcher = {key: settings.pop(key) for key in [*settings] if key.startswith(("hydra/launcher", "hydra.launcher."))}
    path = resume or shell.path_from(settings, "out") or folder.unused(Path("runs"), "sweep")
    with sweep.resumed(path, settings) if resume else sweep.started(path, settings, _composer(settings)) as cells:
        with _advising(path, sweep.places_of(cells[0].config) | launcher):
            _run_cells(path, [cell for cell in cells if not cell.result()], launcher)
        outcomes = {cell.path.name: cell.result() or read_text(cell.path / folder.ERROR).strip() for cell in cells}
        failed = {name: cause for name, cause in outcomes.items() if isinstance(cause, str)}
        if len(failed) < len(cells):
            print(summary.of_sweep(path, outcomes), flush=True)
        for name, cause in failed.items():
            raise InputError(f"{len(failed)} of {len(cells)} settings failed, the first being {name}: {cause}")


def _run_cells(path: Path, cells: list[sweep.Setting], launcher: dict[str, str]) -> None:
    for cell in cells:
        (cell.path / folder.ERROR).unlink(missing_ok=True)
    if cells and launcher:
        from jaxevo.sweeps.launchers import launch

        launch(path, cells, launcher, _run_here)
    elif cells:
        _run_here(cells)


def _run_here(cells: Sequence[sweep.Setting]) -> None:
    from jaxevo.commands.snapshots import Snapshots
    from jaxevo.commands.startup import configure_jax
    from jaxevo.sweeps import batches

    configure_jax()
    batches.run(cells, Snapshots())


@contextmanager
def _advising(path: Path | None, places: Mapping[str, str]) -> Iterator[None]:
    """Say how to go on after an interruption, or after an outside world's failure."""
    words = shlex.join([f"resume={path}", *(f"{key}={value}" for key, value in places.items())])
    way_on = f"To go on: python -m jaxevo.train {words}" if path else ""
    try:
        yield
    except KeyboardInterrupt:
        print(f"Stopped. {way_on}", file=sys.stderr)
        raise
    except InputError as error:
        if getattr(error, "resumable", False):
            raise InputError(f"{error}\n{way_on}") from None
        raise


if __name__ == "__main__":
    main(sys.argv[1:])
