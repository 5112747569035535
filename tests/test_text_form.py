"""Reading, printing and trimming programs."""

import random

import jax
import pytest

import jaxevo
from tests import reference
from tests.programs import RANDOM, SWITCH
from tests.support import item

RULES = reference.TASKS["switch"]
WORDS = ["1", "20", "304", "1002030", "43210000"]

# A text, the line at fault, and something that the message must mention.
MALFORMED = [
    ("fsm\nstate 1", 1, "fsa"),
    ("# a comment\n\nstate 1", 3, "kind"),
    ("fsa 2\nstate 1", 1, "fsa"),
    ("fsa", 1, "state 1"),
    ("fsa\nstate 2", 1, "state 1"),
    ("fsa\nstate 0", 2, "from 1"),
    ("fsa\nstate one", 2, "state one"),
    ("fsa\nstate 1\n\nstate 1", 4, "twice"),
    ("fsa\nalways -> 1 nop", 2, "state"),
    ("fsa\nstate 1\n# a comment\nalways -> 2 nop", 4, "2"),
    ("fsa\nstate 1\nalways -> 0 nop", 3, "0"),
    ("fsa\nstate 1\nalways -> 1", 3, "always -> 1"),
    ("fsa\nstate 1\nalways 1 nop", 3, "->"),
    ("fsa\nstate 1\nalways -> 1 nop nop", 3, "nop nop"),
    ("fsa\nstate 1\nalways -> 1 rigth", 3, "right"),
    ("fsa\nstate 1\nalways -> 1 write5", 3, "write5"),
    ("fsa\nstate 1\nR2 == 0 -> 1 nop", 3, "R2"),
    ("fsa\nstate 1\nR0 == 0 -> 1 nop", 3, "R0"),
    ("fsa\nstate 1\nR1 = 0 -> 1 nop", 3, "=="),
    ("fsa\nstate 1\nR1 == x -> 1 nop", 3, "R1 == x"),
    ("fsa\r\nstate 1\r\nR1 == 0.5 -> 1 nop\r\n", 3, "0.5"),
    ("fsa\nstate 1\n" + "x" * 10_000, 3, "xxx"),
    ("fsa\nstate 1\nalways -> 1 nop @ 0.5", 3, "@ 0.5"),
    *(
        (f"weighted\nstate 1\nalways -> 1 nop @ 1\n\nalways -> 1 nop @ {weight}", 5, "weight")
        for weight in ("-0.5", "-1e-60", "nan", "inf", "-inf", "1e39", "1e999", "1e-60", "heavy", "", "1 @ 2")
    ),
    ("weighted\nstate 1\nalways -> 1 rigth @ 1", 3, "right"),
    ("weighted\nstate 1\nR2 == 0 -> 1 nop @ 1", 3, "R2"),
    ("weighted\nstate 1\nalways -> 1 nop @ -" + "1" * 10_000, 3, "weight"),
    ("tree", 1, "ends"),
    ("tree\n(seq nop\n  (seq left right)", 2, "never closed"),
    ("tree\n(seq nop\n  (seq left right", 3, "never closed"),
    ("tree\n(seq nop nop)\n)", 3, "')'"),
    ("tree\nleft\nright", 3, "seq"),
    ("tree\n(seq\n  nop)", 3, "two"),
    ("tree\n(seq nop nop\n  left)", 3, "two"),
    ("tree\n()", 2, "seq"),
    ("tree\n(loop nop nop)", 2, "while"),
    ("tree\n(seq nop\n\n  # a comment\n  rigth)", 5, "right"),
    ("tree\nwrite5", 2, "write5"),
    ("tree\n(seq nop\n  (if (R2 == 0) nop nop))", 3, "R2"),
    ("tree\n(if R1 == 0 nop nop)", 2, "brackets"),
    ("tree\n(if (R1 = 0) nop nop)", 2, "=="),
    ("tree\n(while (R1 == 0 left right)", 2, "condition"),
    ("tree\n(repeat -1 nop nop)", 2, "-1"),
    ("tree\n(repeat 1.5 nop nop)", 2, "1.5"),
    ("tree\n(repeat 32768 nop nop)", 2, "32767"),
    ("tree\n" + "(seq\n" * 5000 + "nop " + "nop)" * 5000, 258, "255"),
]


@pytest.fixture(scope="module")
def task():
    return jaxevo.load_task("switch")


@pytest.fixture(scope="module", params=RANDOM)
def texts(request):
    rng = random.Random(1)
    return [RANDOM[request.param](rng, RULES) for _ in range(400)]


def reprinted(text, task):
    return jaxevo.texts(jaxevo.parse([text], task), task)[0]


def trimmed(texts, task):
    programs = jax.jit(jax.vmap(lambda program: program.trim(task.world, None)))(jaxevo.parse(texts, task))
    return jaxevo.texts(programs, task)


def behaviour(text):
    machine = reference.parse(text)
    return [RULES.play(machine, word) for word in WORDS]


def test_printing_gives_back_the_text_that_was_parsed(texts, task):
    programs = jax.device_get(jaxevo.parse(texts, task))
    assert jaxevo.texts(programs, task) == texts
    assert [item(programs, n).size() for n in range(len(texts))] == [reference.parse(text).size for text in texts]


def test_trimming_keeps_outputs_and_steps_and_is_complete(texts, task):
    short = trimmed(texts, task)
    for before, after in zip(texts, short, strict=True):
        assert behaviour(after) == behaviour(before), before
        assert reference.parse(after).size <= reference.parse(before).size
    assert short != texts
    assert trimmed(short, task) == short


def test_trimming_an_automaton_drops_what_cannot_run(task):
    text = """fsa
        state 1
          cell > 9 -> 2 left      # Never holds.
          cell >= 0 -> 3 right
          cell == 2 -> 2 write1   # Shadowed by the one above.
          cell < 0 -> 4 done
          always -> 2 nop       # Shadowed by those above together.
        state 2
          always -> 1 left
        state 3
        state 4
          always -> 4 left
    """
    assert trimmed([text], task) == ["fsa\nstate 1\n  cell >= 0 -> 2 right\n  cell < 0 -> 1 done\nstate 2\n"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SWITCH,
        SWITCH.replace("\n", "\r\n"),
        SWITCH.upper(),
        SWITCH.lower(),
        SWITCH.replace("  ", "\t").replace("\n", " # données -> 9\n\n"),
        "# first\n\n" + SWITCH.replace("  ", "").rstrip(),
    ],
    ids=["byte-order mark", "CRLF", "upper case", "lower case", "comments and tabs", "no indentation"],
)
def test_an_untidy_text_reads_as_the_clean_one(text, task):
    assert reprinted(text, task) == SWITCH


def test_states_may_come_in_any_order_and_constants_be_of_any_size(task):
    text = "fsa\nstate 7\nR1 == 65536 -> 7 done\nR1 < 99999999999 -> 1 write2\nstate 1\nR1 > -65535 -> 7 right"
    assert behaviour(reprinted(text, task)) == behaviour(text)


@pytest.mark.parametrize(("text", "line", "mention"), MALFORMED, ids=lambda value: repr(value)[-30:])
def test_a_malformed_program_is_refused_with_its_line(text, line, mention, task):
    with pytest.raises(jaxevo.InputError, match=f"line {line}:") as caught:
        jaxevo.parse([text], task)
    assert mention in str(caught.value)
    assert len(str(caught.value)) < 240


def test_the_malformed_program_of_a_population_is_named(task):
    with pytest.raises(jaxevo.InputError, match="program 2: line 2"):
        jaxevo.parse([SWITCH, "fsa\nstat 1"], task)


@pytest.mark.parametrize("texts", [[], [""], ["# nothing"], SWITCH])
def test_no_program_is_refused(texts, task):
    with pytest.raises(jaxevo.InputError):
        jaxevo.parse(texts, task)
