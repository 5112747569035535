"""One search through the command or the API, which prints the processor seconds of its phases as JSON."""

import contextlib
import functools
import io
import json
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import wait
from typing import Any

SPENT: Counter = Counter()
LAST: dict[str, Any] = {}


def meter(owner: type, method: str, phase: str) -> None:
    inner = getattr(owner, method)

    @functools.wraps(inner)
    def metered(self: Any, *arguments: Any, **keywords: Any) -> Any:
        began = time.process_time()
        result = inner(self, *arguments, **keywords)
        SPENT[phase] += time.process_time() - began
        LAST[owner.__name__] = self
        return result

    setattr(owner, method, metered)


def evaluation(run: Any) -> float:
    """The seconds that `jaxevo.evaluate` takes for a program of the run's last population."""
    import jax

    import jaxevo

    task, population = run.stage.task, run.stage.population
    places = jax.numpy.arange(max(population, 256)) % population  # Of a few chains, the call itself would be timed.
    programs = jax.tree.map(lambda leaf: jax.device_put(leaf[places]), run.stage.members(run.now.progress))
    cases, times = task.training.sample(jax.random.key(0)), []
    for _ in range(6):
        began = time.process_time()
        jax.block_until_ready(jaxevo.evaluate(task, programs, cases))
        times.append(time.process_time() - began)
    return statistics.median(times) / len(places)


def main(interface: str, settings: dict[str, Any]) -> None:
    from jaxevo import evolve, train
    from jaxevo.commands.startup import configure_jax
    from jaxevo.runs.compile.compiled import Compiled
    from jaxevo.runs.schedule.recorder import Recorder
    from jaxevo.runs.schedule.run import Run

    def prepare(self: Compiled, begin: Any = Compiled.prepare_search) -> None:
        """Wait for the compiler, whose threads would otherwise be counted for the first generation."""
        begin(self)
        wait(function.prepare() for function in (self.start, self.validate, self.trim, *self._advances.values()))

    Compiled.prepare_search = prepare
    meter(Compiled, "advance", "generations")
    meter(Run, "take", "host")
    meter(Run, "finish", "host")
    meter(Run, "_save", "logging")
    for method in ("note", "flush", "show", "study", "archive"):
        meter(Recorder, method, "logging")
    if interface == "command":
        with contextlib.redirect_stdout(io.StringIO()):
            train.main([f"{key}={value}" for key, value in settings.items()])
    else:
        configure_jax()  # The command's cache, as a user of the API would set one.
        evolve(**settings)
    run = LAST["Run"]
    SPENT.update(total=time.process_time(), done=run.generation, evaluations=run.now.state.evaluations)
    print(json.dumps(dict(SPENT, evaluation=evaluation(run) if interface == "api" else None)))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
