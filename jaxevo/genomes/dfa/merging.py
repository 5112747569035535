"""A guess at a DFA by merging the states of the training words' prefix tree, the best supported merge first.

This is evidence-driven state merging in the red-blue frame. It finds large automata that no chain of single mutations
leads to, but one wrong label or unlucky merge spoils it. So it is only offered to the search, which mends or drops it.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from jaxevo.worlds.reader import Reader

_CANDIDATES = 8  # The transitions whose merges are tried in a round: those that most words take.
_MOST_SYMBOLS, _MOST_WORK = 200_000, 2_000_000  # Of the words that are used, and pairs of nodes compared in all.
# A transition that fewer words take gets no state of its own. Such states would let the guess fit wrong labels, and a
# search ends at the first automaton without an error.
_FEWEST_WORDS = 20
_CONFLICT = -1


class _Tree:
    """Node 0 is the empty word. Merging makes a graph of it."""

    def __init__(self, words: Iterable[tuple[bytes, int]]) -> None:
        self.children: list[dict[int, int]] = [{}]
        self.labels: dict[int, int] = {}
        self.weights, self.work = [0], 0  # How many words pass each node.
        for word, label in words:
            node = 0
            for symbol in word:
                node = self.children[node].setdefault(symbol, len(self.children))
                if node == len(self.children):
                    self.children.append({})
                    self.weights.append(0)
                self.weights[node] += 1
            self.labels[node] = label

    def merge(self, source: int, symbol: int, state: int, keep: bool) -> int:
        """Lead a transition to `state`, and fold what it led to into that. Returns how many labels then agree."""
        children, labels, node = self.children, self.labels, self.children[source][symbol]
        children[source][symbol], pairs, agreed = state, [(state, node)], 0
        added: list[tuple[dict[int, int], int]] = []
        for kept, gone in pairs:
            self.weights[kept] += keep and self.weights[gone]
            if gone in labels and kept not in labels:
                labels[kept] = labels[gone]
                added.append((labels, kept))
            elif gone in labels:
                if labels[kept] != labels[gone]:
                    agreed = _CONFLICT
                    break
                agreed += 1
            for letter, child in children[gone].items():
                if letter in children[kept]:
                    pairs.append((children[kept][letter], child))
                else:
                    children[kept][letter] = child
                    added.append((children[kept], letter))
        self.work += len(pairs)
        if not keep:
            children[source][symbol] = node
            for mapping, key in added:
                del mapping[key]
        return agreed


@lru_cache(maxsize=1)  # A search builds its genome more than once.
def merged(world: Reader, size: int) -> np.ndarray:
    """A table of targets, int32[size, symbols]. What is left undecided leads to the start."""
    tree, states = _Tree(_shortest(world)), {0: 0}  # The nodes that have become states, and their numbers.
    weak: set[int] = set()  # Nodes that can neither be merged nor become states.
    while tree.work < _MOST_WORK and (edges := _open_edges(tree, states, weak)):
        merges = []
        for source, symbol in edges:
            agreed, _, state = max((tree.merge(source, symbol, state, False), -state, state) for state in states)
            if agreed == _CONFLICT or tree.work >= _MOST_WORK:
                break
            merges.append((agreed, source, symbol, state))
        if len(merges) == len(edges):
            tree.merge(*max(merges)[1:], keep=True)
        elif tree.weights[node := tree.children[source][symbol]] < _FEWEST_WORDS:
            weak.add(node)
        elif len(states) < size:
            states[node] = len(states)
        else:
            break
    table = np.zeros((size, len(world.alphabet)), np.int32)
    for node, number in states.items():
        for symbol, child in tree.children[node].items():
            table[number, symbol] = states.get(child, 0)
    return table


def _open_edges(tree: _Tree, states: dict[int, int], weak: set[int]) -> list[tuple[int, int]]:
    edges = [
        (-tree.weights[child], state, symbol)
        for state in states
        for symbol, child in tree.children[state].items()
        if child not in states and child not in weak
    ]
    return [edge[1:] for edge in sorted(edges)[:_CANDIDATES]]


def _shortest(world: Reader) -> list[tuple[bytes, int]]:
    starts, lengths, labels = (np.asarray(column)[: world.trained] for column in world.rows)
    order = np.argsort(lengths, kind="stable")
    used = order[lengths[order].cumsum() <= _MOST_SYMBOLS]
    return [(world.text[starts[row] :][: lengths[row]].tobytes(), int(labels[row])) for row in used]
