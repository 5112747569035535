"""`task=classify` and the `dfa` kind, against plain Python."""

import gzip
import random
from collections import Counter

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo.core import arrays, xla
from tests.support import assert_refused, command, item, replay, strict_json
from tests.test_export import module, run_c
from tools import languages

HEADER = ("word", "label")
ODD = 'dfa\nstate 1: not ok\n \\x20 -> 2\n \\x23 -> 1\n é -> 1\nstate 2: */"\\x23\n \\x20 -> 1\n \\x23 -> 2\n é -> 2\n'


def walk(table, word):
    state = 0
    for symbol in word:
        state = table[state][int(symbol)]
    return state


@pytest.fixture(scope="module")
def bred(tmp_path_factory):
    """Words with three labels at random, one of them long; and automata made by every operator."""
    rng = random.Random(0)
    words = [*languages.all_words(5), *(languages.bits(rng, 6, 14) for _ in range(200)), "01" * 700 + "1"]
    rows = [(word, rng.choice("aaabbc")) for word in words]
    task = jaxevo.load_task(
        "classify", file=languages.write(tmp_path_factory.mktemp("bred") / "words.csv", HEADER, rows), holdout=0
    )
    genome = jaxevo.load_genome("dfa", task, states=12)

    def breed(seed):
        child = genome.cross(
            seed, genome.random(jaxevo.random.fold_in(seed, 0)), genome.random(jaxevo.random.fold_in(seed, 1))
        )[0]
        return jax.lax.fori_loop(
            2, 12, lambda turn, child: genome.mutate(jaxevo.random.fold_in(seed, turn), child), child
        )

    return (
        task,
        rows,
        jax.device_get(
            jax.jit(
                lambda: arrays.batch_map(breed, jaxevo.random.split_array(jaxevo.random.from_bits(np.uint32(0)), 60))
            )()
        ),
    )


def majority(table, rows):
    overall, counts = Counter(label for _, label in rows), Counter((walk(table, word), label) for word, label in rows)
    return [max(overall, key=lambda label: (counts[state, label], overall[label])) for state in range(len(table))]


@pytest.mark.parametrize("wide", [False, True])
def test_states_take_the_majority_label(bred, wide):
    task, rows, programs = bred
    with xla.vectorised(wide):
        fits = jaxevo.finish(task, programs, task.world.batches)[1]
    for table, wrong in zip(programs.table.tolist(), fits.wrong.sum(1), strict=True):
        labels = majority(table, rows)
        assert wrong == sum(labels[walk(table, word)] != label for word, label in rows)


def test_trimming_gives_the_smallest_automaton_with_the_same_answers(bred):
    task, rows, programs = bred
    trimmed = jax.jit(lambda programs: arrays.batch_map(lambda program: program.trim(task.world), programs))(programs)
    texts, words = jaxevo.texts(trimmed, task), languages.all_words(6)
    answers = jaxevo.finish(task, jaxevo.parse(texts, task), task.cases_from(words))[1].label.tolist()
    assert (trimmed.states < programs.states).any()
    for table, states, text, answer in zip(programs.table.tolist(), trimmed.states, texts, answers, strict=True):
        labels = majority(table, rows)
        assert states == languages.minimal_size(table, labels)
        wanted = [labels[walk(table, word)] for word in words]
        assert languages.labels_by(text, words) == wanted == ["abc"[label - 1] for label in answer]


def test_operators_keep_every_state_reachable(bred):
    task, _, programs = bred
    assert len(set(programs.states.tolist())) > 3
    for table, states in zip(programs.table, programs.states, strict=True):
        assert languages.minimal_size(table.tolist(), range(12)) == states
        assert not table[states:].any()
    assert programs.connections(task.world).values.sum() == 2 * programs.states.sum()
    assert item(programs, 0).text(task.world).count("state") == programs.states[0]


def test_a_rare_label_is_learned_and_shown_beside_the_trivial_guess(here):
    given, unseen = languages.motif_sample(random.Random(0), "ACGT", "CTCA", 400, 0.03)
    done = command(
        "train", "task=classify", f"task.file={languages.write(here / 'rare.csv', HEADER, given)}", "out=run"
    )
    (run,) = strict_json(here / "run/result.json")["runs"]
    assert (run["solved"], run["states"]) == (True, 5)
    classify = jaxevo.as_python(run["program"]).classify
    assert all(classify(word) == label for word, label in unseen)
    trained = [record["wanted"] for record in replay("run=run")]
    usual = trained.count("no") / len(trained)
    assert run["metrics"]["training accuracy: always guessing no"] == pytest.approx(usual)
    assert f"# Training accuracy: label no 100.00%, label yes 100.00%, always guessing no {usual:.2%}." in done.stdout
    assert "# Held-out accuracy: label no 100.00%, label yes 100.00%, always guessing no 9" in done.stdout
    assert command("report", "run").returncode == 0
    assert "held-out accuracy: label yes" in (here / "report.html").read_text()


def test_the_room_for_states_follows_from_the_words(here):
    given, unseen = languages.abbadingo_sample(0, 160, 20_000)
    files = {
        f"task.{key}": languages.write(here / key, HEADER, rows) for key, rows in (("file", given), ("test", unseen))
    }
    (run,) = jaxevo.evolve("classify", **files, generations=1).runs
    assert run.states > 128
    assert run.test.failed <= 0.01 * run.test.cases


def test_states_that_only_fit_wrong_labels_cost_more_than_the_errors():
    rows = [(word, str(int("000" in word))) for word in languages.all_words(8)]
    wrong = "0110101"
    task = jaxevo.classifier_task([(word, "1" if word == wrong else label) for word, label in rows])
    true = [[1, 0], [2, 0], [3, 0], [3, 3]]
    # A chain of states for the one word, from which every other word leaves for the true automaton.
    chain = [
        [place + 1 if wrong[place : place + 1] == symbol else 8 + walk(true, wrong[:place] + symbol) for symbol in "01"]
        for place in range(8)
    ]
    tables = true, chain + [[8 + target for target in row] for row in true]
    texts = [
        "dfa\n"
        + "".join(
            f"state {n}: {label}\n0 -> {a + 1}\n1 -> {b + 1}\n"
            for n, ((a, b), label) in enumerate(zip(table, labels, strict=True), 1)
        )
        for table, labels in zip(tables, ("0001", "000000010001"), strict=True)
    ]
    outcome, fits = jaxevo.finish(task, jaxevo.parse(texts, task), task.world.batches)
    assert fits.wrong.sum(1).tolist() == [1, 0]
    assert 0 < outcome.errors[0].mean() < outcome.errors[1].mean()


def test_noise_is_not_learned(here):
    rng = random.Random(0)
    rows = [(word, str(int("000" in word))) for word in rng.sample(languages.all_words(11), 1100)]
    given, unseen = [(word, str(int(label) ^ (rng.random() < 0.1))) for word, label in rows[:800]], rows[800:]
    files = [
        f"task.{key}={languages.write(here / key, HEADER, rows)}" for key, rows in (("file", given), ("test", unseen))
    ]
    done = command("train", "task=classify", *files, "genome.states=16", "algorithm.patience=20", "out=run")
    (run,) = strict_json(here / "run/result.json")["runs"]
    assert (run["solved"], run["states"], run["test"]["failed"]) == (False, 4, 0), done.stdout
    assert run["generations"] < 200
    assert languages.labels_by(run["program"], [*dict(unseen)]) == [*dict(unseen).values()]
    own = replay("run=run")
    assert sorted((record["input"], record["wanted"]) for record in own) == sorted(given)
    assert sum(record["errors"] for record in own) == run["validation"]["failed"]


def test_the_empty_word_is_a_case_like_any_other(here):
    languages.write(here / "words.csv", HEADER, [(word, int(not word)) for word in languages.all_words(4)])
    done = command("train", "task=classify", "task.file=words.csv", "genome.states=4", "out=run")
    assert done.stdout.startswith("dfa\nstate 1: 1\n  0 -> 2\n  1 -> 2\nstate 2: 0\n  0 -> 2\n  1 -> 2\n\n# Solved")
    (here / "inputs.txt").write_text("0010\n\n# a remark\n1\n\n")
    found = [(record["input"], record["label"]) for record in replay("run=run", "input=", "inputs=inputs.txt")]
    assert found == [("", "1"), ("0010", "0"), ("", "1"), ("1", "0")]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("test.a", "2 2\n-1 3 0 1 1\n-1 0\n", ["011", ""]),
        ("test.a.gz", "2 2\n1 3 0 1 1\n0 0\n", ["011", ""]),
        ("test.txt", "? 0 1 1\n?\n", ["011", ""]),
        ("spaced.txt", "1 0\n1 1 0\n0 0\n", ["10", "110", "00"]),
    ],
)
def test_a_competition_file_is_replayed(name, text, words, here):
    (here / "last.txt").write_text("dfa\nstate 1: no\n0 -> 1\n1 -> 2\nstate 2: yes\n0 -> 1\n1 -> 2\n")
    (here / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    wanted = [{"input": word, "label": "yes" if word.endswith("1") else "no"} for word in words]
    assert replay("program=last.txt", f"inputs={name}") == wanted


def test_a_program_alone_is_replayed_shown_and_exported(here):
    (here / "odd.txt").write_text(ODD, "utf-8")
    (here / "inputs.txt").write_text("# é\n  \n", "utf-8")
    assert replay("program=odd.txt", "inputs=inputs.txt", "input=é") == [
        {"input": "é", "label": "not ok"},
        {"input": "# é", "label": '*/"#'},
        {"input": "  ", "label": "not ok"},
    ]
    assert "not ok" in command("show", "program=odd.txt").stdout
    for form in ("c", "py", "dot"):
        assert command("export", "program=odd.txt", f"to=odd.{form}").returncode == 0
    assert module((here / "odd.py").read_text("utf-8"))["classify"]("# é") == '*/"#'
    assert '1 [label="1\\nnot ok"]' in (here / "odd.dot").read_text("utf-8")
    main = """#include <stdio.h>
    int main(void) {
        const unsigned char word[] = {1, 0, 2, 3};
        printf("%s %d", controller_labels[controller_classify(word, 3)], controller_classify(word, 4));
    }"""
    assert run_c(here, (here / "odd.c").read_text() + main) == '*/"# -1'


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        (["train", "task=classify"], "task.file"),
        (["train", "task=classify", "task.file=one.csv"], "two or more labels"),
        (["train", "task=classify", "task.file=case.csv"], "line 4"),
        (["train", "task=classify", "task.file=two.csv", "genome=tree"], "only a dfa"),
        (["train", "task=switch", "genome=dfa"], "task=classify"),
        (["replay", "task=switch", "program=odd.txt"], "task=classify"),
        (["replay", "program=odd.txt"], "give input"),
        (["replay", "program=odd.txt", "input=éx"], "'x' at place 2"),
        (["replay", "program=odd.txt", "input=é", "to=run.png"], "show"),
        (["replay", "program=odd.txt", "task.file=two.csv"], "no transition reads 'a'"),
        (["replay", "program=gap.txt", "input=a"], "line 4"),
    ],
)
def test_mistakes(words, mention, here):
    files = {"one.csv": "a,1\nb,1", "two.csv": "a,1\nb,0", "case.csv": "word,label\na,yes\nb,no\nc,Yes", "odd.txt": ODD}
    for name, text in (files | {"gap.txt": "dfa\nstate 1: x\na -> 2\nstate 2: y"}).items():
        (here / name).write_text(text, "utf-8")
    assert_refused(command(*words), mention)
