# The settings that switch, fill, pack and abcd have in common.
formula: errors  # Or `paper`: the FSA paper's, relative to the word.
cases: 24  # Training words a generation.
min_length: 1
max_length: 60
short: 0.5  # The share of training words whose length leans to the short end.
unusual: 0.5  # The share that has any density of zeros, as in validation.
validation_length: null  # 500, for pack 100; or max_length if that is more.
padding: 0
markers: true
infinite: false
search:
  tree:
    population: 500
    shrink: 12
    generations: 2000
    lexicase: {algorithm.mutations: 3}
