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
  genome=       {genome}, or your own FILE.py
  algorithm=    {algorithm}, or your own FILE.py
  algorithm.selection=FILE.py                    your own choice of parents
  experiment=   {experiment}
  seed=0 runs=1 population=300 generations=1000
  evaluations=N seconds=N                        budgets in place of generations
  max_steps=N   replaces the task's own step budget
  out=DIR       where to write; by default a new folder under runs/
  resume=DIR    go on with an interrupted or unsolved search
  initial=FILE  mix a program, or a folder of them, into the first population
  config=FILE   start from the settings of an earlier run
  -m            a sweep: every combination of key=a,b,c or key='range(0,5)'
  --cfg job     print the settings, and start nothing
  hydra/launcher=submitit_slurm                  send a sweep to Slurm
  coordinator=HOST:PORT processes=N process=I    one search over several hosts
  coordinator=slurm                              or over the tasks of a Slurm step

Keys such as task.symbols, genome.states and algorithm.elites are listed in docs/reference/settings.md and in any run's
config.yaml.
"""

import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from jaxevo import config as configs
from jaxevo.commands import hosts, shell, summary
from jaxevo.commands.flags import Flags, flags_from, printed
from jaxevo.config import Config, paths
from jaxevo.core.checks import InputError
from jaxevo.core.files import read_text
from jaxevo.runs.evolve import resumed, search, started
from jaxevo.runs.store import folder, inputs
from jaxevo.runs.store.results import Result
from jaxevo.sweeps import grammar, grid, sweep
from jaxevo.sweeps.submitit_settings import CHOICE, PREFIX, Launcher, launcher_from

_LISTED = re.compile(r"choice\(.*|[\w.-]+(,[\w.-]+)+")


def main(arguments: Sequence[str]) -> None:
    with shell.reporting_mistakes():
        choices = {group: ", ".join(configs.options(group)) for group in configs.CHOICES}
        flags, plain = flags_from(arguments)
        settings = shell.settings_from(plain, __doc__.format(**choices))
        cluster, resume = hosts.wanted(settings), shell.path_from(settings, "resume")
        hydra = _hydra_settings(settings)
        launcher = launcher_from(hydra)
        if flags.cfg:
            return _print_settings(flags, resume, settings, launcher)
        shell.interrupt_on_sigterm()
        if (resume / folder.SWEEP).exists() if resume else flags.multirun:
            if cluster:
                raise InputError("a sweep is started by one process; hydra/launcher=submitit_slurm shares it out")
            return _sweep(resume, settings, launcher, hydra)
        if launcher:
            raise InputError(f"{CHOICE} sends the settings of a sweep to jobs; add -m, or resume a sweep's folder")
    with hosts.joined(cluster) as leading, shell.reporting_mistakes():
        if leading:
            print(summary.of_search(_train(resume, settings)))
        else:
            _search(None, None)


def _hydra_settings(settings: dict[str, str]) -> dict[str, str]:
    """Take the launcher's keys out of the settings. Hydra's other keys have no meaning here."""
    given = {key: settings.pop(key) for key in [*settings] if key.startswith(("hydra/", "hydra."))}
    for key in given:
        if key != CHOICE and not key.startswith(PREFIX):
            raise InputError(f"{key} is not taken: out=DIR says where to write, and {CHOICE} where a sweep runs")
    return given


def _print_settings(flags: Flags, resume: Path | None, settings: dict[str, str], launcher: Launcher | None) -> None:
    """A YAML document for the search, or for each setting of a sweep."""
    settings.pop("out", None)
    compose = _composer(settings if resume is None else settings | {"config": str(resume / folder.CONFIG)})
    common, cells = grid.expand(settings) if flags.multirun else ({}, [])
    found = [compose(common | cell.settings) for cell in cells] or [_single(settings, compose)]
    parameters = launcher.parameters if launcher else {}
    print("---\n".join(printed(flags, yaml.safe_load(configs.to_text(one)), parameters) for one in found), end="")


def _train(resume: Path | None, settings: dict[str, str]) -> Result:
    if resume:
        return resumed(resume, settings, _search)
    out, compose = shell.path_from(settings, "out"), _composer(settings)
    config = _single(settings, compose)
    return started(out or folder.unused(Path("runs"), Path(config["task"]["name"]).stem), config, _search)


def _single(settings: dict[str, str], compose: Callable[[dict], Config]) -> Config:
    """The config of one search. Only what will not do as typed is read as a call of Hydra's, such as int(1e3)."""
    try:
        return compose(settings)
    except InputError as error:
        calls = {key: text for key, text in settings.items() if grammar.calls_function(text)}
        common, cells = grid.expand(calls)
        if calls and len(cells) == 1:
            return compose(settings | common)
        listed = len(cells) > 1 or any(map(_LISTED.fullmatch, settings.values()))
        raise InputError(f"{error}" + "\nFor a sweep over several values, add -m." * listed) from None


def _composer(settings: dict[str, str]) -> Callable[[dict], Config]:
    saved = configs.read_settings(file) if (file := shell.path_from(settings, "config")) else {}
    if file and (file.parent / folder.INPUTS).is_dir():  # A run's own: it has copies of the files that are gone.
        saved = inputs.reopened(file.parent, saved, "new")
    files: paths.Files = {}
    return lambda given: configs.compose(configs.layered(saved, given), files)


def _search(config: Config | None, path: Path | None) -> Result:
    """A process that follows another has neither a config of its own nor a folder."""
    with _advising(path, sweep.places_of(config) if config else {}):
        from jaxevo.commands.snapshots import Snapshots
        from jaxevo.commands.startup import configure_jax

        configure_jax()
        return search(hosts.leaders_config(config), path, progress=bool(path), paint=Snapshots())


def _sweep(resume: Path | None, settings: dict[str, str], launcher: Launcher | None, hydra: dict[str, str]) -> None:
    """`hydra` has the launcher's settings as they were typed."""
    run = _runner(launcher)
    path = resume or shell.path_from(settings, "out") or folder.unused(Path("runs"), "sweep")
    with sweep.resumed(path, settings) if resume else sweep.started(path, settings, _composer(settings)) as cells:
        with _advising(path, sweep.places_of(cells[0].config) | hydra):
            if waiting := [cell for cell in cells if not cell.result()]:
                run(path, waiting)
        outcomes = {cell.path.name: cell.result() or read_text(cell.path / folder.ERROR).strip() for cell in cells}
        failed = {name: cause for name, cause in outcomes.items() if isinstance(cause, str)}
        if len(failed) < len(cells):
            print(summary.of_sweep(path, outcomes), flush=True)
        for name, cause in failed.items():
            raise InputError(f"{len(failed)} of {len(cells)} settings failed, the first being {name}: {cause}")


def _runner(launcher: Launcher | None) -> Callable[[Path, list[sweep.Setting]], None]:
    """What runs the settings of the sweep in a folder. A launcher that cannot work here is refused at once."""
    if launcher is None:
        return lambda _, cells: _run_here(cells)
    from jaxevo.sweeps import launchers

    launchers.check(launcher)
    return lambda path, cells: launchers.launch(path, cells, launcher, _run_here)


def _run_here(cells: Iterable[sweep.Setting]) -> None:
    from jaxevo.commands.snapshots import Snapshots
    from jaxevo.commands.startup import configure_jax
    from jaxevo.sweeps import batches

    configure_jax()  # Before a job runs users' files, which may make arrays.
    for cell in (cells := [*cells]):
        (cell.path / folder.ERROR).unlink(missing_ok=True)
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
    shell.run(main, sys.argv[1:])
