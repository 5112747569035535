_target_: jaxevo.tasks.ant.ant
_paths_: {trail: [random]}
trail: random  # Fresh trails every generation. Or a trail's file, as DEAP or ECJ writes it.
cases: 8  # Random trails a generation.
moves: 600  # The ant's actions, turns included, after which its run ends.
steps: null  # An automaton's budget: 1,000, or five for every three moves if that is more.
search:
  generations: 5000
  fsa: {genome.transitions: 3}  # One register with two values needs few transitions.
