"""What a world may declare as registers, how programs name them, and which conditions a search writes."""

import dataclasses
import re
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import syntax
from jaxevo.core.world import reading_index
from jaxevo.exporting.listing import listing
from jaxevo.genomes.table import lower
from tests.support import item

SENSORS = {"ahead": ["empty", "box", "wall"], "light": (0, 1023), "angle": (-0.2, 0.2)}


def plain(declared=SENSORS, **vocabulary):
    return dataclasses.replace(jaxevo.plain_task(declared, ["go"]), vocabulary=jaxevo.Vocabulary(**vocabulary))


def reprinted(condition, task):
    return syntax.condition_text(syntax.parse_condition(condition, task.world), task.world)


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("R1 == 1", "ahead == box"),
        ("AHEAD!=Wall", "ahead != wall"),
        ("r3>3e-2", "angle > 0.03"),
        ("angle <= -.1000000001", "angle <= -0.1"),
        ("angle < 7", "angle < 7.0"),
        ("angle == -0.0", "angle == 0.0"),
        ("light >= +512", "light >= 512"),
    ],
)
def test_a_condition_prints_with_names_and_few_digits(typed, printed):
    assert reprinted(typed, plain()) == printed


def test_every_float32_reads_back_from_its_fewest_digits():
    world, numbers = plain().world, np.random.default_rng(0).integers(1 - 0x7F800000, 0x7F800000, 2000)
    for number in numbers.tolist():
        text = syntax.condition_text((2, syntax.LESS, number), world)
        assert syntax.parse_condition(text, world) == (2, syntax.LESS, number)
        mantissa = text.split()[2].partition("e")[0].replace(".", "").strip("-0")
        value = np.float32(text.split()[2])
        assert len(mantissa) == 1 or np.float32(f"{value:.{len(mantissa) - 2}e}") != value


@pytest.mark.parametrize(
    ("condition", "mention"),
    [
        ("angel > 0", "Did you mean 'angle'"),
        ("R4 > 0", "unknown register 'R4'"),
        ("ahead == boxes", "Did you mean 'box'"),
        ("light > 0.5", "needs a whole number"),
        ("angle > nan", "needs a number"),
        ("angle > 1e39", "too large"),
    ],
)
def test_a_wrong_condition_is_named(condition, mention):
    with pytest.raises(jaxevo.InputError, match=f"line 3: .*{mention}"):
        jaxevo.parse([f"fsa\nstate 1\n{condition} -> 1 go"], plain())


@pytest.mark.parametrize(
    ("registers", "mention"),
    [
        ({"a": (0.2, -0.2)}, "a's highest value is -0.2"),
        ({"a": (0.0, float("inf"))}, "a's highest value is inf"),
        ({"a": (float("nan"), 1)}, "a's lowest value is nan"),
        ({"a": (0, 2**24), "b": (0.0, 1.0)}, "to 16777215"),
        ({"a": range(5)}, "lowest and highest"),
        ({"a": "on"}, "lowest and highest"),
        ({"a": []}, "number of values"),
        ({"a": ["on", "ON"]}, "'ON' is taken"),
        ({"a b": (0, 1)}, "must be a letter"),
        ({"R2": (0, 1), "b": (0, 1)}, "that of another"),
        ([(0, 1)] * 257, "number of registers is 257"),
    ],
)
def test_a_wrong_declaration_is_named(registers, mention):
    with pytest.raises(jaxevo.InputError, match=mention):
        plain(registers)


class Gauge(jaxevo.World):
    """A case is its reading, and a run is one action."""

    actions = ("no", "yes")

    def __init__(self, registers, readings=None):
        self.registers, self.readings = registers, readings

    def reset(self, case):
        return case, jnp.int32(-1)

    def sense(self, state):
        return state[0]

    def step(self, state, action):
        return state[0], action

    def ended(self, state):
        return state[1] >= 0


def on_readings(world, readings):
    cases = jaxevo.listed(
        np.array(readings, np.float32 if any(one.real for one in jaxevo.registers_of(world)) else np.int32)
    )
    return jaxevo.Task(world, cases, cases, lambda case, state: state[1] + 1, lambda case: 9)


@pytest.mark.parametrize(
    ("world", "reading", "mention"),
    [
        (Gauge(SENSORS), [0, 0, np.nan], "angle = nan at the start of a training case; look for 0 / 0"),
        (Gauge(SENSORS), [0, 0.5, 9], "light = 0.5 .* whole numbers"),
        (Gauge([(0, 1), (0, 1)], [[0, 0], [1, 1]]), [0, 1], r"\[0, 1\] .* `readings` lacks that"),
        (Gauge([(0, 1), (0, 1)], [[0, 0], [0, 0]]), [0, 0], "listed twice"),
        (Gauge([(0, 1), (0, 1)], [[0, 2]]), [0, 0], "R2 is 2"),
        (Gauge([(0, 1), (0, 1)], [[0, 0], [1]]), [0, 0], "rows of 2"),
    ],
)
def test_check_task_finds_a_wrong_sensor(world, reading, mention):
    with pytest.raises(jaxevo.InputError, match=mention):
        jaxevo.check_task(on_readings(world, [reading]))


@pytest.mark.parametrize("registers", [[(-1, 1)] * 8, [(0, 10**9)] * 256], ids=["few combinations", "many"])
def test_a_table_has_only_the_listed_readings(registers):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.unique(rng.integers(registers[0][0], registers[0][1] + 1, (99, len(registers))), axis=0))
    task, last = on_readings(Gauge(registers, rows), rows), len(registers)
    found = jax.jit(jax.vmap(lambda row: reading_index(task.world, row)))(rows)
    assert found.tolist() == [*range(len(rows))]
    programs = jaxevo.parse([f"fsa\nstate 1\nR{last} < {rows[:, -1].max()} -> 1 yes"], task)
    assert jax.eval_shape(lambda: lower(item(programs, 0), task.world)).entries.shape[1] == len(rows)
    assert (jaxevo.evaluate(task, programs, rows).errors[0] == 2 * (rows[:, -1] < rows[:, -1].max())).all()


def test_a_program_may_read_any_of_256_real_registers():
    rows = np.random.default_rng(0).normal(size=(20, 256)).astype(np.float32)
    task = on_readings(Gauge([(-1.0, 1.0)] * 256), rows)
    programs = jaxevo.parse([f"fsa\nstate 1\nR{n} > 0 -> 2 nop\nstate 2\nR256 < 0.5 -> 1 yes" for n in (1, 200)], task)
    np.testing.assert_array_equal(
        jaxevo.evaluate(task, programs, rows).errors, 2 * ((rows[:, [0, 199]].T > 0) & (rows[:, 255] < 0.5))
    )


def drawn(task, nudges=0, **weights):
    """The register, the relation and the constant of many conditions, as text."""
    words = syntax.of_task(task, weights, usual={"eq": 1})

    def one(key):
        def nudge(turn, row):
            return words.nudged(jaxevo.random.fold_in(key, 9 + turn), row)

        return jax.lax.fori_loop(0, nudges, nudge, words.condition(key))

    rows = jax.jit(jax.vmap(one))(jaxevo.random.split_array(jaxevo.random.key(0), 1500)).tolist()
    return [text.split() for row in rows if (text := syntax.condition_text(row, task.world)) != "always"]


def test_wide_registers_get_thresholds_unless_the_user_says_otherwise():
    usual = {("ahead", "=="), ("light", "<"), ("light", ">"), ("angle", "<"), ("angle", ">")}
    assert {(name, sign) for name, sign, _ in drawn(plain())} == usual
    assert {sign for _, sign, _ in drawn(plain(), eq=0, ge=1, lt=0, gt=0)} == {">="}


@pytest.mark.parametrize("nudges", [0, 3])
def test_constants_have_few_digits_and_keep_to_their_ranges(nudges):
    ranges = {"angle": (-0.2, 0.2), "heat": (36.5, 41.0), "tiny": (0.0, 3e-9), "light": (3, 1023), "one": (0.3, 0.3)}
    conditions = drawn(plain(ranges), nudges)
    assert all(ranges[name][0] <= float(value) <= ranges[name][1] for name, _, value in conditions)
    digits = [len(re.sub(r"e.*|\D", "", value).strip("0")) for _, _, value in conditions]
    assert np.median(digits) <= 2 + bool(nudges) and np.mean(np.array(digits) > 6) < 0.01
    assert Counter(name for name, _ in {(name, value) for name, _, value in conditions})["angle"] > 30


def test_a_nudge_is_mostly_small():
    task = plain({"light": (0, 1023)})
    moves = [abs(int(one[2]) - int(other[2])) for one, other in zip(drawn(task), drawn(task, 1), strict=True)]
    assert 1 <= np.median(moves) <= 30 and np.mean(np.array(moves) == 1) > 0.1


def test_a_vocabulary_takes_names_and_reals():
    conditions = drawn(plain(registers="ahead,R3", constants="angle=0.01..0.02, ahead=box..wall"))
    assert {value for name, _, value in conditions if name != "angle"} == {"box", "wall"}
    assert all(0.01 <= float(value) <= 0.02 for name, _, value in conditions if name == "angle")
    for wrong, mention in (("angel=0..1", "unknown register"), ("0.1..0.2", "no constant for ahead")):
        with pytest.raises(jaxevo.InputError, match=mention):
            syntax.of_task(plain(constants=wrong))


def test_without_a_task_the_text_gives_the_registers():
    made = jaxevo.as_python("tree\n(if (angle > 0.03) (if (ahead == box) push go) (if (ahead != wall) go stop))")
    assert (made.ANGLE, made.AHEAD, made.AHEAD_WALL) == (0, 1, 1)
    assert [made.Controller().next(r) for r in ([0.031, made.AHEAD_BOX], [0.03, made.AHEAD_WALL])] == ["push", "stop"]
    assert jaxevo.as_python("fsa\nstate 1\ntarget_ahead == 1 -> 1 fd").Controller().next([0, 0, 1]) == "fd"
    with pytest.raises(jaxevo.InputError, match="give task="):
        jaxevo.as_python("fsa\nstate 1\nahead < wall -> 1 go")


def two_sensors(top):
    """The answer is yes only where both sensors are past their thresholds."""

    def errors(case, state):
        return jnp.int32(state[1] != (case[0] > 0.37 * top) & (case[1] < 0.71 * top))

    def draw(key, index):
        return jax.random.randint(key, (2,), 0, top + 1)

    world = Gauge({"near": (0, top), "far": (0, top)})
    return jaxevo.Task(world, jaxevo.Sampler(64, draw), jaxevo.Sampler(500, draw), errors, lambda case: 9)


def test_the_default_search_solves_a_world_of_two_ten_bit_sensors():
    result = jaxevo.evolve(two_sensors(1023), shrink=0)
    assert result.runs[0].solved and "near" in result.best and "far" in result.best


@pytest.mark.parametrize(
    "text",
    [
        "fsa\nstate 1\nR1 == 0 -> 1 left\nalways -> 1 right",
        "weighted\nstate 1\nahead == box -> 1 left @ 0.5",
        "mealy\nstate 1\nbox -> 1 left\notherwise -> 1 right",
    ],
)
def test_without_a_task_an_arrow_needs_no_spaces(text):
    assert listing(text.replace(" -> ", "->")).python() == listing(text).python()
