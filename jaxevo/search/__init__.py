"""Algorithms, as pure functions of arrays."""
