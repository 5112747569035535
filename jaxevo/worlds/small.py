"""Worlds whose steps change only a few numbers. A CPU core runs many cases of these at once, in its vector lanes."""

from abc import abstractmethod

from jax import Array

from jaxevo.core.checks import MAX_INT32
from jaxevo.core.world import State, World


class SmallWorld(World):
    """A `World` whose state is only a few numbers, so that a CPU core can run many cases at once.

    A state is a *situation*, which decides all that happens next, and a *tally*, which only counts. So a program that
    meets the same situation with the same memory is going round in a circle, and its laps are counted without being
    run. A subclass also writes `situation`, `tally` and `add`. Its `step` should be plain arithmetic, with no `cond`,
    loop or `arrays.put`.
    """

    @abstractmethod
    def situation(self, state: State) -> tuple[Array, ...]:
        """Scalars such that two states of one run that agree in them differ in their tally at most."""

    @abstractmethod
    def tally(self, state: State) -> Array:
        """Return what a state has counted, such as hits: an int32[] that never falls during a run."""

    @abstractmethod
    def add(self, state: State, gain: Array) -> State:
        """The state with a tally that is higher by `gain`."""

    def room(self, state: State) -> Array | int:
        """How much higher the tally can be without ending the run."""
        return MAX_INT32
