"""One run, between compiled calls: what to do next, what to log, and when it is over."""

import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxevo.checks import InputError
from jaxevo.runs import checkpoint, events, folder
from jaxevo.runs.engine import Block, Engine, Order
from jaxevo.runs.results import RunResult, Validation, run_from
from jaxevo.search import shrinking
from jaxevo.search.base import ORIGINS
from jaxevo.search.loop import BLOCK, Measures
from jaxevo.search.ranking import ALL_NAN
from jaxevo.search.validation import Verdict

_BLOCK_SECONDS = 0.25  # How long a call should take, so that progress shows and a signal is answered.
_LONGEST_WAIT = 8  # Generations between validations of programs that keep failing them.


@dataclass
class Tally:
    """The part of a run's state that lives on the host."""

    evaluations: int = 0
    seconds: float = 0.0
    attempts: int = 0  # Validations that failed.
    eager_from: int = 0  # The first generation whose flawless best is validated.


class Run:
    def __init__(self, engine: Engine, number: int, path: Path | None) -> None:
        self.engine, self.number, self.limit = engine, number, engine.config["generations"]
        self.result: RunResult | None = None
        self._checkpoint = path and checkpoint.path_of(path, number)
        if self._checkpoint and self._checkpoint.exists():
            self._progress, record = checkpoint.load(self._checkpoint, engine.shapes)
            self._tally = Tally(**record["tally"])
            self.result = record["result"] and run_from(record["result"])
        else:
            self._progress, self._tally = engine.start(number), Tally()
        self.generation, self.loss = int(self._progress.generation), float(self._progress.best_fitness.loss)
        if self.result and not self.result.solved and self.generation < self.limit:
            self.result = None  # It has been given more generations.
        self._log = path and not self.result and events.EventLog(path / folder.EVENTS / folder.run_name(number))
        self._stride, self._saved, self._shown = 1, time.monotonic(), ""

    def order(self) -> Order:
        until = min(self.generation + self._stride, self.limit)
        return np.int32(self.number), self._progress, np.int32(until), np.int32(self._tally.eager_from)

    def take(self, block: Block, seconds: float) -> None:
        """Take in the generations that `order` asked for, which took `seconds`."""
        began, before, self._progress = time.monotonic(), self.generation, block[0]
        best, fitness, generation, measures, losses = jax.device_get(
            (block[0].best, block[0].best_fitness, block[0].generation, *block[1:])
        )
        self.generation, self.loss = int(generation), float(fitness.loss)
        done = self.generation - before
        measures = jax.tree.map(lambda column: column[:done], measures)
        if np.isnan(measures.best_loss).any():
            raise InputError(ALL_NAN)
        self._stride = max(1, min(BLOCK, int(_BLOCK_SECONDS * done / seconds)))
        self._tally.evaluations += int(measures.evaluations.sum(dtype=np.int64))
        ending = self._judge(best)
        self._tally.seconds += seconds + time.monotonic() - began
        if ending:
            self.result = self._result(*ending)
        if self._log and done:
            self._log.write(
                before + 1, _columns(measures, seconds), self._extras(ending[0] if ending else best, measures, losses)
            )
        if ending or time.monotonic() - self._saved >= self.engine.config["checkpoint_seconds"]:
            self.save()

    def save(self) -> None:
        if self._checkpoint:
            record = {"tally": asdict(self._tally), "result": self.result and asdict(self.result)}
            checkpoint.save(self._checkpoint, self._progress, record)
        self._saved = time.monotonic()

    def _judge(self, best: Any) -> tuple[Any, Verdict] | None:
        """If the run is over, the program to show and its verdict."""
        engine, tally = self.engine, self._tally
        if self.loss <= 0 and self.generation >= tally.eager_from:
            verdict = engine.validate(self.number, tally.attempts, best)
            if not verdict.failed:
                return self._shrink(best, verdict)
            tally.attempts += 1
            tally.eager_from = self.generation + min(tally.attempts, _LONGEST_WAIT)
        if self.generation < self.limit:
            return None
        verdict = engine.validate(self.number, tally.attempts, best, thorough=True)
        return (self._trim(best), verdict) if verdict.failed else self._shrink(best, verdict)

    def _trim(self, program: Any) -> Any:
        return self.engine.shrink(self.number, 0, program, 0)

    def _shrink(self, solution: Any, verdict: Verdict) -> tuple[Any, Verdict]:
        """The smallest program found that passes a validation of its own."""
        engine, patience = self.engine, self.engine.config["shrink"]
        walker = solution = self._trim(solution)
        turn = idle = 0
        while patience and idle <= patience:
            turn, polish = turn + 1, idle == patience  # The last round; every other one shrinks or counts as idle.
            walker = engine.shrink(
                self.number, turn, solution if polish else walker, shrinking.GENERATIONS * (4 if polish else 1), polish
            )
            idle += 1
            if polish or _size(walker) < _size(solution):
                if (found := engine.validate(self.number, self._tally.attempts + turn, walker)).failed:
                    walker = solution
                else:
                    solution, verdict, idle = walker, found, idle * polish
        return solution, verdict

    def _result(self, program: Any, verdict: Verdict) -> RunResult:
        task, loss = self.engine.task, float(verdict.errors) / int(verdict.cases)
        return RunResult(
            solved=not verdict.failed,
            generations=self.generation,
            evaluations=self._tally.evaluations,
            seconds=round(self._tally.seconds, 3),
            score=0 - loss if math.isfinite(loss) else None,
            size=_size(program),
            program=program.text(task.world),
            validation=Validation(int(verdict.cases), int(verdict.failed), task.validation.fixed),
        )

    def _extras(self, best: Any, measures: Measures, losses: np.ndarray) -> list:
        extras = [events.histogram("fitness/population", -losses)]
        if (text := (best if self.result else self._trim(best)).text(self.engine.task.world)) != self._shown:
            self._shown = text
            extras.append(events.text("best/program", text))
        if self.result:
            extras.append(events.scalar("validation/failed_cases", self.result.validation.failed))
        return extras


def _size(program: Any) -> int:
    return int(program.size())


def _columns(measures: Measures, seconds: float) -> dict[str, list[float]]:
    columns = {
        "fitness/best": 0 - measures.best_loss,
        "fitness/mean": 0 - measures.mean_loss,
        "fitness/spread": measures.spread,
        "size/best": measures.best_size,
        "size/mean": measures.mean_size,
        "best/steps": measures.best_steps,
        "best/origin": measures.origin,
        "diversity/genomes": measures.genomes,
        "diversity/behaviours": measures.behaviours,
        "speed/evaluations_per_second": np.full(len(measures.origin), measures.evaluations.sum(dtype=float) / seconds),
    }
    return {tag: np.asarray(column).tolist() for tag, column in columns.items()}
