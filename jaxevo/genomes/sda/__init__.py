"""Self-driving automata: the class `SDA` of their arrays, and the bit fields of a transition."""

from jaxevo.core.kind import Kind, register_kind
from jaxevo.genomes.sda import building, listing, program
from jaxevo.genomes.sda.program import LENGTH, RESPONSE, SDA, TARGET, response

__all__ = ["KIND", "LENGTH", "RESPONSE", "SDA", "TARGET", "response"]

KIND = register_kind(
    Kind(
        "sda",
        SDA,
        program.parse,
        run=building.run,
        states=lambda automaton: automaton.states,
        unit="transitions",
        bounds="genome.states",
        trim=SDA.trim,
        check=SDA.check,
        connections=SDA.connections,
        implied_settings=program.implied_settings,
        listing=listing.listing,
        room=lambda automaton: {"states": int(automaton.states)},
    )
)
