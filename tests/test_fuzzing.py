"""Damaged text gets a result or a clear error from every reader. For a longer try: python -m tests.test_fuzzing 2000"""

import random
import re
import sys
import tempfile
import warnings
from pathlib import Path

import pytest

import jaxevo
from tests.readers import READERS

ODD = [
    *"()[]{}:,;#@&*!|'\"\\-.=\t\n\r\0\x0c\x85\xa0\u2028\ufeff²٣İé😀",
    *("", " ", "0", "-1", "1e999", "nan", "1e-400", "0.0", "9" * 20, "9" * 5000, "1_0", "0x10", "null", "~", "->"),
    *("[]", "{}", "[[1]]", "{a: b}", "*a", "&a ", "!!set ", "<<", "? ", "---\n", "${x}", "%s", "R0", "R99", "state 0"),
]


def damaged(rng, text):
    pieces = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(rng.choice((1, 1, 1, 2, 3, 8))):
        start = rng.randrange(len(pieces) + 1)
        copied = pieces[rng.randrange(len(pieces) + 1) :][: rng.choice((1, 1, 8))]
        pieces[start : start + rng.choice((0, 1, 1, 1, 5, 99))] = rng.choice(([rng.choice(ODD)],) * 3 + (copied, []))
    return "".join(pieces)


def faults(kind, rounds, path):
    """Each text that got anything else, with what it got."""
    rng, (sample, read) = random.Random(kind), READERS[kind]
    for _ in range(rounds):
        path.write_text(text := damaged(rng, sample), "utf-8")
        try:
            with warnings.catch_warnings(action="error"):
                read(path)
        except jaxevo.InputError as error:
            if len(str(error).splitlines()) not in (1, 2) or len(str(error)) > 800:
                yield text, error
        except Exception as error:
            yield text, error


@pytest.mark.parametrize("kind", READERS)
def test_damaged_text_gets_only_clear_errors(kind, tmp_path):
    assert not [*faults(kind, 60, tmp_path / "file.txt")]


@pytest.mark.parametrize("kind", READERS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(kind, tmp_path):
    sample, read = READERS[kind]
    (path := tmp_path / "données (1).TXT").write_text(sample)
    clean = read(path)
    for text in (
        "\ufeff" + sample.replace("\n", "\r\n"),
        sample.replace("\n", "\r"),
        sample.strip(),
        f"\n{sample}\n\n",
    ):
        path.write_bytes(text.encode())
        assert read(path) == clean


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nX;Y;Heading\n100;200;90\n150,5;220;0\n;;\n",
        '"x","y","heading"\n"100","200","90"\n"150.5",220,0\n',
        "100\t200\t90\t\n150.5\t220\t0\t\n",
        "100, 200, 90,\n150.5 220 0\n",
    ],
)
def test_starts_as_a_spreadsheet_saves_them(text, tmp_path):
    sample, read = READERS["starts"]
    (tmp_path / "clean.txt").write_text(sample)
    (tmp_path / "saved.csv").write_text(text)
    assert read(tmp_path / "saved.csv") == read(tmp_path / "clean.txt")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for kind in sys.argv[2:] or READERS:
            for text, error in faults(kind, int(sys.argv[1]), Path(folder, "file.txt")):
                print(f"{kind}: {error!r:.200} from {re.sub('9{21,}', '9...9', text)!r}")
