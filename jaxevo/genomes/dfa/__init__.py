"""Deterministic automata that label words: the class `DFA` of their arrays."""

from jaxevo.core.kind import Kind, register_kind
from jaxevo.genomes.dfa import listing, program, running
from jaxevo.genomes.dfa.program import DFA

__all__ = ["DFA", "KIND"]

KIND = register_kind(
    Kind(
        "dfa",
        DFA,
        program.parse,
        run=running.run,
        states=lambda automaton: automaton.states,
        unit="transitions",
        bounds="genome.states",
        trim=DFA.trim,
        check=DFA.check,
        connections=DFA.connections,
        implied_settings=program.implied_settings,
        task="classify",
        listing=listing.listing,
        room=lambda automaton: {"states": int(automaton.states)},
    )
)
