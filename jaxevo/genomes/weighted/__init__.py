"""Weighted automata: the class `Weighted` of their arrays, whose first columns are those of `jaxevo.genomes.fsa`."""

from jaxevo.core.kind import register_kind
from jaxevo.genomes import fsa
from jaxevo.genomes.constants import digits_in, significant_digits
from jaxevo.genomes.weighted import listing, program
from jaxevo.genomes.weighted.program import Weighted

__all__ = ["KIND", "Weighted"]

KIND = register_kind(
    fsa.KIND._replace(
        name="weighted",
        program=Weighted,
        parse=program.parse,
        lower=program.lower,
        direct=program.direct,
        draws=True,
        refinable=True,
        check=Weighted.check,
        listing=listing.listing,
        digits=lambda one, world: digits_in(one.transitions, world) + significant_digits(one.weights()),
    )
)
