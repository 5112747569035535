"""From settings to results: all the runs of some searches of one shape, on every core, with or without folders."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from jaxevo.config.settings import Config
from jaxevo.core.task import Task
from jaxevo.outside.links import WorldError
from jaxevo.outside.session import interrupt, session
from jaxevo.outside.world import fleet_of
from jaxevo.runs import folder, placement, results, team
from jaxevo.runs.bar import Bar
from jaxevo.runs.engine import Kit
from jaxevo.runs.plan import Paint, Plan
from jaxevo.runs.results import Result, RunResult
from jaxevo.runs.run import Run


@dataclass(eq=False)
class Search:
    """One setting's runs. It ends with a result or an error, and an error does not stop the other searches."""

    config: Config
    path: Path | None
    result: Result | None = None
    error: Exception | None = None
    finished: dict[int, RunResult] = field(default_factory=dict)
    on_end: Callable[["Search"], None] = lambda search: None


def search(config: Config, task: Task | None, path: Path | None, progress: bool, paint: Paint | None = None) -> Result:
    """Take every run to its end, from its checkpoint if it has one. On an interruption, checkpoint first."""
    together([one := Search(config, path)], task, Path(config["task"]["name"]).stem if progress else None, paint)
    if isinstance(one.error, WorldError):
        one.error.resumable = bool(path and (path / folder.CHECKPOINTS).exists())
    if one.result is None:
        raise one.error or AssertionError
    return one.result


def together(searches: Sequence[Search], task: Task | None, title: str | None, paint: Paint | None) -> None:
    """Run searches that differ only in dials and in the host's settings as one batch. With a `title`, show progress."""
    with placement.on_host(), session(fleet_of(task and task.world)) as cause:
        crew, kit, plans = Crew(cause), Kit(len(searches)), {}
        for search in searches:
            with crew.answering_for(search):
                plans[search] = plan = Plan(search.config, task, paint, kit)
                crew.waiting += [(search, plan, number) for number in range(plan.engines[-1].runs)]
        if not plans:
            return
        workers = min(compiled.workers for compiled in kit.compiled.values())
        width = min(compiled.width for compiled in kit.compiled.values())

        def work() -> None:
            with placement.on_host():
                crew.work(width, bar)

        with (
            Bar(title, len(crew.waiting), searches[0].config["generations"]) as bar,
            ThreadPoolExecutor(workers) as pool,
        ):
            for search, plan in plans.items():
                with crew.answering_for(search):
                    for engine in plan.engines:
                        engine.compiled.prepare(engine.config["study"])
            try:
                for worker in [pool.submit(work) for _ in range(workers)]:
                    worker.result()
            finally:
                crew.stop.set()
                interrupt()


class Crew:
    """The threads that take runs from one queue."""

    def __init__(self, cause: Callable[[Exception], BaseException]) -> None:
        self.waiting: deque[tuple[Search, Plan, int]] = deque()
        self.stop, self._lock, self._cause = threading.Event(), threading.Lock(), cause

    @contextmanager
    def answering_for(self, *searches: Search) -> Iterator[None]:
        """An error within ends these searches."""
        try:
            yield
        except Exception as error:
            if not isinstance(cause := self._cause(error), Exception) or not team.alone():
                self.stop.set()
                raise cause from None
            for search in searches:
                if not search.error:
                    search.error = cause
                    search.on_end(search)

    def work(self, width: int, bar: Bar) -> None:
        """Advance a batch of runs; one that ends gives its place to one that waits, and costs nothing more."""
        live: dict[Run, Search] = {}
        while not team.greatest(self.stop.is_set()):
            while len(live) < width and (entry := self._next()):
                search, plan, number = entry
                with self.answering_for(search):
                    live[Run(plan, number, search.path)] = search
            if not live:
                return
            broken = self._advance(live)
            for run, search in [*live.items()]:
                bar.show(run)
                if run in broken or run.result or search.error:
                    del live[run]
                    with self.answering_for(search):
                        if run not in broken:
                            self._finish(search, run) if run.result else run.save()
        for run in live:
            run.save()
        if not self.stop.is_set():  # Another process of the team was interrupted.
            raise KeyboardInterrupt

    def _advance(self, live: dict[Run, Search]) -> set[Run]:
        """One call for the runs of each stage. Returns the runs that an error has left in no state to be saved."""
        broken = {run for run in live if not run.result}
        for compiled in dict.fromkeys(run.engine.compiled for run in live):
            if not (going := [run for run in live if run in broken and run.engine.compiled is compiled]):
                continue
            with self.answering_for(*map(live.__getitem__, going)):
                for run in going:
                    if fleet_of(run.engine.task.world):  # An outside world may fail at any moment.
                        run.save()
                blocks, seconds = compiled.advance([run.order() for run in going])
                for run, block in zip(going, blocks, strict=True):
                    with self.answering_for(live[run]):
                        run.take(block, seconds)
                        broken.remove(run)
        return broken

    def _next(self) -> tuple[Search, Plan, int] | None:
        with self._lock:
            while self.waiting and self.waiting[0][0].error:
                self.waiting.popleft()
            return self.waiting.popleft() if self.waiting else None

    def _finish(self, search: Search, run: Run) -> None:
        engine = run.plan.engines[-1]
        with self._lock:
            search.finished[run.number] = run.result  # type: ignore[assignment]
            if len(search.finished) < engine.runs:
                return
        result = Result([search.finished[number] for number in range(engine.runs)], search.path, engine.task.minimize)
        if search.path:
            content = results.to_json(result, search.config, engine.compiled.device.device_kind)
            folder.replace(search.path / folder.BEST, result.best.encode())
            folder.replace(search.path / folder.RESULT, content.encode())
            (search.path / folder.ERROR).unlink(missing_ok=True)
        search.result = result
        search.on_end(search)
