_target_: jaxevo.tasks.bits.fill
_traced_: [ones, holes_penalty, ones_penalty, min_length, short, unusual]
ones: 0.75  # Their share of a training word.
max_zeros: 100000  # In a usual training word.
holes_penalty: 1.0  # These two weigh the terms of `formula: paper`.
ones_penalty: 2.0
formula: errors  # Or `paper`: the FSA paper's, relative to the word.
cases: 24  # Training words a generation.
min_length: 1
max_length: 60
short: 0.5  # The share of training words whose length leans to the short end.
unusual: 0.5  # The share that has any density of zeros, as in validation.
validation_length: 500
padding: 0
markers: true
infinite: false
search:
  tree:
    population: 500
    generations: 2000
    lexicase: {algorithm.mutations: 3}
