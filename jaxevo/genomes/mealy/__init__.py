"""Mealy machines, which have an entry for each state and reading: the class `Mealy` of their arrays."""

from jaxevo.core.kind import Kind, register_kind
from jaxevo.genomes.mealy import listing, program
from jaxevo.genomes.mealy.program import Mealy, decoded, entry

__all__ = ["KIND", "Mealy", "decoded", "entry"]

KIND = register_kind(
    Kind(
        "mealy",
        Mealy,
        program.parse,
        lower=Mealy.lower,
        states=lambda machine: machine.states,
        unit="rows",
        bounds="genome.states",
        trim=Mealy.trim,
        check=Mealy.check,
        connections=Mealy.connections,
        listing=listing.listing,
        fired=Mealy.fired,
        room=lambda machine: {"states": int(machine.states)},
        remove=Mealy.remove,
    )
)
