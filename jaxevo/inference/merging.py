"""Evidence-driven state merging in the red-blue frame (Lang, Pearlmutter and Price, 1998), as a beam search.

A hypothesis starts as the words' prefix tree. Its *red* nodes are settled as states, and their other children are
*blue*. Each step takes the blue node that most words pass, and either merges it into a red one or makes it red.
The evidence for a merge is a log likelihood ratio under a given share of wrong labels. So one formula serves clean
and noisy words, and a rare label counts for more than a common one.

All hypotheses take a step together, and subtrees are compared a level at a time, so that NumPy does the inner loops.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxevo.inference.sample import Sample, label_counts

_NO_NODE, _ROOT = 0, 1
_RED = -np.inf  # As a node's weight.
_MARGIN = 12.0  # Nats behind the best, at which a hypothesis or a merge is dropped.
_NEGLIGIBLE = 30.0  # Nats between two terms of a sum, beyond which the smaller plays no part.
_SATURATION = 3.0  # Nats, beyond which the evidence for a merge counts only by its logarithm.
_NEW = 0.3  # The prior chance of a new state, times the share of words that have yet to reach their last state.
_EVEN = 3.0  # The prior chance of a merge into a state goes by this plus the merges into it so far.


class Attempt(NamedTuple):
    """What one search assumes, and how wide it is."""

    noise: float  # The share of wrong labels.
    alike: float  # The share of their suffixes that lead two different states to the same one.
    width: int  # The most hypotheses at a time.


class Tree(NamedTuple):
    """A prefix tree. Merging makes a graph of it."""

    children: np.ndarray  # int32[nodes, symbols]
    counts: np.ndarray  # int32[nodes, labels], of the words that end in a node
    labelled: np.ndarray  # bool[nodes], whether any does
    weights: np.ndarray  # float32[nodes], the words that pass a node or end in it


def prefix_tree(sample: Sample) -> Tree:
    ends, size = np.full(len(sample.answers), _ROOT), _ROOT + 1
    edges, weights = [np.zeros(0, int)], [np.array([0, len(ends)])]
    for words, symbols in sample.columns():
        level, nodes, passing = np.unique(ends[words] * sample.symbols + symbols, False, True, True)
        ends[words], size = size + nodes, size + len(level)
        edges.append(level)
        weights.append(passing)
    children = np.zeros((size, sample.symbols), np.int32)
    children.ravel()[np.concatenate(edges)] = np.arange(_ROOT + 1, size)
    counts = label_counts(ends, sample.answers, size, sample.labels).astype(np.int32)
    return Tree(children, counts, counts.sum(1) > 0, np.concatenate(weights).astype(np.float32))


def merged(tree: Tree, attempt: Attempt, budget: float, on_step: Callable[[], object]) -> np.ndarray | None:
    """The table of the best automaton that the search finds.

    A hypothesis is given up once its decisions take more than `budget` nats to write down. If all are, this is None.
    """
    beam, best, table = _Beam(tree, attempt), -np.inf, None
    live, scores, spent = np.zeros(1, int), np.zeros(1), np.zeros(1)
    while len(live):
        edges, undecided = beam.heaviest_blue(live)
        for index in np.flatnonzero((undecided == 0) & (scores > best)):
            if scores[index] > best:
                best, table = scores[index], beam.table(live[index])
        going = (undecided > 0) & (spent <= budget) & (scores > best - _MARGIN)
        if not going.any():
            break
        live, scores, spent, edges = live[going], scores[going], spent[going], edges[going]
        # A choice is a red state to merge into, or in the last column a new state.
        priors = beam.priors(live, undecided[going])
        hopes = scores[:, None] + priors + np.pad(_saturated(beam.evidence(live, edges)), ((0, 0), (0, 1)))
        chosen = np.argsort(-hopes.ravel(), kind="stable")[: attempt.width]
        parents, choices = np.divmod(chosen[hopes.ravel()[chosen] > hopes.max() - _MARGIN], hopes.shape[1])
        live, edges, new = beam.branch(live[parents]), edges[parents], choices == hopes.shape[1] - 1
        scores, spent = scores[parents] + priors[parents, choices], spent[parents] - priors[parents, choices]
        beam.promote(live[new], edges[new])
        if not new.all():
            scores[~new] += _saturated(beam.merge(live[~new], edges[~new], choices[~new]))
        on_step()
    return table


def _saturated(evidence: np.ndarray) -> np.ndarray:
    """Two states may differ on few suffixes. Counted in full, their merge would push every rival out of the beam
    before the difference shows."""
    return np.minimum(evidence, 0) + _SATURATION * np.log1p(np.maximum(evidence, 0) / _SATURATION)


class _Beam:
    """Each hypothesis has a slot with a copy of the tree. Node n of slot s is row s * size + n of `nodes`.

    An edge is named by its row of `nodes` within the slot, times the number of symbols, plus its symbol.
    """

    def __init__(self, tree: Tree, attempt: Attempt) -> None:
        (self.size, self.symbols), totals = tree.children.shape, tree.counts.sum(0)
        noise, self.alike, width = attempt
        self.slots = Tree(*(np.empty((width, *array.shape), array.dtype) for array in tree))
        self.nodes = Tree(*(array.reshape(-1, *array.shape[2:]) for array in self.slots))
        self.targets = self.slots.children.reshape(width, -1)  # By slot and edge.
        for copies, array in zip(self.slots, tree, strict=True):
            copies[0] = array
        self.slots.weights[0, _ROOT] = _RED
        self.red = np.full((width, 1), _ROOT)  # Each state's node, then _NO_NODE.
        self.merges = np.zeros((width, 1))  # Into each state.
        self.words, self.shares = totals.sum(), np.log((totals + 1) / (totals + 1).sum())[:, None]
        self.odds = np.log((1 - noise) * (len(totals) - 1) / noise)

    def heaviest_blue(self, live: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of these slots: the edge to that node, and the share of words that pass any blue node."""
        edges = (self.red[live, :, None] * self.symbols + np.arange(self.symbols)).reshape(len(live), -1)
        weights = np.maximum(self.slots.weights[live[:, None], self.targets[live[:, None], edges]], 0)
        return edges[np.arange(len(live)), weights.argmax(1)], weights.sum(1) / self.words

    def priors(self, live: np.ndarray, undecided: np.ndarray) -> np.ndarray:
        """float[live, states + 1]: the log chance of each choice, before the labels are seen."""
        pulls, new = (self.merges[live] + _EVEN) * (self.red[live] != _NO_NODE), _NEW * undecided[:, None]
        with np.errstate(divide="ignore"):
            return np.log(np.hstack([(1 - new) * pulls / pulls.sum(1, keepdims=True), new]))

    def evidence(self, live: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """float[live, states]: for merging each slot's blue node into each state.

        It compares the two nodes' suffixes as they stand, and so misses what only follows from the merge itself.
        """
        (children, counts, labelled, _), states = self.nodes, self.red.shape[1]
        firsts, red = np.repeat(live * self.size, states), self.red[live].ravel()
        merges, evidence = np.flatnonzero(red), np.zeros(len(red))
        kept, gone = red[merges] + firsts[merges], self.targets[live, edges][merges // states] + firsts[merges]
        while len(merges):
            if len(both := np.flatnonzero(labelled[kept] & labelled[gone])):
                one, other = counts.take(kept[both], 0), counts.take(gone[both], 0)
                ratios = self._likelihood(one + other) - self._likelihood(one) - self._likelihood(other)
                evidence += np.bincount(merges[both], self._tempered(ratios), len(red))
                hopeful = np.flatnonzero(evidence[merges] > -_MARGIN)
                merges, kept, gone = merges[hopeful], kept[hopeful], gone[hopeful]
            kept, gone = children.take(kept, 0).ravel(), children.take(gone, 0).ravel()
            shared = np.flatnonzero(np.minimum(kept, gone))
            merges = merges[shared // self.symbols]
            offsets = firsts[merges]
            kept, gone = kept[shared] + offsets, gone[shared] + offsets
        return evidence.reshape(-1, states)

    def branch(self, parents: np.ndarray) -> np.ndarray:
        """A slot for each entry of `parents`: the parent's own the first time, and after that a copy."""
        slots, again = parents.copy(), np.ones(len(parents), bool)
        again[np.unique(parents, return_index=True)[1]] = False
        slots[again] = np.flatnonzero(np.bincount(parents, minlength=len(self.red)) == 0)[: again.sum()]
        for slot, parent in zip(slots[again], parents[again], strict=True):
            for array in (*self.slots, self.red, self.merges):
                array[slot] = array[parent]
        return slots

    def promote(self, slots: np.ndarray, edges: np.ndarray) -> None:
        """Make the blue nodes at these edges red."""
        states, blue = np.count_nonzero(self.red[slots], axis=1), self.targets[slots, edges]
        if (states == self.red.shape[1]).any():
            self.red, self.merges = (np.pad(array, ((0, 0), (0, 1))) for array in (self.red, self.merges))
        self.red[slots, states], self.slots.weights[slots, blue] = blue, _RED

    def merge(self, slots: np.ndarray, edges: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Lead these edges to these states, and fold what they led to into those. Returns the evidence for each."""
        blue, red = self.targets[slots, edges], self.red[slots, states]
        self.targets[slots, edges] = red
        self.merges[slots, states] += 1
        kept, gone = self._fold(red + slots * self.size, blue + slots * self.size)
        _, counts, labelled, weights = self.nodes
        np.add.at(weights, kept, weights[gone])
        kept, gone = kept[labelled[gone]], gone[labelled[gone]]
        nodes, places = np.unique(kept, return_inverse=True)
        apart = self._likelihood(counts[nodes]) + np.bincount(places, self._likelihood(counts[gone]), len(nodes))
        np.add.at(counts, kept, counts[gone])
        labelled[nodes] = True
        ratios = self._tempered(self._likelihood(counts[nodes]) - apart)
        return np.bincount(nodes // self.size, ratios, len(self.red))[slots]

    def table(self, slot: int) -> np.ndarray:
        """Of a slot without blue nodes. A transition that no word takes leads where most merges did."""
        red = np.trim_zeros(self.red[slot])
        states = np.full(self.size, self.merges[slot].argmax())
        states[red] = np.arange(len(red))
        return states[self.slots.children[slot, red]]

    def _fold(self, kept: np.ndarray, gone: np.ndarray) -> np.ndarray:
        """Hand the children of `gone` over to `kept`, and so on down. Returns int[2, pairs], the nodes that met."""
        children, pairs = self.nodes.children, []
        targets = children.ravel()
        while len(kept):
            pairs.append((kept, gone))
            orphans = children.take(gone, 0).ravel()
            present = np.flatnonzero(orphans)
            orphans, parents = orphans[present], kept[present // self.symbols]
            edges = parents * self.symbols + present % self.symbols
            # Of several that want one free edge, one gets it, and the others are folded into that one.
            free = targets[edges] == _NO_NODE
            targets[edges[free]] = orphans[free]
            met = np.flatnonzero(targets[edges] != orphans)
            offsets = parents[met] // self.size * self.size
            kept, gone = targets[edges[met]] + offsets, orphans[met] + offsets
        return np.hstack(pairs)

    def _likelihood(self, counts: np.ndarray) -> np.ndarray:
        """The log chance of these labels in one state, but for a term that no merge changes."""
        terms = self.shares + self.odds * counts.T.astype(np.float64, order="C")
        most = terms.max(0)
        return most + np.log(np.exp(np.maximum(terms - most, -_NEGLIGIBLE), dtype=np.float32).sum(0))

    def _tempered(self, ratios: np.ndarray) -> np.ndarray:
        """Log likelihood ratios against independent labels, as ones against states that are a little alike."""
        ratios = np.minimum(ratios, _NEGLIGIBLE)
        return ratios - np.log(1 - self.alike + self.alike * np.exp(ratios))
