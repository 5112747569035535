"""How far from its target a robot ends, from every start (the FSA paper, 4.4 and 4.5)."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from matplotlib.colors import ListedColormap, PowerNorm

from jaxevo.core import arrays
from jaxevo.core.checks import InputError
from jaxevo.core.genome import Programs
from jaxevo.core.task import Task
from jaxevo.core.world import Case
from jaxevo.evaluation.continuation import later_errors
from jaxevo.evaluation.population import finish
from jaxevo.pictures import sheet
from jaxevo.pictures.painter import sample
from jaxevo.pictures.painters import painter_of
from jaxevo.pictures.palette import BLUE, VERMILION, YELLOW
from jaxevo.pictures.plane import scenery
from jaxevo.pictures.recording import item
from jaxevo.worlds.plane import Pose

_ACROSS = 120  # Starts along the longer side.
_OUTCOMES = {"solved": YELLOW, "ends too far": BLUE, "hits": VERMILION}


class Survey(NamedTuple):
    """Each array is [rows, columns], from the bottom left."""

    x: np.ndarray
    y: np.ndarray
    distance: np.ndarray  # NaN where no robot may start
    hit: np.ndarray
    solved: np.ndarray
    state: Any  # One of the final states, for the scenery.


def survey(task: Task, program: Programs, cases: Case, heading: float, key: Array) -> Survey:
    """A run from the middle of each square of a grid, in the scene of the first case."""
    world = task.world
    if not world.has_start_map:
        raise InputError("view=map needs a robot on a plane, as in task=find_target or task=dock")
    if world.heading_step and heading % world.heading_step:
        raise InputError(f"heading is {heading:g}, but this robot's must be a multiple of {world.heading_step:g}")
    margin, case = world.radius, item(jax.device_get(cases), 0)
    counts = [max(2, round(_ACROSS * side / max(world.size))) for side in world.size]
    x, y = np.meshgrid(
        *(margin + (np.arange(n) + 0.5) / n * (side - 2 * margin) for n, side in zip(counts, world.size, strict=True))
    )
    starts = Pose(*np.array([x.ravel(), y.ravel(), np.full(x.size, heading % 360)], np.float32))
    copies = jax.tree.map(lambda leaf: np.broadcast_to(leaf, (x.size, *leaf.shape)), case)
    copies = copies._replace(start=starts)
    outcome, states = jax.device_get(finish(task, program, copies, key))
    errors, states = item((outcome.errors + later_errors(task, program, copies, outcome, key).errors, states), 0)
    state = item(states, 0)
    legal = world.may_start(state, x, y)
    ends = world.distance(state._replace(x=states.x, y=states.y))
    distance, hits, errors = (np.reshape(values, x.shape) for values in (ends, states.hits, errors))
    return Survey(x, y, np.where(legal, distance, np.nan), legal & (hits > 0), legal & (errors == 0), state)


def start_map(task: Task, program: Programs, cases: Case, heading: float, key: Array, form: str) -> bytes:
    found = survey(task, program, arrays.first(cases, 1), heading, key)
    legal = np.isfinite(found.distance)
    outcomes = np.where(legal, np.where(found.solved, 0, 1 + found.hit), np.nan)
    with sheet.page(2, painter_of(task.world).shape * 0.92) as (figure, (left, right)):
        scale = PowerNorm(0.5, 0, max(task.world.size))  # Fixed, so that maps compare; finest near the target.
        image = left.pcolormesh(found.x, found.y, found.distance, cmap="viridis_r", norm=scale, rasterized=True)
        figure.colorbar(image, ax=left, shrink=0.85)
        colours = ListedColormap(list(_OUTCOMES.values()))
        right.pcolormesh(found.x, found.y, outcomes, cmap=colours, vmin=0, vmax=2, rasterized=True)
        scenery(left, task.world, found.state)
        legend = [sample(name, "s", colour, markersize=9) for name, colour in _OUTCOMES.items()]
        sheet.add_legend(figure, scenery(right, task.world, found.state) + legend)
        left.set_title(f"final distance from each start, heading {heading:g}")
        right.set_title(f"solved from {found.solved.sum():,} of {legal.sum():,} starts")
        return sheet.still(figure, form)
