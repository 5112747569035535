"""The `replay` command."""

import os
import random

import pytest

from tests import reference
from tests.programs import FILL, SWITCH
from tests.support import command, compilations, python, replay

FILLING = ("task=fill", "program=fill (1),é.txt")


@pytest.fixture(autouse=True)
def files(here):
    (here / "fill (1),é.txt").write_text(FILL)
    (here / "switch.txt").write_bytes(("\ufeff" + SWITCH.replace("\n", "\r\n")).encode())


def test_text_output_and_a_word_that_looks_like_a_number():
    done = command("replay", *FILLING, "input=0010")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split() == ["input", "0010", "output", "1111", "steps", "7", "errors", "0"]


def test_files_with_a_byte_order_mark_and_crlf(here):
    (here / "words.txt").write_bytes("\ufeff1002030\r\n\r\n4\r\n1002030".encode())
    long = {"input": "1002030", "output": "1112233", "steps": 11, "errors": 0}
    short = {"input": "4", "output": "4", "steps": 1, "errors": 0}
    assert replay("task=switch", "program=switch.txt", "inputs=words.txt") == [long, short, long]


def test_words_of_200_lengths_take_few_compilations_and_keep_their_order(here):
    rules, rng = reference.TASKS["fill"], random.Random(0)
    words = [rules.word(rng, length) for length in rng.sample(range(1, 201), 200)] + ["0" * 100_000, "0"]
    (here / "words.txt").write_text("\n".join(words))
    with compilations() as seen:
        records = replay(*FILLING, "inputs=words.txt")
    assert records == [rules.play(reference.parse(FILL), word) for word in words]
    assert 0 < len(seen) <= 12


def test_with_no_input_it_runs_the_tasks_own_cases():
    records = replay(*FILLING, "task.cases=5", "max_steps=3")
    assert len(records) == 5
    assert records == [reference.TASKS["fill"].play(reference.parse(FILL), found["input"], 3) for found in records]


def test_a_damaged_compilation_cache_is_mended_in_silence(here):
    def start():
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(here / "cache")}
        done = python("-m", "jaxevo", "replay", *FILLING, "input=0", env=environment)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    first, entries = start(), list(here.glob("cache/*/*-cache"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    assert start() == first
    assert [entry for entry in entries if entry.exists() and entry.stat().st_size == 100] == []
