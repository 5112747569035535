"""The contract of every genome: each operator gives a valid program within the bounds."""

import chex
import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import xla
from jaxevo.genomes.verification import check_programs
from tests import reference
from tests.support import batched

EVERY_RELATION = dict.fromkeys(("eq", "ne", "lt", "gt", "le", "ge", "always"), 1)
EVERY_MUTATION = dict.fromkeys(("change", "exchange", "insert", "remove", "replace"), 1)
POPULATION, ROUNDS = 300, 12


def fsa_bounds(min_states, states, min_transitions, transitions):
    bounds = {"min_states": min_states, "states": states, "min_transitions": min_transitions}
    return bounds | {"transitions": transitions, "relation_weights": EVERY_RELATION, "mutation_weights": EVERY_MUTATION}


def check_fsa(programs, machines, bounds):
    for machine in machines:
        assert bounds["min_states"] <= len(machine.states) <= bounds["states"]
        assert all(bounds["min_transitions"] <= len(row) <= bounds["transitions"] for row in machine.states.values())
    assert not programs.counts[np.arange(bounds["states"]) >= programs.states[:, None]].any()
    assert not programs.transitions[np.arange(bounds["transitions"]) >= programs.counts[..., None]].any()


def check_weighted(programs, machines, bounds):
    check_fsa(programs, machines, bounds)
    assert all(0 <= weight <= 1 for machine in machines for row in machine.weights.values() for weight in row)


def tree_bounds(nodes, depth, repeat):
    bounds = {"nodes": nodes, "depth": depth, "node_weights": {"seq": 1, "if": 1, "while": 1, "repeat": repeat}}
    return bounds | {"first_depth": 4, "relation_weights": EVERY_RELATION, "mutation_weights": EVERY_MUTATION}


def spans(node):
    return [node.size, *(span for subtree in node.subtrees for span in spans(subtree))]


def check_tree(programs, machines, bounds):
    for nodes, found, machine in zip(programs.nodes, programs.spans, machines, strict=True):
        assert machine.size <= bounds["nodes"]
        assert machine.root.depth <= bounds["depth"]
        assert found.tolist() == spans(machine.root) + [0] * (len(found) - machine.size)
        assert not nodes[machine.size :].any()


SPACES = {
    "fsa, roomy": ("fsa", fsa_bounds(1, 6, 0, 4)),
    "fsa, narrow": ("fsa", fsa_bounds(3, 4, 2, 2)),
    "fsa, one transition": ("fsa", fsa_bounds(1, 1, 1, 1)),
    "weighted": ("weighted", fsa_bounds(2, 4, 1, 3)),
    "tree, shallow": ("tree", tree_bounds(13, 3, repeat=1)),
    "tree, few nodes": ("tree", tree_bounds(6, 31, repeat=0)),
}
# For each kind: a check of bounds and padding, and the bounds that shrinking is free of.
LOOSE = {"min_states": 1, "min_transitions": 0}
KINDS = {"fsa": (check_fsa, LOOSE), "weighted": (check_weighted, LOOSE), "tree": (check_tree, {})}


class Space:
    def __init__(self, kind, bounds):
        self.kind, self.bounds, self.task = kind, bounds, jaxevo.load_task("switch")
        self.genome = jaxevo.load_genome(kind, self.task, **bounds)
        self.programs = self.batched(self.genome.random)(0)

    def batched(self, operator):
        return batched(operator, POPULATION)

    def check(self, programs, **bounds):
        chex.assert_trees_all_equal_shapes_and_dtypes(programs, self.programs)
        texts = jaxevo.texts(programs, self.task)
        assert jaxevo.texts(jaxevo.parse(texts, self.task), self.task) == texts
        KINDS[self.kind][0](programs, list(map(reference.parse, texts)), self.bounds | bounds)
        return texts


@pytest.fixture(scope="module", params=SPACES)
def space(request):
    return Space(*SPACES[request.param])


def test_random_programs_are_valid_and_varied(space):
    assert len(set(space.check(space.programs))) > POPULATION // 3


def test_mutants_of_mutants_are_valid(space):
    mutate, programs = space.batched(space.genome.mutate), space.programs
    for turn in range(1, ROUNDS):
        programs = mutate(turn, programs)
        texts = space.check(programs)
    assert np.mean(np.array(texts) != np.array(space.check(space.programs))) > 0.9


def test_children_of_children_are_valid(space):
    cross, (mothers, fathers) = space.batched(space.genome.cross), (space.programs,) * 2
    for turn in range(1, ROUNDS // 2):
        mothers, fathers = cross(turn, mothers, jax.tree.map(lambda leaf: np.roll(leaf, 1, 0), fathers))
        space.check(mothers)
        space.check(fathers)


def test_simplified_and_trimmed_programs_are_valid(space):
    simplify = space.batched(lambda seed, program: space.genome.simplify(seed, program).trim(space.task.world, None))
    programs = space.programs
    for turn in range(1, ROUNDS // 2):
        programs = simplify(turn, programs)
        space.check(programs, **KINDS[space.kind][1])
    check_programs(programs, space.task.world)


@pytest.mark.parametrize("space", ["fsa, roomy", "tree, shallow"], indirect=True)
def test_an_accelerator_breeds_the_same_programs(space):
    def breed(seed, father):
        return space.genome.cross(seed, space.genome.mutate(seed, space.genome.random(seed)), father)

    narrow = space.batched(breed)(1, space.programs)
    with xla.vectorised(True):
        chex.assert_trees_all_equal(space.batched(breed)(1, space.programs), narrow)
