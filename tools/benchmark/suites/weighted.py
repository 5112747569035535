"""Weighted automata on `switch`: `jaxevo.evaluate` against a C interpreter."""

from collections.abc import Iterator, Mapping

import numpy as np

import jaxevo
from tools.benchmark import tape_races, timing
from tools.benchmark.peers.tape_arrays import pack_weighted
from tools.benchmark.report import BenchmarkError
from tools.benchmark.suites import Options

_DEVIATIONS = 5


def run(options: Options) -> Iterator[str]:
    yield (
        f"{tape_races.introduction(WEIGHTED)} C makes its own draws. Run by run, its wrong cells and steps differ from "
        f"jaxevo's by amounts that sum to zero within {_DEVIATIONS} standard deviations."
    )
    yield from tape_races.races("automata", {"genome": "weighted"}, WEIGHTED, options)
    yield from timing.device_memory()


def _race(contenders: Mapping[str, timing.Contender], rounds: int) -> tuple[dict[str, timing.Timing], jaxevo.Outcome]:
    timings, answers = timing.race_apart(contenders, rounds)
    (first, outcome), *others = answers.items()
    for name, other in others:
        for field, ours, theirs in zip(outcome._fields, outcome, other, strict=True):
            # Between equal distributions each difference is as likely to have either sign.
            differences = np.asarray(ours, float) - theirs
            if abs(differences.sum()) > _DEVIATIONS * np.linalg.norm(differences):
                raise BenchmarkError(f"'{first}' and '{name}' differ in {field}, by {differences.mean():.3g} a run")
    return timings, outcome


WEIGHTED = tape_races.Peer("weighted.c", pack_weighted, race=_race)
