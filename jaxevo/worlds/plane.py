"""What the arena and the floor share: a robot that drives and turns in a rectangle.

x runs right and y up; headings are degrees clockwise from up. A robot's position is a pair of int32 *ticks*, a
power of two to the unit of length. So rounding does not build up over a long run, a move and its reverse cancel
exactly, and a sensor that stops at an edge is on that edge.
"""

import math
from abc import abstractmethod
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxevo.core.world import State
from jaxevo.worlds.small import SmallWorld

MOVES = ("fd", "bk", "longfd", "longbk", "lt", "rt")
FD, BK, LONG_FD, LONG_BK, LT, RT = range(len(MOVES))


class Pose(NamedTuple):
    """Where a robot is.

    Attributes:
        x: float32[], to the right.
        y: float32[], upwards.
        heading: float32[], in degrees clockwise from up.
    """

    x: Array
    y: Array
    heading: Array


class PlaneWorld(SmallWorld):
    """The base of `ArenaWorld` and `FloorWorld`: a robot that drives and turns in a rectangle, towards a target.

    A case has a `start: Pose`. A state has the `hits` so far; `pose` and `distance` tell where the robot is.

    Args:
        size: The rectangle's width and height.
        turn: The degrees of `lt` and `rt`.
        short: The length of `fd` and `bk`.
        long: The length of `longfd` and `longbk`.
    """

    has_start_map = True
    radius: float = 0  # The robot's; its centre stays this far from the walls.
    heading_step: float = 0  # If not zero, every heading is a multiple of this many degrees.

    @property
    def one_scene(self) -> bool:
        """Whether all cases have the same obstacles and target."""
        return True

    def may_start(self, state: State, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether a robot may start at each of the places `x` and `y` in the scene of `state`, as NumPy bools."""
        return np.ones(x.shape, bool)

    def readable_state(self, state: State) -> Pose:
        return self.pose(state)

    def __init__(self, size: tuple[float, float], turn: float, short: float, long: float) -> None:
        self.size, self.turn, self.short, self.long = size, turn, short, long
        self.scale = 2.0 ** math.floor(math.log2(2**30 / (max(size) + max(short, long))))  # Ticks to the unit.

    def tally(self, state: State) -> Array:
        return state.hits

    def add(self, state: State, gain: Array) -> State:
        return state._replace(hits=state.hits + gain)

    @abstractmethod
    def heading(self, state: State) -> Array:
        """The heading in a state, float32[] degrees. Like `pose`, it takes NumPy arrays, and then needs no device."""

    @abstractmethod
    def target_of(self, state: State) -> Any:
        """The x and y of the place to reach."""

    def ticks(self, length: Any) -> Any:
        """A `length` in ticks, the int32 units in which a state holds positions. A constant is rounded only once."""
        return numbers(length).rint(length * self.scale).astype(np.int32)

    def units(self, ticks: Array) -> Array:
        """A length in the world's units, as float32, from one in ticks."""
        return ticks.astype(np.float32) * np.float32(1 / self.scale)

    def pose(self, state: State) -> Pose:
        """Where the robot is in a state, in the world's units."""
        return Pose(self.units(state.x), self.units(state.y), self.heading(state))

    def distance(self, state: State) -> Array:
        """The distance from the robot to its target in a state, float32[]."""
        x, y = self.target_of(state)
        return numbers(state.x).sqrt((x - self.units(state.x)) ** 2 + (y - self.units(state.y)) ** 2)


def numbers(value: Any) -> Any:
    """The library that `value` belongs to: jax.numpy or NumPy."""
    return jnp if isinstance(value, Array) else np


def by_move(action: Array, short: ArrayLike, long: ArrayLike) -> Array:
    """`short` or `long` for a move of that length, negated for a backward one; zero for every other action."""
    length = jnp.where(action <= BK, short, jnp.where(action <= LONG_BK, long, 0))
    return jnp.where(action & 1, -length, length)


def turning(action: Array) -> Array:
    """1 for `rt`, -1 for `lt`, else 0."""
    return (action == RT).astype(jnp.int32) - (action == LT)
