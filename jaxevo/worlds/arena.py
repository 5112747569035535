"""A point robot among round ponds (the FSA paper, 4.4)."""

import copy
import math
from fractions import Fraction
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.core import arrays, xla
from jaxevo.worlds.plane import BK, FD, LONG_BK, LONG_FD, MOVES, PlaneWorld, Pose, by_move, numbers, turning

_SIGHT_MARGIN = 0.001  # A target on the very edge of the view is seen, whichever way its bearing was rounded.
_MOST_HEADINGS = 36_000  # Any turn in whole hundredths of a degree is exact.
_AT_ONCE = 10  # Ponds in one kernel of an accelerator.

# The bits of `Arena.senses`.
_SHORT_HITS, _LONG_HITS, _SEES_TARGET, _BACKED_IN = 1, 2, 4, 8


class Layout(NamedTuple):
    """Where the target and the ponds of an `ArenaWorld` are.

    Attributes:
        target: float32[2], its x and y.
        ponds: float32[3, ponds], their x, y and radius.
    """

    target: Array
    ponds: Array


class ArenaCase(NamedTuple):
    """One problem of an `ArenaWorld`.

    Attributes:
        start: The `Pose` in which the robot starts.
        layout: The `Layout` of its target and ponds, only if the world has none of its own.
    """

    start: Pose
    layout: Layout | None = None


class Arena(NamedTuple):
    x: Array  # int32[], ticks
    y: Array  # int32[]
    facing: Array  # int32[], which of the world's headings
    hits: Array  # int32[]
    senses: Array  # int32[], bits; a forward move's hit is known from them
    skew: tuple[Array, Array]  # float32[]: sine and cosine of the angle from `facing` to the real heading
    layout: Layout | None


class ArenaWorld(PlaneWorld):
    """A point robot that is to reach a target among round ponds. A case is an `ArenaCase`.

    `pond_near` and `pond_far` are 1 if `fd` or `longfd` would hit a pond, and `target_ahead` if the target is within
    `turn` / 2 of the heading. A move ends at the nearest point inside the border. One that passes through a pond is a
    hit, and still happens.
    Without a `layout`, each case brings its own. The other arguments are those of `PlaneWorld`.
    """

    registers = dict.fromkeys(("pond_near", "pond_far", "target_ahead"), (0, 1))
    actions = MOVES

    def __init__(
        self, size: tuple[float, float], turn: float, short: float, long: float, layout: Layout | None = None
    ) -> None:
        super().__init__(size, turn, short, long)
        self.layout = layout
        # Turning reaches `headings` evenly spaced headings, and one turn passes `stride` of them.
        self._stride, self.headings = Fraction(turn / 360).limit_denominator(_MOST_HEADINGS).as_integer_ratio()
        angles = np.arange(self.headings) * (2 * math.pi / self.headings)
        self._compass = tuple(np.round(part(angles), 12).astype(np.float32) for part in (np.sin, np.cos))

    def without_data(self) -> tuple["ArenaWorld", dict[str, Any]]:
        """The ponds are padded with ones of no radius, which nothing hits."""
        if self.layout is None:
            return self, {}
        bare, (target, ponds) = copy.copy(self), map(np.asarray, self.layout)
        bare.layout, spare = None, arrays.rounded_up(ponds.shape[1], 2) - ponds.shape[1]
        return bare, {"layout": Layout(target, np.pad(ponds, ((0, 0), (0, spare))))}  # type: ignore[arg-type]

    def reset(self, case: ArenaCase) -> Arena:
        x, y, heading = case.start
        nearest = jnp.rint(heading * (self.headings / 360))
        skew = jnp.radians(heading - nearest * (360 / self.headings))
        zero, facing = jnp.int32(0), nearest.astype(jnp.int32) % self.headings
        state = Arena(self.ticks(x), self.ticks(y), facing, zero, zero, (jnp.sin(skew), jnp.cos(skew)), case.layout)
        return state._replace(senses=self._look(state, self._direction(state), state.x, state.y) & ~_BACKED_IN)

    def sense(self, state: Arena) -> Array:
        return state.senses >> np.arange(3, dtype=np.int32) & 1

    def step(self, state: Arena, action: Array) -> Arena:
        facing = state.facing + turning(action) * self._stride
        facing = xla.fusion_barrier(facing + (facing < 0) * self.headings - (facing >= self.headings) * self.headings)
        direction = self._direction(state._replace(facing=facing))
        x, y = self._reach(state, direction, by_move(action, np.float32(self.short), np.float32(self.long)))
        moved = state._replace(x=x, y=y, facing=facing)
        senses = self._look(moved, direction, state.x, state.y)
        foreseen = state.senses & ((action == FD) * _SHORT_HITS | (action == LONG_FD) * _LONG_HITS)
        backed_in = senses & ((action == BK) | (action == LONG_BK)) * _BACKED_IN
        return moved._replace(hits=state.hits + (foreseen | backed_in != 0), senses=senses & ~_BACKED_IN)

    def situation(self, state: Arena) -> tuple[Array, ...]:
        return state.x, state.y, state.facing

    def heading(self, state: Arena) -> Array:
        skew = numbers(state.facing).arctan2(*state.skew) * (180 / math.pi)
        return (state.facing * (360 / self.headings) + skew) % 360

    @property
    def one_scene(self) -> bool:
        return self.layout is not None

    def may_start(self, state: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        dry = np.ones(x.shape, bool)
        for pond_x, pond_y, radius in np.transpose(self.layout_of(state).ponds):
            dry &= np.hypot(x - pond_x, y - pond_y) >= radius
        return dry

    def layout_of(self, holder: ArenaCase | Arena) -> Layout:
        """The target and the ponds of a case or a state."""
        layout = holder.layout or self.layout
        assert layout is not None, "an arena without a layout needs cases that have one"
        return layout

    def target_of(self, state: Arena) -> Any:
        return self.layout_of(state).target

    def _direction(self, state: Arena) -> tuple[Array, Array]:
        (sine, cosine), (skew_sine, skew_cosine) = arrays.at(self._compass, state.facing), state.skew
        return xla.fusion_barrier((sine * skew_cosine + cosine * skew_sine, cosine * skew_cosine - sine * skew_sine))

    def _reach(self, state: Arena, direction: tuple[Array, Array], length: Array | float) -> tuple[Array, Array]:
        """Where a move ends, in ticks."""
        width, height = self.ticks(np.array(self.size))
        x, y = state.x + self.ticks(direction[0] * length), state.y + self.ticks(direction[1] * length)
        return xla.fusion_barrier((jnp.clip(x, 0, width), jnp.clip(y, 0, height)))

    def _look(self, state: Arena, direction: tuple[Array, Array], from_x: Array, from_y: Array) -> Array:
        """The bits of `senses`, from one pass over the ponds; with _BACKED_IN if the way here led through one."""
        target, ponds = self.layout_of(state)
        x, y = xla.fusion_barrier((self.units(state.x), self.units(state.y)))
        ahead = direction[0] * (target[0] - x) + direction[1] * (target[1] - y)
        sees = ahead >= self.distance(state) * math.cos(math.radians(self.turn / 2)) - _SIGHT_MARGIN
        if not ponds.shape[1]:
            return sees * jnp.int32(_SEES_TARGET)
        ends = {
            _SHORT_HITS: self._reach(state, direction, self.short),
            _LONG_HITS: self._reach(state, direction, self.long),
            _BACKED_IN: (from_x, from_y),
        }
        ways = {bit: _way(self.units(end[0] - state.x), self.units(end[1] - state.y)) for bit, end in ends.items()}

        def hits(pond_x: Array, pond_y: Array, radius: Array) -> Array:
            bits = jnp.int32(0)
            for bit, way in ways.items():
                bits |= jnp.where(_squared_gaps(pond_x - x, pond_y - y, way) < radius * radius, bit, 0)
            return bits

        if xla.is_vectorised():  # A reduction would give each robot a whole warp of threads.
            found = lax.scan(lambda bits, pond: (bits | hits(*pond), None), jnp.int32(0), ponds.T, unroll=_AT_ONCE)[0]
        else:
            found = xla.fusion_barrier(jnp.bitwise_or.reduce(hits(*ponds)))
        return found | sees * _SEES_TARGET


def _way(x: Array, y: Array) -> tuple[Array, ...]:
    """A segment from the origin, which may have no length: its end, and its end over its squared length."""
    x, y = xla.fusion_barrier((x, y))
    squared = x * x + y * y + 1e-30
    return x, y, *xla.fusion_barrier((x / squared, y / squared))


def _squared_gaps(x: Array, y: Array, way: tuple[Array, ...]) -> Array:
    """From points to a segment."""
    share = x * way[2] + y * way[3]
    share = jnp.where(share > 0, share, 0)  # Not `clip`, whose care for NaN triples its cost.
    share = jnp.where(share < 1, share, 1)
    return (x - share * way[0]) ** 2 + (y - share * way[1]) ** 2
