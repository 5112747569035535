"""`task=examples`: its errors, its programs' named symbols, and a search."""

import random

import jax
import pytest

import jaxevo
from jaxevo.search import loop
from tests.support import ROOT, assert_refused, command, replay
from tests.test_export import module
from tools import languages

HEADER = ("input", "output")
# Each turns the first symbol from `#` into a space or from `a` into `A`, or else puts `'` before the word.
PROGRAMS = [
    r"""fsa
state 1
  cell == '\x23' -> 3 write_\x20
  cell == 'a' -> 3 write_A
  always -> 2 left
state 2
  cell == blank -> 3 write_\x27
state 3
""",
    r"""tree
(if (cell == '\x23') write_\x20 (if (cell == 'a') write_A (seq left write_\x27)))
""",
]


def test_increment_is_learned_and_holds_for_longer_words(here):
    """By the generations alone, which spares compiling a whole run."""
    file = f"{ROOT}/docs/data/increment.csv"
    task, key = jaxevo.load_task("examples", file=file), jax.random.key(0)
    assert (task.validation.size, task.test.size) == (32, 8)
    algorithm = jaxevo.load_algorithm("lexicase", jaxevo.load_genome("fsa", task, states=5, transitions=3))
    advance, progress = (
        jax.jit(lambda now: loop.generation(task, algorithm, key, now, 0)[0]),
        loop.start(algorithm, key),
    )
    while progress.best_fitness.loss != 0:
        assert progress.generation < 1000
        progress = advance(progress)
    (here / "best.txt").write_text(progress.best.text(task.world))
    words = ["1" * 90, *("1" + languages.bits(random.Random(seed), 10, 90) for seed in range(20))]
    (here / "inputs.txt").write_text("\n".join(words))
    records = replay("task=examples", f"task.file={file}", "program=best.txt", "inputs=inputs.txt")
    assert [record["output"] for record in records] == [*map(languages.plus_one, words)]
    assert records[0].keys() == {"input", "output", "steps"}


def test_errors_are_zero_only_for_the_wanted_word(tmp_path):
    rng = random.Random(0)
    rows = [(word, languages.bits(rng, 0, 3)) for word in languages.all_words(3)]
    task = jaxevo.load_task("examples", file=languages.write(tmp_path / "pairs.csv", HEADER, rows), holdout=0)

    def program():
        ends = (f"-> {rng.randint(1, 2)} {rng.choice(task.world.actions)}" for _ in range(6))
        states = ("".join(f"cell == {name} {next(ends)}\n" for name in ("blank", "'0'", "'1'")) for _ in range(2))
        return "fsa\n" + "".join(f"state {number}\n{state}" for number, state in enumerate(states, 1))

    programs, cases = jaxevo.parse([program() for _ in range(200)], task), task.validation.sample(jax.random.key(0))
    cases, (outcome, tapes) = jax.device_get((cases, jaxevo.finish(task, programs, cases)))
    assert (outcome.errors == 0).any()
    for errors, rows in zip(outcome.errors, tapes.cells, strict=True):
        for error, cells, output in zip(errors, rows, cases.output, strict=True):
            found, wanted = task.world.word(cells[cells >= 0]).strip("_"), task.world.word(output[0]).strip("_")
            wrong = min(sum(map(str.__ne__, found[::way], wanted[::way])) for way in (1, -1))
            assert error == wrong + 2 * abs(len(found) - len(wanted))


@pytest.mark.parametrize("text", PROGRAMS, ids=["fsa", "tree"])
def test_programs_name_their_symbols(text, here):
    rows = [("#a", " a"), ("a #", "A #"), ("A", "'A"), ("", "'")]
    task = jaxevo.load_task("examples", file=languages.write(here / "pairs.csv", HEADER, rows))
    assert jaxevo.texts(jaxevo.parse([text], task), task) == [text]
    (here / "program.txt").write_text(text)
    records = replay("task=examples", "task.file=pairs.csv", "program=program.txt")
    assert sorted((record["input"], record["output"], record["errors"]) for record in records) == sorted(
        (*row, 0) for row in rows
    )
    assert "cell == 'a'" in command("show", "program=program.txt").stdout
    assert command("export", "program=program.txt", "to=controller.py").returncode == 0
    exported = module((here / "controller.py").read_text())
    assert [exported["Controller"]().next([code]) for code in b"#aA\0"] == ["write_\\x20", "write_A", "left", "left"]


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        (["train"], "task.file"),
        (["train", "task.file=conflict.csv"], "lines 2 and 4"),
        (["train", "task.file=pairs.csv", "genome=dfa"], "task=classify"),
        (["replay", "task.file=pairs.csv", "program=idle.txt", "input=ac"], "'c' at place 2"),
        (["replay", "task.file=pairs.csv", "program=numbers.txt"], "cell == 'a'"),
    ],
)
def test_mistakes(words, mention, here):
    files = {"pairs.csv": "input,output\na,b\n", "conflict.csv": "input,output\na,b\nb,b\na,a\n"}
    for name, text in (files | {"idle.txt": "tree nop", "numbers.txt": "fsa\nstate 1\ncell == 1 -> 1 left"}).items():
        (here / name).write_text(text)
    assert_refused(command(words[0], "task=examples", *words[1:]), mention)
