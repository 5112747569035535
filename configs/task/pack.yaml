_target_: jaxevo.tasks.bits.pack
ones: 0.75  # Their share of a training word.
cases: 32  # Training words a generation.
min_length: 1
max_length: 16
validation_length: 100
padding: 0
markers: true
infinite: false
