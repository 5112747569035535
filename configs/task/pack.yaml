_target_: jaxevo.tasks.bits.pack
ones: 0.75  # Their share of a training word.
cases: 24  # Training words a generation.
min_length: 1
max_length: 16
short: 0.5  # The share of training words whose length leans to the short end.
unusual: 0.5  # The share that has any density of zeros, as in validation.
validation_length: 100
padding: 0
markers: true
infinite: false
