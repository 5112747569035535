"""jaxevo against its peers, on the same programs and cases: `python -m tools.benchmark --help`."""
