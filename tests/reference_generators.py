"""Dungeons and epidemics in plain Python. It shares no code with jaxevo."""

import itertools
import math
from collections import Counter, defaultdict


def dungeon(bits, size=80, most=512):
    """The rooms as (x, y, width, height, parent, is a corridor), and the score."""
    low = size // 2 - 2
    rooms, filled = [(low, low, 4, 4, 0, False)], cells(low, low, 4, 4)
    for start in range(0, len(bits) - 20, 21):
        if len(rooms) == most:
            break
        p, side, kind, o, z = (
            int(bits[start + a : start + b], 2) for a, b in itertools.pairwise((0, 8, 10, 13, 17, 21))
        )
        parent = p % len(rooms) if len(rooms) <= 256 else len(rooms) - 256 + p
        left, bottom, across, up = rooms[parent][:4]
        w, h = (z % 4 + 1, z // 4 + 1) if kind else (z + 1, 1) if side < 2 else (1, z + 1)
        x = (left + across, left - w, left + o % across, left + o % across)[side]
        y = (bottom + o % up, bottom + o % up, bottom + up, bottom - h)[side]
        if 0 <= x <= size - w and 0 <= y <= size - h and not filled & cells(x, y, w, h):
            rooms.append((x, y, w, h, parent, not kind))
            filled |= cells(x, y, w, h)
    return rooms, len(filled) ** 2 / math.prod(max(values) - min(values) for values in zip(*filled, strict=True))


def cells(x, y, width, height):
    return set(itertools.product(range(x, x + width), range(y, y + height)))


def edges(symbols, nodes):
    """{(node, node): weight}"""
    pairs = [(i, i + d) for d in range(1, nodes) for i in range(nodes - d)]
    return {pair: int(symbol) for pair, symbol in zip(pairs, symbols, strict=False) if symbol != "0"}


def curves(weights, rate=0.3, patient_zero=0):
    """The exact chance of each epidemic curve, by the chance of each node's infection at each step."""
    once = Counter()

    def follow(infectious, removed, curve, chance):
        if not infectious:
            once[curve] += chance
            return
        exposure, removed = defaultdict(int), removed | infectious
        for pair, weight in weights.items():
            for source, node in (pair, pair[::-1]):
                if source in infectious and node not in removed:
                    exposure[node] += weight
        for falls in itertools.product((False, True), repeat=len(exposure)):
            chances = (abs(fell - (1 - rate) ** k) for fell, k in zip(falls, exposure.values(), strict=True))
            after = set(itertools.compress(exposure, falls))
            follow(after, removed, (*curve, len(infectious)), chance * math.prod(chances))

    follow({patient_zero}, set(), (), 1.0)
    short = sum(chance for curve, chance in once.items() if len(curve) < 3)
    return {
        curve: chance * (short**4 if len(curve) < 3 else sum(short**again for again in range(5)))
        for curve, chance in once.items()
    }


def distance(curve, profile):
    wanted = [1, *profile]
    return math.dist([*curve, *[0] * len(wanted)][: len(wanted)], wanted) / math.sqrt(len(wanted))
