"""Several processes, perhaps on several hosts, that make one search together through `jax.distributed`.

All run the same code on the same values, and each compiled call spans the devices of all. Whatever could differ
between them, such as a clock or a file, is agreed on here. Only the leader reads and writes the run's folder.
"""

from collections.abc import Callable

import jax
import numpy as np
from jax.experimental import multihost_utils


def alone() -> bool:
    return jax.process_count() == 1


def from_leader(read: Callable[[], bytes]) -> bytes:
    """What `read` gives in the leader, the only process that calls it."""
    if alone():
        return read()
    content = np.frombuffer(read() if jax.process_index() == 0 else b"", np.uint8)
    if not (size := int(multihost_utils.broadcast_one_to_all(np.uint32(len(content))))):
        return b""
    room = 1 << (size - 1).bit_length()  # Few sizes, so few compilations.
    return multihost_utils.broadcast_one_to_all(np.pad(content, (0, room - len(content))))[:size].tobytes()


def greatest(number: float) -> float:
    """The greatest of the numbers that the processes give."""
    return number if alone() else float(multihost_utils.process_allgather(np.float32(number)).max())
