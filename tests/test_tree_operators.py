"""What each mutation and crossover of a tree does. Programs are judged by their text."""

from collections import Counter
from itertools import combinations, product

import pytest

import jaxevo
from tests import reference
from tests.reference import Node
from tests.support import batched, copies, machines
from tests.test_fsa_operators import FAMILIES

DRAWS = 2000
EVERY_NODE = {"seq": 1, "if": 1, "while": 1, "repeat": 1}
SETTINGS = {"nodes": 31, "depth": 15, "first_depth": 3, "insert_depth": 2, "max_repeat": 5, "node_weights": EVERY_NODE}

# No two nodes are alike, and no search would write these constants.
MOTHER = "tree\n(if (cell > 11) (seq left (repeat 12 write1 done)) (while (cell < 13) right write2))"
FATHER = "tree\n(if (cell > 21) write3 (while (cell < 22) (repeat 23 write4 nop) write0))"
PARENT, OTHER = (reference.parse(text).root for text in (MOTHER, FATHER))


def offspring(operator, *parents, **settings):
    task = jaxevo.load_task("switch")
    genome = jaxevo.load_genome("tree", task, **SETTINGS | settings)
    made = batched(getattr(genome, operator), DRAWS)(0, *(copies(text, task, genome, DRAWS) for text in parents))
    roots = [[tree.root for tree in machines(batch, task)] for batch in (made if operator == "cross" else [made])]
    return list(zip(*roots, strict=True)) if operator == "cross" else roots[0]


def mutants(*families, parent=MOTHER, **settings):
    weights = {family: int(family in families) for family in FAMILIES}
    return offspring("mutate", parent, mutation_weights=weights, **settings)


def places(node, path=()):
    """Every subtree, by the turns that lead to it."""
    found = {path: node}
    for turn, subtree in enumerate(node.subtrees):
        found |= places(subtree, (*path, turn))
    return found


def grafted(node, path, new):
    if not path:
        return new
    subtrees = list(node.subtrees)
    subtrees[path[0]] = grafted(subtrees[path[0]], path[1:], new)
    return node._replace(subtrees=tuple(subtrees))


def swapped(one, other):
    return grafted(PARENT, one, places(OTHER)[other]), grafted(OTHER, other, places(PARENT)[one])


def test_change_alters_one_node_or_its_argument_and_keeps_the_shape():
    old, seen, changed = places(PARENT), Counter(), set()
    for new in map(places, mutants("change")):
        assert new.keys() == old.keys()
        paths = [path for path in old if old[path][:2] != new[path][:2]]
        assert len(paths) <= 1
        for path in paths:
            changed.add(path)
            seen[bool(old[path].subtrees), old[path].name[:5] == new[path].name[:5]] += 1
    assert changed == set(old)
    assert min(seen[kind] for kind in product((False, True), repeat=2)) > DRAWS // 20


def test_exchange_swaps_any_two_subtrees_that_lie_apart():
    old = places(PARENT)
    apart = [(one, other) for one, other in combinations(old, 2) if other[: len(one)] != one]
    wanted = {grafted(grafted(PARENT, one, old[other]), other, old[one]) for one, other in apart}
    assert set(mutants("exchange")) == wanted


def insertions(child):
    """Each way to read a child as PARENT with one insertion: the new subtree, by the place and the old one's side."""
    return {
        (path, side): new.subtrees[1 - side]
        for path, new in places(child).items()
        for side, kept in enumerate(new.subtrees)
        if grafted(child, path, kept) == PARENT
    }


def test_insert_puts_a_new_node_over_an_old_subtree_and_a_random_one():
    old, seen, depths = places(PARENT), set(), set()
    for ways in map(insertions, mutants("insert", insert_copy=0)):
        assert ways
        seen |= ways.keys()
        depths |= {subtree.depth for subtree in ways.values()}
    assert seen == set(product(old, (0, 1)))
    assert depths == {0, 1, 2}


def test_insert_may_bring_a_copy_of_any_subtree():
    old, seen = places(PARENT), set()
    for child in mutants("insert", insert_copy=1):
        brought = set(insertions(child).values()) & set(old.values())
        assert brought
        seen |= brought
    assert seen == set(old.values())


def test_remove_drops_a_subtree_and_its_sibling_takes_their_parents_place():
    wanted = {grafted(PARENT, path, kept) for path, node in places(PARENT).items() for kept in node.subtrees}
    assert set(mutants("remove")) == wanted


def test_replace_draws_ramped_half_and_half_by_the_weights_given():
    children = mutants("replace", node_weights={"seq": 0, "if": 1, "while": 0, "repeat": 3})
    inner = [node for child in children for node in places(child).values() if node.subtrees]
    assert Counter(node.name for node in inner) == pytest.approx(
        {"if": len(inner) / 4, "repeat": len(inner) * 0.75}, 0.1
    )
    assert {node.argument for node in inner if node.name == "repeat"} == {1, 2, 3, 4, 5}
    assert {child.size for child in children} == set(range(1, 16, 2))
    for depth in range(4):  # Half of each quarter is full.
        assert sum((child.depth, child.size) == (depth, 2 ** (depth + 1) - 1) for child in children) > DRAWS / 10


def test_a_mutation_that_cannot_apply_is_replaced_at_most_three_times():
    children = mutants("remove", "insert", parent="tree\nleft")
    assert children.count(Node("left")) / DRAWS == pytest.approx(0.5**4, abs=0.02)


def test_crossover_swaps_any_subtrees_or_joins_the_parents():
    made = Counter(offspring("cross", MOTHER, FATHER, combine=0.25, homologic=0))
    joined = Node("seq", None, (PARENT, OTHER)), Node("seq", None, (OTHER, PARENT))
    assert made.pop(joined) / DRAWS == pytest.approx(0.25, abs=0.04)
    assert set(made) == {swapped(*paths) for paths in product(places(PARENT), places(OTHER))}


def test_homologic_crossover_swaps_subtrees_at_the_same_place():
    made, shared = Counter(offspring("cross", MOTHER, FATHER, combine=0, homologic=1)), places(PARENT).keys()
    shared &= places(OTHER).keys()
    assert made == pytest.approx({swapped(path, path): DRAWS / len(shared) for path in shared}, 0.2)


def test_a_child_that_is_too_deep_is_trimmed_and_not_dropped():
    def top(node):
        """All but the leaves at the greatest depth, which may stand for what was cut off."""
        return frozenset((path, subtree[:2]) for path, subtree in places(node).items() if len(path) < 3)

    made = offspring("cross", MOTHER, FATHER, combine=0, homologic=0, depth=3)
    assert max(child.depth for pair in made for child in pair) == 3
    wanted = {tuple(map(top, swapped(*paths))) for paths in product(places(PARENT), places(OTHER))}
    assert {tuple(map(top, pair)) for pair in made} == wanted
