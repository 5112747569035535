"""Tables of settings: `train -m`."""
