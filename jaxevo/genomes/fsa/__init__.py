"""Finite-state automata: the class `FSA` of their arrays, and the columns of a transition."""

from jaxevo.core.kind import Kind, register_kind
from jaxevo.genomes.constants import digits_in
from jaxevo.genomes.fsa import listing, program, simplifying
from jaxevo.genomes.fsa.program import ACTION, CONSTANT, FIELDS, FSA, REGISTER, RELATION, TARGET, tidy

__all__ = ["ACTION", "CONSTANT", "FIELDS", "FSA", "KIND", "REGISTER", "RELATION", "TARGET", "tidy"]

KIND = register_kind(
    Kind(
        "fsa",
        FSA,
        program.parse,
        lower=FSA.lower,
        direct=FSA.direct,
        states=lambda automaton: automaton.states,
        unit="transitions",
        bounds="genome.states or genome.transitions",
        trim=FSA.trim,
        check=FSA.check,
        freeze=FSA.freeze,
        keep_frozen=FSA.keep_frozen,
        connections=FSA.connections,
        listing=listing.listing,
        fired=simplifying.fired,
        room=lambda automaton: {"states": int(automaton.states), "transitions": int(automaton.counts.max())},
        remove=simplifying.remove,
        digits=lambda automaton, world: digits_in(automaton.transitions, world),
    )
)
