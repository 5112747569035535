_target_: jaxevo.tasks.switch.switch
_traced_: [max_zeros, min_length, short, unusual]
symbols: 4
max_zeros: 10  # After one symbol, in training words.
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
    # A tree gains a branch for one symbol at a time, which shows best on short words with several symbols.
    task.min_length: 2
    task.max_length: 10
    task.short: 0
    task.max_zeros: 2
    task.unusual: 0.25
