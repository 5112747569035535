"""jaxevo's tape cases in the form that peers take."""

import jax

import jaxevo


def words_of(cases: jaxevo.TapeCase) -> list[list[int]]:
    """The input word of each of the stacked cases."""
    cells, starts, lengths = jax.device_get((cases.cells, cases.start, cases.length))
    return [tape[start : start + length].tolist() for tape, start, length in zip(cells, starts, lengths, strict=True)]
