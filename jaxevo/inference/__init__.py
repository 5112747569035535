"""Grammatical inference on the host, in NumPy: a first guess at the DFA that labels some words."""
