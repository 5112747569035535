"""Which painter draws a world: its own `draw` method, or the one that is registered for its class."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from jaxevo.core.task import Task
from jaxevo.core.world import BaseWorld
from jaxevo.pictures import cells, plane  # noqa: F401  Each registers its worlds.
from jaxevo.pictures.painter import Painter, Stroke, keep_all, registered_painter


def painter_of(world: BaseWorld) -> Painter:
    return Painter(keep_all, _own) if world.draw else registered_painter(world)


def _own(axes: Axes, task: Task, strokes: Sequence[Stroke]) -> Sequence[Artist]:
    trace = strokes[0].shown
    task.world.draw(axes, trace.case, trace.moments if task.world.takes_actions else trace.final)
    return axes.get_legend_handles_labels()[0]
