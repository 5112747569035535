_target_: jaxevo.tasks.abcd.abcd
_traced_: [min_length, short, unusual]
letters: 4
formula: errors  # Or `paper`: the FSA paper's, relative to the word.
cases: 24  # Training words a generation.
min_length: 1
max_length: 16
short: 0.5  # The share of training words whose length leans to the short end.
unusual: 0.5  # The share that has any density of zeros, as in validation.
validation_length: 500
padding: 4
markers: false
infinite: false
search:
  tree:
    population: 500
    generations: 2000
    lexicase: {algorithm.mutations: 3}
  weighted: {generations: 2000}
