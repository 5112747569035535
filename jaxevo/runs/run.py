"""One run, between compiled calls: what to do next, and when it is over."""

import math
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxevo.core import arrays
from jaxevo.core.algorithm import Seeds
from jaxevo.core.checks import MAX_INT32, InputError
from jaxevo.core.fitness import ALL_NAN
from jaxevo.core.kind import states_of
from jaxevo.evaluation.population import draws
from jaxevo.runs import checkpoint, judge, team
from jaxevo.runs.compiled import Order
from jaxevo.runs.engine import Engine
from jaxevo.runs.judge import Tested
from jaxevo.runs.observer import Observer
from jaxevo.runs.plan import Plan, moved_one
from jaxevo.runs.results import RunResult, Validation, run_from
from jaxevo.search.loop import BLOCK, Block
from jaxevo.search.validation import Verdict

_BLOCK_SECONDS = 0.25  # How long a call should take, so that progress shows and a signal is answered.
_SAVING = 20  # A checkpoint of a huge population waits this many times as long as the last one took.
_LONGEST_WAIT = 8  # Generations between validations of flawless programs that keep failing them.
_FIRST_CHECK, _CHECKS = 100, 25  # From this generation, and this often, the best is validated even with errors.


@dataclass
class Tally:
    """The part of a run's state that lives on the host."""

    evaluations: int = 0
    seconds: float = 0.0
    attempts: int = 0  # Validations so far.
    eager_from: int = 0  # The first generation whose flawless best is validated.
    trained: int | None = None  # The first generation of the last stage whose best was flawless.
    solved: tuple[int, int] | None = None  # Generations and evaluations up to this stage's first solution.
    stages: list[int] = field(default_factory=list)  # The generation at which each earlier stage ended.


class Run:
    def __init__(self, plan: Plan, number: int, path: Path | None) -> None:
        self.plan, self.number, self.limit = plan, number, plan.engines[-1].config["generations"]
        self.result: RunResult | None = None
        self._tally, self._checkpoint = Tally(), path and checkpoint.path_of(path, number)
        self._champion: Tested | None = None  # The program of this stage that did best on validation.
        file = self._checkpoint or checkpoint.path_of(Path(), number)
        content = team.leaders(lambda: file.read_bytes() if self._checkpoint and file.exists() else b"")
        saved = self._restore(file, content) if content or (self._checkpoint and file.exists()) else {}
        if not saved:
            self._progress = self.engine.start(number, plan.first(), 0)
        self.generation, self.loss = int(self._progress.generation), float(self._progress.best_fitness.loss)
        open_ended = self.result and (not self.result.solved or self.engine.task.minimize)
        if open_ended and self.generation < self.limit and not self._progress.finished:
            self.result = None  # It has been given more generations.
        self._observer = Observer(path, number, saved, plan.paint) if path and not self.result else None
        if self._observer and not saved:
            self._observer.study(self.engine, self._progress)
        self._stride, self._save_at = 1, time.monotonic() + self.engine.config["checkpoint_seconds"]

    @property
    def engine(self) -> Engine:
        return self.plan.engines[len(self._tally.stages)]

    def order(self) -> Order:
        until = min(self.generation + self._stride, self.limit, self._next_check(), self._stage_end())
        if (study := self.engine.config["study"])["offspring"] or study["connections"]:
            until = min(until, (self.generation // study["every"] + 1) * study["every"])
        ticket = self.engine.ticket(self.number)
        return Order(ticket, self._progress, np.int32(until), np.int32(self._tally.eager_from))

    def take(self, block: Block, seconds: float) -> None:
        """Take in the generations that `order` asked for, which took `seconds`."""
        began, before, due, engine = time.monotonic(), self.generation, self._next_check(), self.engine
        reached = self._progress = block.progress
        block = jax.device_get(block._replace(progress=block.progress._replace(algorithm=None)))
        self.generation, self.loss = int(block.progress.generation), float(block.progress.best_fitness.loss)
        done, best = self.generation - before, block.progress.best
        if np.isnan(block.measures["fitness/best"][:done]).any():
            raise InputError(ALL_NAN)
        self._stride = max(1, min(BLOCK, self.generation // 2, int(_BLOCK_SECONDS * done / seconds)))
        self._tally.evaluations += int(block.evaluations.sum(dtype=np.int64))
        self._judge(best, due)
        found = self._found() if self._is_over() else None
        final = found and self._polished(found)
        self._tally.seconds += seconds + time.monotonic() - began
        self.result = found and final and self._result(found, final)
        saving = self.result or time.monotonic() >= self._save_at
        if self._observer:
            self._observer.study(engine, reached, bool(final))
            if saving:
                self._observer.archive(engine, reached, bool(final))
            program = final.program if final else engine.trim(self.number, best)
            self._observer.show((self.plan.engines[-1] if final else engine).task, program, bool(final))
            self._observer.note(before, block, seconds)
        if saving:
            self.save()

    def save(self) -> None:
        began = time.monotonic()
        if self._checkpoint and self._observer:
            program, verdict = self._champion or (self.engine.blank, None)
            record: dict[str, Any] = {"tally": asdict(self._tally), "verdict": verdict, "inputs": self.engine.inputs}
            record |= {
                "result": self.result and asdict(self.result),
                "problems": self.engine.task.problem_count,
            }
            state = {"progress": self._progress, "champion": program} | self._observer.journal.arrays()
            checkpoint.save(self._checkpoint, state, record)
        took = time.monotonic() - began
        self._save_at = began + took + max(self.engine.config["checkpoint_seconds"], _SAVING * (took - _BLOCK_SECONDS))

    def _restore(self, path: Path, content: bytes) -> dict[str, np.ndarray]:
        saved, record = checkpoint.load(path, content=content)
        self._tally, self.result = Tally(**record["tally"]), record["result"] and run_from(record["result"])
        if len(self._tally.stages) >= len(self.plan.engines) or record["inputs"] != self.engine.inputs:
            raise InputError(
                f"the stages, the task's file, code or data, or its world's greeting have changed since {path} was "
                "written. Undo that, or start a new run, perhaps with initial= a program of this one"
            )
        state = checkpoint.shaped(path, saved, {"progress": self.engine.shapes, "champion": self.engine.blank})
        self._progress = state["progress"]
        self._champion = record["verdict"] and Tested(state["champion"], Verdict(*record["verdict"]))
        return saved

    def _in_last_stage(self) -> bool:
        return self.engine is self.plan.engines[-1]

    def _next_check(self) -> int:
        task = self.engine.task
        if self._tally.solved or (task.training.fixed and task.validation.fixed and not draws(self.engine.blank)):
            return MAX_INT32
        return max(_FIRST_CHECK, (self.generation // _CHECKS + 1) * _CHECKS)

    def _stage_end(self) -> int:
        if self._in_last_stage() or not self._tally.solved:
            return MAX_INT32
        return self._tally.solved[0] + self.engine.config["extra_generations"]

    def _is_over(self) -> bool:
        solved = self._in_last_stage() and self._tally.solved and not self.engine.task.minimize
        return bool(solved or self.generation >= self.limit or self._progress.finished)

    def _judge(self, best: Any, due: int) -> None:
        """Validate the best program if it is time, and go on to what follows a solution."""
        tally = self._tally
        flawless = self.engine.task.solvable and self.loss <= 0 and self.generation >= tally.eager_from
        if flawless and self._in_last_stage():
            tally.trained = tally.trained or self.generation
        if flawless or self.generation in (due, self._stage_end()):
            tested = judge.challenge(self.engine, self.number, tally.attempts, best, self._champion)
            tally.attempts += 1
            tally.eager_from = self.generation + min(tally.attempts, _LONGEST_WAIT) * flawless
            trusted = flawless and not (self._in_last_stage() or self.engine.config["validate_stages"])
            if trusted or (tested.solved and tested is not self._champion):
                self._on_solution(tested)
            else:
                self._champion = tested
            if self._observer:
                self._observer.validated(tested.verdict.errors / tested.verdict.cases)
        stopped = self._progress.finished and self._stage_end() < MAX_INT32
        if (self.generation == self._stage_end() or stopped) and self._champion:
            solution = self.engine.trim(self.number, self._champion.program)
            seeds = self.plan.seeds_after(len(tally.stages), self.engine.members(self._progress), solution)
            tally.stages, tally.solved, self._champion = [*tally.stages, self.generation], None, None
            self._start_again(seeds)

    def _on_solution(self, solution: Tested) -> None:
        first, engine = not self._tally.solved, self.engine
        self._tally.solved = self._tally.solved or (self.generation, self._tally.evaluations)
        if not (self._in_last_stage() and engine.task.minimize):
            self._champion, self._tally.eager_from = solution, MAX_INT32
            return
        solution = solution._replace(program=engine.trim(self.number, solution.program))
        if first or self._champion is None or states_of(solution.program) < states_of(self._champion.program):
            self._champion = solution
        self._start_again(self.plan.everyone(engine.tighten(self.number, self.generation, self._champion.program)))
        if states_of(self._champion.program) == 1:
            self._progress = self._progress._replace(finished=np.True_)  # type: ignore[arg-type]

    def _start_again(self, seeds: Seeds) -> None:
        self._progress, self._tally.eager_from = self.engine.start(self.number, seeds, self.generation), 0

    def _found(self) -> Tested:
        """The best program, on the task itself. This changes no state, so an unsolved run can be extended."""
        engine, attempt, champion = self.plan.engines[-1], self._tally.attempts, self._champion
        if not (self._in_last_stage() and self._tally.solved and champion):
            best = moved_one(self.plan, jax.device_get(self._progress.best), self.engine, engine)
            champion = judge.challenge(engine, self.number, attempt, best, champion if self._in_last_stage() else None)
        return champion

    def _polished(self, found: Tested) -> Tested:
        polish = judge.shrunk if found.solved else judge.reported
        return polish(self.plan.engines[-1], self.number, self._tally.attempts + 1, found)

    def _result(self, found: Tested, final: Tested) -> RunResult:
        task, tally, (cases, failed, errors, full_score) = self.plan.engines[-1].task, self._tally, final.verdict
        effort = (self._in_last_stage() and tally.solved) or (self.generation, tally.evaluations)
        finite = math.isfinite(errors)
        held_out = task.test and self.plan.engines[-1].test(self.number, final.program)
        return RunResult(
            solved=final.solved,
            generations=effort[0],
            evaluations=effort[1],
            seconds=round(tally.seconds, 3),
            score=float((full_score - errors) / cases) if finite else None,
            loss=float(errors / cases) if finite else None,
            size=judge.size_of(final.program),
            program=final.program.text(task.world),
            validation=Validation(int(cases), int(failed), task.validation.fixed),
            trained=tally.trained,
            stages=tally.stages,
            problem=task.problems[self.number % len(task.problems)] if task.problems else None,
            states=states_of(final.program),
            total_states=states_of(found.program),
            test=task.test and held_out and Validation(held_out.cases, held_out.failed, task.test.fixed),
            metrics=task.metrics(arrays.stack(final.program)) if task.metrics else {},
        )
