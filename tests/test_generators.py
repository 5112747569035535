"""What generators share: their mutations, every algorithm, the gallery, and a user's own `build`."""

import csv
import json

import numpy as np
import pytest

import jaxevo
from jaxevo import config
from jaxevo.runs.store import events
from tests import reference_sda
from tests.support import arguments, assert_refused, batched, command, event_files, replay

SMALL = {
    "dungeon": {"task.size": 20, "task.proposals": 60, "task.rooms": 30},
    "network": {"task.nodes": 12, "task.validation": 300},
}
OWN = """
import dataclasses
import jaxevo

plain = jaxevo.generator_task(8, lambda symbols: symbols.sum())
world = jaxevo.stream(
    "01", 8, build=lambda case, output: output.symbols[:8].sum(), exports={".TXT": lambda case, ones: f"{ones} ones"}
)
task = dataclasses.replace(plain, world=world, errors=lambda case, ones: 8 - ones, describe=lambda case, ones: {})
"""


def families(**settings):
    """Pairs of a random parent and its child, as the reference reads them."""
    task = jaxevo.generator_task(200, lambda symbols: symbols.sum(), "0123")
    genome = jaxevo.load_genome("sda", task, states=12, **settings)
    parents = batched(genome.random, 400)(0)
    children = batched(genome.mutate, 400)(1, parents)
    return [*zip(*(map(reference_sda.parse, jaxevo.texts(one, task)) for one in (parents, children)), strict=True)]


def changes(parent, child):
    return {place for place, old in parent.transitions.items() if child.transitions[place] != old}


def test_used_changes_one_transition_in_use_and_draws_symbols_by_their_chances():
    pairs = families(mutation="used", first_symbol=0.2, last_symbol=0.1, echo=0.3)
    counts = [len(changes(old, new) & {*old.run(200)[1]}) + (old.start != new.start) for old, new in pairs]
    assert max(counts) == 1 and np.mean(counts) > 0.95
    symbols = [answer[0] for parent, _ in pairs for (_, read), (_, answer) in parent.transitions.items() if read == "1"]
    assert [symbols.count(one) / len(symbols) for one in "0123"] == pytest.approx([0.3, 0.4, 0.1, 0.2], abs=0.03)


def test_shared_responses_stay_shared():
    pairs = families(mutation="point", shared_responses=True)
    assert {len(changes(*pair)) for pair in pairs} == {0, 1, 4}
    for _, child in pairs:
        assert len({(state, answer) for (state, _), (_, answer) in child.transitions.items()}) == 12


@pytest.mark.parametrize(
    "settings, message", [({"echo": 0.5}, "no use for genome.echo"), ({"echo": 0.6, "first_symbol": 0.6}, "1.2")]
)
def test_chances_that_cannot_hold_are_refused(settings, message):
    with pytest.raises(jaxevo.InputError, match=message):
        jaxevo.load_genome("sda", jaxevo.load_task("dungeon"), **settings)


def test_a_users_build_is_scored_and_exported_in_its_own_format(here):
    (here / "own.py").write_text(OWN)
    (here / "best.txt").write_text("sda 01\nstart 0\nstate 1\n 0 -> 1 11\n 1 -> 1 0\n")
    words = "task=own.py", "program=best.txt"
    assert replay(*words) == [{"errors": 3}]  # It writes 01100111.
    assert command("export", *words, "to=made.txt").returncode == 0
    assert (here / "made.txt").read_text() == "5 ones"
    assert_refused(command("export", *words, "to=made.txt"), "remove it first")


def trained(name, algorithm):
    settings = {"task": name, "algorithm": algorithm, "evaluations": 1500, "population": 32, "shrink": 0, **SMALL[name]}
    done = command("train", *arguments(settings), "out=run")
    assert done.returncode == 0, done.stderr
    return jaxevo.load_run("run")


def test_a_report_has_a_gallery_of_elites_and_tensorboard_the_picture(here):
    trained("dungeon", "map_elites")
    assert command("report", "run").returncode == 0
    (table,) = here.rglob("*gallery.csv")
    rows = [*csv.DictReader(table.read_text("utf-8-sig").splitlines())]
    assert table.with_suffix(".png").exists() and len({row["what"] for row in rows}) == len(rows) > 2
    (last,) = replay("run=run", f"program=run/{rows[-1]['file']}")
    assert last["score"] == pytest.approx(float(rows[-1]["score"]), abs=0.01)
    logged = (event for path in event_files(here / "run") for event in events.read(path))
    assert "best/picture" in {value.tag for event in logged for value in event.summary.value}


@pytest.mark.parametrize("algorithm", config.options("algorithm"))
@pytest.mark.parametrize("name", SMALL)
def test_every_algorithm_reports_the_score_that_replay_finds(name, algorithm, here):
    trained(name, algorithm)
    (run,), (record,) = json.loads((here / "run/result.json").read_text())["runs"], replay("run=run")
    assert run["score"] == pytest.approx(record["score"], rel=0.12 if name == "network" else 1e-3)
    assert run["score"] > {"dungeon": 100, "network": 5}[name]
