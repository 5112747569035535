"""Self-driving automata in plain Python. It shares no code with jaxevo."""

from typing import NamedTuple


class Automaton(NamedTuple):
    alphabet: str
    start: str
    states: int
    transitions: dict  # (state, symbol) -> (target, response)

    def run(self, length):
        """The first `length` symbols, or as many as it can write; and the transitions that wrote them, in order."""
        output, state, used = [self.start], 1, []
        while len(output) < length and (place := (state, output[len(used)])) in self.transitions:
            state, response = self.transitions[place]
            output += response
            used.append(place)
        return "".join(output[:length]), used

    def output(self, length):
        return self.run(length)[0]

    def score(self, target):
        return sum(ours == wanted for ours, wanted in zip(self.output(len(target)), target, strict=False))

    def text(self):
        lines = [f"sda {self.alphabet}", f"start {self.start}"]
        for state in range(1, self.states + 1):
            row = {symbol: self.transitions.get((state, symbol)) for symbol in self.alphabet}
            lines += [f"state {state}", *(f"  {symbol} -> {to[0]} {to[1]}" for symbol, to in row.items() if to)]
        return "\n".join(lines) + "\n"


def parse(text):
    (_, alphabet), (_, start), *lines = filter(None, (line.partition("#")[0].split() for line in text.splitlines()))
    state, transitions = 0, {}
    for words in lines:
        if words[0] == "state":
            state += 1
            assert int(words[1]) == state
        else:
            transitions[state, words[0]] = int(words[2]), words[3]
    assert all(1 <= target <= state and len(response) in (1, 2) for target, response in transitions.values())
    return Automaton(alphabet, start, state, transitions)


def random_automaton(rng, alphabet, missing=0.0):
    """`missing` is the chance that a transition is left out."""
    states, doubles = rng.randint(1, 12), rng.choice([0, 0.5, 0.5, 1])
    transitions = {
        (state, symbol): (rng.randint(1, states), "".join(rng.choices(alphabet, k=1 + (rng.random() < doubles))))
        for state in range(1, states + 1)
        for symbol in alphabet
        if rng.random() >= missing
    }
    return Automaton(alphabet, rng.choice(alphabet), states, transitions)
