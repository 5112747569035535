"""Automata with a tree in each state: their runs, text, trimming, exports, pictures and operators."""

import itertools
import random
import re
from functools import partial
from xml.etree import ElementTree

import chex
import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import arrays
from jaxevo.core import xla
from jaxevo.core.genome import MUTATIONS, fitted, members
from jaxevo.exporting import dot
from jaxevo.exporting.listing import listing
from jaxevo.genomes import tree
from jaxevo.genomes.hybrid.variation import STATE_MUTATIONS
from jaxevo.genomes.verification import check_program
from jaxevo.pictures.diagram import diagram
from tests import reference
from tests.programs import random_hybrid
from tests.support import copies
from tests.test_export import CASES, STEPS, Script, Words, module, python_run
from tests.test_interpreters import accelerator
from tests.test_text_form import RULES, reprinted
from tests.test_trees import WORD, played, records

COUNT = 200  # Programs that an operator is tried on.


def hybrid(*trees):
    return "hybrid\n" + "".join(f"state {state}\n  {text}\n" for state, text in enumerate(trees, 1))


# A program, and its output and steps on WORD, 10200, whose budget is 4 * (5 * 5 + 20).
BY_HAND = [
    (hybrid("right"), WORD, 6),
    (hybrid("(goto 1)"), WORD, 180),
    (hybrid("(goto 2)", "(seq write3 done)"), "30200", 4),
    (hybrid("(seq (goto 2) write4)", "done"), WORD, 3),
    (hybrid("(if (cell == 2) (goto 2) right)", "(if (cell == 0) write2 right)"), "10222", 18),
    (hybrid("(while (cell != 2) right (goto 2))", "(seq write4 (goto 3))", "done"), "10400", 10),
    (hybrid("(repeat 2 (if (cell == 0) (seq write3 (goto 1)) right) done)"), "13200", 16),  # It counts afresh.
]


@pytest.fixture(scope="module")
def task():
    return jaxevo.load_task("switch")


@pytest.fixture(scope="module")
def texts():
    rng = random.Random(3)
    return [text for text, *_ in BY_HAND] + [random_hybrid(rng, RULES) for _ in range(500)]


def test_runs_worked_by_hand():
    assert [played(reference.parse(text), [WORD]) for text, *_ in BY_HAND] == [[run[1:]] for run in BY_HAND]


@pytest.mark.parametrize("interpreter", [jaxevo.finish, accelerator], ids=["tuned", "accelerator"])
def test_random_programs_run_on_the_tape_as_the_reference_does(interpreter, task, texts):
    words = [WORD, "1", "304", "4001002030"]
    assert records(task, texts, words, interpreter) == [played(reference.parse(text), words) for text in texts]


@partial(jax.jit, static_argnums=1)
def trim_all(programs, task):
    return jax.vmap(lambda program: program.trim(task.world))(programs)


def trimmed(texts, task):
    return jaxevo.texts(trim_all(jaxevo.parse(texts, task), task), task)


def test_printing_and_trimming_keep_outputs_and_steps(task, texts):
    printed, short = jaxevo.texts(jaxevo.parse(texts, task), task), trimmed(texts, task)
    assert printed[: len(BY_HAND)] == texts[: len(BY_HAND)]
    runs = [[played(reference.parse(text), [WORD, "304"]) for text in version] for version in (texts, printed, short)]
    assert runs[0] == runs[1] == runs[2]
    assert short != printed and trimmed(short, task) == short


def test_trimming_drops_dead_gotos_and_the_states_behind_them(task, texts):
    loop = "(while (cell == 0) left (goto 1))"
    text = hybrid("(if (cell > 9) (goto 2) (seq (goto 4) (goto 3)))", "left", "right", loop)
    assert trimmed([text, *texts[1:]], task)[0] == hybrid("(if (cell > 9) nop (seq (goto 2) nop))", loop)


def test_an_untidy_text_reads_as_the_clean_one(task):
    text = "\ufeffHYBRID\r\nState 7: # later\r\n\t( GoTo\n1 )\r\n\r\nstate 1\n(seq Right(goto 7))"
    assert reprinted(text, task) == hybrid("(seq right (goto 2))", "(goto 1)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hybrid", "line 1: .*no 'state 1'"),
        ("hybrid left", "line 1: .*alone"),
        ("hybrid\nleft", "line 2: begin with 'state 1'"),
        ("hybrid\nstate 1\nstate 2\nleft", "line 2: .*ends"),
        ("hybrid\nstate 1\nleft\nstate 1\nleft", "line 4: .*twice"),
        ("hybrid\nstate 1\n(seq left\nstate 2\nright)", "line 3: .*never closed"),
        (hybrid("left\nright"), "line 4: .*seq"),
        (hybrid("(seq left\n(goto 2))"), "line 4: the target 2 is not declared"),
        (hybrid("(goto left)"), "line 3: goto needs the number"),
        (hybrid("(goto 1 left)"), "line 3: 'left' where a '\\)'"),
        (hybrid("(gota 1)"), "line 3: .*goto"),
        (hybrid(*["(seq nop " * 200 + "nop" + ")" * 200] * 41), "line 82: .*16383"),
        ("tree\n(goto 1)", "line 2: .*goto"),
    ],
    ids=itertools.count(),
)
def test_a_mistake_in_the_text_is_named_with_its_line(text, message, task):
    with pytest.raises(jaxevo.InputError, match=message):
        jaxevo.parse([text], task)


@pytest.mark.parametrize(
    ("field", "index", "value", "message"),
    [
        ("nodes", (2, tree.ACTION), 11, r"goto nodes\[2\] is 2, but this program's states are 0 to 1"),
        ("nodes", (3, tree.NODE), tree.SEQ, "state 1.*lacks a subtree"),
        ("nodes", (9, tree.NODE), tree.LEAF, "padding"),
        ("spans", 3, 99, "numbers of nodes"),
        ("spans", 0, 0, "numbers of nodes"),
    ],
)
def test_an_invalid_program_is_explained(field, index, value, message, task):
    (program,) = members(jaxevo.parse([hybrid("(seq left (goto 2))", "right")], task))
    (broken := getattr(program, field).copy())[index] = value
    with pytest.raises(jaxevo.InputError, match=message):
        check_program(program._replace(**{field: broken}), task.world)


class Scripted:
    """The reference's form of `Script`."""

    ended = False

    def __init__(self, case):
        self.case, self.done = case, []

    def registers(self):
        return self.case[len(self.done)]

    def do(self, action):
        self.done.append(action)


@pytest.fixture(scope="module")
def scripted():
    """Programs, the cases, and for each program and case the actions and steps that the reference gives."""
    rng, cases = random.Random(4), np.random.RandomState(0).randint((-1, 0), (3, 2), (CASES, STEPS + 1, 2))
    texts, runs = [random_hybrid(rng, Words) for _ in range(1000)], []
    for machine, case in itertools.product(map(reference.parse, texts), cases.tolist()):
        steps = reference.run(machine, world := Scripted(case), STEPS)
        runs.append([*world.done, str(steps)])
    assert len({*map(tuple, runs)}) > len(texts) // 2
    return texts, cases.astype(np.int32), runs


def test_the_interpreter_acts_as_the_reference(scripted):
    texts, cases, runs = scripted
    task = jaxevo.Task(Script(), jaxevo.listed(cases), jaxevo.listed(cases), lambda *_: 0, max_steps=STEPS)
    outcome, (_, actions, _) = jax.device_get(jaxevo.finish(task, jaxevo.parse(texts, task), cases))
    found = zip(actions.reshape(-1, STEPS).tolist(), outcome.steps.ravel(), strict=True)
    assert [[*(Script.actions[one] for one in row if one >= 0), str(steps)] for row, steps in found] == runs


def test_exported_python_acts_as_the_reference(scripted):
    texts, cases, runs = scripted
    made = [module(listing(text, Script() if n % 2 else None).python())["Controller"] for n, text in enumerate(texts)]
    assert [python_run(controller(), case) for controller in made for case in cases.tolist()] == runs


def test_a_picture_has_each_states_tree_apart():
    wide = "(if (cell == 0) (seq write1 (goto 2)) (while (cell != 1) (seq left left) (goto 1)))"
    graph = listing(hybrid("left", *[wide] * 4)).graph()
    page = ElementTree.fromstring(diagram(graph))
    labels = [text.text for text in page.iterfind("{*}text")]
    assert {f"state {state}" for state in range(1, 6)} <= {*labels} and labels.count("(goto 2)") == 4
    rectangles = [one for one in page.iterfind("{*}rect") if one.get("stroke") != "none"]
    boxes = [[float(one.get(key)) for key in ("x", "y", "width", "height")] for one in rectangles]
    assert len(boxes) == 5 + 1 + 4 * 9 and int(page.get("width")) < 1200
    for (x, y, width, height), (u, v, other_width, _) in itertools.combinations(boxes, 2):
        assert abs(y - v) > height or x + width < u or u + other_width < x
    assert dot.write(graph).count("->") == len(boxes) - 5


BOUNDS = {"states": 4, "nodes": 21, "depth": 3, "first_depth": 3, "node_weights": {"repeat": 1}}
EVERY = (*MUTATIONS, *STATE_MUTATIONS)


@jax.jit
def applied(operator, seed, *parents):
    """The operator is an argument, so that other weights need no other compilation."""
    keys = jax.random.split(jax.random.key(seed), COUNT)
    return arrays.batch_map(lambda item, operator: operator(*item), (keys, *parents), operator)


def genome_of(task, *mutations):
    return jaxevo.load_genome("hybrid", task, **BOUNDS, mutation_weights={m: int(m in mutations) for m in EVERY})


def test_bred_programs_are_valid_and_within_the_bounds(task):
    genome, seen = genome_of(task, *EVERY), set()
    programs = applied(genome.random, 0)
    for turn in range(8):
        children = applied(genome.cross, turn, programs, arrays.take(programs, np.roll(np.arange(COUNT), 1)))
        programs = applied(genome.mutate, turn, children[turn % 2])
        for program in members(arrays.join(*children, programs)):
            program.check(task.world)
            trees = reference.parse(program.text(task.world)).states.values()
            seen.add((len(trees), program.size(), max(one.root.depth for one in trees)))
    assert np.max([*seen], 0).tolist() == [4, 21, 3] and np.min([*seen], 0).tolist() == [1, 1, 0]


def test_an_accelerator_mutates_alike(task):
    genome = genome_of(task, *EVERY)
    programs = applied(genome.random, 0)
    with xla.vectorised(True):
        wide = jax.jit(lambda: applied.__wrapped__(genome.mutate, 1, programs))()
    chex.assert_trees_all_equal(wide, applied(genome.mutate, 1, programs))


A, B = "(seq left (goto 2))", "right"
MUTANTS = {
    "link": [(f"(seq (seq left (goto {n})) (goto 2))", B) for n in (1, 2)]
    + [(A, f"(seq right (goto {n}))") for n in (1, 2)],
    "fork": [("(seq (seq left (goto 3)) (goto 2))", B, A), (A, "(seq right (goto 3))", B)],
    "split": [("(seq left (goto 3))", B, B)],
    "inline": [("(seq left right)", B)],
    "merge": [("(seq left (goto 1))",), (B,)],
    "start": [(B, "(seq left (goto 1))")],
    "remove": [("left", B), ("(goto 2)", B), (A, B)],
}


@pytest.mark.parametrize("mutation", MUTANTS)
def test_each_mutation_makes_just_its_own_mutants(mutation, task):
    genome = genome_of(task, mutation)
    mutants = applied(genome.mutate, 0, copies(hybrid(A, B), task, genome, COUNT))
    assert {*jaxevo.texts(mutants, task)} == {hybrid(*trees) for trees in MUTANTS[mutation]}


def test_a_change_gives_a_goto_another_target(task):
    genome = genome_of(task, "change")
    mutants = applied(genome.mutate, 0, copies(hybrid("(goto 1)", "left", "left"), task, genome, COUNT))
    assert {*re.findall(r"state 1\n  \(goto (\d+)\)", "".join(jaxevo.texts(mutants, task)))} == {"1", "2", "3"}


@pytest.mark.parametrize(
    ("trees", "setting"),
    [
        (["left"] * 5, "states"),
        (["(seq nop " * 3 + "nop)))"] * 4, "nodes"),
        (["nop", "(seq nop " * 4 + "nop))))"], "depth"),
    ],
)
def test_an_initial_program_beyond_the_bounds_is_refused(trees, setting, task):
    with pytest.raises(jaxevo.InputError, match=f"genome.{setting}"):
        fitted(jaxevo.parse([hybrid(*trees)], task), genome_of(task, *EVERY))


def test_connections_count_all_gotos_as_one_leaf(task):
    programs = jaxevo.parse([hybrid(A, B), hybrid("(seq left (goto 1))"), hybrid(B)], task)
    found = programs.connections(task.world)
    assert found.values[found.rows.index("seq, second"), found.columns.index("goto")] == 2
