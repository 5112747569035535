_target_: jaxevo.tasks.switch.switch
symbols: 4
max_zeros: 10  # After one symbol, in training words.
cases: 32  # Training words a generation.
min_length: 1
max_length: 60
validation_length: 500
padding: 0
markers: true
infinite: false
