"""Every kind of text that jaxevo reads: a sample of it, and a function from its file to what was understood."""

from functools import cache
from pathlib import Path

import jax
import numpy as np
from jaxevo.tasks import ant, fasta, word_file

import jaxevo
from jaxevo import config
from jaxevo.commands import files, shell
from jaxevo.commands.inputs import inputs_for
from jaxevo.config import loading
from jaxevo.exporting import listing
from jaxevo.sweeps import grid
from tests.support import ROOT

task = cache(jaxevo.load_task)


def plain(tree):
    return jax.tree.map(lambda leaf: np.asarray(leaf).tolist(), tree)


def settings(path):
    composed = config.compose(config.read_settings(path))
    loading.build_algorithm(composed, loading.build_genome(composed, task("fill")))
    return config.to_text(composed)


def sweep(path):
    common, cells = grid.expand(shell.settings_from(jaxevo.read_text(path).split(), ""))
    return config.to_text(config.compose(common | cells[-1].settings))


def program(path):
    return listing.listing(jaxevo.read_text(path)).python()


def program_of_fill(path):
    return listing.listing(jaxevo.read_text(path), task("fill").world).python()


def inputs(name):
    def read(path):
        given = files.Inputs(None, Path(path), jaxevo.read_text(path))
        return plain(task(name).cases_from([text for _, text in inputs_for(task(name), given)]))

    return read


def arena(name):
    return lambda path: jaxevo.load_task(name, arena=str(path)).training.size


def table(*columns):
    return lambda path: [entry[1:] for entry in word_file.read_entries(str(path), columns)]


SETTINGS = """\
task: fill
population: 20
task.actions: right,write
genome:
  name: tree
  node_weights: {seq: 2, repeat: 0.5}
algorithm: {name: islands, count: 2, mutation: 0.5}
stages:
- {task.max_length: 9}
"""

READERS = {
    "settings": (SETTINGS, settings),
    "sweep": ("task=fill,pack\nseed=range(1,3)\ngenome.action_weights={right:2},{left:1}\nmax_steps=5\n", sweep),
    "fsa": (
        "fsa\nstate 1\n  R1 == 0 -> 2 write1\n  always -> 1 right\nstate 2\n  R1 != -1 -> 1 done\n",
        program_of_fill,
    ),
    "weighted": ("weighted\nstate 1\n  R1 <= 0 -> 1 go @ 0.25\n  always -> 1 turn @ 1.5\n", program),
    "tree": ("tree\n(while (R1 != -1)\n  (seq write1 right)\n  (repeat 2 left done))\n", program_of_fill),
    "tree of symbols": ("tree\n(if (R1 == 'a')\n  write_b\n  (while (R1 != blank) left done))\n", program),
    "sda": ("sda ACGT\nstart A\nstate 1\n  A -> 2 CG\n  C -> 1 T\nstate 2\n  G -> 1 A\n", program),
    "dfa": ("dfa\nstate 1: yes\n  a -> 2\n  b -> 1\nstate 2: no\n  a -> 1\n  b -> 2\n", program),
    "words": ("101\n0010\n1\n", inputs("fill")),
    "starts": ("100,200,90\n150.5,220,0\n", inputs("find_target")),
    "ponds": ((ROOT / "tasks/arenas/ten_around.yaml").read_text(), arena("find_target")),
    "floor": ((ROOT / "tasks/arenas/dock.yaml").read_text(), arena("dock")),
    "trail": ("S###....\n...#....\n...##.#.\n", lambda path: ant.read_trail(str(path))[0].tolist()),
    "fasta": (">a x>y\nGATTACA\nGATC\n>b\nACGTNAC\n", lambda path: fasta.read_targets(str(path), "")),
    "pairs": ("input,output\n0010,0011\n1,10\n11,100\n", table("input", "output")),
    "abbadingo": ("3 2\n1 2 0 1\n0 1 1\n1 0\n", table("word", "label")),
}
