"""Self-driving automata."""
