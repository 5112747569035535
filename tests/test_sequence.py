"""The `sequence` task: its targets, their files, and `replay`."""

import gzip

import pytest
from jaxevo.tasks.fasta import read_targets

import jaxevo
from tests.support import assert_refused, command, replay

FASTA = ">a x>y\nGATTACA\n>b\nACGTACGTNN\n"
FORMS = {
    "clean": FASTA.encode(),
    "lower case": FASTA.lower().encode(),
    "wrapped": FASTA.replace("TAC", "T\nAC").encode(),
    "byte-order mark and CRLF": ("\ufeff" + FASTA.replace("\n", "\r\n")).encode(),
    "CR": FASTA.replace("\n", "\r").encode(),
    "blank lines": ("\n" + FASTA.replace("\n", "\n \n")).encode(),
    "spaces": FASTA.replace("TAC", "T A\tC").encode(),
    "comments": ("; Old style\n" + FASTA).encode(),
    "no last line end": FASTA.strip().encode(),
    "gzip": gzip.compress(FASTA.encode(), mtime=0),
    "gzip in blocks": gzip.compress(FASTA[:9].encode(), mtime=0) + gzip.compress(FASTA[9:].encode(), mtime=0),
}


def constant(alphabet, letter):
    return f"sda {alphabet}\nstart {letter}\nstate 1\n  {letter} -> 1 {letter}\n"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_fasta_file_reads_as_the_clean_one(form, here):
    (here / "genes.fa").write_bytes(FORMS[form])
    assert read_targets("genes.fa", "") == [("a", "GATTACA"), ("b", "ACGTACGTNN")]


@pytest.mark.parametrize("record", ["b", "2"])
def test_a_record_is_picked_by_name_or_number(record, here):
    (here / "genes.fa").write_text(FASTA)
    task = jaxevo.load_task("sequence", target="genes.fa", record=record)
    assert (list(task.problems), task.world.length) == (["b"], 10)


@pytest.mark.parametrize(
    ("content", "setting", "mention"),
    [
        (b"", "", "empty"),
        (b"GATTACA\n>a\nAC\n", "", "not FASTA"),
        (b"@read\nGATT\n+\nIIII\n", "", "not FASTA"),
        (b"\x89PNG\r\n", "", "not UTF-8"),
        (b">a\n>b\nAC\n", "", "no sequence"),
        (b">a\nGA7TACA\n", "", "'7' at place 3"),
        pytest.param(FORMS["gzip"][:-9], "", "cannot read", id="cut gzip"),
        (FORMS["clean"], "task.record=c", "a, b"),
        (FORMS["clean"], "task.record=3", "task.record"),
        (FORMS["clean"] * 2, "task.record=a", "number"),
        (b"", "task.target=missing.fasta", "missing.fasta"),
        (b"", "task.target=seq2", "seq2"),
        (b"", "task.target=", "no value"),
        (b"", "task.target=abcdefghijklmnopqrstuvwxyz0123456", "32"),
        pytest.param(b">a\n" + b"A" * 100_001, "", "100000", id="too long"),
        (FORMS["clean"], "genome=fsa", "sda"),
        (b"", "task=fill genome=sda", "fsa"),
    ],
)
def test_a_wrong_target_is_refused_with_its_cause(content, setting, mention, here):
    (here / "genes.fa").write_bytes(content)
    given = {} if "task=fill" in setting else {"task": "sequence", "task.target": "genes.fa"}
    given |= dict(word.split("=") for word in setting.split())
    assert_refused(command("train", *map("=".join, given.items())), mention)


@pytest.mark.parametrize(
    ("target", "alphabet", "length"),
    [
        ("seq0", "ACGT", 57),
        ("seq1", "ACGT", 87),
        ("GATTACAGAN", "ACGT", 10),
        ("GATTACAGN", "ACGNT", 9),
        ("ABRACADABRA", "ABCDR", 11),
        ("GAUUACA", "ACGU", 7),
        ("MKTAYIAKQRQISFVKSHFSRQ", "ACDEFGHIKLMNPQRSTVWY", 22),
        ("0010", "01", 4),
        ("hello", "ehlo", 5),
    ],
)
def test_the_alphabet_comes_from_the_target(target, alphabet, length):
    world = jaxevo.load_task("sequence", target=target).world
    assert (world.alphabet, world.length) == (alphabet, length)


@pytest.mark.parametrize("bases", ["ACGT", "ACGU"])
def test_iupac_codes_match_what_they_stand_for(bases):
    codes = {"A": "RWMDHVN", "C": "YSMBHVN", "G": "RSKBDVN", bases[3]: "YWKBDHN"}
    task, letters = jaxevo.load_task("sequence", target=bases, alphabet="dna"), bases + "RYSWKMBDHVN"
    programs = jaxevo.parse([constant(bases, base) for base in bases], task)
    errors = jaxevo.evaluate(task, programs, task.cases_from(list(letters))).errors
    assert errors.tolist() == [[letter not in base + codes[base] for letter in letters] for base in bases]


def test_in_a_protein_n_is_asparagine():
    task = jaxevo.load_task("sequence", target="MKTAYIAKQRQISFVKNNN")
    programs = jaxevo.parse([constant("AN", letter) for letter in "AN"], task)
    assert jaxevo.evaluate(task, programs, task.cases_from(["NNN"])).errors.tolist() == [[3], [0]]


def test_replay_aligns_target_and_output_and_marks_mismatches(here):
    (here / "a.txt").write_text(constant("ACGT", "A"))
    target = "GATNACA" + "A" * 95 + "C"
    done = command("replay", "task=sequence", f"task.target={target}", "program=a.txt")
    *rows, score = done.stdout.splitlines()
    column = rows[0].index("GATNACA")
    assert [row[column:] for row in rows] == [target[:100], "A" * 100, "^ ^~ ^", "AAC", "AAA", "  ^"]
    assert score == "score 99 of 103, 1 of them on wildcards (~)"


def test_replay_scores_every_record_and_a_missing_transition_ends_the_output(here):
    (here / "genes.fa").write_text(FASTA)
    (here / "short.txt").write_text("sda ACGT\nstart G\nstate 1\n  G -> 1 AT\n")
    records = replay("task=sequence", "task.target=genes.fa", "program=short.txt")
    assert [(found["output"], found["score"], found["errors"]) for found in records] == [("GAT", 3, 4), ("GAT", 0, 10)]


@pytest.mark.parametrize(
    ("words", "score", "wildcards"),
    [
        (["task.target=ABRACADABRA"], 5, None),
        (["input=ABRACADABRA"], 5, None),
        (["task.target=ABRACADABRA", "task.alphabet=dna"], 8, [3, 7, 10]),
        (["task.target=AAAAAAAAAN"], 10, [10]),
    ],
)
def test_wildcards_match_only_in_nucleic_acids_and_are_marked(words, score, wildcards, here):
    (here / "a.txt").write_text(constant("ACGT", "A"))
    (record,) = replay("task=sequence", "program=a.txt", *words)
    assert (record["score"], record.get("wildcards")) == (score, wildcards)
    marks = jaxevo.load_task("sequence").layout(record).splitlines()[2]
    assert marks.count("~") == len(wildcards or [])
