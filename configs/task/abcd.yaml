_target_: jaxevo.tasks.abcd.abcd
letters: 4
cases: 32  # Training words a generation.
min_length: 1
max_length: 60
validation_length: 500
padding: 4
markers: false
infinite: false
