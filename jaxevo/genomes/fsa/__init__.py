"""Finite-state automata."""
