"""`classify`: learn a DFA from labelled words, some of whose labels may be wrong."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import xlogy

from jaxevo import Descriptor, Guide, InputError, Sampler, Task, arrays, listed, quoted
from jaxevo.worlds.reader import MAX_LABELS, MAX_SYMBOLS, Batch, Fit, Reader, Row, Word
from jaxevo.worlds.symbols import check_word, unspelled

from .held_out import split
from .word_file import Entry, read_entries

_CHEAPEST = 0.1  # The share of their price that states cost a chain which has explained nothing yet.


def classify(
    file: str, test: str, holdout: float, known_symbols: str, known_labels: str, max_steps: int | None
) -> Task:
    if max_steps is not None:
        raise InputError("max_steps has no meaning for task=classify: an automaton reads each word once")
    if not file and not (known_symbols and known_labels):
        raise InputError("task=classify needs task.file=FILE, a table of word,label or an Abbadingo file")
    training, held = split(file, test, holdout, _read, lambda entry: entry.answer)
    entries = training + held
    alphabet = sorted({symbol for entry in entries for symbol in entry.word} | {*map(unspelled, known_symbols.split())})
    names = sorted({entry.answer for entry in entries} | {*map(unspelled, known_labels.split())})
    for what, found, most in (("symbols", alphabet, MAX_SYMBOLS), ("labels", names, MAX_LABELS)):
        if not 1 <= len(found) <= most:
            raise InputError(f"{file} has {len(found):,} different {what}, but must have 1 to {most}")
    codes, numbers = ({name: number for number, name in enumerate(found)} for found in (alphabet, names))
    words = [bytes(map(codes.__getitem__, entry.word)) for entry in entries]
    world = Reader(alphabet, names, words, [1 + numbers[entry.answer] for entry in entries], len(training))
    gap = " " * any(len(symbol) > 1 for symbol in alphabet)
    counts = np.bincount(world.rows.label[: len(training)])

    def read(inputs: Sequence[str]) -> Word:
        texts = [unicodedata.normalize("NFC", text) for text in inputs]
        parts = [text.split() if gap else text if " " in codes else text.replace(" ", "") for text in texts]
        cells = np.zeros((len(parts), max(16, arrays.padded(max(map(len, parts))))), np.uint8)
        for index, word in enumerate(parts):
            check_word(inputs[index], word, alphabet, index)
            cells[index, : len(word)] = [codes[symbol] for symbol in word]
        return Word(cells, np.array([len(word) for word in parts], np.int32))  # type: ignore[arg-type]

    def describe(case: Word | Row | Batch, end: Any) -> dict[str, Any]:
        if isinstance(case, Batch):
            return {"batch": int(case.number) + 1, "wrong": int(end.wrong)}
        word = (world.text[case.start :] if isinstance(case, Row) else case.symbols)[: case.length]
        known = {"wanted": names[case.label - 1]} if isinstance(case, Row) else {"errors": None}
        return {"input": gap.join(alphabet[symbol] for symbol in word), "label": names[end.label - 1]} | known

    def errors(case: Word | Row | Batch, end: Any) -> Array:
        if isinstance(case, Batch):
            # Whole numbers, so that equal programs have equal losses however their errors are summed.
            shared = jnp.maximum(description(world, len(training), end) - end.all_wrong, 0) * (end.all_wrong > 0)
            return end.wrong * len(world.batches.number) + shared.round().astype(jnp.int32)
        return jnp.int32(end.label != case.label) if isinstance(case, Row) else jnp.int32(0)

    def guide(_: Batch, fit: Fit) -> Guide:
        """Uneven shares of the labels show a trace of the answer long before any majority changes. To follow such
        traces a chain needs spare states, so these are cheap until half of the labels' entropy is explained."""
        entropy = float(np.sum(counts * np.log(max(1, counts.sum()) / np.maximum(counts, 1))))
        share = jnp.minimum(1, _CHEAPEST + 2 * (1 - fit.surprise / max(1, entropy)))
        return Guide(fit.surprise + share * price(world, fit.states), jnp.int32(0))

    return Task(
        world=world,
        training=listed(world.batches),
        validation=Sampler(len(training), lambda _, index: arrays.at(world.rows, index), fixed=True),
        test=listed(Row(*(column[len(training) :] for column in world.rows))) if held else None,
        errors=errors,
        guide=guide,
        descriptors=[Descriptor("states", 0.5, 64.5, lambda _, fit: fit.states, bins=64)],
        hopeless="" if np.count_nonzero(counts) > 1 else "task.file must have words of two or more labels",
        read=read,
        describe=describe,
    )


def description(world: Reader, words: int, fit: Fit) -> Array:
    """The nats that it takes to write down an automaton, then which words it gets wrong and their labels.

    The errors on the batches have this as their mean, or zero without a wrong word. So a state is worth keeping
    only if it puts more words right than chance would.
    """
    wrong = fit.all_wrong.astype(jnp.float32)
    which = -xlogy(wrong, wrong / words) - (words - wrong) * jnp.log1p(-jnp.minimum(wrong, words - 1) / words)
    return price(world, fit.states) + which + wrong * np.log(max(1, len(world.labels) - 1))


def price(world: Reader, states: Array) -> Array:
    """The nats for each state's targets and label."""
    return states * (len(world.alphabet) * jnp.log(jnp.maximum(states, 1)) + np.log(len(world.labels)))


def _read(path: str) -> list[Entry]:
    entries = [entry._replace(answer=entry.answer.strip()) for entry in read_entries(path, ("word", "label"))]
    spellings: dict[str, str] = {}
    for line, _, label in entries:
        if not label:
            raise InputError(f"{path}: line {line} has no label")
        if len(label) > 1 and (first := spellings.setdefault(label.casefold(), label)) != label:
            raise InputError(
                f"{path}: line {line} has the label {quoted(label)}, others {quoted(first)}; spell it one way"
            )
    return entries
