"""Automata as a graph, as C and as Python."""

from collections.abc import Callable
from functools import cache, partial

from jaxevo.core.kind import Lines
from jaxevo.core.listing import ENDED, Listing
from jaxevo.core.world import DONE, World, action_names
from jaxevo.genomes.fsa.program import FIELDS, FSA, parse
from jaxevo.genomes.named import named_in
from jaxevo.genomes.syntax import EQUAL, GREATER, LESS, condition_text, parse_condition
from jaxevo.genomes.transitions import States, Transition, listing_of


def listing(lines: Lines, world: World | None) -> Listing:
    """Without a world, the registers and actions are those that the text names."""
    world = world or named_in(lines, r"->\s*\d+\s+(\S+)")
    program = parse(lines, world)
    overlap = partial(_overlap, cache(partial(parse_condition, world=world)))  # It is asked of every pair.
    return listing_of(states_in(program, world), program.text(world), world, overlap)


def states_in(program: FSA, world: World) -> States:
    """The transitions of an automaton in NumPy arrays."""
    actions = action_names(world)

    def transition(row: list[int]) -> Transition:
        *condition, target, action = row[:FIELDS]
        return Transition(condition_text(condition, world), ENDED if action == DONE else target + 1, actions[action])

    counts = program.counts[: int(program.states)].tolist()
    return [[*map(transition, program.transitions[state, :count].tolist())] for state, count in enumerate(counts)]


def _overlap(parsed: Callable[[str], tuple[int, int, int]], *transitions: Transition) -> bool:
    """Whether all can hold at once. If comparisons can, they do at or next to one of their constants."""
    tests = [parsed(one.condition) for one in transitions if one.condition != "always"]
    if len(tests) < 2 or len({register for register, _, _ in tests}) > 1:
        return True
    values = [constant + offset for _, _, constant in tests for offset in (-1, 0, 1)]
    return any(
        all(relation & (LESS if value < c else GREATER if value > c else EQUAL) for _, relation, c in tests)
        for value in values
    )
