"""Automata as a graph, as C and as Python."""

import operator

from jaxevo.core.kind import Lines
from jaxevo.core.listing import ENDED, Listing
from jaxevo.core.world import DONE, World, action_names
from jaxevo.genomes.controller import value_of
from jaxevo.genomes.fsa.program import FIELDS, FSA, parse
from jaxevo.genomes.named import named_in
from jaxevo.genomes.syntax import condition_text
from jaxevo.genomes.transitions import States, Transition, listing_of

_HOLDS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}


def listing(lines: Lines, world: World | None) -> Listing:
    """Without a world, the registers and actions are those that the text names."""
    world = world or named_in(lines, r"->\s*\d+\s+(\S+)")
    program = parse(lines, world)
    return listing_of(states_in(program, world), program.text(world), world, _overlap)


def states_in(program: FSA, world: World) -> States:
    """The transitions of an automaton in NumPy arrays."""
    actions = action_names(world)

    def transition(row: list[int]) -> Transition:
        *condition, target, action = row[:FIELDS]
        return Transition(condition_text(condition, world), ENDED if action == DONE else target + 1, actions[action])

    counts = program.counts[: int(program.states)].tolist()
    return [[*map(transition, program.transitions[state, :count].tolist())] for state, count in enumerate(counts)]


def _overlap(*transitions: Transition) -> bool:
    """Whether all can hold at once. If comparisons can, they do at or next to one of their constants."""
    comparisons = [transition.condition.split() for transition in transitions if transition.condition != "always"]
    if len(comparisons) < 2 or len({register for register, _, _ in comparisons}) > 1:
        return True
    values = [value_of(constant) + offset for _, _, constant in comparisons for offset in (-1, 0, 1)]
    return any(all(_HOLDS[sign](value, value_of(constant)) for _, sign, constant in comparisons) for value in values)
