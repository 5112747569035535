"""`task=dungeon` against its conformance cases and a plain-Python twin, and its files."""

import json
import random
from functools import partial
from xml.etree import ElementTree

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import chunks, xla
from jaxevo.genomes.sda import packed
from tests import reference_generators as reference
from tests import reference_sda
from tests.support import SHARED, assert_refused, command, item, replay

SMALL = {"size": 37, "rooms": 150, "proposals": 1500}
_RNG = random.Random(5)
AUTOMATA = [reference_sda.random_automaton(_RNG, "01", missing) for missing in [0] * 40 + [0.1] * 10]


def conformance(name):
    if not (path := SHARED / "conformance" / f"{name}.jsonl").exists():
        pytest.skip("the conformance files are not beside this checkout")
    return [*map(json.loads, path.read_text().splitlines())]


def finished(task, texts, sampler="training"):
    """The case, and each program's state."""
    cases = jax.jit(getattr(task, sampler).sample)(jax.random.key(0))
    states = jax.device_get(jaxevo.finish(task, jaxevo.parse(texts, task), cases)[1])
    return item(cases, 0), [item(states, number, 0) for number in range(len(texts))]


@pytest.mark.parametrize("vectorised", [False, True])
def test_packed_outputs_are_those_of_the_reference(vectorised):
    task = jaxevo.load_task("dungeon", proposals=41)
    programs = jaxevo.parse([one.text() for one in AUTOMATA], task)
    with xla.vectorised(vectorised):
        unfold = jax.jit(partial(jaxevo.arrays.batch_map, partial(packed.unfold, world=task.world)))
        words, lengths = jax.device_get(unfold(programs))
    found = [
        "".join(f"{word:032b}" for word in row)[: min(size, 861)] for row, size in zip(words, lengths, strict=True)
    ]
    assert found == [one.output(861) for one in AUTOMATA]
    assert min(lengths) < 861


def test_the_conformance_cases():
    task, entries = jaxevo.load_task("dungeon"), conformance("dungeon")
    case, states = finished(task, [entry["program"] for entry in entries])
    for entry, state in zip(entries, states, strict=True):
        rooms, score = reference.dungeon(reference_sda.parse(entry.pop("program")).output(4761 * 21))
        assert (len(rooms), round(score, 2)) == (entry["rooms"], entry["score"])
        assert task.describe(case, state) == entry | {"errors": None}


@pytest.mark.parametrize("vectorised", [False, True])
def test_every_room_is_where_the_reference_puts_it(vectorised):
    task = jaxevo.load_task("dungeon", **SMALL)
    with xla.vectorised(vectorised):
        _, states = finished(task, [one.text() for one in AUTOMATA])
    for automaton, state in zip(AUTOMATA, states, strict=True):
        rooms, score = reference.dungeon(automaton.output(1500 * 21), 37, 150)
        found = np.stack([*state.boxes(), state.links()[1], state.corridors()], 1)[: state.placed]
        assert found.tolist() == [list(room) for room in rooms]
        assert state.score() == pytest.approx(score)
    assert max(state.placed for state in states) == 150


def test_an_accelerator_keeps_little_for_each_program():
    task = jaxevo.load_task("dungeon")
    programs = jaxevo.parse([AUTOMATA[0].text()] * 64, task)
    with xla.vectorised(True):
        traced = jax.jit(partial(jaxevo.evaluate, task)).trace(programs, task.training.sample(jax.random.key(0)))
    assert chunks.largest_array(traced.jaxpr.jaxpr) <= 64 * 16384


def test_the_exports_hold_the_map_with_its_doors(here):
    automaton = max(AUTOMATA[:10], key=lambda one: reference.dungeon(one.output(6300), 20)[1])
    (here / "best.txt").write_text(automaton.text())
    words, (rooms, _) = (
        ("task=dungeon", "task.size=20", "task.proposals=300", "program=best.txt"),
        reference.dungeon(automaton.output(6300), 20),
    )
    assert replay(*words, "to=map.png")[0]["rooms"] == len(rooms) > 30
    for name in ("map.json", "map.tmx", "map.json"):
        assert command("export", *words, f"to={name}").returncode == 0
    plan, tiled = json.loads((here / "map.json").read_text()), ElementTree.parse(here / "map.tmx")
    assert [(one["x"], one["y"], one["width"], one["height"]) for one in plan["rooms"]] == [room[:4] for room in rooms]
    assert [door["rooms"] for door in plan["doors"]] == [[room[4], number] for number, room in enumerate(rooms)][1:]
    for door in plan["doors"]:
        assert np.abs(np.diff(door["cells"], axis=0)).sum() == 1
        for room, cell in zip(door["rooms"], door["cells"], strict=True):
            assert tuple(cell) in reference.cells(*rooms[room][:4])
    floor = np.array(tiled.findtext("layer/data").split(","), int).reshape(20, 20)[::-1].T
    assert {*map(tuple, np.argwhere(floor))} == set().union(*(reference.cells(*room[:4]) for room in rooms))
    assert len(tiled.findall("objectgroup/object[@type='door']")) == len(rooms) - 1
    (here / "map.json").write_text((here / "map.json").read_text().replace("start", "begin"))
    assert_refused(command("export", *words, "to=map.json"), "has changed")
    assert_refused(command("export", *words, "to=map.graphml"), ".json or .tmx")


@pytest.mark.parametrize("key, value", [("size", 513), ("size", 3), ("rooms", 0), ("proposals", 50_000)])
def test_sizes_past_the_limits_are_refused(key, value):
    with pytest.raises(jaxevo.InputError, match=f"task.{key} is {value}"):
        jaxevo.load_task("dungeon", **{key: value})
