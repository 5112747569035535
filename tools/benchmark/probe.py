"""One search through the command or the API, which prints the processor seconds of its phases as JSON."""

import contextlib
import functools
import gc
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

    task, programs = run.stage.task, _members(run)
    cases = jax.jit(task.training.sample)(jax.random.key(0))
    return _seconds(lambda: jaxevo.evaluate(task, programs, cases)) / jaxevo.arrays.count(programs)


def variation(run: Any) -> float:
    """The seconds that one child takes: its share of `ask`, or one mutation if the algorithm makes them one by one."""
    import jax

    from jaxevo import arrays, random
    from jaxevo.search.complete import asked

    stage, key = run.stage, jax.random.key(0)
    if not stage.algorithm.generation:
        ask, state = jax.jit(lambda key, state: asked(stage.algorithm, key, state)[0]), run.now.progress.algorithm
        return _seconds(lambda: ask(key, state)) / arrays.count(ask(key, state))
    programs = _members(run)
    mutate = jax.jit(functools.partial(arrays.batch_map, lambda item: stage.genome.mutate(*item)))
    items = random.split_array(key, arrays.count(programs)), programs
    return _seconds(lambda: mutate(items)) / arrays.count(programs)


def _members(run: Any) -> Any:
    """At least 64, since of a few chains the call itself would be timed."""
    import jax
    import numpy as np

    places = np.arange(max(run.stage.population, 64)) % run.stage.population
    return jax.tree.map(lambda leaf: jax.device_put(leaf[places]), run.stage.members(run.now.progress))


def _seconds(call: Any) -> float:
    import jax

    times = []
    for _ in range(4):
        began = time.process_time()
        jax.block_until_ready(call())
        times.append(time.process_time() - began)
    return statistics.median(times[1:])


def main(interface: str, settings: dict[str, Any]) -> None:
    from jaxevo import evolve, train
    from jaxevo.commands import shell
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
            shell.run(train.main, [f"{key}={value}" for key, value in settings.items()])
    else:
        configure_jax()  # The command's cache, as a user of the API would set one.
        evolve(**settings)
    run = LAST["Run"]
    SPENT.update(total=time.process_time(), done=run.generation, evaluations=run.now.state.evaluations)
    apart = {"evaluation": evaluation(run), "variation": variation(run)} if interface == "api" else {}
    print(json.dumps(dict(SPENT) | apart))


if __name__ == "__main__":
    gc.set_threshold(100_000)  # As a command does before it imports JAX.
    main(sys.argv[1], json.loads(sys.argv[2]))
