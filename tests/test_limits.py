"""What is past a limit of docs/reference/limits.md is refused, within a little memory and processor time.

`python -m tests.test_limits 8388000` fills lines up to the limit on their length, and prints what each took.
"""

import gzip
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import pytest

import jaxevo
from tests.readers import READERS
from tests.support import ROOT, python

_ROOM, _SECONDS = 1 << 30, 120  # Beyond what Python and JAX hold; far more than is needed, far less than a bomb takes.


def aliases(key, levels):
    return f"{key}:\n- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(levels))


def bombs(size):
    """By name: the reader, what makes its file, and what its refusal must mention. `size` is of those that are long."""
    states = "".join(f"state {number}\n" for number in range(1, 4098))
    return {
        "aliases": ("settings", lambda: aliases("stages", 12), "500,000 values"),
        "aliases of long text": ("settings", lambda: f"seed: &a {'x' * 10**5}\ninitial: [{'*a,' * 10**5}]", "64 MB"),
        "an alias of itself": ("settings", lambda: "stages: &a [*a]", "*a"),
        "nested lists": ("settings", lambda: "stages: " + "[" * size, "nest"),
        "nested aliases": ("settings", lambda: aliases("stages", 99).replace(", *a", ", x"), "limit of 16"),
        "nested weights": ("sweep", lambda: "genome.action_weights=" + "{a:" * 400, "weights"),
        "many values": ("settings", lambda: "initial: [" + "a," * (size // 2), "500,000 values"),
        "a long number": ("settings", lambda: "seed: " + "9" * size, "seed"),
        "a long key": ("sweep", lambda: "a" * 100_000 + "=1", "key=value"),
        "a huge population": ("settings", lambda: "population: 1e15", "16777216"),
        "many stages": ("settings", lambda: f"stages: [{'{},' * 101}]", "stages"),
        "a huge sweep": ("sweep", lambda: "seed=range(0,1000000000000)", "10,000"),
        "aliases in an arena": ("ponds", lambda: aliases("ponds", 12), "500,000 values"),
        "a nested arena": ("ponds", lambda: "ponds: " + "[" * size, "nest"),
        "a huge arena": ("ponds", lambda: READERS["ponds"][0].replace("size: [", "size: [9999999"), "1,000,000"),
        "many lines": ("fsa", lambda: "x\n" * 2_000_001, "2,000,000"),
        "a long first line": ("fsa", lambda: "ab " * (size // 3), "kind of program"),
        "a long transition": ("weighted", lambda: "weighted\nstate 1\n" + "ab " * (size // 3), "line 3"),
        "many arrows": ("weighted", lambda: "weighted\nstate 1\n" + "-> 1 ab " * (size // 8), "line 3"),
        "many spaces": ("fsa", lambda: "fsa\nstate 1\nR1" + " " * size + "x", "line 3"),
        "many states": ("fsa", lambda: "fsa\n" + states, "4096"),
        "many transitions": ("fsa", lambda: "fsa\nstate 1\n" + "always -> 1 left\n" * 257, "256"),
        "a deep tree": ("tree", lambda: "tree\n" + "(seq " * (size // 5), "255"),
        "a deep tree without a task": ("tree of symbols", lambda: "tree\n" + "(seq " * (size // 5), "255"),
        "a long repeat": ("tree", lambda: f"tree\n(repeat {'9' * size} left left)", "32767"),
        "a long response": ("sda", lambda: "sda AC\nstart A\nstate 1\nA -> 1 " + "AC " * (size // 3), "line 4"),
        "a long label": ("dfa", lambda: "dfa\nstate 1: " + "ab " * (size // 3), "256"),
        "a long word": ("words", lambda: "1" * (2**23 + 1), "8,388,608"),
        "a long start": ("starts", lambda: "12," * (size // 3), "three numbers"),
        "a large trail": ("trail", lambda: "S" + "#" * size, "1,048,576"),
        "a gzip bomb": ("fasta", lambda: gzip.compress(b">a\n") + gzip.compress(b"A" * 2**24, 1) * 200, "64 MB"),
        "a gzip bomb of lines": ("fasta", lambda: gzip.compress(b">a\nA\n" * 2**16, 1) * 99, "2,000,000"),
        "many rows": ("pairs", lambda: "input,output\n" + "1,1\n" * 200_001, "200,000"),
        "a full file of words": ("pairs", lambda: "input,output\n" + ("1" * (size // 2) + ",1\n") * 14, "4,000,000"),
        "many columns": ("pairs", lambda: "12," * (size // 3), "line 1"),
    }


def refusals(size):
    """Each bomb's name, message and seconds, under the caps. They cannot be lifted, so this needs its own process."""
    for sample, read in READERS.values():  # Libraries take their memory first.
        with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
            print(sample, file=file, flush=True)
            read(file.name)
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + _ROOM,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (_SECONDS,) * 2)
    for name, (kind, make, _) in bombs(size).items():
        with tempfile.NamedTemporaryFile(suffix=".txt") as file:
            file.write(content if isinstance(content := make(), bytes) else content.encode())
            file.flush()
            began, content = time.process_time(), None
            try:
                message = f"accepted: {READERS[kind][1](file.name)!s:.100}"
            except (jaxevo.InputError, MemoryError) as error:
                message = f"{type(error).__name__}: {error!s:.1000}"
        yield name, message, round(time.process_time() - began, 2)


@pytest.fixture(scope="module")
def messages():
    done = python("-m", "tests.test_limits", "1100000", cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return {name: message for name, message, _ in map(json.loads, done.stdout.splitlines())}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to a cap on its memory")
@pytest.mark.parametrize(("name", "mention"), [(name, bomb[2]) for name, bomb in bombs(0).items()])
def test_what_is_past_a_limit_is_refused(name, mention, messages):
    assert messages[name].startswith("InputError")
    assert mention in messages[name]
    assert len(messages[name]) < 600


if __name__ == "__main__":
    for refusal in refusals(int(sys.argv[1])):
        print(json.dumps(refusal), flush=True)
