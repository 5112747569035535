_target_: jaxevo.tasks.find_target.find_target
_paths_: {arena: [fence, complex, ten_around, ten_near, cup, random], starts: [listed, random]}
_traced_: [hit_penalty]
arena: fence  # Or complex, ten_around, ten_near, cup, a YAML file, or random: new ponds for each case.
starts: listed  # The arena's own. Or random: fresh ones every generation; a number of them, drawn once; or a file.
starts_seed: 0  # Which starts a number draws.
cases: 32  # Random starts a generation.
hit_penalty: 1000.0
formula: errors  # Or `paper`: the FSA paper's, with the distance squared.
steps: 150  # An automaton's budget.
search:
  algorithm.epsilon: false  # Errors of zero are common, and forgiving small ones only blurs them.
  algorithm.restart: 80
  tree: {algorithm.mutations: 3}
  hybrid: {algorithm.mutations: 3}
