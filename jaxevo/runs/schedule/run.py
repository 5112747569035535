"""One run, between compiled calls. It does what `state` decides, and keeps what a checkpoint needs."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxevo.core import arrays
from jaxevo.core.checks import InputError
from jaxevo.core.fitness import ALL_NAN
from jaxevo.core.kind import states_of
from jaxevo.runs.compile import clock, distributed
from jaxevo.runs.schedule import champion as champions
from jaxevo.runs.schedule import finalists, fronts
from jaxevo.runs.schedule import state as machine
from jaxevo.runs.schedule.champion import Tested
from jaxevo.runs.schedule.recorder import Recorder
from jaxevo.runs.schedule.search import Search
from jaxevo.runs.schedule.simplifier import simplified
from jaxevo.runs.schedule.stages import Stage, alone, next_population
from jaxevo.runs.schedule.state import RunState
from jaxevo.runs.store import checkpoint, folder
from jaxevo.runs.store.results import Generation, RunResult, Validation, run_from
from jaxevo.search.loop import BLOCK, Block, Progress
from jaxevo.search.validation import ValidationResult

_BLOCK_SECONDS = 0.25  # How long a call should take, so that progress shows.
_SAVING = 20  # A checkpoint of a huge population waits this many times as long as the last one took.
_CALLBACKS, _FIRST_BEST = threading.RLock(), threading.Lock()


class Abandoned(Exception):
    """The run has been saved and closed by another thread, which would not wait for this one."""


class Snapshot(NamedTuple):
    """All that a run goes on from. Each step makes a new one, so the last is whole whenever a signal comes."""

    state: RunState
    progress: Progress
    champion: Tested | None = None  # The program of this stage that did best on validation.
    result: RunResult | None = None


class Run:
    def __init__(self, search: Search, number: int) -> None:
        self.search, self.number, self._stopped = search, number, False
        self._file, self._lock, self._closed = (
            checkpoint.path_of(search.path or Path(), number),
            threading.RLock(),
            False,
        )
        exists = bool(search.path) and self._file.exists()
        content = distributed.from_leader(self._file.read_bytes if exists else bytes)
        saved, record = checkpoint.load(self._file, content=content) if content else ({}, None)
        first = search.stages[0]
        self.now = (
            self._restored(saved, record) if record else Snapshot(RunState(), first.start(number, search.initial, 0))
        )
        if self.result and not self.is_over:
            self.now = self.now._replace(result=None)  # It has been given a larger budget.
        self._recorder = Recorder(search.path, number, saved, search.paint) if search.path and not self.result else None
        if self._recorder and not record:
            self._recorder.study(first, self.now.progress)
        self._journal = self._recorder and self._recorder.journal.copy()
        self._save_at = time.monotonic() + self.stage.rules.checkpoint_seconds
        self._speed = self.now.state.evaluations / (self.now.state.seconds or math.inf)

    @property
    def stage(self) -> Stage:
        return self.search.stages[len(self.now.state.stages)]

    @property
    def generation(self) -> int:
        return int(self.now.progress.generation)

    @property
    def result(self) -> RunResult | None:
        return self.now.result

    @property
    def is_over(self) -> bool:
        """Whether it needs no more generations."""
        # Simplifying may have made a solution of a program that the search left unsolved.
        solved = bool(self.result and self.result.solved and not self.stage.rules.minimize)
        finished = solved or self._stopped or bool(self.now.progress.finished)
        return machine.is_over(self.now.state, self.stage.rules, self.generation, finished)

    def arguments(self) -> tuple:
        """For `Compiled.advance`."""
        state, generation = self.now.state, self.generation
        until = min(generation + self._stride(), machine.next_stop(state, self.stage.rules, generation))
        limits = until, state.eager_from, self.stage.rules.budget.allowance(state, self._speed)
        return self.stage.run_id(self.number), self.now.progress, *map(np.int32, limits)

    def _stride(self) -> int:
        """The generations of the next call. A run's early ones are logged more closely, unless the runs are many."""
        if self.search.callback:  # It sees every generation.
            return 1
        span = min(_BLOCK_SECONDS, self.stage.rules.budget.seconds_left(self.now.state) / 2)
        return max(1, min(BLOCK, max(self.generation // 2, self.search.runs // 4), int(span / self.search.pace)))

    def take(self, block: Block, seconds: float) -> None:
        """Take in the generations that `arguments` asked for, which took `seconds`."""
        began, before, stage, reached = clock.now(), self.generation, self.stage, block.progress
        block = jax.device_get(block._replace(progress=reached._replace(algorithm=None)))
        generation, best = int(block.progress.generation), block.progress.best
        if np.isnan(block.measures["fitness/best"][: generation - before]).any():
            raise InputError(ALL_NAN)
        evaluations = self.now.state.evaluations + int(block.evaluations.sum(dtype=np.int64))
        state = self.now.state._replace(evaluations=evaluations, batch=len(block.scores))
        now = self._judged(self.now._replace(state=state, progress=reached))
        spent = seconds + distributed.greatest(clock.now() - began)
        now = now._replace(state=now.state._replace(seconds=now.state.seconds + spent))
        self._speed = (evaluations - self.now.state.evaluations) / seconds
        due, first_solution = time.monotonic() >= self._save_at, now.state.solved and not self.now.state.solved
        trimmed = stage.trim(self.number, best) if self._recorder or self.search.callback else best
        if self._recorder:
            self._recorder.study(stage, reached)
            if due:
                self._recorder.archive(stage, reached)
            self._recorder.show(stage, trimmed, final=False)
        self._commit(now, lambda recorder: recorder.note(before, block, seconds), due or bool(first_solution))
        if self.search.callback:
            measures = {tag: float(column[0]) for tag, column in block.measures.items()}
            text = trimmed.text(stage.task.world)
            with _CALLBACKS:
                stop = self.search.callback(Generation(self.number, generation, evaluations, measures, text))
            self._stopped = bool(distributed.greatest(bool(stop)))

    def finish(self, tell: Callable[[str], None]) -> None:
        """Make the result of a run that is over. This changes no state, so an unsolved run can be extended."""
        began, last, now = clock.now(), self.search.stages[-1], self.now

        def simplifying(size: int) -> None:
            self._check_open()
            tell(f"{'solved, ' * found.solved}shrinking from size {size}")

        tell("validating")
        found = self._found()
        trimmed = found._replace(program=last.trim(self.number, found.program))
        if found.solved:
            self._keep_first(trimmed.program.text(last.task.world))
        final = simplified(last, self.number, now.state.attempts + 2, trimmed, simplifying)
        seconds = now.state.seconds + clock.now() - began
        last.check_readings(self.number, final.program)
        if self._recorder:
            self._recorder.study(self.stage, now.progress, last=True)
            self._recorder.archive(self.stage, now.progress, last_attempt=now.state.attempts + 1)
            self._recorder.show(last, final.program, final=True)
        result = self._result(now.state, found, final, seconds)
        if self.stage is last and last.algorithm.front:
            front = fronts.front_of(last, self.number, now.progress, final.program)
            result = replace(result, front=front)
            if self._recorder:
                self._recorder.front(front)
        self._commit(now._replace(result=result), lambda recorder: recorder.flush(self.generation), save=True)

    def close(self) -> None:
        """Save the last whole step. Whatever is being computed of it is dropped."""
        with self._lock:
            if not self._closed and not self.result:
                self._save()
            self._closed = True

    def _check_open(self) -> None:
        if self._closed:
            raise Abandoned

    def _commit(self, now: Snapshot, log: Callable[[Recorder], None], save: bool) -> None:
        with self._lock:
            self._check_open()
            self.now = now
            if self._recorder:
                log(self._recorder)
                self._journal = self._recorder.journal.copy(compact=save)
            if save:
                self._save()

    def _keep_first(self, program: str) -> None:
        """So that a search which is stopped while it shrinks has a best.txt."""
        with self._lock, _FIRST_BEST:
            self._check_open()
            if self.search.path and not (self.search.path / folder.BEST).exists():
                folder.replace(self.search.path / folder.BEST, program.encode())

    def _save(self) -> None:
        began, (state, progress, champion, result), stage = time.monotonic(), self.now, self.stage
        if self._journal:
            program, verdict = champion or (stage.blank, None)
            record = {"tally": state._asdict(), "verdict": verdict, "inputs": stage.inputs}
            record |= {"result": result and asdict(result), "problems": stage.task.problem_count}  # type: ignore[dict-item]
            checkpoint.save(self._file, {"progress": progress, "champion": program} | self._journal.arrays(), record)
        took = time.monotonic() - began
        self._save_at = began + took + max(stage.rules.checkpoint_seconds, _SAVING * (took - _BLOCK_SECONDS))

    def _restored(self, saved: dict[str, np.ndarray], record: dict[str, Any]) -> Snapshot:
        state = RunState(**record["tally"])
        stage = self.search.stages[len(state.stages)]
        held = checkpoint.shaped(self._file, saved, {"progress": stage.shapes, "champion": stage.blank})
        champion = record["verdict"] and Tested(held["champion"], ValidationResult(*record["verdict"]))
        return Snapshot(state, held["progress"], champion, record["result"] and run_from(record["result"]))

    def _judged(self, now: Snapshot) -> Snapshot:
        """Validate the best program if it is time, and go on to what follows a solution."""
        stage, (state, progress, champion, _) = self.stage, now
        rules, generation = stage.rules, int(progress.generation)
        flawless = machine.is_flawless(state, rules, generation, float(progress.best_fitness.loss))
        if flawless or machine.is_check_due(state, rules, generation):
            best = jax.device_get(progress.best)
            tested = self._challenged(stage, state.attempts, champion, best)
            now = Snapshot(machine.after_validation(state, rules, generation, flawless), progress, tested)
            trusted = flawless and not (rules.last or rules.validate_stages)
            if trusted or (tested.solved and tested is not champion):
                now = now._replace(state=machine.after_solution(now.state, rules, generation))
                now = self._tightened(now, state.solved and champion) if rules.last and rules.minimize else now
            if self._recorder:
                self._recorder.validated(tested.verdict.errors / tested.verdict.cases)
        if now.champion and machine.is_stage_over(now.state, rules, generation, bool(progress.finished)):
            later, solution = self.search.stages[len(state.stages) + 1], stage.trim(self.number, now.champion.program)
            start = later.start(self.number, next_population(stage, later, progress, solution), generation)
            return Snapshot(machine.after_stage(now.state, generation), start)
        return now

    def _tightened(self, now: Any, former: Any) -> Snapshot:
        """Keep the solution with the fewest states, and start again from its variants with one less."""
        stage, generation = self.stage, int(now.progress.generation)
        found = now.champion._replace(program=stage.trim(self.number, now.champion.program))
        kept = min(filter(None, (former, found)), key=lambda tested: states_of(tested.program) or 0)
        progress = stage.start(self.number, stage.tighten(self.number, generation, kept.program), generation)
        return Snapshot(now.state, progress._replace(finished=np.bool_(states_of(kept.program) == 1)), kept)  # type: ignore[arg-type]

    def _found(self) -> Tested:
        """The best program, on the task itself."""
        last, (state, progress, champion, _) = self.search.stages[-1], self.now
        if self.stage is last and state.solved and champion:
            return champion
        best = jax.device_get(progress.best)
        if self.stage is not last:
            best, champion = jax.device_get(arrays.at(last.adopted(alone(best), self.stage), 0)), None
        others = finalists.of_population(last, progress) if last.rules.noisy and self.stage is last else ()
        return self._challenged(last, state.attempts, champion, best, *others)

    def _challenged(self, stage: Stage, attempt: int, champion: Tested | None, best: Any, *others: Any) -> Tested:
        if stage.rules.noisy:
            return finalists.best(stage, self.number, attempt, [*(champion or ())[:1], best, *others])
        return champions.challenge(stage, self.number, attempt, best, champion)

    def _result(self, state: RunState, found: Tested, final: Tested, seconds: float) -> RunResult:
        last, verdict = self.search.stages[-1], final.verdict
        task, effort = last.task, (self.stage is last and state.solved) or (self.generation, state.evaluations)
        finite = math.isfinite(verdict.errors)
        figures = task.metrics(alone(final.program)) if task.metrics else {}
        held_out = task.test and last.test(self.number, final.program)
        return RunResult(
            solved=final.solved,
            generations=effort[0],
            evaluations=effort[1],
            seconds=round(seconds, 3),
            search_seconds=round(state.seconds, 3),
            score=(verdict.full_score - verdict.errors) / verdict.cases if finite else None,
            loss=verdict.errors / verdict.cases if finite else None,
            size=champions.size_of(final.program),
            program=final.program.text(task.world),
            validation=Validation(verdict.cases, verdict.failed, task.validation.fixed),
            trained=state.trained,
            stages=[*state.stages],
            problem=task.problems[self.number % len(task.problems)] if task.problems else None,
            states=states_of(final.program),
            total_states=states_of(found.program),
            test=task.test and held_out and Validation(held_out.cases, held_out.failed, task.test.fixed),
            solvable=task.solvable,
            threshold=verdict.full_score / verdict.cases if task.solvable and task.averaged_over else None,
            metrics={name: float(value) for name, value in figures.items() if math.isfinite(value)},  # As JSON has.
        )
