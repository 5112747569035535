"""The FSA paper's claims. As there, a run is solved by training alone, except on `switch`, where it must be valid."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import stats

import jaxevo
from jaxevo import config
from jaxevo.config import loading
from jaxevo.reporting.stats import mean_interval, quantiles, success_interval
from jaxevo.runs.saved import SavedRun
from jaxevo.runs.store.results import RunResult
from tools.papers import verdicts
from tools.papers.sweeps import results
from tools.papers.verdicts import UNDECIDED, Claim, alike, between, ranked, shown

Finding = tuple[str, str]  # Our figure, and the verdict.
Measure = Callable[[RunResult], int | None]  # None if the run never got there.

_LAST = 20  # An unsolved run's errors are the mean of this many generations, since each has other cases.
BETTER, NO_BETTER, ALIKE = range(3)

PAIRS = (
    ("`fence`: trees beat automata", "median 44.5 against 157 generations", "fence-tree", BETTER, "fence-fsa"),
    ("`ten_around`: neither is quicker", "not significant", "ten_around-fsa", ALIKE, "ten_around-tree"),
    ("`fill`: automata beat trees", "quicker on average", "fill-fsa", BETTER, "fill-tree"),
    ("`pack`: automata beat trees", "by more than on `fill`", "pack-fsa", BETTER, "pack-tree"),
    ("`abcd`: trees beat automata", "somewhat", "abcd-tree", BETTER, "abcd-fsa"),
    ("`abcd`: weighted automata are no better than plain", "several runs", "abcd-weighted", NO_BETTER, "abcd-fsa"),
    ("`switch`, 3 symbols: automata beat trees", "in all runs", "switch3-fsa", BETTER, "switch3-tree"),
    ("`switch`, 4 symbols: automata beat trees", "trees do nothing", "switch-fsa", BETTER, "switch-tree"),
    ("`dock`: trees beat automata", "figure 25", "dock-tree", BETTER, "dock-fsa"),
    ("`dock`: automata do better where walls may be pushed", "slightly", "dock-fsa", BETTER, "dock_no_walls-fsa"),
    ("`dock`: so do trees", "slightly", "dock-tree", BETTER, "dock_no_walls-tree"),
    ("Stages 3 to 4 are no better than none", "4 of 21 against 3 of 10", "switch_3to4-fsa", NO_BETTER, "switch-fsa"),
    ("Stages 1 to 4 are no better than none", "figure 22", "switch_1to4-fsa", NO_BETTER, "switch-fsa"),
    ("Frozen stages beat none", "significantly", "switch_frozen-fsa", BETTER, "switch-fsa"),
    ("So do those with only the new write", "significantly", "switch_frozen_new_write-fsa", BETTER, "switch-fsa"),
    ("These beat those with every write", "faster", "switch_frozen_new_write-fsa", BETTER, "switch_frozen-fsa"),
    ("Crossover makes no difference", "about the same", "switch3-fsa", ALIKE, "switch3_no_crossover-fsa"),
    ("Tournament beats roulette on `pack`", "figure 31", "pack-fsa", BETTER, "pack_roulette-fsa"),
    ("And on `fence`", "figure 32", "fence-tree", BETTER, "fence_roulette-tree"),
    ("And on `ten_around`", "figure 33", "ten_around-tree", BETTER, "ten_around_roulette-tree"),
)
SOLVED = {  # The paper's solved runs, and its runs.
    "fence-fsa": (13, 13),
    "fence-tree": (17, 17),
    "complex-fsa": (1, 1),
    "complex-tree": (1, 1),
    "ten_around-fsa": (23, 23),
    "ten_around-tree": (25, 25),
    "fill-fsa": (22, 22),
    "fill-tree": (19, 19),
    "pack-fsa": (0, 13),
    "pack-tree": (0, 9),
    "abcd-fsa": (17, 23),
    "abcd-tree": (23, 25),
    "switch3-fsa": (33, 34),  # One "still failed on some input strings".
    "switch3-tree": (0, 15),
    "switch-fsa": (3, 10),
    "switch-tree": (0, 14),
    "switch_3to4-fsa": (4, 21),
}
_FENCE_FSA = (21, 70, 77, 105, 120, 148, 157, 182, 197, 211, 486, 520, 558)
_FENCE_TREE = (19, 21, 21, 24, 32, 33, 43, 43, 43, 46, 47, 50, 73, 73, 73, 73, 75, 98)
_STAGE = (1228, 563, 797, 172, 307, 1749, 616, 1192, 229, 924, 918, 1071, 681, 126, 728, 1476, 1679, 852, 327, 556, 788)
_TOTAL = np.repeat([4, 6, 7, 8, 10, 11, 12, 13, 14, 15], [1, 1, 1, 4, 6, 1, 4, 2, 3, 11])  # Table 4.
_REACHABLE = np.repeat(range(3, 14), [2, 1, 2, 5, 6, 6, 5, 3, 2, 1, 1])
LISTS = (  # What the paper lists run by run.
    ("Generations to solve", "fence-fsa", _FENCE_FSA, lambda run: run.trained),
    ("Generations to solve", "fence-tree", _FENCE_TREE, lambda run: run.trained),
    ("Generations of the first stage", "switch_3to4-fsa", _STAGE, lambda run: [*run.stages, None][0]),
    ("States in all", "switch3-fsa", _TOTAL, lambda run: run.total_states),
    ("Reachable states", "switch3-fsa", _REACHABLE, lambda run: run.states),
)
MEANS = (  # What it gives as a mean, which ours is to be within a factor of 2 of.
    ("Generations to solve", "switch3-fsa", 594, lambda run: run.generations),
    ("Generations of three stages", "switch_1to4-fsa", 517, lambda run: [*run.stages[2:], None][0]),
    ("Generations of three stages", "switch_frozen-fsa", 132, lambda run: [*run.stages[2:], None][0]),
    ("Generations of three stages", "switch_frozen_new_write-fsa", 132, lambda run: [*run.stages[2:], None][0]),
)


class Sample(NamedTuple):
    cell: SavedRun
    runs: list[RunResult]
    trained: np.ndarray  # Generations to a solution; infinite if unsolved.
    errors: np.ndarray  # In training, at the end; 0 if solved.
    enough: bool  # As many runs as the full form has.

    @property
    def costs(self) -> np.ndarray:
        """For ranking: solved runs by their generations, and after them the others by their errors."""
        return np.where(np.isfinite(self.trained), -1 / self.trained, self.errors)


def sample(cell: SavedRun, count: int, full: int, validated: bool = False) -> Sample:
    """If `validated`, a run is solved only when its program passes validation."""
    runs, history = results(cell, count), cell.history
    trained = np.array(
        [(run.solved and run.generations if validated else run.trained) or math.inf for run in runs], float
    )
    errors = [-history["fitness/best"][history["run"] == run][-_LAST:].mean() for run in range(count)]
    return Sample(cell, runs, trained, np.where(np.isfinite(trained), 0, errors), count >= full)


def claims(samples: Mapping[str, Sample]) -> Iterator[Claim]:
    def claim(text: str, paper: str, names: Sequence[str], judge: Callable[..., Finding], *given: Any) -> Claim:
        if not all(name in samples for name in names):
            return Claim(text, paper, "not run", "0", UNDECIDED)
        ours, verdict = judge(*(samples[name] for name in names), *given)
        return Claim(text, paper, ours, ", ".join(str(len(samples[name].runs)) for name in names), verdict)

    for text, paper, first, relation, second in PAIRS:
        yield claim(text, paper, [first, second], compared, relation)
    for name in ("complex-fsa", "complex-tree"):
        yield claim(f"`{name}` fails from most unseen starts", "one run", [name], _special)
    pair = ["ten_around-fsa", "ten_around-tree"]
    yield claim("`ten_around`: automata do better from unseen starts", "one run each", pair, _more_general)
    for name, (solved, runs) in SOLVED.items():
        yield claim(f"Runs solved: `{name}`", f"{solved} of {runs}", [name], as_often, solved, runs)
    for what, name, listed, measure in LISTS:
        yield claim(f"{what}: `{name}`", _quartiles(listed), [name], _as_listed, listed, measure)
    for what, name, mean, measure in MEANS:
        yield claim(f"{what}: `{name}`", f"mean {mean}", [name], _near, mean, measure)


def compared(first: Sample, second: Sample, relation: int) -> Finding:
    test, enough = ranked(first.costs, second.costs), first.enough and second.enough
    verdict = (verdicts.better(test), verdicts.no_better(test, enough), alike(test.p, enough))[relation]
    if max(np.isfinite(one.trained).mean() for one in (first, second)) > 0.5:
        both = "generations " + " against ".join(_quartiles(one.trained) for one in (first, second))
    else:
        both = "errors " + " against ".join(_quartiles(one.errors) for one in (first, second))
    return f"{both}; A = {test.effect:.2f}, p = {test.p:.2g}", verdict


def as_often(own: Sample, solved: int, runs: int) -> Finding:
    count, trained = len(own.runs), int(np.isfinite(own.trained).sum())
    p = stats.fisher_exact([[trained, count - trained], [solved, runs - solved]]).pvalue
    share, valid = shown(success_interval(trained, count), ".0%"), sum(run.solved for run in own.runs)
    return f"{trained}, or {share}; p = {p:.2g}; {valid} validated", alike(p, own.enough)


def _as_listed(own: Sample, listed: Sequence[int], measure: Measure) -> Finding:
    values = [measure(run) or math.inf for run in own.runs]
    p = ranked(values, listed).p
    return f"{_quartiles(values)}; p = {p:.2g}", alike(p, own.enough)


def _near(own: Sample, mean: float, measure: Measure) -> Finding:
    found = mean_interval([measure(run) or run.generations for run in own.runs])
    return f"mean {shown(found, ',.0f')}", between(found, mean / 2, mean * 2)


def _special(own: Sample) -> Finding:
    share = mean_interval(_unseen(own))
    return f"right from {shown(share, '.0%')}", between(share, high=0.5)


def _more_general(first: Sample, second: Sample) -> Finding:
    shares = _unseen(first), _unseen(second)
    test, both = ranked(-shares[0], -shares[1]), " against ".join(shown(mean_interval(one), ".0%") for one in shares)
    return f"right from {both}; p = {test.p:.2g}", verdicts.better(test)


def _unseen(own: Sample) -> np.ndarray:
    """Each run's share of random starts without an error. All head up, as the listed starts do."""
    task = loading.build_task(config.override(own.cell.config, {"task.starts": "random"}))
    programs, cases = jaxevo.parse([run.program for run in own.runs], task), task.validation.sample(jax.random.key(0))
    cases = cases._replace(start=cases.start._replace(heading=0 * cases.start.heading))
    return np.mean(np.asarray(jaxevo.evaluate(task, programs, cases).errors) <= 0, 1)


def _quartiles(values: Sequence[float] | np.ndarray) -> str:
    """
    >>> _quartiles([0.25, 1234, math.inf])
    '1,234 [617, never]'
    """
    numbers = quantiles(values, [0.5, 0.25, 0.75])
    return "{} [{}, {}]".format(
        *("never" if one == math.inf else format(one, ",.0f" if one > 99 else ".3g") for one in numbers)
    )
