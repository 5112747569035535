_target_: jaxevo.tasks.ant.ant
_paths_: {trail: [random]}
trail: random  # Fresh trails every generation. Or a file of rows: '#' food, '.' empty, 'S' the start.
cases: 8  # Random trails a generation.
moves: 600  # The ant's actions, turns included, after which its run ends.
steps: 1000  # An automaton's budget.
search:
  generations: 5000
  fsa: {genome.transitions: 3}  # One register with two values needs few transitions.
