"""`network`: write the weights of a contact network in which epidemics last long, spread far or follow a profile."""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import Descriptor, Guide, InputError, Output, Sampler, Task, arrays, one_of, stream, within

from . import epidemics, network_files, network_picture
from .epidemics import MAX_NODES, Epidemics

# For each goal, a difference in score that matters about as much. Annealing's temperatures are in these units.
GOALS = {"length": 1.0, "spread": 0.1, "profile": 0.05, "match": 5.0}
_MAX_DRAWS = 1 << 28  # Bytes of one case.


class Bounds(NamedTuple):
    """Of an admissible network."""

    min_edges: int
    max_edges: int
    min_weight: int
    max_weight: int


class Rules(NamedTuple):
    goal: str
    nodes: int
    heaviest: int
    patient_zero: int
    bounds: Bounds
    profile: tuple[float, ...]  # With the 1 of step 0.
    wanted: bytes  # For `match`, the weight of each pair.


class Network(NamedTuple):
    weights: Array  # int8[pairs]
    edges: Array  # int32[]
    weight: Array  # int32[]
    excess: Array  # int32[], the edges and the weight by which it misses the bounds; 0 if it is admissible
    score: Array  # float32[]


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
    curve = (1.0, *network_files.read_profile(profile, nodes)) if profile else ()
    rules = Rules(goal, nodes, heaviest, patient_zero, _bounds(given, nodes, heaviest, wanted), curve, wanted.tobytes())
    exports = {suffix: partial(write, nodes) for suffix, write in network_files.WRITERS.items()}
    alphabet, bounds = "0123456789"[: heaviest + 1], rules.bounds
    return Task(
        stream(alphabet, math.comb(nodes, 2), build=partial(build, rules), draw=partial(_draw, rules), exports=exports),
        _sampler(rules, rate, "task.epidemics", epidemics),
        _sampler(rules, rate, "task.validation", validation),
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


def build(rules: Rules, case: Epidemics, output: Output) -> Network:
    """An inadmissible network scores less than any admissible one can, by its excess. No epidemic runs on it."""
    pairs, (min_edges, max_edges, min_weight, max_weight) = math.comb(rules.nodes, 2), rules.bounds
    weights = arrays.once(jnp.where(np.arange(len(output.symbols), dtype=np.int32) < output.length, output.symbols, 0))
    edges, weight = (arrays.reduce(jnp.add, values.astype(jnp.int32)) for values in (weights > 0, weights))
    excess = abs(edges - edges.clip(min_edges, max_edges)) + abs(weight - weight.clip(min_weight, max_weight))
    excess, weights = arrays.once(excess + pairs - output.length), weights[:pairs]
    if rules.goal == "match":
        wanted = np.frombuffer(rules.wanted, np.int8)
        costs = jnp.where((weights > 0) != (wanted > 0), rules.heaviest, abs(weights - wanted))
        score, least = (
            -arrays.reduce(jnp.add, costs.astype(jnp.int32)),
            -rules.heaviest * (max_edges + int(np.sum(wanted > 0))),
        )
    else:
        contacts = epidemics.contacts_of(weights, rules.nodes, edges * (excess == 0), max_edges)
        score, least = _mean_score(rules, contacts, case), -rules.nodes * (rules.goal == "profile")
    return Network(weights, edges, weight, excess, jnp.float32(jnp.where(excess > 0, least - excess, score)))


def _mean_score(rules: Rules, contacts: epidemics.Contacts, case: Epidemics) -> Array:
    run, count = partial(epidemics.simulate, contacts, case, rules.patient_zero), epidemics.total(case.counted)
    if rules.goal == "length":
        return run(rules.nodes, lambda steps, _, alive, __: steps + epidemics.total(alive), 0)[0] / count
    if rules.goal == "spread":
        return epidemics.total(run(rules.nodes, lambda *_: None, None)[1]) / count
    profile, counted = jnp.float32(rules.profile), epidemics.bits_of(case.counted)

    def note(squares: Array, step: Array, _: Array, infectious: Array) -> Array:
        """The squares begin as those of no epidemic at all, which is right for the steps that are not run."""
        ill = epidemics.counts(infectious)
        return squares + ill * (ill - 2 * arrays.at(profile, step))

    squares = run(len(profile), note, jnp.full(counted.shape, sum(value**2 for value in rules.profile)))[0]
    return -arrays.reduce(jnp.add, (jnp.sqrt(jnp.maximum(squares, 0) / len(profile)) * counted).ravel()) / count


@partial(jax.jit, static_argnums=0)
def curves(rules: Rules, case: Epidemics, made: Network) -> Array:
    """How many are infectious at each step of each epidemic, int16[nodes, 8, bytes], as `epidemics.counts` has them."""
    contacts = epidemics.contacts_of(made.weights, rules.nodes, made.edges * (made.excess == 0), rules.bounds.max_edges)
    empty = jnp.zeros((rules.nodes, 8, len(case.counted)), jnp.int16)

    def note(rows: Array, step: Array, _: Array, infectious: Array) -> Array:
        return arrays.put(rows, step, epidemics.counts(infectious))

    return epidemics.simulate(contacts, case, rules.patient_zero, rules.nodes, note, empty)[0]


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


def _sampler(rules: Rules, rate: float, name: str, count: int) -> Sampler:
    """One case of `count` epidemics. A network that is to be matched needs only a few, for its picture."""
    edges, nodes = rules.bounds.max_edges, rules.nodes
    within(name, count, 1, 1 << 20)
    if epidemics.row_bytes(count) * max((rules.heaviest + 1) * arrays.padded(edges), 16 * nodes) > _MAX_DRAWS:
        raise InputError(
            f"{name}={count} with {edges:,} edges passes the limit of 256 MB of draws; lower it or task.max_edges"
        )
    draw = partial(epidemics.draw_epidemics, nodes=nodes, edges=edges, heaviest=rules.heaviest, rate=rate)
    if rules.goal == "match":
        return Sampler(1, lambda *_: draw(jax.random.key(0), 256), fixed=True)
    return Sampler(1, lambda key, _: draw(key, count))


def _draw(rules: Rules, axes: Any, case: Epidemics, made: Network) -> None:
    some = Epidemics(case.length, case.passes[..., :32], case.counted[:32])
    found = np.asarray(curves(rules, some, made))[:, epidemics.bits_of(some.counted) == 1]
    graph = network_files.graph_of(rules.nodes, made.weights)
    network_picture.draw(axes, graph, rules.patient_zero, None if made.excess else found, rules.profile)


def _describe(_: Epidemics, made: Network) -> dict[str, Any]:
    record = {"edges": int(made.edges), "weight": int(made.weight), "score": round(float(made.score), 3)}
    return record | {"admissible": not made.excess, "errors": None}
