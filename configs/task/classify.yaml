_target_: jaxevo.tasks.classify.classify
_paths_: {file: [], test: []}
file: ""  # A table of word,label, or an Abbadingo or StaMinA file.
columns: ""  # Those of the words and the labels, by name or number, as in name,gender or 2,1.
test: ""  # A file of words to judge the result on, in place of a held-out share.
holdout: 0.2  # The share of the different words that no search sees.
known_symbols: ""  # Besides the file's, with spaces between them. A replayed automaton brings its own.
known_labels: ""  # The same.
search:
  genome: dfa
  algorithm: anneal
  shrink: 2
  anneal:
    population: 4
    algorithm.moves: 500
    algorithm.hottest: 3.0  # In nats.
    algorithm.coldest: 1.0
    algorithm.cycle: 10
    algorithm.patience: 100
  steady_state: {population: 50, algorithm.events: 1000}
