"""Taking all the runs of some searches to their end, on every core."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial

from jaxevo.outside.session import interrupt, session
from jaxevo.runs.compile import distributed, placement
from jaxevo.runs.schedule.bar import Bar
from jaxevo.runs.schedule.run import Abandoned, Run
from jaxevo.runs.schedule.search import Search
from jaxevo.runs.schedule.stages import Shared
from jaxevo.runs.schedule.state import Rules

_TICK_SECONDS = 1.0  # Between updates of the bar, while no run has news.
_BACKLOG = 4  # The batches of ended runs that may wait for an assistant. Each holds its population.
_SHORT = 100  # Generations.
_GRACE_SECONDS = 1.0  # After an interruption, for the calls under way.


def run(searches: Sequence[Search], title: str | None) -> None:
    """Run searches with one static config as one batch, each run from its checkpoint if it has one.

    An error ends only its own search. On an interruption, every run is saved first. With a `title`, show progress.
    """
    made = searches[0].config["task"].get("_maker_")
    with (
        placement.on_host(),
        session(made.function().world if made and made.is_value and not made.file else None) as cause,
    ):
        scheduler, shared = Scheduler(cause), Shared(len(searches))
        for search in searches:
            with scheduler.ending_on_error(search):
                search.build(shared)
        if built := [search for search in searches if not search.error]:
            with Bar(title, sum(search.runs for search in built), built[0].stages[-1].rules.generations) as bar:
                scheduler.run(built, bar)


def _will_simplify(rules: Rules) -> bool:
    """Whether to compile for that in advance. A short search seldom ends in a solution, which takes other code."""
    return rules.last and rules.shrink > 0 and (rules.generations or _SHORT) >= _SHORT


class Scheduler:
    """Threads that take runs from one queue."""

    def __init__(self, cause: Callable[[Exception], BaseException]) -> None:
        """`cause` finds an outside world's own error behind one of JAX's."""
        self._waiting: deque[tuple[Search, int]] = deque()
        self._live: set[Run] = set()
        self._over = False
        self._assistants: ThreadPoolExecutor | None = None
        self._stop, self._lock, self._cause = threading.Event(), threading.Lock(), cause

    def run(self, searches: Sequence[Search], bar: Bar) -> None:
        self._waiting += [(search, number) for search in searches for number in range(search.runs)]
        layouts = [stage.compiled.layout for search in searches for stage in search.stages]
        count, width = min(layout.workers for layout in layouts), min(layout.width for layout in layouts)
        for search in searches:
            with self.ending_on_error(search):
                search.stages[0].compiled.prepare_search()
                _ = search.starts_afresh and search.initial  # Here, where a signal can interrupt it.
        if assistants := min(layout.assistants for layout in layouts):
            self._assistants = ThreadPoolExecutor(assistants, "jaxevo-assistant")
        pool = ThreadPoolExecutor(count, "jaxevo-run")
        workers = [pool.submit(self._work, width, bar) for _ in range(count)]
        try:
            for stage in (stage for search in searches if not search.error for stage in search.stages):
                with suppress(Exception):  # The run that needs the function meets the same error.
                    stage.compiled.prepare_search()
                    stage.compiled.prepare_rest(stage.has_users_world, _will_simplify(stage.rules))
            while (waited := wait(workers, _TICK_SECONDS, FIRST_EXCEPTION)).not_done:
                for worker in waited.done:
                    worker.result()
                bar.refresh()
            for worker in workers:
                worker.result()
        finally:
            self._stop.set()
            interrupt()
            wait(workers, _GRACE_SECONDS if distributed.alone() else None)  # Processes must stop in step.
            for threads in filter(None, (pool, self._assistants)):
                threads.shutdown(wait=False, cancel_futures=True)
            with self._lock:
                self._over = True
            for live in [*self._live]:
                live.close()

    @contextmanager
    def ending_on_error(self, *searches: Search) -> Iterator[None]:
        try:
            yield
        except Abandoned:
            pass
        except Exception as error:
            if not isinstance(cause := self._cause(error), Exception) or not distributed.alone():
                self._stop.set()
                raise cause from None
            for search in searches:
                if not search.error and not self._stop.is_set():
                    search.error = cause
                    search.on_end(search)

    def _work(self, width: int, bar: Bar) -> None:
        """Advance a batch of runs. One that ends gives its place to one that waits, and costs nothing more."""
        batch: list[Run] = []
        ending: deque[Future] = deque()
        with placement.on_host():
            while not distributed.greatest(self._stop.is_set()):
                while len(batch) < width and (entry := self._next()):
                    with self.ending_on_error(entry[0]):
                        batch.append(self._admitted(Run(*entry)))
                while ending and (ending[0].done() or len(ending) > _BACKLOG * width or not batch):
                    ending.popleft().result()
                if not batch:
                    return
                self._advance([run for run in batch if not run.is_over])
                for one in [*batch]:
                    if one.is_over or one.search.error:
                        batch.remove(one)
                        ending.append(self._handed_over(one, partial(self._end, one, bar)))
                    else:
                        bar.show(one)
        if not self._stop.is_set():  # Another process was interrupted.
            raise KeyboardInterrupt

    def _handed_over(self, one: Run, work: Callable[[], None]) -> Future:
        """Let an assistant do some work for a run, or do it now if there are none."""

        def guarded() -> None:
            with placement.on_host(), self.ending_on_error(one.search):
                work()

        if self._assistants:
            return self._assistants.submit(guarded)
        done: Future = Future()
        done.set_result(guarded())  # type: ignore[func-returns-value]
        return done

    def _admitted(self, one: Run) -> Run:
        """A run that was still waiting for the compiler at an interruption must not write to its folder afterwards."""
        with self._lock:
            if self._over:
                raise Abandoned
            self._live.add(one)
        return one

    def _advance(self, batch: Sequence[Run]) -> None:
        """One call for the runs of each stage."""
        groups: dict[object, list[Run]] = {}
        for one in batch:
            groups.setdefault(one.stage.compiled, []).append(one)
        for runs in groups.values():
            with self.ending_on_error(*(one.search for one in runs)):
                blocks, seconds = runs[0].stage.compiled.advance([one.arguments() for one in runs])
                pairs = [*zip(runs, blocks, strict=True)]
                generations = max(1, *(int(block.progress.generation) - one.generation for one, block in pairs))
                for one in runs:
                    one.search.pace = seconds / generations
                for taken in [self._handed_over(one, partial(one.take, block, seconds)) for one, block in pairs]:
                    taken.result()

    def _next(self) -> tuple[Search, int] | None:
        with self._lock:
            while self._waiting and (self._over or self._waiting[0][0].error):
                self._waiting.popleft()
            return self._waiting.popleft() if self._waiting else None

    def _end(self, one: Run, bar: Bar) -> None:
        search = one.search
        if search.error:
            self._live.remove(one)
            # Otherwise a refused search leaves nothing behind.
            if one.generation or one.stage.task.world.driven_from_host:
                one.close()
            return
        if not one.result:
            one.finish(lambda phase: bar.show(one, phase))
        self._live.remove(one)
        bar.show(one)
        with self._lock:
            search.ended[one.number] = one.result  # type: ignore[assignment]
            complete = len(search.ended) == search.runs
        if complete:
            search.finish()
