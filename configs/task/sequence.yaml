_target_: jaxevo.tasks.sequence.sequence
_paths_: {target: [seq0, seq1]}
target: seq0  # Or seq1, a literal sequence, or a FASTA file.
record: ""  # One record of the file, by name or number. By default each gets runs of its own.
alphabet: auto  # Or dna, rna, protein, or the symbols themselves.
program_alphabet: ""  # The symbols that programs write, if not those. A replayed automaton brings its own.
minimize: false  # After an exact match, go on to find the fewest states that give one.
search:
  genome: sda
  algorithm: anneal
  anneal: {population: 8, algorithm.moves: 2000}
  map_elites: {algorithm.mutations: 1}
  novelty: {algorithm.mutations: 1}
  steady_state: {population: 50}
