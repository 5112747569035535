"""`check_task` says what is wrong with a user's task, in which line, and what would be right."""

import re

import pytest

import jaxevo
from jaxevo import config
from tests.support import ROOT

LAMPS = (ROOT / "docs/lamps.py").read_text()
SENSE, STEP = "return jnp.array([row.lit[row.place]], int)", "return Row(row.lit ^ toggled, row.place + (action == 0))"
ENDED, DRAW = "return row.place == len(row.lit)", "return jax.random.bernoulli(key, share_lit, (lamps,))"
RESET, ERRORS = "return Row(lit, jnp.int32(0))", "(~row.lit).sum()"

# A piece of the sample, what replaces it, a piece of the line to be named (or None), and what must be mentioned.
FAULTS = [
    (STEP, "return row if action == 0 else row", "if action", "jnp.where"),
    (STEP, "return Row(row.lit, max(row.place, 0))", "max(", "jnp.maximum"),
    (STEP, "return Row(row.lit, row.place + [1, 0][action])", "[1, 0]", "jnp.asarray(items)[index]"),
    (STEP, "return Row(row.lit, row.place + {0: 1, 1: 0}[action])", "{0: 1", "dict"),
    (STEP, "return Row(row.lit, row.place + np.array([1, 0])[action])", "np.array([1", "jax.numpy"),
    (STEP, "return Row(row.lit, row.place + int(action))", "int(action)", "astype"),
    (STEP, "row.lit[0] = True", "= True", "immutable"),
    (STEP, "return Row(row.lit, row.place + 0.5)", "def step", "state.place from int32 into float32"),
    (STEP, "return Row(row.lit[1:], row.place)", "def step", "from bool[8] into bool[7]"),
    (STEP, "return row.lit, row.place", "def step", "Row(bool[8], int32)"),
    (STEP, "pass", "def step", "returns nothing"),
    (STEP, "return Row(row.lit, rwo.place)", "rwo", "NameError"),
    (RESET, "return Row(lit, 'start')", "def reset", "returns a str"),
    (RESET, "return object()", "def reset", "register_dataclass"),
    (SENSE, "return row.lit[row.place]", "def sense", "1 value in a row"),
    (SENSE, "return jnp.array([0, 1])", "def sense", "int32[2]"),
    (SENSE, "return jnp.array([row.place / 8])", "def sense", "astype(int)"),
    (SENSE, "return jnp.array([row.place])", "def sense", "R1 = 2 after forward forward in a training case"),
    (ENDED, "return row.place", "def ended", "one bool"),
    (ENDED, "return False", "def ended", "jnp.bool_"),
    (ERRORS, "1 - row.lit", "errors=", "int32[8]"),
    (ERRORS, "row.lit.all()", "errors=", "astype(int)"),
    (ERRORS, "row.lit[row.lit].sum()", "errors=", "mask"),
    (ERRORS, "-row.lit.sum()", "errors=", "solvable=False"),
    (ERRORS, "jnp.log(-1.0 - row.place)", "errors=", "NaN"),
    ("3 * lamps", "0", "budget=", "below 1"),
    ("3 * lamps", "lit * 3", "budget=", "one number"),
    (DRAW, "return np.random.rand(lamps) < share_lit", "def draw", "jax.random"),
    ("def draw(key, index)", "def draw(key)", "def draw", "argument"),
    ("jaxevo.Sampler(16, draw)", "[1, 2]", None, "jaxevo.listed"),
    ("jaxevo.Sampler(16, draw)", "jaxevo.listed([])", "listed", "one or more"),
    ("Sampler(500,", "Sampler(0,", None, "Task.validation"),
    ("world=Lamps()", "world=Lamps", None, "instance"),
    ("((0, 1),)", "(0, 1)", None, "R1 is 0, but each must be its lowest and highest"),
    ("((0, 1),)", "((1, 0),)", None, "R1's highest"),
    ("((0, 1),)", "((0, 10**10),)", None, "R1's highest"),
    ('("forward", "toggle")', '("forward")', None, '("go",)'),
    ('"toggle")', '"switch on")', None, "'switch on'"),
    ('"toggle")', '"Done")', None, "'Done' is taken"),
    ('"toggle")', '"FORWARD")', None, "taken"),
    ("def sense(", "def senses(", "world=", "sense"),
    ("class Row(NamedTuple):", "class Row(NamedTuple)", "class Row", "SyntaxError"),
    ("import jaxevo", "import jaxevo, missing_module", "missing_module", "ModuleNotFoundError"),
    ("import jaxevo", "import jaxevo; raise SystemExit", "SystemExit", "__main__"),
    ("import jaxevo", "import jaxevo; jaxevo.evolve(__file__)", None, "__main__"),
    ("import jaxevo", "import jaxevo; jaxevo.load_task(__file__)", None, "loads itself"),
    ("def task(", "def other(", None, "has no task"),
    ("lamps=8", "lamps", None, "lamps=10"),
    ("lamps=8", "actions=2, lamps=8", None, "another name"),
    ("    return jaxevo.Task(", "    jaxevo.Task(", None, "not NoneType"),
    ('"population"', '"populaton"', None, "'population'"),
    ('"genome.states": 2', '"genome": {"states": 2}', None, "'genome.states'"),
]


@pytest.mark.parametrize(("right", "wrong", "line", "mention"), FAULTS, ids=[fault[1] for fault in FAULTS])
def test_a_fault_is_explained(right, wrong, line, mention, tmp_path):
    assert LAMPS.count(right) == 1
    source = LAMPS.replace(right, wrong).replace("import jax\n", "import jax, numpy as np\n")
    (path := tmp_path / "lamps.py").write_text(source)
    with pytest.raises(jaxevo.InputError, match=re.escape(mention)) as caught:
        jaxevo.check_task(jaxevo.load_task(path))
    assert "\n" not in str(caught.value)
    if line:
        number = source[: source.index(line)].count("\n") + 1
        assert str(caught.value).startswith(f"{path}, line {number}: ")


@pytest.mark.parametrize("name", sorted({*config.options("task")} - {"outside", "examples", "classify", "gym"}))
def test_the_bundled_tasks_pass(name):
    jaxevo.check_task(jaxevo.load_task(name))


def test_what_is_no_task_is_told_so():
    with pytest.raises(jaxevo.InputError, match="Task, not NoneType"):
        jaxevo.evolve(lambda: None)


def test_a_world_may_use_linear_algebra(tmp_path):
    """It calls LAPACK, which a native loop cannot."""
    step = "return Row(row.lit, row.place + jnp.linalg.eigvalsh(jnp.eye(2) * action)[0].astype(int))"
    (tmp_path / "lamps.py").write_text(LAMPS.replace(STEP, step))
    jaxevo.check_task(jaxevo.load_task(tmp_path / "lamps.py"))
