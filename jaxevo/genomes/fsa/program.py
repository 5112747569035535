"""Finite-state automata as padded transition lists (the FSA paper, 3.1): array form, text form and trimming."""

import re
from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.core.checks import InputError, at_line, quoted
from jaxevo.core.chunks import chunk
from jaxevo.core.heatmap import Heatmap, transitions_shared
from jaxevo.core.registers import readings_of
from jaxevo.core.world import DONE, World, action_names
from jaxevo.genomes.direct import EVERY, Conditional, tests_of
from jaxevo.genomes.intervals import sets_for
from jaxevo.genomes.states import States
from jaxevo.genomes.syntax import check_conditions, condition_text, dtype_of, parse_action, parse_condition, satisfied
from jaxevo.genomes.table import STUCK, Table, pack
from jaxevo.genomes.validity import check_padding, check_range

REGISTER, RELATION, CONSTANT, TARGET, ACTION = range(5)  # The columns of a transition.
FIELDS = 5
_SPELLED_OUT = 16  # Lists up to this length are lowered without a loop over them, in one pass of vector code.

_TRANSITION = re.compile(r"(\d{1,9})\s+(\S+)", re.ASCII)


class FSA(NamedTuple):
    """A finite-state automaton. A run starts in state 0, and a state's first transition that holds fires.

    Attributes:
        transitions: [max_states, max_transitions, FIELDS] of `syntax.dtype_of(world)`, which is mostly int16. The
            columns are a condition of `jaxevo.syntax` (REGISTER, RELATION, CONSTANT), the TARGET, which is below
            `states`, and the ACTION, an index into `action_names(world)`. The rows of a state from its count on are
            zeros; `tidy` makes them so.
        counts: int32[max_states], the transitions of each state; 0 from `states` on.
        states: int32[], at least 1.
        frozen: int32[max_states], how many of each state's first transitions operators must keep as they are.
    """

    transitions: Array
    counts: Array
    states: Array
    frozen: Array

    def size(self) -> Array:
        """The number of transitions, int32[]."""
        return self.counts.sum()

    def lower(self, world: World, values: np.ndarray) -> Table:
        """The table that is run, with a column for each row of `values`, int32[readings, registers]."""

        @jax.jit
        def overwrite(entries: Array, slot: Array) -> Array:
            return jnp.where(satisfied(slot, values), pack(slot[:, TARGET, None], slot[:, ACTION, None]), entries)

        def spelled_out(entries: Array, rows: Array) -> Array:
            """Last to first, so that the first transition that holds is the one that stays."""
            for slot in reversed(range(rows.shape[1])):
                entries = overwrite(entries, lax.index_in_dim(rows, slot, 1, keepdims=False))
            return entries

        def with_state(state: Array, entries: Array) -> Array:
            def with_group(turn: Array, row: Array) -> Array:
                first = state * slots + jnp.minimum((groups - 1 - turn) * _SPELLED_OUT, slots - _SPELLED_OUT)
                group = xla.fusion_barrier(chunk(numbers, first * fields, _SPELLED_OUT * fields))
                return spelled_out(row, xla.fusion_barrier(group.reshape(1, _SPELLED_OUT, fields)))

            groups = lax.div(arrays.at(self.counts, state) + _SPELLED_OUT - 1, _SPELLED_OUT)
            return arrays.put(entries, state, lax.fori_loop(0, groups, with_group, stuck[:1])[0])

        stuck, (_, slots, fields) = jnp.full((len(self.counts), len(values)), pack(0, STUCK)), self.transitions.shape
        if slots <= _SPELLED_OUT:
            return Table(spelled_out(stuck, self.transitions))
        if xla.is_vectorised():
            columns = self.transitions.swapaxes(0, 1)
            return Table(lax.scan(lambda *pair: (overwrite(*pair), None), stuck, columns, reverse=True)[0])
        numbers = xla.fusion_barrier(self.transitions.ravel())  # A CPU goes through only the transitions in use.
        return Table(lax.fori_loop(0, self.states, with_state, stuck))

    def direct(self, world: World) -> Conditional:
        """The machine that is run in a world with many readings, which tests the registers at every step."""
        # A padding row becomes a test that holds and leads nowhere, so that a search through a list ends there.
        rows, stuck = self.transitions, pack(0, STUCK)
        tests, used = tests_of(rows), rows[..., RELATION] > 0
        entries = jnp.where(used, pack(rows[..., TARGET], rows[..., ACTION]), stuck)
        table = Table(jnp.pad(entries, ((0, 0), (0, 1)), constant_values=stuck))
        return Conditional(tests._replace(span=jnp.where(used, tests.span, EVERY)), table)

    def live(self, world: World) -> Array:
        """Which transitions can fire once their state is reached: those that are first to hold in some reading."""

        def of_state(rows: Array) -> Array:
            def claim(left: Array, test: Array) -> tuple[Array, Array]:
                taken, left = sets.split(left, test)
                return left, taken.any()

            sets = sets_for(rows, readings_of(world))
            return lax.scan(claim, sets.everything(), sets.tests(rows))[1]

        return jax.vmap(of_state)(self.transitions)

    def trim(self, world: World, cases: object = None) -> Self:
        """Drop transitions that cannot fire and unreachable states, and number the states in the order they are met."""
        live, (size, slots) = self.live(world), self.transitions.shape[:2]
        rows = arrays.take(arrays.flatten(self.transitions), positions(live, slots) + slots * jnp.arange(size)[:, None])
        counts = live.sum(1, dtype=jnp.int32)
        order, states = _breadth_first(rows, counts)
        numbers = jnp.argmax(order == jnp.arange(size)[:, None], axis=1)
        rows = with_targets(rows, jnp.where(rows[..., ACTION] == DONE, 0, arrays.take(numbers, rows[..., TARGET])))
        counts = arrays.take(counts, order) * (jnp.arange(size) < states)
        return type(self)(*tidy(FSA(arrays.take(rows, order), counts, states, jnp.zeros_like(counts))))

    def freeze(self) -> Self:
        """The same automaton or population, with all its transitions marked as `frozen`."""
        return self._replace(frozen=self.counts)

    def keep_frozen(self, new: Self) -> Self:
        """`new`, with what is frozen in this automaton laid over it."""
        rows = arrays.choose(is_frozen(self), self.transitions, new.transitions)
        return type(self)(
            rows, jnp.maximum(new.counts, self.frozen), jnp.maximum(new.states, founders(self)), self.frozen
        )

    def check(self, world: World) -> None:
        """Raise an `InputError` unless the arrays keep the class's rules for `world`. Not for use under `jit`."""
        rows, counts, states, frozen = map(np.asarray, self)
        check_range("states", states, True, 1, len(counts), "the possible numbers of states")
        check_padding("counts", counts, np.arange(len(counts)) < states)
        check_range("counts[{}]", counts, True, 0, rows.shape[1], "the possible numbers of transitions")
        check_range("frozen[{}]", frozen, True, 0, counts, "the possible numbers of frozen transitions")
        used = np.arange(rows.shape[1]) < counts[:, None]
        check_padding("transitions", rows, used)
        check_conditions("transitions", rows, used, world)
        check_range("transitions[{}, TARGET]", rows[..., TARGET], used, 0, states - 1, "this program's states")
        check_range("transitions[{}, ACTION]", rows[..., ACTION], used, 0, len(action_names(world)) - 1, "actions")

    def connections(self, world: World) -> Heatmap:
        """A `Heatmap` of how many members of this population have each connection.

        A connection is a state's transition with some action to some state.
        """
        member, state, slot = np.nonzero(np.arange(self.transitions.shape[2]) < self.counts[..., None])
        target, action = (self.transitions[member, state, slot, field] for field in (TARGET, ACTION))
        return transitions_shared(member, state, action, target, self.counts.shape[1], action_names(world), "action")

    def suffixes(self) -> np.ndarray:
        """What follows each transition in the text, such as a weight: str[max_states, max_transitions]."""
        return np.full(self.transitions.shape[:2], "")

    def text(self, world: World) -> str:
        """The text form, with the names of `world`. Not for use under `jit`."""
        lines, names, suffixes = [type(self).__name__.lower()], action_names(world), self.suffixes()
        for state, row in enumerate(np.asarray(self.transitions)[: int(self.states), :, :FIELDS].tolist()):
            lines.append(f"state {state + 1}")
            for slot, (*condition, target, action) in enumerate(row[: int(self.counts[state])]):
                holds = condition_text(condition, world)
                lines.append(f"  {holds} -> {target + 1} {names[action]}{suffixes[state, slot]}")
        return "\n".join(lines) + "\n"


def tidy(program: FSA) -> FSA:
    """The automaton with zeros in all its padding."""
    used = jnp.arange(program.transitions.shape[1]) < program.counts[:, None]
    return program._replace(transitions=program.transitions * used[..., None])


def is_frozen(program: FSA) -> Array:
    """bool[max_states, max_transitions]"""
    return jnp.arange(program.transitions.shape[1]) < program.frozen[:, None]


@jax.jit
def founders(program: FSA) -> Array:
    """How many of the first states must keep their numbers: the start, and all that frozen transitions touch."""

    def count() -> Array:
        touched = jnp.maximum(program.transitions[..., TARGET], jnp.arange(len(program.counts))[:, None])
        return 1 + (touched * is_frozen(program)).max()

    # The start has frozen transitions if any state has.
    return lax.cond(program.frozen[0] > 0, count, lambda: jnp.int32(1))


def with_targets(transitions: Array, targets: Array) -> Array:
    return jnp.where(
        jnp.arange(transitions.shape[-1]) == TARGET, targets[..., None].astype(transitions.dtype), transitions
    )


def positions(flags: Array, size: int) -> Array:
    """Where the first `size` true flags of the last axis stand; the last place for those that are missing."""
    places = jnp.arange(flags.shape[-1])
    seen = (flags[..., None, :] & (places <= places[:, None])).sum(-1)
    return jnp.minimum((seen[..., None, :] <= jnp.arange(size)[:, None]).sum(-1), places[-1])


def parse(
    lines: list[tuple[int, str]],
    world: World,
    split: Callable[[str], tuple[str, list[int]]] = lambda line: (line, []),
    fields: int = FIELDS,
) -> FSA:
    """An automaton in NumPy arrays from the numbered lines of its text. `split` takes further fields off a line."""
    states = States()
    with at_line(lines[0][0]):
        world.as_acting()
        if len(lines[0][1].split()) > 1:
            raise InputError(f"{lines[0][1].split()[0]!r} must stand alone on its line")
    for number, line in lines[1:]:
        with at_line(number):
            if not states.declare(line):
                transition, further = split(line)
                target, condition, action = _parse_transition(transition, world)
                states.add(number, target, (condition, [action, *further]))
    rows = states.resolved(lines[0][0])
    # Sizes are rounded up, so that similar programs share a compilation.
    shape = [-(-max(size, 1) // 4) * 4 for size in (len(rows), max(map(len, rows)))]
    transitions, counts = np.zeros((*shape, fields), dtype_of(world)), np.zeros(shape[0], np.int32)
    for state, row in enumerate(rows):
        counts[state] = len(row)
        for slot, (target, (condition, rest)) in enumerate(row):
            transitions[state, slot] = *condition, target, *rest
    return FSA(transitions, counts, np.int32(len(rows)), np.zeros_like(counts))  # type: ignore[arg-type]


def _parse_transition(line: str, world: World) -> tuple[int, tuple[int, int, int], int]:
    condition, _, rest = line.partition("->")
    if not (match := _TRANSITION.fullmatch(rest.strip())):
        raise InputError(f"cannot read {quoted(line)}; write 'state 1', or a transition such as 'R1 == 0 -> 1 nop'")
    return int(match[1]), parse_condition(condition.strip(), world), parse_action(match[2], world)


def _breadth_first(transitions: Array, counts: Array) -> tuple[Array, Array]:
    """The reachable states in the order they are met, then zeros; and their number. `done` leads nowhere."""

    def visit(search: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        place, order, found = search
        state = arrays.at(order, place)

        def follow(slot: Array, known: tuple[Array, Array]) -> tuple[Array, Array]:
            order, found = known
            transition = arrays.at(transitions, state, slot)
            new = (transition[ACTION] != DONE) & (order != transition[TARGET]).all()
            return jnp.where(new & (jnp.arange(len(order)) == found), transition[TARGET], order), found + new

        order, found = lax.fori_loop(0, arrays.at(counts, state), follow, (order, found))
        return place + 1, order, found

    start = (jnp.int32(0), jnp.zeros(len(counts), jnp.int32), jnp.int32(1))
    # The minimum ends the loop for an invalid automaton too.
    return lax.while_loop(lambda search: search[0] < jnp.minimum(search[2], len(counts)), visit, start)[1:]
