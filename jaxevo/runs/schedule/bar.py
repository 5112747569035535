"""Progress on standard error."""

from contextlib import suppress
from typing import Any

from tqdm import tqdm

from jaxevo.runs.schedule.run import Run


class Bar(tqdm):
    """It counts the generations of a single run, or else the runs that have ended."""

    def __init__(self, title: str | None, runs: int, generations: int | None) -> None:
        """Without a title it is not shown."""
        self._single, self._solved = runs == 1, 0
        total, unit = (generations, "generation") if self._single else (runs, "run")
        super().__init__(desc=title, total=total, unit=unit, disable=title is None, postfix="compiling")

    def display(self, *arguments: Any, **options: Any) -> None:
        """tqdm would keep its lock after an error here, and so hang a search whose reader has gone."""
        with suppress(OSError):
            super().display(*arguments, **options)

    def show(self, run: Run, phase: str = "") -> None:
        """`phase` says what a run is doing after its last generation."""
        with self.get_lock():
            self._solved += bool(run.result and run.result.solved)
            if self._single:
                self.set_postfix_str(phase or f"loss {float(run.now.progress.best_fitness.loss):.4g}", refresh=False)
                if share := run.stage.rules.budget.share_spent(run.now.state, run.generation):
                    self.total = max(run.generation, round(run.generation / share))  # At the pace so far.
                self.update(run.generation - self.n)
            else:
                doing = phase or f"at generation {run.generation}"
                solved = f"{self._solved} solved, " * run.stage.rules.solvable
                self.set_postfix_str(f"{solved}run {run.number} {doing}", refresh=False)
                self.update(bool(run.result))
