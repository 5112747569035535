"""Trees: runs worked by hand, worlds that restart them, trimming, and the limits of their text."""

import random

import jax
import pytest

import jaxevo
from tests import reference
from tests.programs import random_tree
from tests.reference_robots import Restarting
from tests.test_interpreters import accelerator, generic, rows
from tests.test_text_form import RULES, reprinted, trimmed

WORD = "10200"
# A tree, and its output and steps on WORD, whose budget is 4 * (5 * 5 + 20).
BY_HAND = [
    ("write3", "30200", 1),
    ("(seq right write3)", "13200", 3),
    ("(seq done write3)", WORD, 2),
    ("(if (cell == 1) write3 write4)", "30200", 2),
    ("(if (cell > 1) write3 write4)", "40200", 2),
    ("(while (cell != 2) right write4)", "10400", 6),
    ("(while (cell != -1) (seq write1 right) done)", "11111", 22),
    ("(while always left write3)", WORD, 4),
    ("(while always nop write3)", WORD, 180),
    ("(repeat 0 right write3)", "30200", 2),
    ("(repeat 3 right write3)", "10230", 8),
    ("(repeat 2 (repeat 2 right write4) write3)", "10403", 16),
    ("(repeat 32767 nop write3)", WORD, 180),
]


@pytest.fixture(scope="module")
def task():
    return jaxevo.load_task("switch")


def records(task, texts, words, interpreter=jaxevo.finish):
    """The output and steps of each program on each word."""
    cases = jax.device_get(task.cases_from(words))
    finished = jax.jit(lambda *both: interpreter(task, *both))(jaxevo.parse(texts, task), cases)
    return [
        [(task.describe(case, state)["output"], steps) for case, ((_, steps), state) in rows((cases, program))]
        for program in rows(jax.device_get(finished))
    ]


def played(machine, words, max_steps=None):
    return [(run["output"], run["steps"]) for run in (RULES.play(machine, word, max_steps) for word in words)]


def test_runs_worked_by_hand(task):
    texts, wanted = [f"tree\n{text}" for text, *_ in BY_HAND], [[(output, steps)] for _, output, steps in BY_HAND]
    assert [played(reference.parse(text), [WORD]) for text in texts] == wanted
    assert records(task, texts, [WORD]) == wanted


@pytest.mark.parametrize("interpreter", [jaxevo.finish, generic, accelerator], ids=["tuned", "generic", "accelerator"])
def test_a_world_that_restarts_runs_the_root_again_and_trimming_knows(interpreter):
    task, rng, words = jaxevo.load_task("switch", max_steps=61), random.Random(2), ["1", "304", "1002030"]
    task.world.restart = True
    texts = [random_tree(rng, RULES) for _ in range(400)]
    wanted = [played(Restarting(reference.parse(text)), words, 61) for text in texts]
    assert wanted != [played(reference.parse(text), words, 61) for text in texts]
    assert records(task, texts, words, interpreter) == wanted
    if interpreter is generic:
        assert [played(Restarting(reference.parse(text)), words, 61) for text in trimmed(texts, task)] == wanted


def test_a_dead_branch_becomes_nop(task):
    dead = "(seq left right)"
    shapes = [
        "(if always write1 {})",
        "(if (cell > 9) {} write1)",
        "(if (cell == 0) (if (cell != 0) {} left) right)",
        "(while (cell < -1) {} write1)",
        "(while always right {})",
        "(while (cell == 0) right (if (cell == 0) {} left))",
        "(repeat 0 {} write1)",
        "(seq done {})",
    ]
    alive = ["tree\n(if (cell == 0) (seq right (if (cell != 0) write1 left)) right)\n"]
    texts, short = ([f"tree\n{shape.format(branch)}\n" for shape in shapes] + alive for branch in (dead, "nop"))
    assert trimmed(texts, task) == short


def test_an_untidy_tree_reads_as_the_clean_one(task):
    text = "\ufeffTREE\r\n( While(r1!=-1) # (a comment\r\n\r\n\t(SEQ Write1\nright)done )"
    assert reprinted(text, task) == "tree\n(while (cell != -1) (seq write1 right) done)\n"


def test_a_tree_at_the_limit_of_nesting_is_printed_and_runs(task):
    text = reprinted("tree\n" + "(seq " * 255 + "write3" + " nop)" * 255, task)
    assert reference.parse(text).root.depth == 255
    assert records(task, [text], ["1" * 25]) == [[("3" + "1" * 24, 511)]]


def test_a_tree_of_too_many_nodes_is_refused_with_the_limit(task):
    text = "nop"
    for _ in range(14):
        text = f"(seq {text} {text})"
    with pytest.raises(jaxevo.InputError, match=r"line 2: .*16383"):
        jaxevo.parse([f"tree\n{text}"], task)
