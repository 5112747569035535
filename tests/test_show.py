"""The `show` command."""

import itertools
import random
import sys
from xml.etree import ElementTree

import pytest

from jaxevo.pictures import svg
from tests import reference
from tests.programs import FILL, SWITCH, random_fsa
from tests.support import assert_refused, command, python

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def shown(here):
    def show(text):
        (here / "program.txt").write_text(text, encoding="utf-8")
        done = command("show", "program=program.txt")
        assert done.returncode == 0, done.stderr
        return ElementTree.fromstring(done.stdout)

    return show


def words(picture):
    return [text.text for text in picture.iter(f"{SVG}text")]


def assert_legible(picture):
    """All text is on the page, and none covers other text. No line passes behind a state."""
    left, top, width, height = map(float, picture.get("viewBox").split())
    boxes = []
    for text in picture.iter(f"{SVG}text"):
        x, y, length = float(text.get("x")), float(text.get("y")), svg.text_size([text.text]).real
        assert left <= x <= left + width - length and top + 12 <= y <= top + height
        boxes.append(svg.Box(complex(x + length / 2, y), complex(length, 14)))
    assert not any(one.meets(other) for one, other in itertools.combinations(boxes, 2))
    states = [
        complex(float(c.get("cx")), float(c.get("cy"))) for c in picture.iter(f"{SVG}circle") if c.get("r") == "21"
    ]
    for path in picture.iter(f"{SVG}path"):
        curve = svg.Curve(*(complex(*map(float, point.strip("MC").split(","))) for point in path.get("d").split()))
        passed = [state for state in states if min(abs(state - curve.start), abs(state - curve.end)) > 32]
        assert all(abs(point - state) > 22 for point in curve.points() for state in passed)


def random_sda(rng, states, alphabet="ACGT"):
    return f"sda {alphabet}\nstart {alphabet[0]}\n" + "".join(
        f"state {state}\n" + "".join(f"{read} -> {rng.randint(1, states)} {read * 2}\n" for read in alphabet)
        for state in range(1, states + 1)
    )


def random_tree(rng, depth=0):
    if rng.random() < depth / 8:
        return rng.choice(["a", "a_rather_long_action"])
    head = rng.choice(["seq", "if (R1 <= -10)", "while always", "repeat 3"])
    return f"({head} {random_tree(rng, depth + 1)} {random_tree(rng, depth + 1)})"


def test_the_switch_solution_has_its_labels_on_its_arrows(shown):
    picture = shown(SWITCH)
    assert_legible(picture)
    assert sum(word.startswith("cell ==") and "→" not in word for word in words(picture)) == 20
    assert len(list(picture.iter(f"{SVG}polygon"))) == 16 + 1


@pytest.mark.parametrize(("states", "alphabet"), [(1, "01"), (20, "ACGT"), (7, "ACDEFGHIKLMNPQRSTVWY"), (60, "01")])
def test_an_sda_shows_every_transition(states, alphabet, shown):
    picture = shown(random_sda(random.Random(0), states, alphabet))
    assert_legible(picture)
    assert sum(word[1:4] == " / " for word in words(picture)) == states * len(alphabet)


def test_random_programs_are_legible(shown):
    rng = random.Random(0)
    for _ in range(12):
        assert_legible(shown(random_fsa(rng, reference.TASKS["switch"])))
        assert_legible(shown(f"tree\n{random_tree(rng)}"))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("fsa\nstate 1", {"1"}),
        (FILL, {"cell == 0 / write1", "cell == 1 / right"}),
        ("fsa\nstate 1\nR1 < 1 -> 1 a\nR1 >= 1 -> 1 b", {"R1 < 1 / a", "R1 >= 1 / b"}),
        ("fsa\nstate 1\nR1 < 1 -> 1 a\nR1 != 0 -> 1 done", {"1. R1 < 1 / a", "2. R1 != 0 / done", "end"}),
        ("weighted\nstate 1\nalways -> 1 a @ 0.25\nalways -> 1 b", {"always / a @ 0.25", "always / b @ 1"}),
        ("tree\nleft", {"left"}),
        ("tree\n(if (R2 > 0) (repeat 2 a b) done)", {"if R2 > 0", "yes", "no", "repeat 2", "a", "b", "done"}),
    ],
)
def test_labels(text, wanted, shown):
    assert wanted <= set(words(shown(text)))


def test_names_cannot_break_out(shown):
    picture = shown('tree\n(seq </text><script>x="&amp;"</script> é\x01\u202e]]>)')
    assert {'</text><script>x="&amp;"</script>', r"é\x01\u202e]]>"} <= set(words(picture))
    assert {element.tag.removeprefix(SVG) for element in picture.iter()} == {"svg", "rect", "path", "text"}


def test_a_run_needs_no_task_and_a_terminal_gets_a_file(here, monkeypatch):
    from jaxevo import show

    (here / "best.txt").write_text(FILL)
    assert command("show", "run=.", "to=a.svg").returncode == 0
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    show.main(["run=."])
    assert (here / "best.txt.svg").read_text() == (here / "a.svg").read_text()


@pytest.mark.parametrize(
    ("given", "mention"),
    [
        ("program=a.svg to=a.svg", "overwrite"),
        ("program=a.svg to=a.png", "must end in .svg"),
        ("program=a.svg to=folder.svg", "is a folder"),
        ("run=folder.svg", "holds no run"),
        ("program=a.svg", "a.svg, line 3: the target 2 is not declared"),
    ],
)
def test_mistakes(given, mention, here):
    (here / "a.svg").write_text("fsa\nstate 1\nalways -> 2 a")
    (here / "folder.svg").mkdir()
    assert_refused(command("show", *given.split()), mention)


def test_help_and_mistakes_import_neither_jax_nor_matplotlib(here):
    script = """
import importlib, sys
for name in ("show", "export", "replay"):
    for words, status in ((["--help"], 0), (["program=" + sys.argv[1], "to=a.bmp"], 2), (["progam=a"], 2)):
        try:
            importlib.import_module(f"jaxevo.{name}").main(words)
        except SystemExit as stop:
            assert stop.code == status
assert not {"jax", "matplotlib"} & set(sys.modules)
"""
    (here / "fill.txt").write_text(FILL)
    done = python("-c", script, "fill.txt")
    assert done.returncode == 0, done.stderr
