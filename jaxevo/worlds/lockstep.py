"""Worlds whose runs are all about equally long, so that a CPU core can take many through each step together."""

from jaxevo.core.world import World


class LockstepWorld(World):
    """A `World` whose state is a few scalars and whose runs are about equally long, as episodes of a fixed length are.

    Subclass it in place of `World`; it asks for no further method. A CPU core then takes hundreds of runs through each
    step together, in vector code, until the last of them has ended. So `step` should be plain arithmetic, with no
    `cond`, loop or `arrays.put`. Results are the same as for a `World`.
    """
