"""Trees on `switch`: `jaxevo.evaluate` against a recursive C interpreter."""

from collections.abc import Iterator

from tools.benchmark import tape_races, timing
from tools.benchmark.peers.tape_arrays import pack_trees
from tools.benchmark.suites import Options
from tools.benchmark.tape_races import MAX_STEPS

TREES = tape_races.Peer("tree.c", pack_trees, 4 * MAX_STEPS)  # Trees spend steps on inner nodes too.


def run(options: Options) -> Iterator[str]:
    yield f"{tape_races.introduction(TREES)} All contenders give the same wrong cells and steps for every run."
    for name, weight in {"trees without repeats": 0, "trees with repeats": 1}.items():
        yield from tape_races.races(name, {"genome": "tree", "genome.node_weights.repeat": weight}, TREES, options)
    yield from timing.device_memory()
