"""Automata on `switch`: `jaxevo.evaluate` against a C interpreter and plain vmap(scan)."""

from collections.abc import Iterator

from tools.benchmark import tape_races, timing
from tools.benchmark.suites import Options
from tools.benchmark.tape_races import AUTOMATA


def run(options: Options) -> Iterator[str]:
    yield f"{tape_races.introduction(AUTOMATA)} All contenders give the same wrong cells and steps for every run."
    yield from tape_races.races("automata", {"genome": "fsa"}, AUTOMATA, options)
    yield from timing.device_memory()
