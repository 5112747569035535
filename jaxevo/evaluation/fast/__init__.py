"""Exact shortcuts: each gives the states and steps of the generic interpreter, sooner, for one sort of world."""
