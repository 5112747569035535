"""From settings to a result: all the runs of a search, on every core, with or without a folder."""

import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
from tqdm import tqdm

from jaxevo.config import Config
from jaxevo.outside.links import WorldError
from jaxevo.outside.session import interrupt, session
from jaxevo.outside.world import fleet_of
from jaxevo.runs import folder, results
from jaxevo.runs.plan import Paint, Plan
from jaxevo.runs.results import Result, RunResult
from jaxevo.runs.run import Run
from jaxevo.task import Task


def search(config: Config, task: Task | None, path: Path | None, progress: bool, paint: Paint | None = None) -> Result:
    """Take every run to its end, from its checkpoint if it has one. On an interruption, checkpoint first."""
    try:
        with session(fleet_of(task and task.world)):
            return _search(Plan(config, task, paint), config, path, progress)
    except WorldError as error:
        error.resumable = bool(path and (path / folder.CHECKPOINTS).exists())
        raise


def _search(plan: Plan, config: Config, path: Path | None, progress: bool) -> Result:
    engine = plan.engines[-1]
    waiting, stop = deque(range(engine.runs)), threading.Event()
    finished: dict[int, RunResult] = {}
    with Bar(config, engine.runs, progress) as bar, ThreadPoolExecutor(engine.workers) as pool:
        for stage in plan.engines:
            stage.compile()
        try:
            for worker in [pool.submit(_work, plan, waiting, finished, path, stop, bar) for _ in range(engine.workers)]:
                worker.result()
        finally:
            stop.set()
            interrupt()
    result = Result([finished[number] for number in range(engine.runs)], path, engine.task.minimize)
    if path:
        device = jax.local_devices()[0]
        folder.replace(path / folder.BEST, result.best.encode())
        folder.replace(path / folder.RESULT, results.to_json(result, device.device_kind).encode())
    return result


def _work(
    plan: Plan, waiting: deque, finished: dict[int, RunResult], path: Path | None, stop: threading.Event, bar: "Bar"
) -> None:
    """Advance a batch of runs; one that ends gives its place to one that waits, and costs nothing more."""
    live: list[Run] = []
    fragile = fleet_of(plan.engines[-1].task.world)
    try:
        while not stop.is_set():
            while len(live) < min(engine.width for engine in plan.engines) and (number := _next(waiting)) is not None:
                live.append(Run(plan, number, path))
            if not live:
                return
            if fragile:  # An outside world may fail in the middle of `take`, when a run is in no state to be saved.
                for run in live:
                    run.save()
            for engine in plan.engines:
                if going := [run for run in live if run.engine is engine and not run.result]:
                    blocks, seconds = engine.advance([run.order() for run in going])
                    for run, block in zip(going, blocks, strict=True):
                        run.take(block, seconds)
            for run in live:
                bar.show(run)
            finished |= {run.number: run.result for run in live if run.result}
            live = [run for run in live if not run.result]
    except BaseException:
        stop.set()
        raise
    for run in live:
        run.save()


def _next(waiting: deque) -> int | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


class Bar(tqdm):
    """Progress on standard error: the generations of a single run, or else the runs that have ended."""

    def __init__(self, config: Config, runs: int, shown: bool) -> None:
        self._single, self._solved = runs == 1, 0
        total, unit = (config["generations"], "generation") if self._single else (runs, "run")
        super().__init__(desc=config["task"]["name"], total=total, unit=unit, disable=not shown, postfix="compiling")

    def show(self, run: Run) -> None:
        with self.get_lock():
            self._solved += bool(run.result and run.result.solved)
            if self._single:
                self.set_postfix_str(f"loss {run.loss:.4g}", refresh=False)
                self.update(run.generation - self.n)
            else:
                self.set_postfix_str(f"{self._solved} solved, run {run.number} at generation {run.generation}", False)
                self.update(bool(run.result))
