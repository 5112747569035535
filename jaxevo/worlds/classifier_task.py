"""Tasks that learn a DFA from labelled words, some of whose labels may be wrong."""

import unicodedata
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.core import arrays
from jaxevo.core.checks import InputError
from jaxevo.core.parameters import bind
from jaxevo.core.task import Descriptor, Guide, Sampler, Task, listed
from jaxevo.inference.sample import last_states
from jaxevo.worlds.reader import MAX_LABELS, MAX_SYMBOLS, Batch, Fit, Reader, Row, Word
from jaxevo.worlds.symbols import check_word, spelled, unspelled

_CHEAPEST = 0.1  # The share of their description length that states cost a chain which has explained nothing yet.

Labelled = Sequence[tuple[Sequence[str], str]]


def classifier_task(training: Labelled, held_out: Labelled = (), symbols: str = "", labels: str = "") -> Task:
    """A task whose programs are DFAs that give each word its label.

    Args:
        training: Pairs of a word and its label. A word is a string, or a tuple of symbols of several characters.
        held_out: More pairs, which only judge the result.
        symbols: Any that no word has, with spaces between them and with escapes as in a program's text.
        labels: Likewise.

    >>> classifier_task([("ab", "yes"), ("b", "no")]).world.labels
    ('no', 'yes')
    """
    pairs, trained = [*training, *held_out], len(training)
    alphabet = sorted({*map(unspelled, symbols.split())}.union(*(word for word, _ in pairs)))
    names = sorted({label for _, label in pairs} | {*map(unspelled, labels.split())})
    for what, found, most in (("symbols", alphabet, MAX_SYMBOLS), ("labels", names, MAX_LABELS)):
        if not 1 <= len(found) <= most:
            raise InputError(f"the words have {len(found):,} different {what}, but must have 1 to {most}")
    codes, numbers = ({name: number for number, name in enumerate(found)} for found in (alphabet, names))
    words = [bytes(map(codes.__getitem__, word)) for word, _ in pairs]
    world = Reader(alphabet, names, words, [1 + numbers[label] for _, label in pairs], trained)
    return Task(
        world=world,
        training=listed(world.batches),
        validation=listed(arrays.first(world.rows, trained), traced=True) if trained else Sampler(0, arrays.at, True),
        test=listed(Row(*(column[trained:] for column in world.rows)), traced=True) if held_out else None,
        errors=bind(_errors, world, jit=False),
        guide=bind(_guide, world, jit=False),
        descriptors=[Descriptor("states", 0.5, 64.5, lambda _, fit: fit.states, bins=64)],
        hopeless="" if np.count_nonzero(world.training.totals()) > 1 else "the words must have two or more labels",
        metrics=partial(_accuracies, world),
        read=partial(_read, world),
        describe=partial(_describe, world),
    )


def _errors(world: Reader, case: Word | Row | Batch, end: Any) -> Array:
    if isinstance(case, Batch):
        # Whole numbers, so that equal programs have equal losses however their errors are summed.
        shared = jnp.maximum(_loss(world, end) - end.all_wrong, 0)
        return end.wrong * len(world.batches.number) + shared.round().astype(jnp.int32)
    return jnp.int32(end.label != case.label) if isinstance(case, Row) else jnp.int32(0)


def _loss(world: Reader, fit: Fit) -> Array:
    """The nats that it takes to write down an automaton, then which words it gets wrong: the mean of a batch's errors.

    So a state is worth keeping only if it puts more words right than chance would. The loss is zero, which ends a
    search, for an automaton without an error that owes none of its states to wrong labels.
    """
    guess, automaton = world.rival, fit.table_length
    errors = arrays.at(world.words.errors_lengths, fit.all_wrong)
    exact = (fit.all_wrong == 0) & (fit.is_guess | (automaton <= guess.longest_exact))
    return jnp.where(exact, 0, jnp.where(fit.is_guess, guess.length, automaton) + errors)


def _guide(world: Reader, _: Batch, fit: Fit) -> Guide:
    """Uneven shares of the labels show a trace of the answer long before any majority changes. To follow such
    traces a chain needs spare states, so these are cheap until half of the labels' entropy is explained."""
    explained = 1 - fit.surprise / world.words.entropy
    return Guide(fit.surprise + jnp.minimum(1, _CHEAPEST + 2 * explained) * fit.table_length, jnp.int32(0))


def _accuracies(world: Reader, programs: Any) -> dict[str, float]:
    """Of a labelled automaton on the words of each label, and of always guessing the commonest training label."""
    table, labels = np.asarray(programs.table)[0], np.asarray(programs.labels)[0] - 1
    names, commonest = [*map(spelled, world.labels)], world.training.totals().argmax()
    found: dict[str, float] = {}
    for title, words in (("training", world.training), ("held-out", world.sample.part(slice(world.trained, None)))):
        totals = words.totals()
        right = words.part(labels[last_states(table, words)] == words.answers).totals()
        shares = {f"label {names[label]}": right[label] / totals[label] for label in np.flatnonzero(totals)}
        if shares:
            shares[f"always guessing {names[commonest]}"] = totals[commonest] / totals.sum()
        found |= {f"{title} accuracy: {name}": float(share) for name, share in shares.items()}
    return found


def _read(world: Reader, inputs: Sequence[str]) -> Word:
    codes, texts = {name: code for code, name in enumerate(world.alphabet)}, map(_composed, inputs)
    words = [text.split() if world.gap else text if " " in codes else text.replace(" ", "") for text in texts]
    cells = np.zeros((len(words), max(16, arrays.padded(max(map(len, words))))), np.uint8)
    for index, word in enumerate(words):
        check_word(inputs[index], word, world.alphabet, index)
        cells[index, : len(word)] = [codes[symbol] for symbol in word]
    return Word(cells, np.array([len(word) for word in words], np.int32))  # type: ignore[arg-type]


_composed = partial(unicodedata.normalize, "NFC")


def _describe(world: Reader, case: Word | Row | Batch, end: Any) -> dict[str, Any]:
    if isinstance(case, Batch):
        return {"batch": int(case.number) + 1, "wrong": int(end.wrong)}
    word = (world.text[case.start :] if isinstance(case, Row) else case.symbols)[: case.length]
    known = {"wanted": world.labels[case.label - 1]} if isinstance(case, Row) else {"errors": None}
    return {
        "input": world.gap.join(world.alphabet[code] for code in word),
        "label": world.labels[end.label - 1],
    } | known
