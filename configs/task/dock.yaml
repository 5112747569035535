_target_: jaxevo.tasks.dock.dock
_paths_: {arena: [dock], starts: [listed, random]}
_traced_: [wall_penalty, tolerance]
arena: dock  # Or a YAML file.
starts: listed  # The arena's own. Or random: fresh ones every generation; a number of them, drawn once; or a file.
starts_seed: 0  # Which starts a number draws.
cases: 16  # Random starts a generation.
wall_penalty: 1000.0  # For each hit; 0 allows pushing against walls.
tolerance: 100.0  # The distance from the target that counts as docked.
formula: errors  # Or `paper`: the FSA paper's, with the distance squared.
steps: 80  # An automaton's budget.
search:
  generations: 2000
  algorithm.epsilon: false
  fsa: {genome.states: 12, genome.transitions: 3}  # One register with two values needs few transitions.
  tree: {algorithm.mutations: 3}
