_target_: jaxevo.genomes.mealy.variation.mealy
_traced_: [copy]
states: 12
copy: 0.7  # The share of mutations that copy what another state does on the same reading. The rest draw an entry.
# Weights are relative, and 1 where none is given.
action_weights: {nop: 0}  # An entry has seen the whole reading, so waiting gains nothing.
