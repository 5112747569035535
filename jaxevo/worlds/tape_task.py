"""Tasks that turn one word on a tape into another."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxevo.core import arrays, random
from jaxevo.core.checks import InputError, one_of, quoted, within
from jaxevo.core.parameters import bind
from jaxevo.core.task import Sampler, Task
from jaxevo.core.user_errors import place_of
from jaxevo.worlds.tape import Tape, TapeCase, TapeWorld, output

MAX_CELLS = 1 << 24
_LARGEST_STEP_FACTOR = 4  # An infinite tape must hold every kind of program, and trees get four times the steps.
_PATTERNS = 800  # Validation has every short pattern, up to the longest length of which there are this many.
_RANDOM_WORDS, _VALIDATION_LENGTH = 1024, 500
_TRIED = 24  # Cells of the words on which a rule is tried.

Word = Callable[[Array, int], Array]  # (key, n) -> int[n], which is then cut to a length


def wrong_cells(case: TapeCase, tape: Tape) -> Array:
    return arrays.reduce(jnp.add, (tape.cells != case.wanted).astype(jnp.int32))


def wrong_share(case: TapeCase, tape: Tape) -> Array:
    return wrong_cells(case, tape) / case.length


def tape_task(
    *,
    symbols: int,
    letters: Sequence[int],
    wanted: Callable[..., Array],
    usual_word: Word,
    unusual_word: Word | None = None,
    budget: Callable[[Array], Array] = lambda length: 5 * length + 20,
    errors: Callable[[TapeCase, Tape], Array] = wrong_cells,
    paper_errors: Callable[[TapeCase, Tape], Array] = wrong_share,
    mend: Callable[[Array], Array] = lambda word: word,
    formula: str = "errors",
    cases: int = 24,
    min_length: int = 1,
    max_length: int = 60,
    short: float = 0.5,
    unusual: float = 0.5,
    validation_length: int | None = None,
    padding: int = 0,
    markers: bool = True,
    infinite: bool = False,
    max_steps: int | None = None,
) -> Task:
    """A task in which a program turns the word on a tape into another.

    Args:
        symbols: How many symbols the tape has. They are numbered from 0.
        letters: The symbols that input words are made of.
        wanted: `wanted(word, length)` is the right output for the first `length` cells of `word`, int[n]. The rest of
            both is ignored. A rule in which no cell depends on a later one may leave `length` out.
        usual_word: From a key and n to a random word, int[n], which is then cut to a random length.
        unusual_word: The same, for validation and for a share `unusual` of training. By default `usual_word`.
        budget: From a word's length to an automaton's steps.
        errors: From a case and the final tape to one number, zero if it is right. By default the wrong cells.
        paper_errors: Replaces `errors` if `formula` is "paper".
        mend: Makes a legal input of any word of `letters`. Validation has every short one, alone and repeated.

    The other arguments are the settings of the bundled tape tasks, which docs/reference/tapes.md describes.

    >>> task = tape_task(
    ...     symbols=2,
    ...     letters=(0, 1),
    ...     wanted=lambda word: 1 - word,
    ...     usual_word=lambda key, n: jax.random.randint(key, (n,), 0, 2),
    ... )
    >>> task.world.actions
    ('left', 'right', 'write0', 'write1')
    """
    one_of("task.formula", formula, ("errors", "paper"))
    within("task.cases", cases, 1, 100_000)
    within("task.min_length", min_length, 1, 100_000)
    within("task.max_length", max_length, min_length, 100_000)
    longest = max(_VALIDATION_LENGTH, max_length) if validation_length is None else validation_length
    within("task.validation_length", longest, 1, 100_000, whole=True)
    within("task.short", short, 0, 1)
    within("task.unusual", unusual, 0, 1)
    within("task.padding", padding, 0, 100_000)
    world, unusual_word = TapeWorld(symbols, markers), unusual_word or usual_word
    output_for = wanted if _takes_length(wanted) else _checked_rule(wanted, letters)

    def padding_for(length: Array) -> Array | int:
        if not infinite:
            return padding
        return max_steps or jnp.minimum(budget(length), MAX_CELLS) * _LARGEST_STEP_FACTOR

    def case_of(word: Array, length: Array) -> TapeCase:
        with jax.ensure_compile_time_eval():
            most = int(padding_for(jnp.int32(len(word))))
        if len(word) + 2 * most > MAX_CELLS:
            raise InputError(f"this tape needs more than the limit of {MAX_CELLS:,} cells; set a lower max_steps")
        cells, start = world.lay(word, length, padding_for(length), most)
        return TapeCase(cells, world.lay(output_for(word, length), length, padding_for(length), most)[0], start, length)

    def training_case(words: tuple[Word, Word], numbers: tuple[Array, ...], key: Array, _: Array) -> TapeCase:
        (usual_word, unusual_word), (unusual, min_length, short) = words, numbers
        for_kind, for_word, for_length = random.split(key, 3)
        odd = random.bernoulli(for_kind, unusual)
        word = jnp.where(odd, unusual_word(for_word, max_length), usual_word(for_word, max_length))
        return case_of(word, _random_length(for_length, min_length, max_length, short))

    patterns, periods = _short_patterns(letters)

    def validation_case(unusual_word: Word, key: Array, index: Array) -> TapeCase:
        for_word, for_length = random.split(key, 2)
        edge = index - _RANDOM_WORDS
        pattern, period = arrays.at((patterns, periods), edge // 2)
        repeated = mend(arrays.take(pattern, jnp.arange(longest) % period))
        word = jnp.where(edge < 0, unusual_word(for_word, longest), repeated)
        edge_length = jnp.where(edge % 2, longest - random.below(for_length, 2 * period), period)
        length = jnp.where(edge < 0, _random_length(for_length, 1, longest, 0.5), edge_length)
        return case_of(word, jnp.clip(length, 1, longest))

    numbers = np.float32(unusual), np.int32(min_length), np.float32(short)
    cases_of = jax.jit(lambda words, lengths: arrays.batch_map(lambda item: case_of(*item), (words, lengths)))
    return Task(
        world=world,
        training=Sampler(cases, bind(training_case, (usual_word, unusual_word), numbers, jit=False)),
        validation=Sampler(_RANDOM_WORDS + 2 * len(patterns), bind(validation_case, unusual_word, jit=False)),
        errors=paper_errors if formula == "paper" else errors,
        budget=lambda case: budget(case.length),
        max_steps=max_steps,
        strict_training=formula != "paper",
        read=lambda inputs: cases_of(*_read_words(inputs, letters)),
        describe=lambda case, tape: {
            "input": output(case.cells[case.start : case.start + case.length]),
            "output": output(tape.cells),
        },
    )


def _takes_length(wanted: Callable) -> bool:
    return sum(one.default is one.empty for one in inspect.signature(wanted).parameters.values()) == 2


def _checked_rule(wanted: Callable[[Array], Array], letters: Sequence[int]) -> Callable[[Array, Array], Array]:
    """Words are cut to their length after the rule is applied, which is right only if no cell looks ahead."""
    words = np.random.default_rng(0).choice(np.array(letters, np.int8), (64, _TRIED))
    half = _TRIED // 2
    whole, cut = jax.jit(lambda words: [jax.vmap(wanted)(words), jax.vmap(wanted)(words[:, :half])])(words)
    if not np.array_equal(whole[:, :half], cut):
        raise InputError(
            f"{place_of(wanted)}wanted depends on later cells or on the word's length, but its word has further cells "
            "after the end. Write wanted(word, length), and use only the first `length`"
        )
    return lambda word, length: wanted(word)


def _random_length(key: Array, low: ArrayLike, high: int, short: ArrayLike) -> Array:
    """Uniform, but for a share that leans to the short end, where a program's first ideas show."""
    for_kind, for_length, for_cap = random.split(key, 3)
    cap = jnp.where(~random.bernoulli(for_kind, short), high, low + ((high - low) >> random.between(for_cap, 1, 4)))
    return random.between(for_length, low, cap)


def _short_patterns(letters: Sequence[int]) -> tuple[Any, Any]:
    """Every word up to some length, int8[patterns, longest], and the length of each."""
    base = len(letters)
    longest = max(n for n in range(1, 25) if n == 1 or sum(base**k for k in range(1, n + 1)) <= _PATTERNS)
    numbers = np.concatenate([np.arange(base**n) for n in range(1, longest + 1)])
    periods = np.repeat(np.arange(1, longest + 1), base ** np.arange(1, longest + 1))
    return np.array(letters, np.int8)[numbers[:, None] // base ** np.arange(longest) % base], periods.astype(np.int32)


def _read_words(inputs: Sequence[str], letters: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    allowed = "".join(map(str, letters))
    for index, text in enumerate(inputs):
        if not text:
            raise InputError(f"an input is empty, but must be a word of the symbols {', '.join(allowed)}", index)
        if rest := text.lstrip(allowed):
            raise InputError(
                f"input {quoted(text)} has {rest[0]!r} at place {len(text) - len(rest) + 1}, "
                f"but this task's words are made of {', '.join(allowed)}",
                index,
            )
    lengths = np.array([len(text) for text in inputs], np.int32)
    within("the longest input's length", int(lengths.max()), 1, MAX_CELLS // 2)
    width = max(16, arrays.padded(int(lengths.max())))  # Few widths, so few compilations.
    digits = np.frombuffer("".join(text.ljust(width, "0") for text in inputs).encode(), np.int8)
    return digits.reshape(len(inputs), width) - ord("0"), lengths
