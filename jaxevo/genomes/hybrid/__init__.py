"""Automata with a tree in each state: the class `Hybrid` of their arrays, whose columns are those of `tree`."""

from jaxevo.core.kind import register_kind
from jaxevo.genomes import tree
from jaxevo.genomes.hybrid import listing, program
from jaxevo.genomes.hybrid.program import Hybrid, hybrid_of

__all__ = ["KIND", "Hybrid", "hybrid_of"]

# The rest is as for a tree, the budget included.
KIND = register_kind(
    tree.KIND._replace(
        name="hybrid",
        program=Hybrid,
        parse=program.parse,
        lower=Hybrid.lower,
        states=Hybrid.states,
        trim=Hybrid.trim,
        check=Hybrid.check,
        connections=Hybrid.connections,
        listing=listing.listing,
        room=lambda one: tree.KIND.room(one) | {"states": int(one.states())},
    )
)
