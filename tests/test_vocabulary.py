"""What a task lets a search write: registers, relations, constants and actions."""

import dataclasses
import re

import pytest

import jaxevo
from tests.corridor import corridor
from tests.support import batched

COUNT = 300
SMALL = {"fsa": {"states": 2, "transitions": 3}, "tree": {"nodes": 15}}


def written(task, kind, mutations=0):
    """The conditions and the actions of many random programs, and of their mutants."""
    genome = jaxevo.load_genome(kind, task, **SMALL[kind])
    programs, mutate = batched(genome.random, COUNT)(0), batched(genome.mutate, COUNT)
    for turn in range(mutations):
        programs = mutate(turn, programs)
    text = "".join(jaxevo.texts(programs, task))
    actions = set(re.findall(r"\w+", text)) & {"nop", "done", *task.world.actions}
    return set(re.findall(r"(?:R\d|cell) \S+ -?\d+|always", text)), actions


@pytest.mark.parametrize("kind", SMALL)
def test_a_search_writes_all_that_is_listed_and_nothing_else(kind):
    task = jaxevo.load_task("switch", relations="lt,>=", constants="2..3", actions="right,done,write4,write0")
    conditions, actions = written(task, kind, mutations=10)
    assert conditions == {"cell < 2", "cell < 3", "cell >= 2", "cell >= 3"}
    assert actions == {"right", "done", "write4", "write0"}


def test_a_name_without_arguments_stands_for_all_of_them():
    task = jaxevo.load_task("switch", symbols=2, relations="always", actions="left,write")
    assert written(task, "fsa") == ({"always"}, {"left", "write0", "write1", "write2"})


def test_constants_come_from_the_range_of_the_listed_register():
    task = dataclasses.replace(corridor(), vocabulary=jaxevo.Vocabulary(registers="R2", relations="eq"))
    assert written(task, "fsa")[0] == {"R2 == -1", "R2 == 0", "R2 == 1"}


def test_a_given_program_may_use_what_a_search_may_not():
    task, text = jaxevo.load_task("switch", relations="eq", actions="left"), "tree\n(if (cell > 0) right write2)\n"
    assert jaxevo.texts(jaxevo.parse([text], task), task) == [text]


@pytest.mark.parametrize(
    ("setting", "value"),
    [("registers", "R2"), ("relations", "like"), ("constants", "3..1"), ("actions", "write9"), ("actions", "")],
)
def test_an_impossible_vocabulary_is_refused_by_name(setting, value):
    with pytest.raises(jaxevo.InputError, match=f"task.{setting}"):
        jaxevo.load_genome("fsa", jaxevo.load_task("switch", **{setting: value}))
