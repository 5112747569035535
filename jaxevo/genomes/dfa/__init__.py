"""Deterministic automata that label words."""
