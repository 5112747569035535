"""`sequence`: write a given sequence, symbol for symbol (the SDA paper, II-B)."""

import dataclasses
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo import Guide, InputError, Output, Task, arrays, listed, stream, within

from .fasta import read_targets

PROTEIN = "ACDEFGHIKLMNPQRSTVWY"
ALPHABETS = {"dna": "ACGT", "rna": "ACGU", "protein": PROTEIN}
# The IUPAC codes for nucleotides that are not known exactly.
CODES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
CODES |= {"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"}
_NUCLEIC_ACIDS = ("dna", "rna", "DNA", "RNA")
_BASES, _GAPS = set("ACGTU"), set("-.*")
_MAX_LENGTH, _MAX_LETTERS = 100_000, 1 << 24  # Of a target; of all, each padded to the longest.
_LINE = 100


class Target(NamedTuple):
    letters: Array  # int32[width], code points; padding is zeros
    allowed: Array  # uint32[width], a bit for each symbol that matches
    length: Array  # int32[]


def sequence(
    target: str, record: str, alphabet: str, program_alphabet: str, minimize: bool, max_steps: int | None
) -> Task:
    if max_steps is not None:
        raise InputError("max_steps has no meaning for task=sequence: an automaton writes as much as the target has")
    names, targets = zip(*read_targets(target, record), strict=True)
    within("the length of the target", max(map(len, targets)), 1, _MAX_LENGTH)
    world = stream(program_alphabet or _alphabet(alphabet, targets), max(map(len, targets)))
    world = dataclasses.replace(world, rounded=True)
    if len(targets) * world.width > _MAX_LETTERS:
        raise InputError(f"{len(targets)} targets of up to {world.length} letters are too many; pick with task.record")

    def cases_of(texts: Any) -> Target:
        if (longest := max(map(len, texts))) > world.length:
            raise InputError(f"a target of {longest} letters is longer than task.target; give it as task.target")
        cases = [_case(text, world.alphabet, world.width, _has_wildcards(alphabet, text)) for text in texts]
        return jax.tree.map(lambda *parts: np.stack(parts), *cases)

    def describe(case: Target, output: Output) -> dict[str, Any]:
        right = _matches(case, output)[: case.length]
        letters, written = "".join(map(chr, case.letters[: case.length])), world.text(output)
        wild = [
            place + 1 for place in np.flatnonzero(right).tolist() if written[place].upper() != letters[place].upper()
        ]
        mismatches = (np.flatnonzero(~right) + 1).tolist()
        record = {"target": letters, "output": written, "score": int(right.sum()), "mismatches": mismatches}
        return record | ({"wildcards": wild} if wild else {})

    given = cases_of(targets)
    cases, unmatched = listed(given, traced=True), given.letters[(given.allowed == 0) & (given.letters > 0)]
    hopeless = (
        f"the target has {chr(unmatched[0])!r}, which the alphabet {world.alphabet} lacks" if len(unmatched) else ""
    )
    return Task(
        world=world,
        training=cases,
        validation=cases,
        errors=errors,
        full_score=lambda case: case.length,
        guide=guide,
        problems=names,
        minimize=minimize,
        hopeless=hopeless,
        read=cases_of,
        describe=describe,
        layout=aligned,
    )


def errors(case: Target, output: Output) -> Array:
    return case.length - arrays.reduce(jnp.add, _matches(case, output).astype(jnp.int32))


def guide(case: Target, output: Output) -> Guide:
    """How far the output is right. Matches after the first mistake are mostly luck, and count for little.

    Their weight shrinks with their spread, so that a lucky tail never outweighs one more right symbol.
    """
    right = arrays.reduce(
        jnp.minimum, jnp.where(_matches(case, output), case.length, np.arange(len(case.allowed), dtype=np.int32))
    )
    return Guide(0.3 * errors(case, output) / jnp.sqrt(case.length) - right, right)


def aligned(record: dict[str, Any]) -> str:
    """Target over output, with `^` under each mismatch and `~` under each match of a wildcard."""
    length, wild = len(record["target"]), record.get("wildcards", [])
    signs = dict.fromkeys(record["mismatches"], "^") | dict.fromkeys(wild, "~")
    marks = "".join(signs.get(place + 1, " ") for place in range(length))
    rows = {"target": record["target"], "output": record["output"], "": marks}
    parts = [
        "\n".join(
            f"{label:6} {start + 1 if label else '':>6} {row[start : start + _LINE]}".rstrip()
            for label, row in rows.items()
        )
        for start in range(0, length, _LINE)
    ]
    note = f", {len(wild)} of them on wildcards (~)" if wild else ""
    return textwrap.dedent("\n".join(parts)) + f"\nscore {record['score']} of {length}{note}"


def _matches(case: Target, output: Output) -> Any:
    return (case.allowed >> output.symbols.astype(np.uint32) & 1 == 1) & (
        np.arange(len(case.allowed), dtype=np.int32) < output.length
    )


def _is_nucleotide(letters: str) -> bool:
    """Whether nine letters in ten are plain bases, and the rest IUPAC codes. Many words have only such letters."""
    letters = letters.upper()
    plain, gaps = (sum(map(letters.count, group)) for group in (_BASES, _GAPS))
    return set(letters) <= _BASES | _GAPS | set(CODES) and 10 * plain >= 9 * (len(letters) - gaps) > 0


def _has_wildcards(choice: str, target: str) -> bool:
    """Whether an IUPAC code in this target matches the bases that it stands for."""
    return choice in _NUCLEIC_ACIDS or (choice != "protein" and _is_nucleotide(target))


def _alphabet(choice: str, targets: Sequence[str]) -> str:
    """A named alphabet gains the targets' letters that it does not match. Anything but a name is the alphabet."""
    letters = set("".join(targets))
    if choice == "auto" and all(map(_is_nucleotide, targets)):
        choice = "rna" if letters & set("Uu") and not letters & set("Tt") else "dna"
    elif choice == "auto" and letters <= set(PROTEIN + "X*-") and len(letters) > 10:
        choice = "protein"
    elif choice == "auto":
        return "".join(sorted(letters if len(letters) > 1 else {*letters, "1" if "0" in letters else "0"}))
    if choice not in (*ALPHABETS, *_NUCLEIC_ACIDS):
        return choice
    named = ALPHABETS[choice.lower()]
    others = {letter.upper() for letter in letters} - set(named) - set(CODES if choice in _NUCLEIC_ACIDS else ())
    return named + "".join(sorted(others))


def _case(text: str, alphabet: str, width: int, wildcards: bool) -> Target:
    """A letter matches itself; failing that, itself in the other case, or with `wildcards` the bases that it means."""

    def allowed(letter: str) -> int:
        meant = CODES.get(letter.upper(), letter.upper()) if wildcards else letter.upper()
        meant += "U" * (len(meant) > 1 and "T" in meant)
        fits = [symbol == letter if letter in alphabet else symbol.upper() in meant for symbol in alphabet]
        return sum(fit << index for index, fit in enumerate(fits))

    masks, padding = {letter: allowed(letter) for letter in set(text)}, [0] * (width - len(text))
    letters, matching = (
        np.array([*map(ord, text), *padding], np.int32),
        np.array([*map(masks.get, text), *padding], np.uint32),
    )
    return Target(letters, matching, np.int32(len(text)))  # type: ignore[arg-type]
