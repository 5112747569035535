"""`dungeon`: write the bits of a level map that is large and closely packed."""

from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import Descriptor, InputError, Task, listed, stream, within

from . import dungeon_files
from .dungeon_rules import MAX_ROOMS, MAX_SIZE, PROPOSAL_BITS, Dungeon, Rules, build

MAX_PROPOSALS = 49_000


class Bits(NamedTuple):
    length: Array  # int32[]


def dungeon(size: int, rooms: int, proposals: int, max_steps: int | None) -> Task:
    """The task of configs/task/dungeon.yaml."""
    if max_steps is not None:
        raise InputError("max_steps has no meaning for task=dungeon; task.proposals sets how much an automaton writes")
    within("task.size", size, 4, MAX_SIZE)
    within("task.rooms", rooms, 1, MAX_ROOMS)
    within("task.proposals", proposals, 1, MAX_PROPOSALS)
    length = proposals * PROPOSAL_BITS
    world = stream(
        "01",
        length,
        build=partial(build, Rules(size, rooms, proposals)),
        packed=True,
        draw=partial(dungeon_files.draw, size),
        exports={"json": partial(dungeon_files.as_json, size), "tmx": partial(dungeon_files.as_tiled, size)},
    )
    cases = listed(Bits(np.int32([length])))  # type: ignore[arg-type]
    return Task(
        world,
        cases,
        cases,
        lambda _, dungeon: -dungeon.score(),
        solvable=False,
        descriptors=[
            Descriptor(
                "share of corridors", 0, 0.6, lambda _, made: made.over_rooms(jnp.add, made.corridors()) / made.placed
            ),
            Descriptor("doors to the farthest room", 0, 0.75 * size, _depth),
        ],
        describe=_describe,
    )


def _depth(_: Bits, dungeon: Dungeon) -> Array:
    return dungeon.over_rooms(jnp.maximum, dungeon.links()[2])


def _describe(_: Bits, dungeon: Dungeon) -> dict[str, Any]:
    score = round(float(dungeon.score()), 2)
    return {"rooms": int(dungeon.placed), "area": int(dungeon.area()), "score": score, "errors": None}
