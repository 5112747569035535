"""Each module here is a suite: a docstring for `--help`, and `run(options)`, which yields blocks of Markdown."""

from typing import NamedTuple


class Options(NamedTuple):
    seed: int
    quick: bool  # Sizes that prove that a suite works, and no more.
    rounds: int  # Timings of each contender, where one takes milliseconds.
    seeds: int  # Searches of each contender.
    deap_seeds: int  # The same for DEAP, which is slow.
