"""Progress on standard error."""

from typing import TYPE_CHECKING

from tqdm import tqdm

if TYPE_CHECKING:
    from jaxevo.runs.run import Run


class Bar(tqdm):
    """It counts the generations of a single run, or else the runs that have ended."""

    def __init__(self, title: str, shown: bool) -> None:
        self._single, self._solved = False, 0
        super().__init__(desc=title, disable=not shown, unit="run", postfix="compiling")

    def expect(self, runs: int, generations: int) -> None:
        self._single = runs == 1
        self.total, self.unit = (generations, "generation") if self._single else (runs, "run")

    def show(self, run: "Run") -> None:
        with self.get_lock():
            self._solved += bool(run.result and run.result.solved)
            if self._single:
                self.set_postfix_str(f"loss {run.loss:.4g}", refresh=False)
                self.update(run.generation - self.n)
            else:
                self.set_postfix_str(f"{self._solved} solved, run {run.number} at generation {run.generation}", False)
                self.update(bool(run.result))
