_target_: jaxevo.tasks.examples.examples
_paths_: {file: [], test: []}
file: ""  # A table of input,output.
columns: ""  # Those of the inputs and the outputs, by name or number, as in singular,plural or 2,1.
test: ""  # A file of examples to judge the result on, in place of a held-out share.
holdout: 0.2  # The share of the examples that no search sees.
cases: 32  # Training examples a generation.
padding: null  # Blanks on either side of the input: 4, and more where the outputs need them.
prefixes: true  # Where outputs sum up their inputs, also train on inputs whose prefix is replaced by its output.
search:
  generations: 2000
  fsa: {genome.relation_weights.always: 0.3}  # One transition then passes over any of a word's symbols.
  tree:
    population: 500
    lexicase: {algorithm.mutations: 3}
