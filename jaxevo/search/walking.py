"""Simulated annealing among programs that make no error, towards the simplest. It may pass through larger ones.

Most edits break a program, and one short case shows it. So a move is tried on a few *active* cases, the shortest first,
until one fails. Only a new best program runs on all the cases, and the first that it fails becomes active too.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxevo.core import arrays, random, xla
from jaxevo.core.checks import MAX_INT32
from jaxevo.core.genome import Program, Programs
from jaxevo.core.kind import Kind, trim
from jaxevo.core.task import Task
from jaxevo.core.world import Case
from jaxevo.evaluation.continuation import can_continue
from jaxevo.evaluation.firing import machine_of
from jaxevo.evaluation.interpreter import run_case
from jaxevo.evaluation.population import budgets_of
from jaxevo.search.shrinking import Edit, complexity, edited

HARD = 32  # Places for cases that earlier walks have overlooked.
_CASES, _COPIES, _FIRST_ACTIVE = 512, 16, 4
_RECORDS = 8  # The best program of each of the last few sizes is kept, since the smallest may fail validation.
_ENDLESS, _SLOW = 0.8, 0.1  # Added to the complexity: if a run does not halt, and times the logarithm of the steps.
_HOTTEST, _COLDEST, _CYCLE = 1.5, 0.25, 2000  # The temperature falls again and again, within this many moves.
_ROUND = 6000  # Moves.


class _Pool(NamedTuple):
    """Cases in the order of their budgets."""

    cases: Case
    budgets: Array  # int32[cases]
    timed: Array  # bool[cases]: those active from the start, whose steps count.


class _Priced(NamedTuple):
    program: Program
    cost: Array  # float32[]


class _Trial(NamedTuple):
    place: Array  # int32[], the case that was failed, or the number of cases.
    failed: Array  # bool[]
    endless: Array  # bool[]
    steps: Array  # float32[], on the timed cases.

    @property
    def cost(self) -> Array:
        return _ENDLESS * self.endless + _SLOW * jnp.log1p(self.steps)


class _Walk(NamedTuple):
    cycles: Array  # int32[]
    here: _Priced
    best: _Priced  # On all the cases.
    records: Programs
    active: Array  # int32[cases + 1]: for each place, the first active case from there on.
    idle: Array  # int32[], the moves since the last smaller program or new active case.


def can_walk(task: Task, kind: Kind) -> bool:
    """Whether a solution has no error on any case, and runs can be done one at a time."""
    return task.solvable and not (task.averaged_over or kind.run or task.world.driven_from_host)


def walk(task: Task, edit: Edit, key: Array, program: Program, rounds: Array, hard: Array, problem: Array) -> Programs:
    """Some of the simplest programs met, until `rounds` of moves have brought no smaller one. None is larger.

    The cases are some of those that `validate` draws from `key`. `hard: int32[HARD]` has indices to include, or -1.
    """
    patience = jnp.minimum(rounds, MAX_INT32 // _ROUND - 1) * _ROUND

    def search(key: Array, program: Program, pool: _Pool, active: Array) -> Programs:
        start = _Priced(program, jnp.float32(jnp.inf))
        records = arrays.take(arrays.stack(program), jnp.zeros(_RECORDS, jnp.int32))
        return lax.while_loop(
            lambda now: now.idle < patience,
            lambda now: _cycle(task, edit, pool, random.fold_in(key, now.cycles), now),
            _Walk(jnp.int32(0), start, start, records, active, jnp.int32(0)),
        ).records

    return xla.native(search)(key, program, *_pool(task, key, program, hard, problem))


def _pool(task: Task, key: Array, program: Program, hard: Array, problem: Array) -> tuple[_Pool, Array]:
    """The cases, and which are active at first.

    Some get a longer budget, which shows a run that is right only at the step where it is cut off. A short list of
    cases is repeated, for this and for programs that draw.
    """
    for_offset, for_extras = random.split(key, 2)
    total, size = task.count_of(task.validation), min(_CASES, _COPIES * task.size_of(task.validation))
    places, stride = jnp.arange(size), size // 2 // _FIRST_ACTIVE
    indices = (places * jnp.maximum(1, total // size) + random.below(for_offset, total)) % total
    hard = arrays.take(hard, jnp.minimum(size - 1 - places, HARD - 1))
    indices = jnp.where((size - places <= HARD) & (hard >= 0) & (total > size), hard % total, indices)
    cases = task.cases_of(task.validation, key, problem, indices)
    cases = arrays.take(cases, places % arrays.count(cases))
    budgets = budgets_of(task, program, cases)
    if can_continue(task):
        extras = random.below(random.split_array(for_extras, size), jnp.minimum(budgets, MAX_INT32 - budgets))
        budgets += extras * jnp.where(total < size, places >= total, places % 2)
    timed = (places % stride == stride - 1) & (places < stride * _FIRST_ACTIVE)
    active = jnp.where(places < stride * _FIRST_ACTIVE, (places // stride + 1) * stride - 1, size)
    return _Pool(*arrays.take((cases, budgets), jnp.argsort(budgets)), timed), jnp.append(active, size)


def _cycle(task: Task, edit: Edit, pool: _Pool, key: Array, now: _Walk) -> _Walk:
    """Cool down once, and check the best program met. The first cycles are short, while few cases are active."""
    moves = jnp.minimum(8 * jnp.minimum(now.cycles, _CYCLE) ** 2, _CYCLE)

    def move(turn: Array, carry: tuple[_Priced, _Priced]) -> tuple[_Priced, _Priced]:
        here, hope = carry
        for_edits, for_limit, for_draws = random.split(random.fold_in(key, turn), 3)
        child, heat = edited(edit, for_edits, here.program), _HOTTEST * (_COLDEST / _HOTTEST) ** (turn / moves)
        # Metropolis's rule, with the draw made first, so that a child which is too large need not run.
        limit = here.cost - heat * jnp.log1p(-random.uniform(for_limit))

        def passed(trial: _Trial) -> tuple[_Priced, _Priced]:
            short = trim(child, task.world, pool.cases)
            new = _Priced(short, complexity(short, task.world) + trial.cost)
            is_best = (new.cost < hope.cost) & (short.size() <= hope.program.size())
            return arrays.keep(new.cost <= limit, new, here), arrays.keep(is_best, new, hope)

        is_new = (child.size() <= limit) & ~arrays.same(child, here.program)
        trial = _trial(task, pool, for_draws, child, now.active, limit - child.size(), is_new)
        return lax.cond(trial.failed, lambda _: (here, hope), passed, trial)

    here, hope = lax.fori_loop(0, moves, move, (now.here, now.best))
    now = now._replace(cycles=now.cycles + 1, here=here, idle=now.idle + moves)
    return lax.cond(
        (hope.cost < now.best.cost) | (moves == 0), lambda: _checked(task, pool, key, now, hope), lambda: now
    )


def _checked(task: Task, pool: _Pool, key: Array, now: _Walk, hope: _Priced) -> _Walk:
    """`hope` becomes the best if it passes all the cases. If not, the walk goes back to the best."""
    everywhere, plain, size = jnp.arange(len(now.active)), complexity(hope.program, task.world), hope.program.size()
    trial = _trial(task, pool, key, hope.program, everywhere, now.best.cost - plain, jnp.bool_(True))
    # The program given is taken on trust. If it fails one of these cases, a child that mends this takes its place.
    is_first = now.cycles == 1
    best = arrays.choose(trial.failed & ~is_first, now.best, hope._replace(cost=plain + trial.cost))
    progress = jnp.where(
        trial.failed, arrays.at(now.active, trial.place) != trial.place, size < now.best.program.size()
    )
    return _Walk(
        cycles=now.cycles,
        here=arrays.choose(trial.failed | is_first, best, now.here),
        best=best,
        records=arrays.put(now.records, best.program.size() % _RECORDS, best.program),
        active=jnp.where(everywhere <= trial.place, jnp.minimum(now.active, trial.place), now.active),
        idle=jnp.where(progress, 0, now.idle),
    )


def _trial(task: Task, pool: _Pool, key: Array, program: Program, active: Array, room: Array, wanted: Array) -> _Trial:
    """If it is `wanted`, run the active cases until one has an error, or is endless without `room` for that cost."""
    machine = machine_of(task, key, program)

    def run(trial: _Trial) -> _Trial:
        case, budget, timed = arrays.at(pool, trial.place)
        end = run_case(task.world, machine, case, budget, trial.place)
        endless = trial.endless | (end.steps >= budget)
        failed = ~(task.errors(case, end.state) <= 0) | endless & (room < _ENDLESS)
        place = jnp.where(failed, trial.place, arrays.at(active, trial.place + 1))
        return _Trial(place, failed, endless, trial.steps + end.steps * timed)

    start = _Trial(active[0], ~wanted, jnp.bool_(False), jnp.float32(0))
    return lax.while_loop(lambda trial: (trial.place < len(pool.budgets)) & ~trial.failed, run, start)
