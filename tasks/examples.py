"""`examples`: learn a tape program from a table of input and output words."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo import InputError, Sampler, Tape, TapeWorld, Task, arrays, bind, check_word, listed, quoted, random, within

from .held_out import split
from .prefix_examples import prefix_examples
from .word_file import Entry, read_entries

MAX_LENGTH, MAX_CELLS = 1000, 1 << 24  # Of an example's words; of all tapes together, each as wide as the widest.
_MOST_REPLAYED = 1 << 26  # Cells, of the new words that are run at once.
_GROWTH = 2  # An output may be this much longer than its input before the padding has to grow with the input.
_PADDING = 4
_QUICK_PASSES = 24  # Over its word, which training tries first: most programs that go on never end.


class Example(NamedTuple):
    """On the tape a blank is 0, and the symbols count from 1."""

    cells: Array  # int8[width]: void, blanks, the input, blanks, then void to the end
    start: Array  # int32[], the input's first cell
    length: Array  # int32[], of the input
    budget: Array  # int32[]
    quick_budget: Array  # int32[]
    output: Array  # int8[2, longest]: the wanted word, once at the start and once at the end; the rest is 0
    wanted: Array  # int32[], its length; -1 where it is not known
    derived: Array  # bool[], whether it is one of the `prefix_examples`


def examples(
    file: str,
    columns: str,
    test: str,
    holdout: float,
    cases: int,
    padding: int | None,
    prefixes: bool,
    max_steps: int | None,
) -> Task:
    if not file:
        raise InputError("task=examples needs task.file=FILE, a table of input,output")
    within("task.cases", cases, 1, 100_000)
    training, held = split(
        file, test, holdout, partial(_read, columns), lambda entry: np.sign(len(entry.answer) - len(entry.word))
    )
    easier = prefix_examples(training) if prefixes and cases > 1 else []
    if padding is None:  # An output that is built up beside the input needs room there.
        padding = _PADDING + (max(len(entry.answer) for entry in training) if easier else 0)
    within("task.padding", padding, _GROWTH, 100_000)
    alphabet = "".join(sorted({symbol for _, word, answer in training + held for symbol in (*word, *answer)}))
    if len(alphabet) > (most := TapeWorld.max_letters):
        raise InputError(f"{file} has {len(alphabet):,} different symbols, more than the limit of {most}")
    world, codes = TapeWorld.of(alphabet), {ord(symbol): code for code, symbol in enumerate(alphabet, 1)}
    growth = max(0, *((len(answer) - len(word) - _GROWTH) / max(1, len(word)) for _, word, answer in training))

    def laid(words: Sequence[Any], answers: Sequence[str] | None = None) -> Example:
        """A tape and its budget follow from the input's length alone, so that they are the same for new words."""
        lengths = np.array([len(word) for word in words])
        extra = np.ceil(growth * lengths).astype(int)
        starts, spans = 1 + padding + extra, lengths + extra + 1.0
        width = int(max(2 * starts + lengths))
        width = arrays.rounded_up(width, 16) if answers else arrays.padded(width)  # Few widths, so few compilations.
        if width * len(words) > (most := MAX_CELLS if answers else _MOST_REPLAYED):
            raise InputError(f"{len(words):,} tapes of {width:,} cells are more than the limit of {most:,} cells")
        cells = np.full((len(words), width), world.void, np.int8)
        for row, word, start in zip(cells, words, starts, strict=True):
            row[1 : 2 * start + len(word) - 1] = _numbers(codes, word, start - 1, start - 1)
        budgets = np.minimum(
            np.stack([4 * spans + 8, np.minimum(4 * spans + 8, _QUICK_PASSES)]) * spans + 20, 2**31 - 1
        )
        numbers = (column.astype(np.int32) for column in (starts, lengths, *budgets))
        fields: list[Any] = [cells, *numbers, *_wanted(codes, answers, len(words)), np.zeros(len(words), bool)]
        return Example(*fields)

    def cases_of(entries: list[Entry]) -> Example:
        return laid([entry.word for entry in entries], [entry.answer for entry in entries])

    def read(inputs: Sequence[str]) -> Example:
        words = [unicodedata.normalize("NFC", text) for text in inputs]
        for index, word in enumerate(words):
            check_word(word, word, alphabet, index)
        return laid(words)

    def describe(case: Example, tape: Tape) -> dict[str, Any]:
        texts = {"input": case.cells[case.start :][: case.length], "output": np.trim_zeros(tape.cells[tape.cells >= 0])}
        texts |= {"wanted": case.output[0, : case.wanted]} if case.wanted >= 0 else {}
        return {key: world.word(cells) for key, cells in texts.items()} | ({} if case.wanted >= 0 else {"errors": None})

    derived: Any = np.arange(len(training + easier)) >= len(training)
    both = cases_of(training + easier)._replace(derived=derived)
    pool = listed(arrays.first(both, len(training)), traced=True)
    rest = easier and listed(jax.tree.map(lambda leaf: leaf[len(training) :], both), traced=True)
    return Task(
        world=world,
        training=_mixed(pool, rest, cases) if rest else _some(pool, cases),
        validation=pool,
        test=listed(cases_of(held), traced=True) if held else None,
        errors=errors,
        budget=lambda case: case.budget,
        quick_budget=lambda case: case.quick_budget,
        max_steps=max_steps,
        read=read,
        describe=describe,
        auxiliary=(lambda case: case.derived) if easier else None,
    )


def errors(case: Example, tape: Tape) -> Array:
    """The wrong symbols, with the words lined up at whichever end suits them better, and 2 for each symbol too many
    or too few. So where the output stands on the tape does not matter, and the right length is a step forward."""
    places, longest = np.arange(len(tape.cells), dtype=np.int32), case.output.shape[1]
    first = arrays.reduce(jnp.minimum, jnp.where(tape.cells > 0, places, len(places)))
    first, end = arrays.once((first, arrays.reduce(jnp.maximum, (tape.cells > 0) * (places + 1))))
    length, around = jnp.maximum(end - first, 0), arrays.once(jnp.pad(tape.cells, longest))

    def wrong(wanted: Array, start: Array, inside: Any) -> Array:
        found = lax.dynamic_slice_in_dim(around, start, longest, allow_negative_indices=False)
        return arrays.reduce(jnp.add, ((found != wanted) & (wanted > 0) & inside).astype(jnp.int32))

    ranks = np.arange(longest, dtype=np.int32)
    ends = wrong(case.output[0], first + longest, ranks < length), wrong(case.output[1], end, ranks[::-1] < length)
    return (jnp.minimum(*ends) + 2 * abs(length - case.wanted)) * (case.wanted >= 0)


def _some(pool: Sampler, size: int) -> Sampler:
    """`size` examples, which are in order of length: the same number from each stretch, with more of the short."""

    def draw(example: Callable, total: Array, key: Array, index: Array) -> Example:
        place = (index + random.uniform(key)) / size
        return example(key, jnp.minimum((place * (size + (total - size) * place)).astype(jnp.int32), total - 1))

    return pool if pool.size <= size else Sampler(size, bind(draw, pool.draw, np.int32(pool.size), jit=False))


def _mixed(pool: Sampler, derived: Sampler, size: int) -> Sampler:
    """Up to `size` examples, a quarter from the table's own `pool` and the rest `derived`."""
    one, other = _some(pool, own := max(1, size // 4)), _some(derived, size - own)

    def draw(first: Callable, second: Callable, key: Array, index: Array) -> Example:
        both = first(key, index % one.size), second(key, (index - one.size) % other.size)
        return arrays.choose(index < one.size, *both)

    return Sampler(one.size + other.size, bind(draw, one.draw, other.draw, jit=False), one.fixed and other.fixed)


def _numbers(codes: dict[int, int], word: str, before: int, after: int) -> np.ndarray:
    return np.frombuffer(bytes(before) + word.translate(codes).encode() + bytes(after), np.int8)


def _wanted(codes: dict[int, int], answers: Sequence[str] | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    if answers is None:
        return np.zeros((count, 2, 1), np.int8), np.full(count, -1, np.int32)
    longest = arrays.padded(max(1, *map(len, answers)))
    spare = [longest - len(word) for word in answers]
    both = [(_numbers(codes, word, 0, n), _numbers(codes, word, n, 0)) for word, n in zip(answers, spare, strict=True)]
    return np.array(both), longest - np.array(spare, np.int32)


def _read(columns: str, path: str) -> list[Entry]:
    """Each input once."""
    found: dict[Sequence[str], Entry] = {}
    for entry in read_entries(path, ("input", "output"), columns):
        if max(len(entry.word), len(entry.answer)) > MAX_LENGTH:
            raise InputError(f"{path}: line {entry.line} has a word longer than the limit of {MAX_LENGTH:,} symbols")
        if (first := found.setdefault(entry.word, entry)).answer != entry.answer:
            raise InputError(
                f"{path}: lines {first.line} and {entry.line} want different outputs for {quoted(str(entry.word))}"
            )
    return list(found.values())
