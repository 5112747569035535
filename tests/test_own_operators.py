"""Operators that a user writes for a bundled kind: their keys, their faults, and the checks of a program."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo.core.genome import blank, fitted, members, renewed
from jaxevo.core.kind import bundled
from jaxevo.genomes import fsa, sda, tree
from jaxevo.genomes.verification import check_programs
from tests.support import ROOT

TASKS = {"sda": "sequence"}
WORDS = str(ROOT / "docs/data/endings.csv")
SMALL = {
    "fsa": {"states": 3, "transitions": 2},
    "weighted": {"states": 3, "transitions": 2},
    "tree": {"nodes": 31, "depth": 4, "node_weights": {"repeat": 1}},
    "hybrid": {"states": 3, "nodes": 15, "depth": 2, "first_depth": 3},
    "mealy": {"states": 3},
    "sda": {"states": 4},
    "dfa": {"states": 8},
}


@cache
def task_of(kind):
    return jaxevo.load_task("classify", file=WORDS) if kind == "dfa" else jaxevo.load_task(TASKS.get(kind, "fill"))


@cache
def usual(kind):
    return jaxevo.load_genome(kind, task_of(kind), **SMALL[kind])


def keys(count, seed=0):
    return jax.random.split(jax.random.key(seed), count)


@pytest.mark.parametrize("kind", bundled())
def test_every_operator_ends_under_vmap_and_writes_valid_programs(kind):
    genome, task = usual(kind), task_of(kind)
    programs = jax.jit(jax.vmap(genome.random))(keys(200))
    if kind == "tree":  # Full ones, whose children are mostly too large.
        full = "left"
        for _ in range(4):
            full = f"(seq {full} {full})"
        programs = jax.tree.map(
            lambda *both: np.concatenate(both), programs, fitted(jaxevo.parse([f"tree\n{full}"] * 200, task), genome)
        )
    count = jaxevo.arrays.count(programs)
    others = {"cross": jax.tree.map(lambda leaf: np.roll(leaf, 1, 0), programs), "mutate_at": np.arange(count) % 9}
    others["mutate_by"] = np.full((count, 2), 3, np.int32)
    for name in ("mutate", "cross", "simplify", "tighten", "renew", "mutate_at", "mutate_by"):
        if operator := getattr(genome, name):
            made = jax.jit(jax.vmap(operator))(keys(count, 1), programs, *[others[name]] if name in others else [])
            for children in made if name == "cross" else [made]:
                check_programs(jaxevo.arrays.take(children, np.arange(0, count, 4)), task.world)


def with_transition(column, value):
    return lambda key, program: program._replace(transitions=program.transitions.at[0, 0, column].set(value))


def with_node(row, column, value):
    return lambda key, program: program._replace(nodes=program.nodes.at[row, column].set(value))


def branching(key, program):
    return program if jax.random.uniform(key) < 0.5 else program._replace(states=1)


@pytest.mark.parametrize(
    ("kind", "name", "operator", "fault"),
    [
        ("fsa", "mutate", branching, "Python's if"),
        ("fsa", "mutate", lambda program: program, "takes 1 positional argument"),
        ("fsa", "mutate", lambda key, program: None, "mutate returns nothing"),
        ("fsa", "mutate", lambda key, one: one._replace(counts=one.counts / 1), r"counts from int32\[3\] into float32"),
        ("fsa", "mutate", lambda key, one: one._replace(counts=one.counts[1:]), r"into int32\[2\]"),
        ("fsa", "cross", lambda key, mother, father: mother, "cross returns FSA.*two children"),
        ("fsa", "random", lambda key: jnp.zeros(3), "random returns no program"),
        ("fsa", "mutate", with_transition(fsa.TARGET, 2), r"mutate writes an invalid .*\[0, 0, TARGET\] is 2"),
        ("fsa", "cross", lambda key, one, other: (one, other._replace(states=0)), "cross writes an invalid"),
        ("tree", "mutate", with_node(0, tree.NODE, tree.SEQ), "mutate writes an invalid program: "),
    ],
)
def test_a_faulty_operator_is_explained(kind, name, operator, fault):
    with pytest.raises(jaxevo.InputError, match=rf"test_own_operators\.py, line \d+: .*{fault}"):
        jaxevo.load_algorithm("generational", usual(kind)._replace(**{name: operator}))


TEXTS = {
    "fsa": "fsa\nstate 1\ncell == 0 -> 2 left\nstate 2",
    "weighted": "weighted\nstate 1\ncell == 0 -> 1 left",
    "tree": "tree\n(if (cell == 0) left (repeat 2 right done))",
    "sda": "sda ACGT\nstart A\nstate 1\nA -> 1 CG",
}


@pytest.mark.parametrize(
    ("kind", "field", "index", "value", "fault"),
    [
        ("fsa", "transitions", (0, 0, fsa.TARGET), -1, "TARGET"),
        ("fsa", "transitions", (0, 0, fsa.ACTION), 6, "actions are 0 to 5"),
        ("fsa", "transitions", (0, 0, fsa.REGISTER), 1, "registers are 0"),
        ("fsa", "transitions", (0, 0, fsa.RELATION), 0, "RELATION"),
        ("fsa", "transitions", (1, 0, fsa.RELATION), 7, "padding"),
        ("fsa", "counts", 0, 5, r"counts\[0\] is 5"),
        ("fsa", "counts", 2, 1, "padding"),
        ("fsa", "frozen", 1, 1, "frozen"),
        ("weighted", "transitions", (0, 0, -1), -1, "weights"),
        ("tree", "nodes", (1, tree.NODE), tree.SEQ, "malformed"),
        ("tree", "nodes", (4, tree.NODE), tree.SEQ, "lacks a subtree"),
        ("tree", "nodes", (1, tree.RELATION), 7, "padding"),
        ("tree", "nodes", (2, tree.TIMES), -2, "TIMES"),
        ("tree", "spans", 2, 1, "malformed"),
        ("sda", "table", (0, 0), sda.response(0, 0, 1) | 1 << sda.TARGET, "target"),
        ("sda", "table", (0, 0), sda.response(0, 4, 2), "second symbol"),
        ("sda", "table", (0, 0), 1, "length"),
        ("sda", "table", (1, 0), sda.response(0, 0, 1), "padding"),
    ],
)
def test_an_invalid_program_is_named(kind, field, index, value, fault):
    world = task_of(kind).world
    (program,) = members(jaxevo.parse([TEXTS[kind]], task_of(kind)))
    jaxevo.check_program(program, world)
    changed = np.array(getattr(program, field))
    changed[index] = value
    with pytest.raises(jaxevo.InputError, match=fault):
        jaxevo.check_program(program._replace(**{field: changed}), world)


def test_a_genome_for_another_task_is_refused():
    with pytest.raises(jaxevo.InputError, match="random writes an invalid program"):
        jaxevo.checked_genome(jaxevo.load_genome("fsa", jaxevo.load_task("switch"), **SMALL["fsa"]), task_of("fsa"))


def test_only_the_users_operators_get_standard_keys():
    def mine(key, program):
        return program._replace(start=jnp.minimum(jax.random.poisson(key, 1.0), 3))

    genome = usual("sda")
    checked = jaxevo.checked_genome(genome._replace(mutate=mine))
    assert jaxevo.checked_genome(genome) is genome and jaxevo.checked_genome(checked) is checked
    assert checked.cross is genome.cross
    starts = jax.vmap(checked.mutate, (0, None))(jaxevo.random.split_array(jaxevo.random.key(0), 50), blank(genome))
    assert {*starts.start.tolist()} == {0, 1, 2, 3}


def test_no_variant_bypasses_a_replaced_operator():
    aimed, counted = usual("sda"), jaxevo.load_genome("sda", task_of("sda"), mutation="paper")
    assert aimed.mutate_at and counted.mutate_by and aimed._replace(cross=None).mutate_at
    assert not aimed._replace(mutate=branching).mutate_at and not counted._replace(mutate=branching).mutate_by
    assert aimed._replace(mutate=branching, mutate_at=branching).mutate_at is branching


def test_a_replaced_random_renews_and_keeps_what_is_frozen():
    task, genome = task_of("fsa"), usual("fsa")
    texts = ["fsa\nstate 1\ncell == 0 -> 2 left\nstate 2", "fsa\nstate 1\nalways -> 1 nop\nalways -> 1 right"]
    old, new = (fitted(jaxevo.parse([text], task), genome) for text in texts)
    made = renewed(genome._replace(random=lambda key: members(new)[0]), jax.random.key(0), old.freeze())
    assert jaxevo.texts(made, task) == ["fsa\nstate 1\n  cell == 0 -> 2 left\n  always -> 1 right\nstate 2\n"]


def test_the_example_changes_one_transition_at_most():
    genome = jaxevo.load_genome(ROOT / "examples/mutation.py", task_of("fsa"), rate=1.0)
    parent = genome.random(jax.random.key(0))
    changed = jax.jit(jax.vmap(genome.mutate, (0, None)))(keys(50), parent).transitions != parent.transitions
    assert changed.any(3).sum((1, 2)).max() == 1 and not changed[..., : fsa.TARGET].any()


def test_a_program_that_is_invalid_only_rarely_is_never_a_result():
    """A transition beyond its state's count fires, but is not in the text."""
    task = task_of("fsa")
    genome = jaxevo.load_genome("fsa", task, states=1, transitions=2)
    (solution,) = members(
        fitted(jaxevo.parse(["fsa\nstate 1\ncell == 1 -> 1 right\ncell == 0 -> 1 write1"], task), genome)
    )

    def mutate(key, program):
        marked = program.transitions[0, 0, fsa.CONSTANT] == 77
        return jaxevo.arrays.choose(marked, solution._replace(counts=np.int32([1])), program)

    settings = {
        "initial": ["fsa\nstate 1\ncell == 77 -> 1 nop"],
        "initial_share": 1.0,
        "population": 8,
        "algorithm": "anneal",
    }
    with pytest.raises(jaxevo.InputError, match=r"invalid program.*padding"):
        jaxevo.evolve(task, genome=genome._replace(mutate=mutate), **settings)
