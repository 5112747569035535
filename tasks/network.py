"""`network`: write the weights of a contact network in which epidemics last long, spread far or follow a profile."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import Descriptor, Guide, InputError, Sampler, Task, arrays, bind, one_of, stream, within

from . import epidemics, network_files, network_picture
from .epidemics import MAX_NODES, Epidemics
from .network_rules import Bounds, Case, Network, Rules, build, curves

# For each goal, a difference in score that matters about as much. Annealing's temperatures are in these units.
GOALS = {"length": 1.0, "spread": 0.1, "profile": 0.05, "match": 5.0}
_DRAWN = 256  # Epidemics in a picture.
_MAX_DRAWS = 1 << 28  # Bytes of one case.


def network(
    goal: str,
    profile: str,
    network: str,
    nodes: int,
    heaviest: int,
    rate: float,
    patient_zero: int,
    epidemics: int,
    validation: int,
    max_steps: int | None,
    **given: int | None,
) -> Task:
    """The task of configs/task/network.yaml. `given` holds the fields of `Bounds`."""
    if max_steps is not None:
        raise InputError("max_steps has no meaning for task=network: every epidemic runs to its end")
    one_of("task.goal", goal := goal.lower(), GOALS)
    within("task.nodes", nodes, 2, MAX_NODES)
    within("task.heaviest", heaviest, 1, 9)
    within("task.rate", rate, 0, 1)
    within("task.patient_zero", patient_zero, 0, nodes - 1)
    for needed_by, name, value in (("profile", "profile", profile), ("match", "network", network)):
        if bool(value) != (goal == needed_by):
            raise InputError(f"task.goal={needed_by} and task.{name} need each other; give both or neither")
    wanted = network_files.read_network(network, nodes, heaviest) if network else np.zeros(0, np.int8)
    rules = Rules(goal, nodes, heaviest, patient_zero, _bounds(given, nodes, heaviest, wanted))
    wanted = np.array([1, *network_files.read_profile(profile, nodes)], np.float32) if profile else wanted
    exports = {suffix: partial(write, nodes) for suffix, write in network_files.WRITERS.items()}
    alphabet, bounds = "0123456789"[: heaviest + 1], rules.bounds
    return Task(
        stream(alphabet, math.comb(nodes, 2), build=partial(build, rules), draw=partial(_draw, rules), exports=exports),
        _sampler(rules, rate, wanted, "task.epidemics", epidemics),
        _sampler(rules, rate, wanted, "task.validation", validation),
        lambda _, made: 0 - made.score,
        solvable=goal == "match",
        guide=lambda _, made: Guide(-made.score / GOALS[goal], jnp.int32(0)),
        descriptors=[
            Descriptor(
                "contacts of a node",
                2 * bounds.min_edges / nodes,
                2 * (bounds.max_edges + 1) / nodes,
                lambda _, made: 2 * made.edges / nodes,
            ),
            Descriptor(
                "weight of an edge", 0.9, heaviest + 0.1, lambda _, made: made.weight / jnp.maximum(made.edges, 1)
            ),
        ],
        describe=_describe,
    )


def _bounds(given: dict[str, int | None], nodes: int, heaviest: int, wanted: np.ndarray) -> Bounds:
    """Those that are not given grow with the nodes and the weights, and admit the network that is to be matched."""
    usual = Bounds(nodes, 4 * nodes, math.ceil(4 * nodes * heaviest / 5), 16 * nodes * heaviest // 5)
    if len(wanted):
        edges, weight = int(np.count_nonzero(wanted)), int(wanted.sum())
        usual = Bounds(min(usual[0], edges), max(usual[1], edges), min(usual[2], weight), max(usual[3], weight))
    bounds = usual._replace(**{name: value for name, value in given.items() if value is not None})
    for name, value in bounds._asdict().items():
        within(f"task.{name}", value, 0)
    pairs = math.comb(nodes, 2)
    most = min(bounds.max_edges, pairs, bounds.max_weight)
    if bounds.min_edges > most or bounds.min_weight > min(bounds.max_weight, most * heaviest):
        raise InputError(
            f"no network of {nodes} nodes ({pairs:,} pairs) with weights of 1 to {heaviest} has {bounds.min_edges:,} "
            f"to {bounds.max_edges:,} edges and a weight of {bounds.min_weight:,} to {bounds.max_weight:,}; change "
            "task.min_edges, task.max_edges, task.min_weight or task.max_weight"
        )
    return bounds._replace(max_edges=min(bounds.max_edges, pairs))


def _sampler(rules: Rules, rate: float, wanted: np.ndarray, name: str, count: int) -> Sampler:
    """One case of `count` epidemics. A network that is to be matched needs only a few, for its picture."""
    edges, nodes = rules.bounds.max_edges, rules.nodes
    within(name, count, 1, 1 << 20)
    if epidemics.row_bytes(count) * max((rules.heaviest + 1) * arrays.padded(edges), 16 * nodes) > _MAX_DRAWS:
        raise InputError(
            f"{name}={count} with {edges:,} edges passes the limit of 256 MB of draws; lower it or task.max_edges"
        )
    fixed = rules.goal == "match"
    return Sampler(1, bind(_case, rules, rate, _DRAWN if fixed else count, wanted), fixed)


def _case(rules: Rules, rate: float, count: int, wanted: Array, key: Array, _: Array) -> Case:
    key = jax.random.key(0) if rules.goal == "match" else key
    drawn = epidemics.draw_epidemics(key, count, rules.bounds.max_edges, rules.heaviest, rate)
    return Case(jnp.int32(math.comb(rules.nodes, 2)), drawn, wanted)


def _draw(rules: Rules, axes: Any, case: Case, made: Network) -> None:
    some = Epidemics(*(part[..., : _DRAWN // 8] for part in case.epidemics))
    found = np.asarray(curves(rules, some, made))[:, epidemics.bits_of(some.counted) == 1]
    graph, profile = network_files.graph_of(rules.nodes, made.weights), case.wanted.tolist() * (rules.goal == "profile")
    network_picture.draw(axes, graph, rules.patient_zero, None if made.excess else found, profile)


def _describe(_: Case, made: Network) -> dict[str, Any]:
    record = {"edges": int(made.edges), "weight": int(made.weight), "score": round(float(made.score), 3)}
    return record | {"admissible": not made.excess, "errors": None}
