"""Problems with known answers for `task=examples` and `task=classify`, and files of examples of them."""

import csv
import itertools
import math
import random
import re

TOMITA = {  # Each language's test, and the states of its smallest complete automaton.
    1: (lambda word: "0" not in word, 2),
    2: (lambda word: word == "10" * (len(word) // 2), 3),
    3: (lambda word: not re.search("(?<!1)1(11)*0(00)*(?!0)", word), 5),
    4: (lambda word: "000" not in word, 4),
    5: (lambda word: word.count("0") % 2 == 0 and word.count("1") % 2 == 0, 4),
    6: (lambda word: (word.count("0") - word.count("1")) % 3 == 0, 3),
    7: (lambda word: re.fullmatch("0*1*0*1*", word) is not None, 5),
}


def all_words(longest):
    return ["".join(word) for n in range(longest + 1) for word in itertools.product("01", repeat=n)]


def bits(rng, low, high):
    return "".join(rng.choices("01", k=rng.randint(low, high)))


def plus_one(word):
    return format(int(word, 2) + 1, f"0{len(word)}b")


def parity(word):
    return str(word.count("1") % 2)


def _carrying(rng, low, high):
    """Bits, a quarter of which end in a long carry."""
    word = bits(rng, low, high)
    return word[: rng.randint(0, len(word) // 2)].ljust(len(word), "1") if rng.random() < 0.25 else word


def _sum(rng, low, high):
    length = rng.randint(max(2, low), max(2, high))
    left = rng.randint(1, length - 1)
    return "1" * left + "+" + "1" * (length - left)


FUNCTIONS = {  # How to draw an input, and its output.
    "increment": (_carrying, plus_one),
    "increment, lowest bit first": (lambda *draw: _carrying(*draw)[::-1], lambda word: plus_one(word[::-1])[::-1]),
    "addition": (_sum, lambda word: word.replace("+", "")),
    "parity replaces the last cell": (bits, lambda word: word[:-1] + parity(word)),
    "parity is appended": (bits, lambda word: word + parity(word)),
    "parity fills a last 0": (lambda *draw: bits(*draw) + "0", lambda word: word[:-1] + parity(word)),
}


def examples(name, rng, low, high, count=100):
    """Up to `count` different pairs, whose inputs have about `low` to `high` symbols."""
    draw, function = FUNCTIONS[name]
    words = list(dict.fromkeys(draw(rng, low, high) for _ in range(20 * count)))[:count]
    return [(word, function(word)) for word in words]


def random_target(rng, states):
    """As in the Abbadingo competition, but with exactly this many states once minimised: targets, and labels."""
    while True:
        size = states * 5 // 4
        table, labels = [rng.choices(range(size), k=2) for _ in range(size)], rng.choices("01", k=size)
        if minimal_size(table, labels) == states:
            return table, labels


def minimal_size(table, labels):
    reached = [0]
    for state in reached:
        reached += [target for target in dict.fromkeys(table[state]) if target not in reached]
    classes, count = {state: labels[state] for state in reached}, 0
    while len(set(classes.values())) > count:
        count, numbers = len(set(classes.values())), {}
        marks = {state: (classes[state], *(classes[target] for target in table[state])) for state in reached}
        classes = {state: numbers.setdefault(mark, len(numbers)) for state, mark in marks.items()}
    return count


def label_of(target, word):
    state = 0
    for symbol in word:
        state = target[0][state][int(symbol)]
    return target[1][state]


def labels_by(text, words):
    """What a `dfa` program over 0 and 1 answers, read from its text without jaxevo."""
    states = re.findall(r"state \d+: (.*)\n  0 -> (\d+)\n  1 -> (\d+)", text)
    target = [(int(zero) - 1, int(one) - 1) for _, zero, one in states], [label for label, _, _ in states]
    return [label_of(target, word) for word in words]


def noisy_sample(seed, states, noise, words=3000, unseen=2000, longest=15):
    """Different words, drawn evenly from all up to `longest`: some with noisy labels, and others with true ones."""
    rng = random.Random(seed)
    target = random_target(rng, states)
    drawn = [bin(number)[3:] for number in rng.sample(range(1, 2 << longest), words + unseen)]
    rows = [(word, label_of(target, word)) for word in drawn]
    return [(word, str(int(label) ^ (rng.random() < noise))) for word, label in rows[:words]], rows[words:]


def abbadingo_sample(seed, states, words, noise=0.0, unseen=1800):
    """As the Abbadingo competition made its problems. The target has about `states` states, and a set depth."""
    rng, size, depth = random.Random(seed), states * 5 // 4, round(2 * math.log2(states)) - 2
    while _depth(table := [rng.choices(range(size), k=2) for _ in range(size)]) != depth:
        pass
    target = table, rng.choices("01", k=size)
    drawn = [bin(number)[3:] for number in rng.sample(range(1, 2 << depth + 5), words + unseen)]
    rows = [(word, label_of(target, word)) for word in drawn]
    return [(word, str(int(label) ^ (rng.random() < noise))) for word, label in rows[:words]], rows[words:]


def _depth(table):
    seen, level, depth = {0}, {0}, 0
    while level := {target for state in level for target in table[state]} - seen:
        seen, depth = seen | level, depth + 1
    return depth


def motif_sample(rng, alphabet, motif, words, share):
    """Words of which `share` contain the motif; and others to judge by, which are pieces of it and single symbols."""

    def drawn(having):
        while True:
            word, place = "".join(rng.choices(alphabet, k=rng.randint(4, 16))), rng.randint(0, 16)
            if (motif in (word := word[:place] + motif * having + word[place:])) == having:
                return word

    pieces = [*alphabet, *(motif[:length] for length in range(len(motif) + 1)), motif[1:], motif[2:]]
    given = [drawn(number < share * words) for number in range(words)]
    unseen = ["".join(rng.choices(pieces, k=rng.randint(0, 5))) for _ in range(2000)]
    return ([(word, "yes" if motif in word else "no") for word in part] for part in (given, unseen))


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)
