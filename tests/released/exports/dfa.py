"""An automaton that labels words, exported by jaxevo. `classify(word)` gives a word's label."""

# For each state: its label, and its target for each symbol.
TABLE = {
    1: ("yes", {"a": 1, "b": 1}),
}


def classify(word):
    """`word` is a string, or a list of symbols. One that the automaton does not know raises a KeyError."""
    state = 1
    for symbol in word:
        state = TABLE[state][1][symbol]
    return TABLE[state][0]
