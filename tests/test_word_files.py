"""Files of words: as people save them, what is refused, and which words are held out."""

import csv
import gzip
import random

import pytest
from jaxevo.tasks import word_file
from jaxevo.tasks.held_out import split

from jaxevo import InputError
from tools import languages

ROWS = [("", "yes"), ("0010", "no"), ("NA", "NA"), *((f"{number:b}NA", "no") for number in range(12))]
BODY = "".join(f"{word},{label}\n" for word, label in ROWS)
SWAPPED = "".join(f"{label},{word}\n" for word, label in ROWS)
CLEAN = "word,label\n" + BODY
NAMES = "name,gender\n" + "".join(
    f"{name},{'fe' * name.endswith('a')}male\n" for name in ("greta", "ed", "mona", "rolf", "nina")
)
NOUNS = [(noun, noun + "s") for noun in ("ring", "lamp", "plug", "rug", "nail", "pin", "grain", "plan", "lung")]


def read(folder, text, columns="", usual=("word", "label")):
    (folder / "words.csv").write_bytes(text.encode())
    return word_file.read_entries(str(folder / "words.csv"), usual, columns)


def pairs(entries):
    return [entry[1:] for entry in entries]


FORMS = {
    "clean": CLEAN,
    "no header": BODY,
    "another header": "x1,y1\n" + BODY,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": BODY.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "title and empty rows": "My words, sorted\n,\n\n Word,LABEL\n" + BODY.replace("\n", "\n\n,\n"),
    "quoted": "".join(f'"{word}", "{label}"\n' for word, label in [("word", "label"), *ROWS]),
    "swapped and extra": ",class,note,string\n" + "".join(f'7,{label},"a, b",{word}\n' for word, label in ROWS),
    "label first": "label,dna\n" + SWAPPED,
    "word last": "kind,word\n" + SWAPPED,
    "joined files": CLEAN + "word,label\n",
    "Abbadingo": f"{len(ROWS)} 4\n" + "".join(f"{label} {len(word)} {' '.join(word)}\n" for word, label in ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(form, tmp_path):
    assert pairs(read(tmp_path, FORMS[form])) == ROWS


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (SWAPPED, "2,1"),
        ("kind,dna\n" + SWAPPED, "2,1"),
        ("Title\nid;Kind;DNA\n" + "".join(f"7;{label};{word}\n" for word, label in ROWS), "dna, kind"),
        ("".join(f"7,{word},x,{label}\n" for word, label in ROWS), "2,4"),
    ],
)
def test_columns_are_chosen_by_name_or_number(text, columns, tmp_path):
    assert pairs(read(tmp_path, text, columns)) == ROWS


@pytest.mark.parametrize(("columns", "mention"), [("a,b", "has 'word', 'label'"), ("1,3", "must have 3"), ("1", "two")])
def test_columns_that_are_not_there(columns, mention, tmp_path):
    with pytest.raises(InputError, match=mention):
        read(tmp_path, CLEAN, columns)


def test_the_header_of_examples_does_not_become_one(tmp_path):
    usual, body = ("input", "output"), "".join(f"{one},{many}\n" for one, many in NOUNS)
    with pytest.raises(InputError, match=r"task\.columns=singular,plural"):
        read(tmp_path, "singular,plural\n" + body, "", usual)
    assert pairs(read(tmp_path, "singular,plural\n" + body, "singular,plural", usual)) == NOUNS
    assert pairs(read(tmp_path, body, "", usual)) == NOUNS
    assert pairs(read(tmp_path, "output,noun\n" + body, "", usual)) == [pair[::-1] for pair in NOUNS]


def test_the_competitions_files(tmp_path):
    assert pairs(read(tmp_path, "+ 0 1 \r\n- 12 3\r\n+\r\n\r\n")) == [("01", "+"), (("12", "3"), "-"), ("", "+")]
    (tmp_path / "train.a.gz").write_bytes(gzip.compress(FORMS["Abbadingo"].encode()))
    assert pairs(word_file.read_entries(str(tmp_path / "train.a.gz"), ("word", "label"))) == ROWS


def test_a_table_of_numbers_is_no_abbadingo_file(tmp_path):
    assert pairs(read(tmp_path, "10\t1\n11\t0\n")) == [("10", "1"), ("11", "0")]


def test_any_character_is_a_symbol(tmp_path):
    rows = [(" a b", "1"), ("#,;", "0"), ('"\\', "1"), ("é😀", "0"), (" ", "1")]
    with (tmp_path / "odd.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("word", "label"), *rows])
    assert pairs(word_file.read_entries(str(tmp_path / "odd.csv"), ("word", "label"))) == rows
    assert pairs(read(tmp_path, 'word,label\n" a",1\ne\u0301,0\n')) == [(" a", "1"), ("é", "0")]
    assert pairs(read(tmp_path, "1 12\n0 2 11 3\n")) == [(("11", "3"), "0")]


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("", "no words"),
        (CLEAN + "01\n", "line 17 has 1 cell"),
        (CLEAN + "0,1,no\n", "line 17 has 3 cells"),
        (CLEAN + '"01,no\n1,no\n', "line 17: a cell goes on"),
        (CLEAN + "Total,15\n", "line 17 is made of symbols"),
        (CLEAN + "1.01E+11,no\n", "spreadsheet"),
        ("word,label,word\n", "two columns"),
        ("from,to\n0,1\n", "header or a word"),
        (NAMES, "task.columns=name,gender"),
        (SWAPPED, "task.columns=2,1"),
        ("x,y\nxy,1\nyx,0\nxx,1\nyy,0\n", "task.columns=x,y"),
        ("id,dna,kind\n1,AC,x\n", "'id', 'dna', 'kind'.*task.columns"),
        ("? 0 1\n", "replay inputs="),
        ("+ 0\n" * 40 + "0 1\n", "line 41"),
        ("2 2\n1 1 0\n", "announces 2"),
        ("2 2\n1 1 0\n0 2 1\n", "line 3"),
        ("1 2\n-1 1 0\n", "unknown"),
        ("0" * (word_file.MAX_LETTERS + 1) + ",1", "limit"),
    ],
    ids=lambda value: value[-12:],
)
def test_mistakes(text, mention, tmp_path):
    with pytest.raises(InputError, match=mention):
        read(tmp_path, text)


def test_mangled_files_give_only_clear_errors(tmp_path):
    rng = random.Random(0)
    for _ in range(500):
        letters = list(rng.choice([*FORMS.values()]))
        for _ in range(rng.randint(1, 6)):
            place = rng.randrange(len(letters) + 1)
            letters[place : place + rng.choice([0, 1, 40])] = rng.choices(',;\t"\n\r 0a#\0', k=rng.randint(0, 2))
        try:
            assert read(tmp_path, "".join(letters))
        except InputError as error:
            assert "words.csv" in str(error)


def parts(files, test=""):
    def entries(name):
        return [word_file.Entry(0, *row) for row in files[name]]

    return [pairs(part) for part in split("given", test, 0.2, entries, lambda entry: entry.answer)]


def test_held_out_words_are_never_trained_on_whatever_the_order():
    words = languages.all_words(6)
    rows = [(word, "rare" if word == "110101" else "usual") for word in words] + [(word, "other") for word in words]
    training, held = parts({"given": rows})
    assert sorted(training + held) == sorted(rows)
    assert len(dict(held)) == round(0.2 * len(words))
    assert not dict(training).keys() & dict(held).keys()
    assert {"", "110101"} <= dict(training).keys()
    assert parts({"given": rows[::-1]}) == [training, held]
    assert parts({"given": rows[:9]})[1] == []


def test_a_test_file_counts_only_unseen_words(caplog):
    training, held = parts({"given": ROWS, "test": [("0010", "no"), ("11", "no")]}, "test")
    assert (sorted(training), held) == (sorted(ROWS), [("11", "no")])
    assert "1 of its 2 words" in caplog.text
