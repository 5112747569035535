"""How the runs of a world are drawn. The bundled worlds register theirs; a user's world brings a `draw` method."""

from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from jaxevo.core.escaping import printable
from jaxevo.core.registers import Register, registers_of
from jaxevo.core.task import Task
from jaxevo.core.world import State, action_names, sensed
from jaxevo.pictures.palette import BLUE, line_colour
from jaxevo.pictures.recording import Keep, Trace


class Stroke(NamedTuple):
    """A trace as it is to be drawn."""

    whole: Trace  # Sets the axes' limits, so that they stay still in an animation.
    shown: Trace  # The part of it that has happened.
    colour: Any


class Painter(NamedTuple):
    keep: Keep  # A module's own function, so that it is compiled once.
    draw: Callable[[Axes, Task, Sequence[Stroke]], Sequence[Artist]]  # Draws one panel, and returns its legend.
    shape: float = 0.75  # A panel's height over its width.
    overlays: bool = False  # Whether several runs of one case can share a panel.
    one_scene: bool = False  # Whether even all cases can.
    generic: bool = False  # It knows nothing of the world but its registers and actions.


@singledispatch
def registered_painter(world: Any) -> Painter:
    """The painter that is registered for a world's class; by default a timeline of its registers and actions."""
    return Painter(sensed, _timeline, 0.6, generic=True)


register = registered_painter.register


def sample(label: str, marker: str, colour: Any, **style: Any) -> Line2D:
    """An entry of a legend."""
    return Line2D([], [], label=label, marker=marker, color=colour, linestyle="", **style)


def keep_all(_: Any, state: State) -> State:
    return state


def _band(register: Register) -> str:
    name, low, high, values = register
    ends = (values[0], values[-1]) if values else (f"{low:.3g}", f"{high:.3g}") if register.real else (low, high)
    return f"{name} ({ends[0]} to {ends[1]})"


def _timeline(axes: Axes, task: Task, strokes: Sequence[Stroke]) -> Sequence[Artist]:
    """A row for each action that is used and, below those, a band for each register."""
    (whole, shown, _), names = strokes[0], action_names(task.world)
    used, done = np.unique(whole.actions[:-1]), shown.actions[: len(whole.steps) - 1]
    axes.plot(shown.steps[: len(done)] + 0.5, np.searchsorted(used, done), "s", color=BLUE, markersize=4)
    registers = registers_of(task.world)
    for number, (_, low, high, _) in enumerate(registers):
        level = np.clip((shown.moments[:, number] - low) / (high - low or 1), -0.2, 1.2)  # A real one may go beyond.
        axes.step(shown.steps, level * 0.7 - number - 1.35, where="post", color=line_colour(number + 1))
    bands = [*map(_band, registers)]
    axes.set_yticks(range(-len(bands), len(used)), [*bands[::-1], *(printable(names[action]) for action in used)])
    axes.set(xlabel="step", xlim=(0, max(1, whole.steps[-1])), ylim=(-len(bands) - 0.6, len(used)))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return []
