"""What the documentation of well-known environments says, and their spaces do not."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple


class Known(NamedTuple):
    names: tuple[str, ...] = ()  # Of the flattened observation.
    actions: tuple[str, ...] = ()  # Of discrete actions; of a continuous one, the word before its level.
    threshold: float | None = None  # Gymnasium's `reward_threshold`.
    ranges: Mapping[str, tuple[float, float]] = MappingProxyType({})  # Where the space is wider than any episode.


_CART_POLE = Known(
    ("position", "velocity", "angle", "angular_velocity"),
    ("left", "right"),
    475,
    {"position": (-2.4, 2.4), "velocity": (-2.0, 2.0), "angle": (-0.21, 0.21), "angular_velocity": (-2.0, 2.0)},
)
_LAKE = ("left", "down", "right", "up")

KNOWN = {
    "CartPole-v0": _CART_POLE._replace(threshold=195),
    "CartPole-v1": _CART_POLE,
    "MountainCar-v0": Known(("position", "velocity"), ("left", "coast", "right"), -110),
    "MountainCarContinuous-v0": Known(("position", "velocity"), ("force",), 90),
    "Acrobot-v1": Known(("cos1", "sin1", "cos2", "sin2", "velocity1", "velocity2"), ("minus", "zero", "plus"), -100),
    "Pendulum-v1": Known(("cos", "sin", "angular_velocity"), ("torque",)),
    "LunarLander-v3": Known(
        ("x", "y", "x_velocity", "y_velocity", "angle", "angular_velocity", "left_leg", "right_leg"),
        ("coast", "fire_left", "fire_main", "fire_right"),
        200,
    ),
    "FrozenLake-v1": Known(("cell",), _LAKE, 0.7),
    "FrozenLake8x8-v1": Known(("cell",), _LAKE, 0.85),
    "Blackjack-v1": Known(("total", "dealer", "usable_ace"), ("stick", "hit")),
}
