"""Reproduce the SDA paper and the FSA paper: `python -m tools.papers --help`."""
