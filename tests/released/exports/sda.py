"""A self-driving automaton, exported by jaxevo. `write(n)` gives the first n symbols of its output."""

ALPHABET = "ACGT"
START = "A"
# For each state and symbol read: the next state and the response.
TABLE = {
    1: {"A": (1, "C"), "C": (2, "GA"), "G": (3, "GC"), "T": (3, "GA")},
    2: {"C": (1, "G"), "G": (3, "TT"), "T": (3, "GG")},
    3: {"A": (2, "AC"), "G": (1, "TA"), "T": (3, "AT")},
}


def write(length):
    """It is shorter than `length` only if the automaton reads a transition that it lacks."""
    output, state, read = [START], 1, 0
    while len(output) < length and output[read] in TABLE[state]:
        state, response = TABLE[state][output[read]]
        output.extend(response)
        read += 1
    return "".join(output[:length])
