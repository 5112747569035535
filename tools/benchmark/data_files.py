"""Input files that are drawn from a seed, so that no default was tuned on them."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

_ARENA = Path(__file__).parents[2] / "tasks/arenas/complex.yaml"


def settings_for(task: str, size: int, random: np.random.Generator, file: Path) -> dict[str, Any]:
    """Write `file` with so many letters, words, examples or ponds, and return the settings that name it."""

    def word(letters: str, length: int) -> str:
        return "".join(random.choice([*letters], length))

    if task == "sequence":
        file.write_text(f">target\n{word('ACGT', size)}\n")
        return {"task.target": str(file)}
    if task == "find_target":
        arena = yaml.safe_load(_ARENA.read_text())
        arena["ponds"] = [arena["ponds"][index] for index in random.permutation(len(arena["ponds"]))[:size]]
        file.write_text(yaml.safe_dump(arena))
        return {"task.arena": str(file), "task.starts": "random"}
    if task == "classify":  # One label in twenty is wrong.
        words = [word("abc", random.integers(20)) for _ in range(size)]
        rows = [("word", "label"), *((one, (one.count("ab") % 3 == 0) != (random.random() < 0.05)) for one in words)]
    else:
        words = [*dict.fromkeys(word("xyz", random.integers(1, 12)) for _ in range(size))]
        rows = [("input", "output"), *((one, one[1:] + one[0]) for one in words)]
    file.write_text("".join(f"{first},{second}\n" for first, second in rows))
    return {"task.file": str(file)}
