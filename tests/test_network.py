"""`task=network` against its conformance cases, a plain-Python twin and exact epidemics, and its files."""

import math
import random
from functools import partial

import jax
import jax.numpy as jnp
import networkx
import numpy as np
import pytest

import jaxevo
from jaxevo.core import chunks, xla
from tests import reference_generators as reference
from tests import reference_sda
from tests.support import command, replay
from tests.test_dungeon import conformance, finished

ANY = {"min_edges": 0, "max_edges": 99, "min_weight": 0, "max_weight": 999}
TINY = ["1" + "0" * 14, "510000000020000", "111110000000000", "301020140005002", "1" * 15, "555550000000000", "0" * 15]
PROFILE = [1, 2, 0.5]


def writer_of(symbols):
    """An automaton with this output."""
    rows = {(state, read): (state + 1, symbol) for state, symbol in enumerate(symbols[1:], 1) for read in "012345"}
    return reference_sda.Automaton("012345", symbols[0], len(symbols), rows).text()


def test_the_conformance_cases():
    task, entries = jaxevo.load_task("network"), conformance("network")
    case, states = finished(task, [entry["program"] for entry in entries], "validation")
    for entry, state in zip(entries, states, strict=True):
        twin = reference.edges(reference_sda.parse(entry["program"]).output(8128), 128)
        lines = task.world.exports["edgelist"](case, state).splitlines()[1:]
        edges = [[*map(int, line.split())] for line in lines]
        assert edges == [[*pair, weight] for pair, weight in sorted(twin.items())]
        assert (state.edges, state.weight, edges[:8]) == (entry["edges"], entry["weight"], entry["first_edges"])
        assert state.score == pytest.approx(entry["mean_length"], abs=0.25)


@pytest.mark.parametrize(
    "goal, value, vectorised",
    [
        ("length", len, False),
        ("length", len, True),
        ("spread", sum, False),
        ("profile", lambda curve: -reference.distance(curve, PROFILE), False),
    ],
)
def test_epidemics_agree_with_exact_values(goal, value, vectorised):
    """Within four standard errors of 100,000 epidemics, a number that does not fill the last word."""
    rules = {"rate": 0.3, "patient_zero": 0} if goal == "length" else {"rate": 0.2, "patient_zero": 1}
    own = {"profile": "1, 2, 0.5"} if goal == "profile" else {}
    task = jaxevo.load_task("network", goal=goal, nodes=6, epidemics=100_000, **rules, **ANY, **own)
    with xla.vectorised(vectorised):
        _, states = finished(task, [*map(writer_of, TINY)])
    for symbols, state in zip(TINY, states, strict=True):
        curves = reference.curves(reference.edges(symbols, 6), **rules)
        mean, square = (sum(chance * value(curve) ** power for curve, chance in curves.items()) for power in (1, 2))
        assert state.score == pytest.approx(mean, abs=4 * math.sqrt(abs(square - mean**2) / 100_000) + 1e-5), symbols


def test_a_certain_epidemic_on_the_largest_network_takes_every_step():
    task = jaxevo.load_task("network", nodes=1024, rate=1, epidemics=3, min_edges=0, min_weight=0)
    weights = jnp.where(np.arange(task.world.width) < 1023, 1, 0).astype(jnp.int8)
    case = task.training.draw(jax.random.key(0), 0)
    assert jax.jit(task.world.build)(case, jaxevo.Output(weights, case.length)).score == 1024


def test_inadmissible_networks_rank_last_by_their_excess_and_a_match_is_scored_pair_by_pair(here):
    (here / "wanted.txt").write_text("0 1 5\n1 2 2\n0 5 1\n")
    bounds = {"min_edges": 2, "max_edges": 6, "min_weight": 6, "max_weight": 20}
    task = jaxevo.load_task("network", goal="match", network="wanted.txt", nodes=6, **bounds)
    outputs, wanted = [*TINY, "520000000000001"], {(0, 1): 5, (1, 2): 2, (0, 5): 1}
    _, states = finished(task, [*map(writer_of, outputs)])
    assert [state.excess for state in states] == [6, 0, 1, 1, 9, 5, 8, 0]
    for symbols, state in zip(outputs, states, strict=True):
        own = reference.edges(symbols, 6)
        cost = sum(abs(own[pair] - wanted[pair]) if pair in own and pair in wanted else 5 for pair in own | wanted)
        assert state.score == (-5 * (6 + 3) - state.excess if state.excess else -cost)


def test_an_accelerator_shares_the_draws_between_programs():
    task, rng = jaxevo.load_task("network", epidemics=256), random.Random(0)
    programs = jaxevo.parse([reference_sda.random_automaton(rng, "012345").text()] * 64, task)
    cases = jax.eval_shape(task.training.sample, jax.random.key(0))
    with xla.vectorised(True):
        traced = jax.jit(partial(jaxevo.evaluate, task)).trace(programs, cases)
    assert chunks.largest_array(traced.jaxpr.jaxpr) < 64 * cases.epidemics.passes.size


def test_networkx_reads_the_exports_and_each_can_be_matched(here):
    (here / "best.txt").write_text(writer_of(TINY[3]))
    words = "task=network", "task.nodes=6", "program=best.txt", "task.validation=64", "task.min_weight=6"
    for name, read in (("net.graphml", networkx.read_graphml), ("net.edgelist", networkx.read_weighted_edgelist)):
        assert command("export", *words, f"to={name}").returncode == 0
        found = {tuple(sorted(map(int, ends))): weight for *ends, weight in read(name).edges(data="weight")}
        assert found == reference.edges(TINY[3], 6)
        record = replay(*words, "task.goal=match", f"task.network={name}", "to=net.png")
        assert record == [{"edges": 7, "weight": 18, "score": 0, "admissible": True}]


def wanted_by(**settings):
    return jaxevo.load_task("network", nodes=6, **settings).training.draw(jax.random.key(0), 0).wanted.tolist()


GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>3</default></key><graph edgedefault="directed">
<node id="n0"/><node id="n1"/><node id="n2"/><edge source="n1" target="n0"/>
<edge source="n1" target="n2"><data key="w">2.0</data></edge></graph></graphml>"""


@pytest.mark.parametrize(
    "text",
    [
        "My contacts\n0 1 3\n1 2 2",
        "\ufeffSource,Target,Weight\r\n1,0,3.0\r\n,,\r\n\r\n2, 1, 2\r\n0,1,3\r\n",
        "# contacts\n0\t1\t3\n1\t2\t2 # close\n",
        '"Ann Lee";Bo;3\nBo;Cy;2\n',
        "0 1 {'weight': 3}\n1 2 {'weight': 2}\n",
        GRAPHML,
    ],
)
def test_a_network_is_read_as_people_save_it(here, text):
    (here / "net").write_bytes(text.encode())
    assert wanted_by(goal="match", network="net") == [3, 2] + [0] * 13


@pytest.mark.parametrize(
    "text", ["2 4 1", "2,4,1\r\n", "Infected\n2\n4\n\n1\n", "step;ill\n1;2\n2;4\n3;1\n", "profile,infected\n7,2 4 1\n"]
)
def test_a_profile_is_read_as_people_save_it(here, text):
    (here / "profile.csv").write_bytes(text.encode())
    assert wanted_by(goal="profile", profile="profile.csv") == [1, 2, 4, 1]


@pytest.mark.parametrize("given", ["2 4 1", "2,4,1", "[2, 4, 1]", [2, 4, 1], (2, 4, 1)])
def test_a_profile_may_be_a_list(given):
    assert wanted_by(goal="profile", profile=given) == [1, 2, 4, 1]


@pytest.mark.parametrize(
    "settings, text, message",
    [
        ({"goal": "profile", "profile": "1 1 1 1 1 1"}, "", "at most 5"),
        ({"goal": "profile", "profile": "1 -2"}, "", "from 0 to 5"),
        ({"goal": "profile", "profile": "missing.csv"}, "", "name of a file"),
        ({"goal": "profile", "profile": "file"}, "1,2 4\n3,4 1\n", "one profile"),
        ({"goal": "profile"}, "", "task.profile"),
        ({"profile": "1 2"}, "", "task.goal=profile"),
        ({"min_edges": 16}, "", "no network"),
        ({"max_edges": 6, "min_weight": 31}, "", "no network"),
        ({"min_edges": 9, "min_weight": 0, "max_weight": 8}, "", "no network"),
        ({"nodes": 1025}, "", "from 2 to 1024"),
        ({"nodes": 1024, "epidemics": 1_000_000}, "", "limit"),
        ({"goal": "match", "network": "file"}, "0 1\n2 2\n", "loop"),
        ({"goal": "match", "network": "file"}, "0 1 6\n", "from 1 to 5"),
        ({"goal": "match", "network": "file"}, "0 1 0.5\n", "whole number"),
        ({"goal": "match", "network": "file"}, "0 1 2\n1 0 3\n", "twice"),
        ({"goal": "match", "network": "file"}, "0 6\n", "needs 7 nodes"),
        ({"goal": "match", "network": "file"}, "0 1\n3\n", "line 2"),
        ({"goal": "match", "network": "file"}, "My contacts\nAnn Bo 2\n", "title"),
        ({"goal": "match", "network": "file"}, GRAPHML[:200], "GraphML"),
        ({"goal": "match", "network": "missing"}, "", "cannot read"),
    ],
)
def test_mistakes_are_explained(here, settings, text, message):
    (here / "file").write_text(text)
    with pytest.raises(jaxevo.InputError, match=message):
        jaxevo.load_task("network", **{"nodes": 6} | settings)
